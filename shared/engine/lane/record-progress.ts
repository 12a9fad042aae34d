// How an input record ends, when it has several tasks and any of them may fail.
import type { Watermark } from '../../pipeline/incremental/watermark.ts';
import type { Completed } from '../../pipeline/outcome.ts';
import type { Task } from '../../pipeline/task.ts';
import { type Series, withWindow } from '../../pipeline/windows/series.ts';
import type { Tally } from '../publish/tally.ts';

export type Ended = Exclude<Completed, { kind: 'continued' }>;

/** What a record's tasks have come to so far. */
export interface RecordProgress {
  ending?: Ended['kind'];
  isTruncated?: true;
  isFatal?: true;
  /** A child was cut off, or it or a window warned that rows may be missing. */
  mayLackRows?: true;
  mark?: Watermark;
  series?: Series;
  result?: Tally['result'];
}

const WORSE: RecordProgress['ending'][] = [undefined, 'succeeded', 'skipped', 'unfinished', 'failed'];

export function withOutcome(progress: RecordProgress, task: Task, outcome: Ended): RecordProgress {
  const { ancestors, window, isDoubtful } = task;
  // A child or window that `when` skips is no loss to its record. One that is in doubt, or another rerun's, is.
  const isSkippedChild =
    outcome.kind === 'skipped' && (ancestors || window) && !outcome.rerunTask && !outcome.isSentElsewhere;
  const ending = isSkippedChild ? 'succeeded' : outcome.kind;
  const isWorst = progress.ending !== 'failed' && WORSE.indexOf(ending) >= WORSE.indexOf(progress.ending);
  const success = outcome.kind === 'succeeded' ? outcome : undefined;
  const failure = 'error' in outcome ? outcome : undefined;
  const error = failure && { ...failure.error, message: failure.error.message.slice(0, 1000) };
  // One that is left in doubt warns only of that, and its rerun task shows which it is.
  const hasWarned = outcome.warnings?.length && !isDoubtful;
  const mayLackRows = success?.mayLackRows || (ancestors && (hasWarned || success?.isTruncated)) ? true : undefined;
  const isWhole = ending === 'succeeded' && !success?.isTruncated && !mayLackRows;
  const series = window ? withWindow(progress.series, window, isWhole, success?.watermark) : progress.series;
  return {
    ending: isWorst ? ending : progress.ending,
    result: isWorst ? { status: outcome.request?.status, error } : progress.result,
    isTruncated: progress.isTruncated ?? success?.isTruncated,
    isFatal: progress.isFatal ?? (failure?.action === 'fail' || undefined),
    mayLackRows: progress.mayLackRows ?? mayLackRows,
    mark: series?.best?.mark ?? success?.watermark ?? progress.mark,
    series,
  };
}

/** Counts a record whose last task has ended. Gives its watermark, if nothing of it was missed. */
export function close(
  tally: Tally,
  { ending = 'succeeded', isTruncated, mayLackRows, mark, result }: RecordProgress,
): Watermark | undefined {
  tally[ending]++;
  tally.result = result;
  if (isTruncated) tally.truncated++;
  // Rule: keep-since
  const isWhole = ending === 'succeeded' && !isTruncated && !mayLackRows;
  return isWhole ? mark : undefined;
}
