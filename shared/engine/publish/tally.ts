import type { Notice, WindowsAndBatches } from '../../contracts/messages.ts';
import { mergeFindings, notePaths, type PathFindings } from '../../pipeline/missing-paths.ts';
import type { Completed, Output } from '../../pipeline/outcome.ts';
import { type Task, triesOf } from '../../pipeline/task.ts';
import { mergePeriods, reasonOf } from './pace-periods.ts';
import { ANSWERED, addRequest, emptyTimeline, FAILED, mergeTimelines, RETRIED, type Timeline } from './timeline.ts';

export interface Tally extends WindowsAndBatches {
  succeeded: number;
  failed: number;
  /** The failed records that count against the run. */
  fatal: number;
  skipped: number;
  unfinished: number;
  truncated: number;
  requests: number;
  retries: number;
  rows: number;
  errors: number;
  /** The rows in which a credential was masked. */
  masked?: number;
  paths?: PathFindings;
  statuses: Record<string, number>;
  warnings: string[];
  timeline: Timeline;
  /** Why the lane is held back, if it is. */
  pace?: string;
  /** How the latest record ended. */
  result?: Notice['result'];
}

export const emptyTally = (): Tally => ({
  succeeded: 0,
  failed: 0,
  fatal: 0,
  skipped: 0,
  unfinished: 0,
  truncated: 0,
  requests: 0,
  retries: 0,
  rows: 0,
  errors: 0,
  statuses: {},
  warnings: [],
  timeline: emptyTimeline(),
});

const MOST_WARNINGS = 20;
/** The text is in every commit, once for each period. */
const MOST_PACE_CHARACTERS = 120;

/** What others need to know of a lane while it works. */
export type Counts = Pick<
  Tally,
  'succeeded' | 'failed' | 'fatal' | 'skipped' | 'unfinished' | 'requests' | 'rows' | 'pace' | 'windows' | 'batches'
>;

export function countsOf({
  succeeded,
  failed,
  fatal,
  skipped,
  unfinished,
  requests,
  rows,
  pace,
  windows,
  batches,
}: Tally): Counts {
  return { succeeded, failed, fatal, skipped, unfinished, requests, rows, pace, windows, batches };
}

type Windows = NonNullable<Tally['windows']>;

/** Gives a new object, since a commit may still hold the old one. */
const withWindows = (
  before: Windows | undefined,
  { succeeded = 0, failed = 0, split = 0 }: Partial<Windows>,
): Windows => ({
  succeeded: (before?.succeeded ?? 0) + succeeded,
  failed: (before?.failed ?? 0) + failed,
  split: (before?.split ?? 0) + split,
});

function countWindow(tally: Tally, outcome: Completed): void {
  if (outcome.kind === 'continued' || outcome.kind === 'skipped') return;
  const ending = outcome.kind !== 'succeeded' ? 'failed' : outcome.isSplit ? 'split' : 'succeeded';
  tally.windows = withWindows(tally.windows, { [ending]: ('records' in outcome && outcome.records) || 1 });
}

export function sumOf(tallies: Partial<Tally>[]): Tally {
  const sum = emptyTally();
  for (const {
    statuses = {},
    warnings = [],
    timeline,
    result,
    masked,
    paths,
    windows,
    batches,
    pace: _,
    ...numbers
  } of tallies) {
    for (const [name, number] of Object.entries(numbers)) sum[name as keyof typeof numbers] += number;
    for (const [status, number] of Object.entries(statuses))
      sum.statuses[status] = (sum.statuses[status] ?? 0) + number;
    sum.warnings = [...new Set([...sum.warnings, ...warnings])].slice(0, MOST_WARNINGS);
    if (timeline) sum.timeline = mergeTimelines([sum.timeline, timeline]);
    if (masked) sum.masked = (sum.masked ?? 0) + masked;
    if (windows) sum.windows = withWindows(sum.windows, windows);
    if (batches) sum.batches = (sum.batches ?? 0) + batches;
    if (paths) sum.paths = mergeFindings(sum.paths ?? {}, paths);
    sum.result ??= result;
  }
  return sum;
}

/** Counts what a task did, `atMs` into its run. How its record ends is for `record-progress.ts`. */
export function count(tally: Tally, task: Task, outcome: Completed, output: Output, atMs: number): void {
  const { request, sample, warnings } = outcome;
  tally.rows += output.rows.length + Number(output.gathers === 'row');
  tally.errors += output.errors.length;
  if (output.masked) tally.masked = (tally.masked ?? 0) + output.masked;
  if (sample) {
    tally.paths ??= {};
    notePaths(tally.paths, sample);
  }
  if (task.window && !task.ancestors && !task.members) countWindow(tally, outcome);
  if (request?.attempted) {
    tally.requests++;
    if (request.status) tally.statuses[request.status] = (tally.statuses[request.status] ?? 0) + 1;
    if (task.retries > 0 || task.excused) tally.retries++;
    else if (task.members) tally.batches = (tally.batches ?? 0) + 1;
    const isRetried = outcome.kind === 'continued' && triesOf(outcome.next) > triesOf(task);
    const ending = isRetried ? RETRIED : outcome.kind === 'failed' ? FAILED : ANSWERED;
    addRequest(tally.timeline, atMs, ending, request.elapsedMs);
  }
  if (warnings?.length) tally.warnings = [...new Set([...tally.warnings, ...warnings])].slice(0, MOST_WARNINGS);
}

/** Notes why the lane is held back, or that it isn't, `atMs` into its run. The reason before lasted until now. */
export function notePace(tally: Tally, text: string | undefined, atMs: number): void {
  const { timeline, pace: before } = tally;
  if (before === undefined && text === undefined) return;
  const now = Math.max(0, Math.round(atMs));
  const periods = timeline.paces ?? [];
  const open = periods.findLast((period) => reasonOf(period.text) === reasonOf(before ?? ''));
  if (open) open.toMs = Math.max(open.toMs, now);
  tally.pace = text?.slice(0, MOST_PACE_CHARACTERS);
  if (tally.pace !== undefined && tally.pace !== before)
    timeline.paces = mergePeriods([...periods, { text: tally.pace, fromMs: now, toMs: now }]);
}
