// For `windows`: a record's first task sends nothing. It cuts the range, and each window is a task of its own.
// Windows and their halves take their places as children do, which puts their rows in order.
import { RecordError } from '../../core/errors.ts';
import { textOf } from '../../core/json.ts';
import { truthOf } from '../../expression/condition.ts';
import type { Scope } from '../../expression/expression.ts';
import { reads, settle } from '../../expression/setting.ts';
import type { Job } from '../../job/index.ts';
import { Calendar, type Step } from '../../job/windows/calendar.ts';
import { type Range, rangeOf, type Windows } from '../../job/windows/schema.ts';
import { type Conclusion, NO_OUTPUT } from '../outcome.ts';
import type { RunFacts } from '../scope.ts';
import type { Cut, PreparedRequest } from '../stages.ts';
import type { Task } from '../task.ts';

/** The rest are cut as the lane finds room, so a long range takes no more memory than a short one. */
const CUT_AT_ONCE = 32;

function windowTask(calendar: Calendar, above: Task, place: number, { start, end }: Range): Task {
  const { index, record, concealed, path = [], ancestors, concealedAncestors, page } = above;
  const { since, matched, cookies, firstRun, rowVersion, twins } = above;
  const names = { from: calendar.write(start), to: calendar.write(end), last: calendar.write(end - 1) };
  return {
    index,
    record,
    concealed,
    path: [...path, page, place],
    ancestors,
    concealedAncestors,
    page: 1,
    retries: 0,
    window: { start, end, names },
    since,
    matched,
    cookies,
    firstRun,
    rowVersion,
    twins,
  };
}

/** `when` is asked once for the record, unless its answer may depend on the window. */
export const asksWhen = ({ when, vars, windows }: Job, { window }: Task): boolean =>
  !windows || (window !== undefined) === (reads(when, 'window') || (reads(when, 'vars') && reads(vars, 'window')));

async function wholeRange(windows: Windows, step: Step, startedAt: string, scope: Scope): Promise<Range> {
  const [from, to = startedAt] = await settle([windows.from, windows.to], { scope });
  const range = rangeOf(windows, step, from ?? null, to);
  if ('key' in range) throw new RecordError('input', `windows.${range.key} ${range.message}.`);
  return range;
}

/** The next windows of a task's range. */
export async function cutWindows({ run }: RunFacts, windows: Windows, task: Task, scope: Scope): Promise<Cut> {
  const calendar = new Calendar(windows);
  const step = await settle(windows.step, { scope });
  const range = task.uncut ?? (await wholeRange(windows, step, run.startedAt, scope));
  let { steps = 0, reached = range.start } = task.uncut ?? {};
  const tasks: Task[] = [];
  while (reached < range.end && tasks.length < CUT_AT_ONCE) {
    const end = Math.min(calendar.after(range.start, step, ++steps), range.end);
    // Rounding can bring two bounds together, as when 24 hours fit into one long day.
    if (end <= reached) continue;
    tasks.push(windowTask(calendar, task, tasks.length, { start: reached, end }));
    reached = end;
  }
  const uncut = { start: range.start, end: range.end, steps, reached };
  return { tasks, rest: reached < range.end ? { ...task, page: task.page + 1, uncut } : undefined };
}

/** If `splitIf` says so, drops a window's first page and gives the window's halves. */
export async function splitWindow(
  windows: Windows,
  { savedTask, task: { window, page } }: PreparedRequest,
  scope: Scope,
): Promise<Conclusion | undefined> {
  const { splitIf } = windows;
  if (!splitIf || !window || page > 1 || !(await truthOf('paging', splitIf, scope))) return undefined;
  const calendar = new Calendar(windows);
  const { start, end, names } = window;
  const middle = calendar.middle(start, end);
  if (middle === undefined)
    throw new RecordError(
      'paging',
      `windows.splitIf (${splitIf.source}) is true from ${textOf(names.from)} to ${textOf(names.to)}, and windows.format ` +
        'can show no shorter window. Use a finer format, or narrow the request in another way.',
    );
  const halves = [
    { start, end: middle },
    { start: middle, end },
  ];
  const children = halves.map((half, place) => windowTask(calendar, savedTask, place, half));
  return { kind: 'succeeded', output: NO_OUTPUT, children, isSplit: true };
}
