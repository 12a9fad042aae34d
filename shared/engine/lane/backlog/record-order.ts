// For `order`: keeps a record back until the earlier ones with the same key have ended.
import type { JsonObject } from '../../../core/json.ts';
import type { Completed } from '../../../pipeline/outcome.ts';
import type { Task } from '../../../pipeline/task.ts';
import type { WorkFiles } from '../../work-files.ts';

export interface OrderState {
  /** By index, for the records that are taken and not ended. Null for one that has no key, and fails for that. */
  keys: Record<number, string | null>;
  /** The keys that a record has failed for. */
  failed: string[];
  /** Work files with more of them, which would otherwise be written again with every commit. */
  spills?: string[];
}

const READS_AT_ONCE = 16;

export class RecordOrder {
  /** How many records are kept back. */
  size = 0;
  readonly #keys = new Map<number, string | null>();
  readonly #failed: Set<string>;
  /** The failed keys that are in no work file. */
  readonly #unspilled: string[];
  readonly #spills: string[];
  readonly #work: WorkFiles;
  /** For each key that has a record under way, the tasks of the records behind it. */
  readonly #queues = new Map<string, Task[][]>();
  readonly #keyOf: (record: JsonObject) => Promise<string>;

  constructor(work: WorkFiles, keyOf: (record: JsonObject) => Promise<string>, saved: OrderState | undefined) {
    this.#work = work;
    this.#keyOf = keyOf;
    this.#failed = new Set(saved?.failed);
    this.#unspilled = [...this.#failed];
    this.#spills = [...(saved?.spills ?? [])];
    for (const [index, key] of Object.entries(saved?.keys ?? {})) this.#keys.set(Number(index), key);
  }

  /** Call it before `admit`. */
  async restore(): Promise<void> {
    for (let at = 0; at < this.#spills.length; at += READS_AT_ONCE) {
      const reads = this.#spills.slice(at, at + READS_AT_ONCE).map((blob) => this.#work.load<string[]>({ blob }));
      for (const key of (await Promise.all(reads)).flat()) this.#failed.add(key);
    }
  }

  async keyOf([task]: Task[]): Promise<string | null> {
    if (!task) return null;
    const known = this.#keys.get(task.index);
    return known !== undefined ? known : this.#keyOf(task.ancestors?.[0] ?? task.record).catch(() => null);
  }

  /** Call it in input order, with all of a record's tasks. Gives those that may start now. */
  admit(tasks: Task[], key: string | null): Task[] {
    const [first] = tasks;
    if (!first) return tasks;
    const isResumed = this.#keys.has(first.index);
    this.#keys.set(first.index, key);
    if (key === null) return tasks;
    const queue = this.#queues.get(key);
    if (queue) {
      queue.push(tasks);
      this.size++;
      return [];
    }
    this.#queues.set(key, []);
    // A record that is under way may itself be the one that failed, in one of its children.
    return isResumed ? tasks : this.#start(tasks, key);
  }

  #start(tasks: Task[], key: string): Task[] {
    return this.#failed.has(key) ? tasks.map((task) => ({ ...task, followsFailure: true })) : tasks;
  }

  /** Gives the tasks that may start, now that one has completed. `isLast`: its record has no other. */
  after({ index }: Task, outcome: Completed, isLast: boolean): Task[] {
    const key = this.#keys.get(index) ?? null;
    // One that a rerun leaves in doubt has not been delivered either.
    if (key !== null && 'rerunTask' in outcome && outcome.rerunTask && !this.#failed.has(key)) {
      this.#failed.add(key);
      this.#unspilled.push(key);
    }
    if (isLast) this.#keys.delete(index);
    if (key === null || !isLast) return [];
    const next = this.#queues.get(key)?.shift();
    if (next) this.size--;
    else this.#queues.delete(key);
    return next ? this.#start(next, key) : [];
  }

  get held(): Task[] {
    return [...this.#queues.values()].flat(2);
  }

  /** As it is at this instant. The function stores any new work file first. */
  save(): () => Promise<OrderState> {
    const spilled = this.#unspilled.length >= this.#work.sizes.spillTasks && this.#unspilled.splice(0);
    const [keys, failed] = [Object.fromEntries(this.#keys), [...this.#unspilled]];
    return async () => {
      if (spilled) this.#spills.push(await this.#work.add(Buffer.from(JSON.stringify(spilled))));
      return { keys, failed, spills: this.#spills.length > 0 ? [...this.#spills] : undefined };
    };
  }
}
