// The tasks that may start, in output order, so that records end, and rows lie close to where they belong.
//
// A commit holds every open task, and one page may have tens of thousands of children. With a commit for every few
// POSTs, writing them all each time would take most of the run. So a long queue is spilled to a work file, once,
// and commits only say how far that has been taken.
import TinyQueue from 'tinyqueue';
import { byPlace, type Task } from '../../../pipeline/task.ts';
import type { WorkFiles } from '../../work-files.ts';
import type { Spill } from '../lane-state.ts';
import type { Saved, SavedTasks } from './saved-tasks.ts';

interface SpillFile {
  /** Undefined until it is stored. */
  blob?: string;
  /** In output order. */
  tasks: Task[];
  /** The first that has not joined the queue. */
  from: number;
}

/** A task that has any time in it stays in the lane's state, where a pause can move that. */
const isTimeless = ({ listed, notBefore, firstTriedAt, firstPolledAt }: Task): boolean =>
  !(listed || notBefore || firstTriedAt || firstPolledAt);

export class DueTasks {
  length = 0;
  #queue = new TinyQueue<Task>([], byPlace);
  /** Each has one task in the queue, which is its key here. The next joins when that is taken. */
  readonly #files = new Map<Task, SpillFile>();
  readonly #work: WorkFiles;
  readonly #saved: SavedTasks;

  constructor(work: WorkFiles, saved: SavedTasks) {
    this.#work = work;
    this.#saved = saved;
  }

  /** Those that a commit must hold itself. No spilled task comes before all of them. */
  get unspilled(): Task[] {
    return this.#queue.data;
  }

  push(task: Task): void {
    this.#queue.push(task);
    this.length++;
  }

  peek(): Task | undefined {
    return this.#queue.peek();
  }

  /** Call it only if there is one. */
  pop(): Task {
    const task = this.#queue.pop() as Task;
    const file = this.#files.size > 0 && this.#files.get(task);
    if (file) {
      this.#files.delete(task);
      this.#queueNext(file);
    }
    this.length--;
    return task;
  }

  #queueNext(file: SpillFile): void {
    const task = file.tasks[file.from++] as Task;
    this.#queue.push(task);
    if (file.from < file.tasks.length) this.#files.set(task, file);
  }

  /** Spills the queue if it is long. The function stores any new file, and gives them all as they are at this instant. */
  spill(latestRound: number): () => Promise<Spill[] | undefined> {
    const maySpill = (task: Task): boolean => isTimeless(task) && !this.#files.has(task);
    const tasks = this.unspilled.filter(maySpill);
    if (tasks.reduce((sum, { members }) => sum + (members?.length ?? 1), 0) >= this.#work.sizes.spillTasks) {
      this.#queue = new TinyQueue(
        this.unspilled.filter((task) => !maySpill(task)),
        byPlace,
      );
      this.#queueNext({ tasks: tasks.sort(byPlace), from: 0 });
    }
    const files = [...this.#files.values()].map((file) => ({ file, from: file.from }));
    return async () => {
      const spills: Spill[] = [];
      for (const { file, from } of files) {
        file.blob ??= await this.#saved.files.write(this.#saved.save(file.tasks, latestRound));
        spills.push({ blob: file.blob, from });
      }
      return spills.length > 0 ? spills : undefined;
    };
  }

  /** Takes up the tasks that were spilled, and gives them. */
  async restore(spills: Spill[] = []): Promise<Task[]> {
    const lists: Task[][] = [];
    for (const { blob, from } of spills) {
      const tasks = await this.#saved.restore(await this.#saved.files.read<Saved>(blob));
      lists.push(tasks.slice(from));
      this.length += tasks.length - from;
      this.#queueNext({ blob, tasks, from });
    }
    return lists.flat();
  }
}
