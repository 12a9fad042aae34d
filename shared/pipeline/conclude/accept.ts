// A response that is no error gives its rows: to the output, into a combined row or a ZIP, or on to the next job.
import { RecordError } from '../../core/errors.ts';
import { isObject, type Json, type JsonObject, parseOwnJson } from '../../core/json.ts';
import type { Scope } from '../../expression/expression.ts';
import type { Job } from '../../job/index.ts';
import { checkShape } from '../../paging/missing-page.ts';
import { parseUrl } from '../../request/url.ts';
import { Items, pickItems } from '../../response/items.ts';
import { type ZipEntry, zipEntryOf } from '../../response/zip-entry.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { defaultFileName } from '../body-files.ts';
import type { TaskContext } from '../context.ts';
import { twinCounter } from '../incremental/writes.ts';
import { type Conclusion, type Ending, NO_OUTPUT, type Output } from '../outcome.ts';
import { sampleOf } from '../result.ts';
import { hasKey, untagged, versionIn, wasGivenBefore } from '../rows/tag.ts';
import { type Answered, isSuccess, type PreparedRequest, type Reading } from '../stages.ts';
import type { Task } from '../task.ts';
import { splitWindow } from '../windows/cut.ts';
import { type AfterPage, afterPage } from './next-page.ts';
import { givenBefore, ownRows, rowsAreBodies, rowsOf } from './rows.ts';

const MAX_COMBINED_BYTES = 100e6;
const SUCCEEDED = { kind: 'succeeded' } as const;

function changedAt(value: Json, [name, ...rest]: string[], change: (text: string) => string): Json {
  if (name === undefined) return typeof value === 'string' ? change(value) : value;
  if (!isObject(value) || !Object.hasOwn(value, name)) return value;
  return { ...value, [name]: changedAt(value[name] as Json, rest, change) };
}

/**
 * A child's URL may be a link that its parent was given, such as the Location of a 202, and links may be relative.
 * A child's record, with the field that starts its URL made absolute. From then on it is like any URL that a response gave.
 * `from` is the URL that answered the parent.
 */
