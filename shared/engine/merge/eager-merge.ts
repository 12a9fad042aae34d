// The merge, begun while a run's only lane is still at work. Nothing of it is committed or shown, so a worker that
// ends sooner than the lane loses only time: the merge then starts from the parts, as it does after several lanes.
import { FORMATS } from '../../output/index.ts';
import type { Task } from '../../pipeline/task.ts';
import type { Runtime } from '../runtime.ts';
import { placeKey } from './entries.ts';
import { Merge } from './merge.ts';
import { listsPassedOn } from './new-rows.ts';
import { type OutputPlan, Outputs } from './outputs.ts';
import type { Cursor } from './part-reader.ts';
import type { Part, PartList } from './parts.ts';
import { uniqueJobIn } from './unique/index.ts';

type EagerRun = OutputPlan & { runtime: Runtime };

/** No entry still to come sorts before this. Undefined if no task is open, since the records not taken yet come last. */
export const settledBound = (open: Task[]): string | undefined => open.map(placeKey).sort()[0];

export class EagerMerge {
  /** Undefined until there is a part. */
  outputs: Outputs | undefined;
  /** What is not merged yet of the parts so far. */
  #cursors: Cursor[] = [];
  readonly #run: EagerRun;

  private constructor(run: EagerRun) {
    this.#run = run;
  }

  /** Only the first lease to save a part gets one, or a run that often waits would merge the same rows again and again. */
  static of(run: EagerRun, { parts, manifest }: PartList): EagerMerge | undefined {
    const isWanted = run.runtime.mergesEarly && FORMATS[run.job.output.format].mergesEagerly;
    // `output.unique` must know how many rows there are, to keep its memory in bounds. New rows depend on how the run ends.
    if (uniqueJobIn(run.job) || listsPassedOn(run.job)) return undefined;
    return isWanted && parts.length === 0 && !manifest ? new EagerMerge(run) : undefined;
  }

  /** For parts that are not in memory. They are merged with the next that is, or at the end. */
  addUnread(parts: Part[]): void {
    for (const part of parts) this.#cursors.push({ ...part, offset: 0 });
  }

  /** Merges what no task that is still `open` can come before. May write over `bytes`, which are the part's. */
  async add(part: Part, bytes: Buffer, open: Task[]): Promise<void> {
    this.outputs ??= await Outputs.open(this.#run, undefined);
    // The lane's commit waits for this, so a long backlog behind a slow record is left for the end.
    if (this.#cursors.length >= this.#run.work.sizes.mergeOpenParts)
      return void this.#cursors.push({ ...part, offset: 0 });
    // Rule: merge-only-settled
    const bound = settledBound(open);
    const merge = new Merge(this.#run.work, [...this.#cursors, { ...part, bytes }]);
    for (let merged = 0; merged < 2 * this.#run.work.sizes.commitBytes && !this.#run.runtime.interrupted?.aborted; ) {
      const entries = await merge.next(bound);
      if (!entries) break;
      merged += entries.length;
      await this.outputs.write(entries);
    }
    this.#cursors = merge.cursors();
  }

  /** What is left of `all`. It has seen every part, and none of the entries that were stored in the ledger. */
  restOf(all: Cursor[]): Cursor[] {
    return [...this.#cursors, ...all.filter((cursor) => 'entries' in cursor)];
  }
}
