// The tasks that may start, in output order, so that records end, and rows lie close to where they belong.
//
// A commit holds every open task, and one page may have tens of thousands of children. With a commit for every few
// POSTs, writing them all each time would take most of the run. So a long queue is spilled to a work file, once,
// and commits only say how far that has been taken.
//
// Every request in flight may bring such a page. So only the files that come first stay in memory, and the others
// are read back in their turn.
import TinyQueue from 'tinyqueue';
import { byPlace, type Task, triesOf } from '../../../pipeline/task.ts';
import type { WorkFiles } from '../../work-files.ts';
import type { Spill } from '../lane-state.ts';
import { encode, recordsIn } from './record-files.ts';
import type { Saved, SavedTasks } from './saved-tasks.ts';

interface SpillFile {
  /** Undefined until it is stored. */
  blob?: string;
  /** In output order. Undefined while they are out of memory. */
  tasks?: Task[];
  /** In their place, until it is stored. */
  encoded?: Buffer;
  /** About how much memory they take. */
  bytes: number;
  /** The first that has not joined the queue. */
  from: number;
}

/** About what a task takes in memory besides its record. */
const TASK_BYTES = 500;
/** As multiples of `commitBytes`: how much of new children makes a file, and how much of files stays in memory. */
const FILE_SHARE = 1 / 2;
const HELD_SHARE = 4;

const bytesOf = (tasks: readonly Task[]): number =>
  recordsIn(tasks).reduce((sum, record) => sum + TASK_BYTES + JSON.stringify(record).length, 0);

/** A task that has any time in it stays in the lane's state, where a pause can move that. */
const isTimeless = ({ listed, notBefore, firstTriedAt, firstPolledAt }: Task): boolean =>
  !(listed || notBefore || firstTriedAt || firstPolledAt);

const byTries = (a: Task, b: Task): number => triesOf(a) - triesOf(b) || byPlace(a, b);

export class DueTasks {
  length = 0;
  #queue = new TinyQueue<Task>([], byPlace);
  /** Those that load has turned away take turns, or a few that are always refused would use up a slow pace. */
  readonly #repeats = new TinyQueue<Task>([], byTries);
  /** Each has one task in the queue, which is its key here. The next joins when that is taken. */
  readonly #files = new Map<Task, SpillFile>();
  #encodedFiles = 0;
  /** Of the children that have come since the last file was made. */
  #newBytes = 0;
  readonly #work: WorkFiles;
  readonly #saved: SavedTasks;
  /** Gives the round of the latest slice to have been read. */
  readonly #latestRound: () => number;

  constructor(work: WorkFiles, saved: SavedTasks, latestRound: () => number) {
    this.#work = work;
    this.#saved = saved;
    this.#latestRound = latestRound;
  }

  /** Those that a commit must hold itself. No spilled task comes before all of them. */
  get unspilled(): Task[] {
    return this.#queue.data.concat(this.#repeats.data);
  }

  push(task: Task): void {
    (task.excused ? this.#repeats : this.#queue).push(task);
    this.length++;
  }

  get #next(): TinyQueue<Task> {
    const [first, repeat] = [this.#queue.peek(), this.#repeats.peek()];
    return repeat && (!first || byPlace(repeat, first) < 0) ? this.#repeats : this.#queue;
  }

  peek(): Task | undefined {
    return this.#next.peek();
  }

  /** Call it only if there is one, and it doesn't need a load. */
  pop(): Task {
    const task = this.#next.pop() as Task;
    const file = this.#files.size > 0 && this.#files.get(task);
    if (file) {
      this.#files.delete(task);
      this.#queueNext(file);
    }
    this.length--;
    return task;
  }

  #queueNext(file: SpillFile): void {
    const tasks = file.tasks as Task[];
    const task = tasks[file.from++] as Task;
    this.#queue.push(task);
    if (file.from < tasks.length) this.#files.set(task, file);
  }

  get #firstFile(): SpillFile | undefined {
    return this.#files.size > 0 ? this.#files.get(this.peek() as Task) : undefined;
  }

  /** Whether the first task's file must be read back before it is taken. */
  get needsLoad(): boolean {
    const file = this.#firstFile;
    return file !== undefined && !file.tasks;
  }

  /** Whether a file is waiting to be stored, so that it can leave memory. */
  get needsCommit(): boolean {
    return this.#encodedFiles > 0;
  }

  /** Call it only if it needs a load, and no commit. */
  async load(): Promise<void> {
    const file = this.#firstFile as SpillFile;
    file.tasks = await this.#read(file.blob as string);
    this.#unloadLater();
  }

  async #read(blob: string): Promise<Task[]> {
    return this.#saved.restore(await this.#saved.files.read<Saved>(blob));
  }

  /** It waits for no write, since many pages may arrive before one ends. */
  #unloadLater(): void {
    let room = HELD_SHARE * this.#work.sizes.commitBytes;
    for (const [, file] of [...this.#files].sort(([a], [b]) => byPlace(a, b))) {
      if (!file.tasks) continue;
      if (room > 0 || file === this.#firstFile) {
        room -= file.bytes;
        continue;
      }
      if (!file.blob) {
        for (const { seen } of file.tasks) seen?.catchUp?.();
        file.encoded = encode(this.#saved.save(file.tasks, this.#latestRound()));
        this.#encodedFiles++;
      }
      file.tasks = undefined;
    }
  }

  /** Call it once a page's children have been added. */
  noteChildren(children: readonly Task[]): void {
    this.#newBytes += bytesOf(children);
    if (this.#newBytes >= FILE_SHARE * this.#work.sizes.commitBytes) this.#makeFile(2);
  }

  /** Of the tasks that are in none, unless there are fewer than `least`. */
  #makeFile(least: number): void {
    const maySpill = (task: Task): boolean => isTimeless(task) && !this.#files.has(task);
    const tasks = this.#queue.data.filter(maySpill);
    if (tasks.reduce((sum, { members }) => sum + (members?.length ?? 1), 0) < least) return;
    this.#queue = new TinyQueue(
      this.#queue.data.filter((task) => !maySpill(task)),
      byPlace,
    );
    this.#queueNext({ tasks: tasks.sort(byPlace), bytes: bytesOf(tasks), from: 0 });
    this.#newBytes = 0;
    this.#unloadLater();
  }

  /** Spills the queue if it is long. The function stores any new file, and gives them all as they are at this instant. */
  spill(): () => Promise<Spill[] | undefined> {
    this.#makeFile(this.#work.sizes.spillTasks);
    const files = [...this.#files.values()].map((file) => ({ file, from: file.from }));
    return async () => {
      const spills: Spill[] = [];
      for (const { file, from } of files) spills.push({ blob: file.blob ?? (await this.#store(file)), from });
      return spills.length > 0 ? spills : undefined;
    };
  }

  async #store(file: SpillFile): Promise<string> {
    file.blob = await (file.tasks
      ? this.#saved.files.write(this.#saved.save(file.tasks, this.#latestRound()))
      : this.#work.add(file.encoded as Buffer));
    if (file.encoded) this.#encodedFiles--;
    file.encoded = undefined;
    return file.blob;
  }

  /** Takes up the tasks that were spilled, and gives them a file at a time. */
  async *restore(spills: Spill[] = []): AsyncIterable<Task[]> {
    for (const { blob, from } of spills) {
      const tasks = await this.#read(blob);
      this.length += tasks.length - from;
      this.#queueNext({ blob, tasks, bytes: bytesOf(tasks), from });
      this.#unloadLater();
      yield tasks.slice(from);
    }
  }
}
