// Holds records until there are enough for a batch, or no more can come.
import { reads } from '../../expression/setting.ts';
import { chainOf } from '../../job/chain.ts';
import type { Job } from '../../job/index.ts';
import { byPlace, type Task } from '../task.ts';
import { batchOf } from './members.ts';

/** Where records come from: the input, or a parent. */
const INPUT = '';
const asSource = ({ index, path = [] }: Task): string => `${index}/${path}`;

/** A path has two numbers for each level of `then`, and more for a job's own windows. */
const sourceOf = ({ windows }: Job, { index, path, ancestors }: Task): string =>
  ancestors ? `${index}/${path?.slice(0, windows ? 2 * ancestors.length - 2 : -2)}` : INPUT;

/** Past this, a source's oldest group goes as it is. */
const MOST_GROUPS = 4096;

/** Whether a record must be looked at by itself first, since it may be skipped or fail with no request. */
const needsAdmission = (job: Job, task: Task): boolean =>
  !task.admitted &&
  Boolean(job.when || job.incremental || job.order || task.problem || task.isDoubtful || (job.windows && !task.window));

export class Gatherer {
  readonly #jobs: Job[];
  readonly #readsSince: boolean[];
  /** By source, and then by what their request must have in common. */
  readonly #groups = new Map<string, Map<string, Task[]>>();
  /** By source, how many tasks may yet add to its groups. */
  readonly #feeding = new Map<string, number>();

  private constructor(jobs: Job[]) {
    this.#jobs = jobs;
    this.#readsSince = jobs.map(({ request, vars }) => reads([request, vars], 'since'));
  }

  /** Undefined if neither the job nor one under it has `batch`. */
  static of(top: Job): Gatherer | undefined {
    const jobs = chainOf(top);
    return jobs.some(({ batch }) => batch) ? new Gatherer(jobs) : undefined;
  }

  /** Gives what is ready to be executed: the task itself, or a batch that it has filled. Call `done` after executing it. */
  add(task: Task): Task | undefined {
    const depth = task.ancestors?.length ?? 0;
    const job = this.#jobs[depth] as Job;
    // A rerun's mended job may have gained `batch`, and a request that was carried out must not be sent again in one.
    const ready =
      !job.batch || task.members || task.resultLink || needsAdmission(job, task)
        ? task
        : this.#hold(task, sourceOf(job, task), job.batch.size, depth);
    if (ready) this.#count(ready, 1);
    return ready;
  }

  #hold(task: Task, source: string, size: number, depth: number): Task | undefined {
    // Only the very same set has the same idempotency key, so one that may have arrived stays together.
    const set = task.doubtSince === undefined ? undefined : task.sentWith;
    const since = this.#readsSince[depth] ? JSON.stringify(task.since ?? null) : '';
    const key = set?.id ?? (task.window ? `${task.window.start} ${task.window.end} ${since}` : since);
    const groups = this.#groups.get(source) ?? new Map<string, Task[]>();
    const group = groups.get(key) ?? [];
    if (group.length === 0) this.#groups.set(source, groups.set(key, group));
    if (group.push(task) >= (set?.size ?? size)) return this.#close(source, key);
    return groups.size > MOST_GROUPS ? this.#close(source, groups.keys().next().value as string) : undefined;
  }

  #close(source: string, key: string): Task {
    const groups = this.#groups.get(source) as Map<string, Task[]>;
    const group = groups.get(key) as Task[];
    groups.delete(key);
    if (groups.size === 0) this.#groups.delete(source);
    return batchOf(group.sort(byPlace));
  }

  /** Call it once all that the task led to has been added. */
  done(task: Task): void {
    this.#count(task, -1);
  }

  #count(task: Task, change: number): void {
    const depth = task.ancestors?.length ?? 0;
    const sources = this.#jobs[depth + 1]?.batch ? (task.members ?? [task]).map(asSource) : [];
    const job = this.#jobs[depth] as Job;
    if (job.batch && !task.members) sources.push(sourceOf(job, task));
    for (const source of sources) {
      const count = (this.#feeding.get(source) ?? 0) + change;
      if (count > 0) this.#feeding.set(source, count);
      else this.#feeding.delete(source);
    }
  }

  /** The batches that will get no fuller. They have yet to be added. */
  takeRest(hasInput: boolean): Task[] {
    const rest: Task[] = [];
    for (const [source, groups] of this.#groups) {
      if (this.#feeding.has(source) || (source === INPUT && hasInput)) continue;
      for (const key of [...groups.keys()]) rest.push(this.#close(source, key));
    }
    return rest;
  }

  get isEmpty(): boolean {
    return this.#groups.size === 0;
  }

  get held(): Task[] {
    return [...this.#groups.values()].flatMap((groups) => [...groups.values()].flat());
  }
}
