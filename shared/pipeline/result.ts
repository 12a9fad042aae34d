// What users see of an attempt. Everything here but a successful body has its secrets masked: `mask-echoes.ts` sees to that.

import type { RecordError } from '../core/errors.ts';
import type { Json, JsonObject } from '../core/json.ts';
import type { Scope } from '../expression/expression.ts';
import { BINDINGS } from '../expression/functions/added.ts';
import { LinearRegExp } from '../expression/linear-regexp.ts';
import { columnsFitting } from '../job/columns.ts';
import type { Job } from '../job/index.ts';
import { cutBody, type ShownBody } from '../request/body/shown.ts';
import { withParameter } from '../request/query.ts';
import type { HttpRequest } from '../request/request.ts';
import { encode } from '../request/url.ts';
import type { Decoded } from '../response/formats/decoder.ts';
import type { Markup } from '../response/markup/index.ts';
import { MASK, type Redactor } from '../secrets/redactor.ts';
import { firstHeader, type ResponseHeaders } from '../transport/undici/wire.ts';
import type { ResponseSample, Sample } from './missing-paths.ts';
import type { ErrorReport } from './outcome.ts';
import type { RunFacts } from './scope.ts';
import { type Attempt, type Exchange, isSuccess } from './stages.ts';
import type { Window } from './task.ts';

export interface Result {
  index: number;
  page: number;
  retries: number;
  outcome: 'success' | 'error' | 'retried';
  record?: JsonObject;
  parent?: JsonObject;
  window?: Window['names'];
  matched?: number[];
  request?: { method: string; url: string } & Partial<ShownBody>;
  status?: number;
  statusText?: string;
  contentType?: string;
  headers?: ResponseHeaders;
  cookies?: string[];
  body?: Json;
  bodyEncoding?: 'base64';
  file?: { uri: string; size: number; sha256: string };
  error?: ErrorReport;
  /** The result that failed a record of a batch. */
  item?: Json;
  id: string;
  peer?: string;
  elapsedMs?: number;
}

function shownUrl({ url, jobOrigin, credentials: { query } }: HttpRequest, redactor: Redactor): string {
  const sent =
    query && url.origin === jobOrigin ? withParameter(url, query.name, [`${encode(query.name)}=${MASK}`]) : url;
  return redactor.mask(sent.href);
}

/** Only an error shows the body, up to `maxBody` bytes. */
function requestIn(request: HttpRequest, redactor: Redactor, maxBody: number | undefined): Result['request'] {
  const shown = { method: request.method, url: shownUrl(request, redactor) };
  return request.body && maxBody !== undefined ? Object.assign(shown, cutBody(request.body, redactor, maxBody)) : shown;
}

function shownHeaders(headers: ResponseHeaders, redactor: Redactor): ResponseHeaders {
  if (redactor.isEmpty && !headers['set-cookie']) return headers;
  const shown: ResponseHeaders = {};
  for (const [name, value = ''] of Object.entries(headers)) {
    if (name === 'set-cookie') continue;
    shown[name] = Array.isArray(value) ? value.map((each) => redactor.mask(each)) : redactor.mask(value);
  }
  return shown;
}

function shownRecord(
  { output, recordFields, readsWholeRecord, request }: Job,
  record: JsonObject,
): JsonObject | undefined {
  if (output.record === 'all' || output.record === 'none') return output.record === 'all' ? record : undefined;
  const isHeader = (name: string): boolean =>
    request.headersFromRecord instanceof LinearRegExp && request.headersFromRecord.matchesWhole(name);
  const read = recordFields.flatMap((field) => columnsFitting(record, field));
  const isUsed = (name: string): boolean => readsWholeRecord || read.includes(name) || isHeader(name);
  return Object.fromEntries(Object.entries(record).filter(([name]) => isUsed(name) === (output.record === 'used')));
}

/** A child's record is a row of the job above, and so may hold a secret that the server echoed. */
const failedRecord = ({ task, redactor }: Attempt, record: JsonObject): JsonObject =>
  task.ancestors ? (redactor.maskJson(record) as JsonObject) : record;

function parentOf(attempt: Attempt): JsonObject | undefined {
  const parent = attempt.task.ancestors?.at(-1);
  return parent && failedRecord(attempt, parent);
}

type Received = Pick<Exchange, 'reply' | 'content' | 'elapsedMs'>;

/** Keys that don't apply are undefined, and so left out of the JSON. */
export function resultOf(
  { run, job }: RunFacts,
  { attempt, reply, content, elapsedMs }: Pick<Exchange, 'attempt'> & Partial<Received>,
  decoded?: Decoded,
  error?: ErrorReport,
): Result {
  const { task, request, redactor } = attempt;
  const { index, path, page, retries, record } = task;
  const headers = reply && shownHeaders(reply.headers, redactor);
  const file = error ? undefined : content?.file;
  return {
    index,
    page,
    retries,
    outcome: error ? 'error' : 'success',
    record: task.problem ? undefined : error ? failedRecord(attempt, record) : shownRecord(job, record),
    parent: error && parentOf(attempt),
    window: task.window?.names,
    matched: attempt.matched,
    request: request && requestIn(request, redactor, error && job.error.maxBody),
    status: reply?.status,
    statusText: reply && redactor.mask(reply.statusText),
    contentType: headers && firstHeader(headers, 'content-type'),
    headers,
    cookies: job.output.cookies && attempt.request ? attempt.jar.lines() : undefined,
    body: decoded?.body,
    bodyEncoding: decoded?.bodyEncoding,
    file: file && { uri: file.uri, size: file.size, sha256: file.sha256 },
    error,
    id: `${run.id}/${index}/${path?.length ? `${path.join('/')}/` : ''}${page}/${retries}`,
    peer: reply?.peer,
    elapsedMs,
  };
}

export function reportOf(
  { redactor }: Attempt,
  { kind, message }: Pick<RecordError, 'kind' | 'message'>,
  retryable: boolean,
): ErrorReport {
  return { kind, message: redactor.mask(message), retryable };
}

const NO_MARKUP = { xpath: (): undefined => undefined };

/** The names that an expression sees after a response. */
export function scopeAfter({ scope, task, redactor }: Attempt, result: Result, markup?: Markup): Scope {
  const { status, headers, body, request, retries, error, file } = result;
  const cursor = redactor.maskJson((scope.cursor ?? null) as Json);
  // A failure's document is masked like its body.
  const xpath = (path: string): Promise<Json> | undefined =>
    markup?.xpath(path).then((found) => (error || !isSuccess(status ?? 0) ? redactor.maskJson(found) : found));
  // Naming each is several times quicker than a spread.
  const { vars, run, datasource, since, parent, timestamp } = scope;
  return {
    vars,
    run,
    datasource,
    since,
    window: task.window?.names,
    parent,
    timestamp,
    record: (scope.records ? undefined : scope.record) ?? task.record,
    page: task.page,
    cursor,
    status,
    headers,
    body,
    request,
    retries,
    error,
    file,
    result,
    // Adding it to a copy would make that copy slow to read.
    item: undefined,
    [BINDINGS]: markup ? { xpath } : NO_MARKUP,
  };
}

/** What the job's expressions were given, for the search for misspelt paths. */
export function sampleOf(
  { watchedPaths: paths }: Job,
  { task, pager }: Attempt,
  given?: Omit<ResponseSample, 'next'>,
): Sample | undefined {
  if (paths.length === 0 || task.problem) return undefined;
  const response = given && Object.assign({ next: pager?.model.next?.source }, given);
  return { paths, record: task.record, parent: task.ancestors?.at(-1), response, isRerun: task.firstRun !== undefined };
}
