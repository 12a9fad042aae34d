// How far a record's windows take `since`. They end in any order, so only bounds are kept.
import { Calendar } from '../../job/windows/calendar.ts';
import { compare, ifUnambiguous } from '../incremental/since-order.ts';
import { type Watermark, watermarkOf } from '../incremental/watermark.ts';
import { writeDepth } from '../incremental/writes.ts';
import type { RunFacts } from '../scope.ts';
import type { Task, Window } from '../task.ts';

export interface Series {
  /** The earliest start and the latest end of the windows that have ended. */
  start: number;
  end: number;
  /** The start of the first that may lack rows. */
  brokenAt?: number;
  /** For `incremental.value`: the best so far, and the start of its window. */
  best?: { mark: Watermark; start: number };
}

function better(one: Series['best'], other: Series['best']): Series['best'] {
  if (!one || !other) return one ?? other;
  const [value, otherValue] = [one.mark.value ?? null, other.mark.value ?? null];
  const sign =
    one.mark.keep === 'max' && ifUnambiguous([value, otherValue], (order) => compare(value, otherValue, order));
  return (sign || one.start - other.start) > 0 ? one : other;
}

/** Counts a task that has ended: a window's own, or a child's under it. */
export function withWindow(series: Series | undefined, window: Window, isWhole: boolean, mark?: Watermark): Series {
  const { start, end, brokenAt, best }: Series = series ?? window;
  return {
    start: Math.min(start, window.start),
    end: Math.max(end, window.end),
    brokenAt: isWhole ? brokenAt : Math.min(brokenAt ?? window.start, window.start),
    best: better(best, mark && { mark, start: window.start }),
  };
}

/** With no `incremental.value`: the end of the unbroken series. `task` is the last of its record. */
function endOfSeries(facts: RunFacts, task: Task, { start, end, brokenAt }: Series): Watermark | undefined {
  const { windows, incremental } = facts.job;
  // A rerun sees only a part of a record.
  if (!windows || !incremental || incremental.value || task.firstRun) return undefined;
  const calendar = new Calendar(windows);
  const reached = Math.min(brokenAt ?? end, calendar.round(Date.parse(facts.run.startedAt)));
  if (reached <= start) return undefined;
  const mark = watermarkOf(facts, task.ancestors?.[0] ?? task.record, calendar.writeToKeep(reached));
  return { ...mark, isPartial: brokenAt !== undefined || undefined };
}

/** For a record that has ended with no watermark of its own. If its `since` stays, its rows may still have to be noted. */
export function fallbackMark(
  facts: RunFacts,
  task: Task,
  { series, mayLackRows }: { series?: Series; mayLackRows?: true },
): Watermark | undefined {
  const { output, stream } = facts.job;
  const mark = series && endOfSeries(facts, task, series);
  if (!(output.unique || stream?.feedsWriter || writeDepth(facts.job))) return mark;
  return {
    ...(mark ?? { ...watermarkOf(facts, task.ancestors?.[0] ?? task.record, undefined), isPartial: true }),
    mayLackRows,
  };
}