function withAbsoluteLink(record: JsonObject, child: Job, from: URL, redactor: Redactor): JsonObject {
  const [start, ...rest] = child.request.url.parts;
  const [name, ...path] = (typeof start === 'object' && start.plainPath) || [];
  if (name !== 'record') return record;
  return changedAt(record, path, (link) => {
    // With more after it, a bare word is more likely a host that lacks its scheme.
    const isRelative = (rest.length > 0 ? /^\.{0,2}\// : /^[^\s#]/).test(link) && !URL.canParse(link);
    const url = isRelative ? parseUrl(link, new URL(from.origin + from.pathname)) : undefined;
    // A record is stored, so it can't take a secret from the parent's URL.
    const gainsSecret = url && !redactor.finds(link) && redactor.finds(url.href);
    return url && !gainsSecret ? url.href : link;
  }) as JsonObject;
}

/** Undefined if the job picks none. */
function itemsOf(
  { response }: Job,
  { reply, attempt }: Answered,
  { markup }: Reading,
  scope: Scope,
): Json[] | Promise<Json[] | undefined> | undefined {
  const expression = response.items ?? attempt.pager.model.items;
  const isByXPath = response.xpath || response.fields;
  if (!isByXPath && !expression) return undefined;
  if (!isSuccess(reply.status)) return [];
  return isByXPath || !expression ? (markup?.items() ?? []) : pickItems(expression, scope);
}

export async function zipRows({ attempt, reply, content: { bytes, file } }: Answered): Promise<string[]> {
  if (!file && !(isSuccess(reply.status) && bytes.length > 0)) return [];
  const entry: ZipEntry = file
    ? { name: file.name, size: file.size, crc: file.crc, file: `files/${file.name}` }
    : zipEntryOf(await defaultFileName(attempt.task, reply), bytes);
  return [JSON.stringify(entry)];
}

export function childrenOf(child: Job, { attempt, url }: Answered, rows: string[]): Task[] {
  const { task, jar, since, redactor } = attempt;
  const { index, record, page, path = [], ancestors = [], firstRun } = task;
  const [above, cookies] = [[...ancestors, record], jar.save()];
  const twinsOf = since === undefined ? undefined : twinCounter(task);
  const children = rows.map((row, item) => ({
    index,
    path: [...path, page, item],
    ancestors: above,
    record: withAbsoluteLink(parseOwnJson<JsonObject>(untagged(row)), child, url, redactor),
    page: 1,
    retries: 0,
    cookies,
    firstRun,
    rowVersion: hasKey(row) && !task.ancestors ? versionIn(row) : task.rowVersion,
    twins: twinsOf?.(row),
    since,
    window: task.window,
  }));
  return children.filter((_, item) => !wasGivenBefore(rows[item] as string));
}

function combined(ending: Ending, pieces: string[], { task, request }: PreparedRequest): Conclusion {
  const combinedBytes = pieces.reduce((sum, row) => sum + Buffer.byteLength(row), task.combinedBytes ?? 0);
  if (combinedBytes > MAX_COMBINED_BYTES)
    throw new RecordError('size', 'The pages come to more than the 100 MB that paging.combine can put in one row.');
  if (ending.kind !== 'continued') return { ...ending, output: { ...NO_OUTPUT, pieces, gathers: 'row' } };
  const next: Task = { ...ending.next, combinedBytes, isUnrepeatable: !request.idempotent || undefined };
  return { kind: 'continued', next, output: { ...NO_OUTPUT, pieces } };
}

/** Whether an earlier page of the record had items, or a later one may. */
export const hasOtherPages = ({ learned }: Task, ending: Ending | undefined): boolean =>
  ending?.kind === 'continued' || Boolean(learned?.received);

/** `paired` are the items of a record, or of several, among its batch's results. */
export async function accept(
  facts: TaskContext,
  exchange: Answered,
  reading: Reading,
  scope: Scope,
  paired?: Items,
): Promise<Conclusion> {
  const { job } = facts;
  const { attempt, reply, content } = exchange;
  const { task, pager } = attempt;
  const hasData = isSuccess(reply.status);
  if (task.learned && hasData) checkShape(task.learned, task.page, scope.body);
  const found = paired?.values ?? itemsOf(job, exchange, reading, scope);
  const values = found && (await found);
  const halves = job.windows && (await splitWindow(job.windows, attempt, { ...scope, items: values }));
  if (halves) return halves;
  const picked = paired ?? (values && new Items(values));
  const { ending, items, isRepeat, warning }: AfterPage =
    pager.paginator || job.incremental
      ? await afterPage(facts, exchange, scope, picked)
      : { ending: SUCCEEDED, items: picked };
  const warnings = warning ? [warning] : reading.markup?.warnings;
  const sample = sampleOf(job, attempt, { scope, items: values, isSuccess: hasData });

  const isZipped = rowsAreBodies(job);
  const { row, where, types, flatten, unique } = job.output;
  const isShaped = row || where || types || flatten || unique || pager.model.combine;
  const isAsGiven = !(isZipped || isShaped || job.then || content.file);
  const seen = ending.kind === 'continued' ? ending.next.seen : undefined;
  if (seen && items && isAsGiven) {
    // V8 puts a function that is written straight into a property among its long-lived objects, and the page with it.
    const output = (): Output => {
      seen.catchUp?.();
      return { rows: items.texts, errors: [] };
    };
    return { output, warnings, sample, ...ending };
  }

  seen?.catchUp?.();
  const hasOtherItems = Boolean(pager.model.combine) || hasOtherPages(task, ending);
  const given = unique && givenBefore(facts, task);
  const options = { hasOtherItems, areRecords: job.then !== undefined, incremental: job.incremental, given };
  const rows = isRepeat ? [] : await (isZipped ? zipRows(exchange) : rowsOf(job.output, scope, items, options));
  if (pager.model.combine && !job.then) return { ...combined(ending, rows, attempt), warnings, sample };
  const output = { rows: ownRows(job, rows), errors: [] };
  // V8 is many times slower to add keys after a spread than before it.
  return { output, children: job.then && childrenOf(job.then, exchange, rows), warnings, sample, ...ending };
}
