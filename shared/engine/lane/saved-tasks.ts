// A lane's open tasks as a commit stores them. Every commit has them, so what is stored elsewhere is only referred to.
import type { JsonObject } from '../../core/json.ts';
import { byPlace, type Task } from '../../pipeline/task.ts';
import { holdsTasks, readSlice, type Slice, tasksIn } from '../plan/slices.ts';
import type { WorkFiles } from '../work-files.ts';
import type { SavedTask, ToDo } from './lane-state.ts';

export type Saved = Pick<ToDo, 'positions' | 'lineages' | 'concealedLineages'>;

/** It is a record as the input gave it. */
const isBare = ({ path, admitted, firstRun }: Task): boolean => !(path || admitted || firstRun);

export class SavedTasks {
  readonly #work: WorkFiles;
  readonly #lane: number;
  /** By round, the indexes of the records in each slice that this lease has read. */
  readonly #ranges = new Map<number, { from: number; to: number }>();

  constructor(work: WorkFiles, lane: number) {
    this.#work = work;
    this.#lane = lane;
  }

  async readSlice(round: number): Promise<Slice> {
    const slice = await readSlice(this.#work, round, this.#lane);
    const { firstIndex, lines } = slice;
    if (!holdsTasks(slice)) this.#ranges.set(round, { from: firstIndex, to: firstIndex + lines.length });
    return slice;
  }

  /** `latestRound` is that of the latest slice to have been read. */
  save(tasks: Task[], latestRound: number): Saved {
    const numbers = new Map<JsonObject[], number>();
    let concealedLineages: Saved['concealedLineages'];
    const positions = tasks.map((task): SavedTask => {
      if (!task.ancestors) return task.members ? this.#sliced(task, task.members, latestRound) : task;
      if (!numbers.has(task.ancestors)) numbers.set(task.ancestors, numbers.size);
      const lineage = numbers.get(task.ancestors) as number;
      if (task.concealedAncestors) {
        concealedLineages ??= {};
        concealedLineages[lineage] = task.concealedAncestors;
      }
      return { ...task, ancestors: undefined, concealedAncestors: undefined, lineage };
    });
    return { positions, lineages: [...numbers.keys()], concealedLineages };
  }

  /** A batch whose records follow each other in the input needs only their place there. */
  #sliced(batch: Task, members: Task[], latestRound: number): SavedTask {
    const count = members.length;
    if (members.at(-1)?.index !== batch.index + count - 1 || !members.every(isBare)) return batch;
    for (let round = latestRound; round >= 0; round--) {
      const range = this.#ranges.get(round);
      if (range && range.from <= batch.index)
        return batch.index < range.to ? { ...batch, members: undefined, sliced: { round, count } } : batch;
    }
    return batch;
  }

  /** In output order. */
  async restore({ positions, lineages, concealedLineages }: Saved): Promise<Task[]> {
    const slices = new Map<number, Slice>();
    const tasks: Task[] = [];
    for (const { lineage, sliced, ...task } of positions.toSorted(byPlace)) {
      if (lineage !== undefined)
        tasks.push({ ...task, ancestors: lineages[lineage], concealedAncestors: concealedLineages?.[lineage] });
      else tasks.push(sliced ? { ...task, members: await this.#membersAt(task.index, sliced, slices) } : task);
    }
    return tasks;
  }

  async #membersAt(
    index: number,
    place: NonNullable<SavedTask['sliced']>,
    slices: Map<number, Slice>,
  ): Promise<Task[]> {
    const members: Task[] = [];
    for (let { round } = place; members.length < place.count; round++) {
      const slice = slices.get(round) ?? (await this.readSlice(round));
      slices.set(round, slice);
      const from = index - slice.firstIndex;
      for (const line of slice.lines.slice(from + members.length, from + place.count))
        members.push(...tasksIn(index + members.length, line));
    }
    return members;
  }
}
