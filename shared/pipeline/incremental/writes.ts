// An incremental job's rows come again while `since` stays, and a child's POST must not be sent again with them.
// A write is the work for one row: the first request under `then` that can't be repeated, and all that follows from it.
// Those of a record that is not whole are listed with its `since`, as finished or only begun.
import { sortedKeys } from '../../core/json.ts';
import { reads } from '../../expression/setting.ts';
import { chainOf, jobAt } from '../../job/chain.ts';
import type { Job } from '../../job/index.ts';
import { isUnrepeatable, mayHaveBeenCarriedOut } from '../idempotency.ts';
import type { Completed } from '../outcome.ts';
import { digestOf } from '../rows/tag.ts';
import type { Task } from '../task.ts';

/** What one of a write's tasks came to. The write is finished if all of them are. */
export interface WriteNote {
  write: string;
  isFinished: boolean;
}

/** How many jobs are above the one whose tasks start a write. 0 if the job has no writes. */
export const writeDepth = ({ incremental, then }: Job): number =>
  incremental && then ? chainOf(then).findIndex(isUnrepeatable) + 1 : 0;

/** Gives the `twins` of each child of a task's page, when called with its rows in order. */
export function twinCounter({ ancestors = [], twins: above }: Task): (row: string) => Task['twins'] {
  const counts = new Map<string, number>();
  return (row) => {
    const count = counts.get(row) ?? 0;
    counts.set(row, count + 1);
    return count === 0 ? above : [...ancestors.map((_, at) => above?.[at] ?? 0), count];
  };
}

/** The digest of the write that a task is part of, if any. A row that has changed is another write, and so is a twin. */
export function writeOf(job: Job, depth: number, task: Task): string | undefined {
  const { ancestors = [], record, rowVersion, twins } = task;
  if (depth === 0 || ancestors.length < depth) return undefined;
  const version = reads(job.incremental?.value, 'item') ? rowVersion : undefined;
  const rows = [...ancestors.slice(1), record].map((row, at) => [row, twins?.[at] ?? 0]);
  // With `output.unique`, the version alone says which row of the top job it is.
  return digestOf(JSON.stringify([version, rows.slice(version && job.output.unique ? 1 : 0, depth)], sortedKeys));
}

/** What a list holds for a write that is not finished. */
export const asBegun = (write: string): string => digestOf(`begun ${write}`);

/** For a task that is part of a write: whether nothing of that has been carried out before it. */
export const startsWrite = (job: Job, depth: number, task: Task): boolean =>
  task.ancestors?.length === depth &&
  task.page === 1 &&
  !task.polls &&
  !task.resultLink &&
  !task.isUnrepeatable &&
  !task.hasBegunWrite &&
  !(task.window && jobAt(job, task).windows);

/** Undefined if the task is no part of a write, goes on, or has left its write for any run to start. */
export function writeNoteOf(job: Job, depth: number, task: Task, outcome: Completed): WriteNote | undefined {
  const write = outcome.kind === 'continued' ? undefined : writeOf(job, depth, task);
  if (write === undefined || (outcome.kind === 'skipped' && outcome.isSentElsewhere)) return undefined;
  const left = 'rerunTask' in outcome ? outcome.rerunTask : undefined;
  const mayHaveActed = outcome.kind === 'succeeded' || (left && mayHaveBeenCarriedOut(left));
  if (!mayHaveActed && startsWrite(job, depth, task)) return undefined;
  const mayLackRows =
    outcome.warnings?.length || (outcome.kind === 'succeeded' && (outcome.isTruncated || outcome.mayLackRows));
  // No rerun brings such rows, so they hold `since` back only if they would have been written too.
  const { then } = jobAt(job, task);
  return { write, isFinished: !left && !(mayLackRows && then && chainOf(then).some(isUnrepeatable)) };
}
