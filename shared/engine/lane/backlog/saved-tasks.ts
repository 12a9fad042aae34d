// A lane's open tasks as a commit stores them. Every commit has them, so what is stored elsewhere is only referred to.
import type { JsonObject } from '../../../core/json.ts';
import { byPlace, type Task } from '../../../pipeline/task.ts';
import type { JarState } from '../../../transport/cookies.ts';
import { holdsTasks, readSlice, type Slice, tasksIn } from '../../plan/slices.ts';
import type { WorkFiles } from '../../work-files.ts';
import type { SavedTask, ToDo } from '../lane-state.ts';
import { MOST_FILES_NAMED, RecordFiles, recordsIn } from './record-files.ts';

export type Saved = Pick<ToDo, 'positions' | 'lineages' | 'concealedLineages' | 'jars'>;

/** It is a record as the input gave it. */
const isBare = ({ path, admitted, firstRun }: Task): boolean => !(path || admitted || firstRun);

function exceed(records: JsonObject[], bytes: number): boolean {
  let left = bytes;
  return records.some((record) => {
    left -= JSON.stringify(record).length;
    return left < 0;
  });
}

function numberIn<Value>(numbers: Map<Value, number>, value: Value): number {
  if (!numbers.has(value)) numbers.set(value, numbers.size);
  return numbers.get(value) as number;
}

/** By round and by name, so that one restore reads each only once. */
interface FilesRead {
  slices: Map<number, Slice>;
  records: Map<string, JsonObject[]>;
}

export class SavedTasks {
  readonly files: RecordFiles;
  readonly #work: WorkFiles;
  readonly #lane: number;
  /** By round, the indexes of the records in each slice that this lease has read. */
  readonly #ranges = new Map<number, { from: number; to: number }>();

  constructor(work: WorkFiles, lane: number) {
    this.files = new RecordFiles(work);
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
    const lineages = new Map<JsonObject[], number>();
    const jars = new Map<JarState, number>();
    let concealedLineages: Saved['concealedLineages'];
    const positions = tasks.map((task): SavedTask => {
      if (!task.ancestors) return task.members ? this.#sliced(task, task.members, latestRound) : task;
      const lineage = numberIn(lineages, task.ancestors);
      if (task.concealedAncestors) {
        concealedLineages ??= {};
        concealedLineages[lineage] = task.concealedAncestors;
      }
      const jar = task.cookies && numberIn(jars, task.cookies);
      return { ...task, ancestors: undefined, concealedAncestors: undefined, cookies: undefined, lineage, jar };
    });
    return {
      positions,
      lineages: [...lineages.keys()],
      concealedLineages,
      jars: jars.size > 0 ? [...jars.keys()] : undefined,
    };
  }

  /** A batch whose records follow each other in the input needs only their place there. */
  #sliced(batch: Task, members: Task[], latestRound: number): SavedTask {
    const count = members.length;
    if (members.at(-1)?.index !== batch.index + count - 1 || !members.every(isBare)) return batch;
    const round = this.#roundOf(batch.index, latestRound, 0);
    return round === undefined ? batch : { ...batch, members: undefined, sliced: { round, count } };
  }

  #roundOf(index: number, latestRound: number, earliestRound: number): number | undefined {
    for (let round = latestRound; round >= earliestRound; round--) {
      const range = this.#ranges.get(round);
      if (range && range.from <= index) return index < range.to ? round : undefined;
    }
    return undefined;
  }

  /** Replaces the records with their places, unless they come to little. */
  async withoutRecords(positions: SavedTask[], latestRound: number): Promise<SavedTask[]> {
    const { spillBytes } = this.#work.sizes;
    // A place in a slice costs no write.
    if (!exceed(recordsIn(positions), spillBytes / 8)) return positions;
    const placeOf = ({ index, path, record }: Task): SavedTask['recordIn'] =>
      (path ? undefined : this.#roundOf(index, latestRound, latestRound - MOST_FILES_NAMED)) ??
      this.files.placeOf(record);
    const unplaced = positions
      .flatMap((task) => task.members ?? (task.sliced ? [] : task))
      .filter((task) => placeOf(task) === undefined)
      .map(({ record }) => ({ record }));
    if (exceed(recordsIn(unplaced), spillBytes)) await this.files.write({ positions: unplaced });
    const placed = (task: SavedTask): SavedTask => {
      if (task.members) return { ...task, members: task.members.map(placed) };
      const recordIn = task.sliced ? undefined : placeOf(task);
      return recordIn === undefined ? task : { ...task, record: {}, recordIn };
    };
    return positions.map(placed);
  }

  /** In output order. */
  async restore({ positions, lineages, concealedLineages, jars }: Saved): Promise<Task[]> {
    const read: FilesRead = { slices: new Map(), records: new Map() };
    const tasks: Task[] = [];
    for (const { lineage, jar, sliced, ...saved } of positions.toSorted(byPlace)) {
      const task = await this.#withRecords(saved, read);
      if (jar !== undefined) task.cookies = jars?.[jar];
      if (lineage !== undefined)
        tasks.push({ ...task, ancestors: lineages[lineage], concealedAncestors: concealedLineages?.[lineage] });
      else tasks.push(sliced ? { ...task, members: await this.#tasksAt(task.index, sliced, read) } : task);
    }
    return tasks;
  }

  async #withRecords({ recordIn, ...task }: SavedTask, read: FilesRead): Promise<Task> {
    if (task.members) {
      const members: Task[] = [];
      for (const member of task.members) members.push(await this.#withRecords(member, read));
      return { ...task, members };
    }
    if (recordIn === undefined) return task;
    if (typeof recordIn === 'number') {
      const [{ record }] = (await this.#tasksAt(task.index, { round: recordIn, count: 1 }, read)) as [Task];
      return { ...task, record };
    }
    const { blob, at } = recordIn;
    const records = read.records.get(blob) ?? recordsIn((await this.files.read(blob)).positions);
    read.records.set(blob, records);
    return { ...task, record: records[at] as JsonObject };
  }

  async #tasksAt(index: number, place: NonNullable<SavedTask['sliced']>, { slices }: FilesRead): Promise<Task[]> {
    const tasks: Task[] = [];
    for (let { round } = place; tasks.length < place.count; round++) {
      const slice = slices.get(round) ?? (await this.readSlice(round));
      slices.set(round, slice);
      const from = index - slice.firstIndex;
      for (const line of slice.lines.slice(from + tasks.length, from + place.count))
        tasks.push(...tasksIn(index + tasks.length, line));
    }
    return tasks;
  }
}
