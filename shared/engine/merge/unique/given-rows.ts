// Which of a record's rows the next run's `since` will bring back. Their versions are stored with its watermark.
import { parseOwnJson } from '../../../core/json.ts';
import { DAY } from '../../../core/units.ts';
import type { Job } from '../../../job/index.ts';
import { Calendar } from '../../../job/windows/calendar.ts';
import {
  addDigest,
  emptyList,
  endList,
  type GrowingList,
  isEmptyList,
  type NewPart,
} from '../../../pipeline/incremental/row-lists.ts';
import { type Incremental, isDate } from '../../../pipeline/incremental/since-order.ts';
import type { Watermark } from '../../../pipeline/incremental/watermark.ts';
import { rankIn, rankOf, tagIn, versionIn, wasGivenBefore } from '../../../pipeline/rows/tag.ts';
import type { Task } from '../../../pipeline/task.ts';
import { contentOf, keyOf } from '../entries.ts';

/** For the record that the merge is in. Its watermark comes before its rows, and waits here for the last. */
export interface GivenRows {
  /** That of the watermark's entry. */
  key: string;
  mark: Watermark;
  /** The least rank that comes back, if there is one. */
  from?: number;
  list: GrowingList;
  /** In a record that is not whole: the tags of rows that count only if their children, or their combined row, come through. */
  unsettled?: { tags: string[]; childrenKey?: string };
  /** Some of those did not, so a later copy of a row may stand for one that was never given. */
  hasLoss?: true;
}

function leastRank({ value }: Watermark, { incremental, windows }: Job): number | undefined {
  if (value === undefined) return undefined;
  const { value: source, lookback = 0 } = incremental as Incremental;
  const isByWindow = windows && !source;
  const rank = isByWindow ? new Calendar(windows).read(value) : rankOf(value, incremental as Incremental);
  if (rank === undefined) return undefined;
  // Many APIs filter by whole days.
  return isByWindow || isDate(value) ? Math.floor((rank - lookback) / DAY) * DAY : rank - lookback;
}

export function beginGiven(entry: string, job: Job): GivenRows {
  const mark = parseOwnJson<Watermark>(contentOf(entry).text);
  return { key: keyOf(entry), mark, from: leastRank(mark, job), list: emptyList() };
}

const asEntries = (key: string, line: NewPart | Watermark | undefined): string[] =>
  line ? [`${key}\t${JSON.stringify(line)}`] : [];

/** Gives the entry of the part that this row fills, if it does. */
export function noteGiven({ key, mark, from, list }: GivenRows, row: string, job: Job): string[] {
  const [version, rank] = [versionIn(row), rankIn(row)];
  if (!version || (mark.isPartial && wasGivenBefore(row)) || (rank !== null && rank < (from ?? rank))) return [];
  // A row's window says nothing of which one it will come back in.
  return asEntries(key, addDigest(list, [version, job.incremental?.value ? rank : null]));
}

/** Like `noteGiven`, for a row whose record is not whole. It waits for `settle`. */
export function holdGiven(given: GivenRows, row: string, childrenKey: string | undefined): void {
  if (childrenKey && given.mark.mayLackRows) return;
  given.unsettled ??= { tags: [], childrenKey };
  given.unsettled.tags.push(tagIn(row));
}

/**
 * For the entry of a rerun task, before `settle` takes it. The first below a held row takes that row to the rerun, whose
 * merge holds it again. So the row counts as given once no task below it is left, and the next run doesn't repeat them.
 * `dropped` is how the keys start below a duplicate, if the task is there. The rerun then drops its rows, as this run would have.
 */
export function withHeldRow(given: GivenRows | undefined, entry: string, dropped: string | undefined): string {
  const { tags: [tag] = [], childrenKey } = given?.unsettled ?? {};
  const task = parseOwnJson<Task>(contentOf(entry).text);
  if (dropped) task.heldRow = { tag: null, childrenKey: dropped };
  else task.heldRow = tag && childrenKey && entry.startsWith(childrenKey) ? { tag, childrenKey } : undefined;
  return `${keyOf(entry)}\t${JSON.stringify(task)}`;
}

/** Takes each of the record's entries before its rows are looked at, and then none. Gives the entries of the parts that fill. */
export function settle(given: GivenRows, entry: string | undefined, job: Job): string[] {
  if (!given.unsettled) return [];
  const { tags, childrenKey } = given.unsettled;
  const kind = entry && contentOf(entry).kind;
  const isGiven = childrenKey === undefined ? kind === 'gatheredRow' : !entry?.startsWith(childrenKey);
  // Whatever fails or is unfinished leaves a rerun task.
  if (!isGiven && kind !== 'leftovers' && entry !== undefined) return [];
  given.unsettled = undefined;
  if (!isGiven) given.hasLoss = true;
  return isGiven ? tags.flatMap((tag) => noteGiven(given, tag, job)) : [];
}

/** The watermark's entry, after that of its last part. */
export function endGiven({ key, mark, list }: GivenRows): string[] {
  const given = isEmptyList(list) ? undefined : list;
  return [...asEntries(key, endList(list)), ...asEntries(key, { ...mark, given })];
}
