// A reply's body, decoded as the job asks. A success that is something else, such as a login page, is unreadable.

import { asRecordError, RecordError } from '../../core/errors.ts';
import { andThen, type Eventually, orElse } from '../../core/eventually.ts';
import { isObject } from '../../core/json.ts';
import { once } from '../../core/once.ts';
import { expressionsIn } from '../../expression/setting.ts';
import type { Job } from '../../job/index.ts';
import { isMarkup } from '../../job/schema/response.ts';
import type { Pager } from '../../paging/index.ts';
import { bodyUseOf, looksInsideBody } from '../../response/body-use.ts';
import { DECODERS, decode, decodeIfAble } from '../../response/decode.ts';
import { errorBodyOf } from '../../response/error-body.ts';
import { errorIn, soleObjectIn } from '../../response/error-reply.ts';
import type { Decoded } from '../../response/formats/decoder.ts';
import { isJsonType, mediaTypeOf, sniff } from '../../response/media-type.ts';
import { batchesIn } from '../../response/streamed-rows.ts';
import type { Reply } from '../../transport/undici/wire.ts';
import { type Answered, type Exchange, isSuccess, type Reading } from '../stages.ts';

type Format = Job['response']['as'];

/** What a success must be. Under `auto`, a job that takes items or fields needs JSON, whatever the Content-Type. */
export function formatOf(job: Job, pager: Pager, { headers }: Pick<Reply, 'headers'>): Format {
  if (job.response.as !== 'auto') return job.response.as;
  return isJsonType(mediaTypeOf(headers)) || bodyUseOf(job, pager.model).needsJson ? 'json' : 'auto';
}

const loadMarkup = once(() => import('../../response/markup/index.ts'));

const callsXPath = (part: unknown): boolean => expressionsIn(part).some(({ calls }) => calls.has('xpath'));

async function parseMarkup(job: Job, { reply, content: { bytes } }: Answered, as: 'xml' | 'html'): Promise<Reading> {
  const { xpath, fields, namespaces, maxSize } = job.response;
  if (bytes.length === 0) return { decoded: { body: null } };
  const { limitsFor, readItems, readMarkup } = await loadMarkup();
  const hasErrorRule = callsXPath(job.error.if);
  const options = { as, xpath, fields, namespaces, hasErrorRule };
  const isBodySeen = job.readsBody || !isSuccess(reply.status) || !(xpath || fields || job.output.row);
  const open = (xpath || fields) && !isBodySeen && !callsXPath(job) ? readItems : readMarkup;
  const markup = await open(bytes, mediaTypeOf(reply.headers), options, limitsFor(bytes.length, maxSize));
  try {
    return { markup, decoded: isBodySeen ? { body: await markup.body() } : undefined };
  } catch (error) {
    markup.dispose();
    throw error;
  }
}

/** Those that are whole in the start of a spooled body. The rest are read once it is accepted. */
async function firstRows(job: Job, { reply, content }: Answered): Promise<Decoded> {
  const END = new Error('the start has been read');
  async function* start(): AsyncGenerator<Buffer> {
    yield content.bytes;
    throw END;
  }
  const first = await batchesIn(job, start(), mediaTypeOf(reply.headers))
    .next()
    .catch((error) => (error === END ? undefined : Promise.reject(error)));
  return { body: first?.value ?? [] };
}

function parse(job: Job, exchange: Answered, format: Format): Reading | Promise<Reading> {
  if (isMarkup(format)) return parseMarkup(job, exchange, format);
  const { content, reply } = exchange;
  const decoded = content.spool ? firstRows(job, exchange) : decode(content.bytes, mediaTypeOf(reply.headers), format);
  return andThen(decoded, (settled) => ({ decoded: settled }));
}

/** The body, if it is a JSON object or list. */
async function asJson({ reply, content }: Answered): Promise<Decoded | undefined> {
  const decoded = await decodeIfAble(content.bytes, mediaTypeOf(reply.headers), 'json');
  return isObject(decoded?.body) || Array.isArray(decoded?.body) ? decoded : undefined;
}

/** Says what the body is instead, if it is plainly something else. */
async function mismatchOf(exchange: Answered, format: Format): Promise<RecordError | undefined> {
  const kind = sniff(exchange.content.bytes, mediaTypeOf(exchange.reply.headers));
  const wanted = DECODERS[format].title;
  if (!kind || !wanted || format.startsWith(kind) || (format === 'html' && kind === 'xml')) return undefined;
  if (kind === 'json' && !(await asJson(exchange))) return undefined;
  const what = kind === 'html' ? 'an HTML page' : DECODERS[kind].title;
  const guess = kind === 'html' ? 'a login or error page. Check auth and the URL' : "the server's error";
  return new RecordError(
    'parse',
    `The body is ${what}, not ${wanted}. It may be ${guess}. If it is the data, set "as: ${kind}".`,
  );
}

/** CSV and HTML parsers take nearly any text, and a login page may be well-formed XML. */
function mayPassUnnoticed({ response, definition }: Job, { reply }: Answered, format: Format): boolean {
  if (format !== 'xml') return DECODERS[format].acceptsAnyText === true;
  // Where XPaths pick the items, the document is judged by what they find.
  if (response.xpath || response.fields) return false;
  return mediaTypeOf(reply.headers).essence === 'text/html' && !/\bbody\.html\b/.test(JSON.stringify(definition));
}

/** A row of fields that an error doesn't have would be a row of nulls. */
function errorAsRow(job: Job, { attempt: { pager } }: Answered, { decoded }: Reading): RecordError | undefined {
  const { rowFields } = bodyUseOf(job, pager.model);
  const body = rowFields.length > 0 && soleObjectIn(decoded?.body);
  if (!body) return undefined;
  const sign = rowFields.every((field) => field && !Object.hasOwn(body, field)) && errorIn(body);
  return sign
    ? new RecordError('parse', `The body is a JSON error, with none of the row's fields: ${sign}.`)
    : undefined;
}

function readSuccess(job: Job, exchange: Answered): Eventually<Reading> {
  const { pager } = exchange.attempt;
  const format = formatOf(job, pager, exchange.reply);
  if (format === 'auto' && bodyUseOf(job, pager.model).prefersJson)
    return asJson(exchange).then((json) => (json ? { decoded: json } : readAs(job, exchange, format)));
  if (!mayPassUnnoticed(job, exchange, format)) return readAs(job, exchange, format);
  return mismatchOf(exchange, format).then((mismatch) =>
    mismatch ? readUnreadable(job, exchange, mismatch) : readAs(job, exchange, format),
  );
}

const readAs = (job: Job, exchange: Answered, format: Format): Eventually<Reading> =>
  orElse(
    () =>
      andThen(parse(job, exchange, format), (reading) => {
        const errorReply = format === 'json' && errorAsRow(job, exchange, reading);
        return errorReply ? readUnreadable(job, exchange, errorReply) : reading;
      }),
    async (error) => {
      const cause = (await mismatchOf(exchange, format)) ?? withAdvice(job, exchange, asRecordError(error, 'parse'));
      return readUnreadable(job, exchange, cause);
    },
  );

/** The job never said JSON, so the error has to say why that was expected. */
function withAdvice({ response }: Job, { reply }: Answered, error: RecordError): RecordError {
  const type = mediaTypeOf(reply.headers);
  if (response.as !== 'auto' || isJsonType(type) || !error.message.includes('not JSON')) return error;
  return new RecordError(
    error.kind,
    `${error.message} The job takes items or fields from it, and its Content-Type is ${type.essence || 'missing'}. If it is the data, set response.as.`,
  );
}

const maskedText = ({ reply, content, attempt: { redactor } }: Answered): Decoded =>
  errorBodyOf(content.bytes, mediaTypeOf(reply.headers), redactor, Number.POSITIVE_INFINITY);

/** The job's rules still see such a body, and may have it retried or waited through. */
async function readUnreadable({ poll }: Job, exchange: Answered, error: RecordError): Promise<Reading> {
  // It may be too large to parse or mask.
  if (error.kind === 'size') return { unreadable: error };
  const json = await asJson(exchange);
  const decoded = json ? { body: exchange.attempt.redactor.maskJson(json.body) } : maskedText(exchange);
  // A condition on the fields of a login page would stay false until the timeout.
  const mayBePending = poll && (json || exchange.reply.status === 202 || !looksInsideBody(poll.until));
  return mayBePending ? { decoded, unreadableIfReady: error } : { decoded, unreadable: error };
}

async function readFailure(job: Job, exchange: Answered): Promise<Reading> {
  const { as } = job.response;
  try {
    // An error is seldom in the format of the data.
    const reading = await parse(job, exchange, DECODERS[as].decodesErrors ? as : 'auto');
    const { body = null } = reading.decoded ?? {};
    return {
      ...reading,
      decoded: typeof body === 'object' ? { body: exchange.attempt.redactor.maskJson(body) } : maskedText(exchange),
    };
  } catch {
    return { decoded: maskedText(exchange) };
  }
}

export function read(job: Job, answered: Answered): Reading | Promise<Reading> {
  if (answered.content.file) return {};
  return (isSuccess(answered.reply.status) ? readSuccess : readFailure)(job, answered);
}

/** The body as a failed result carries it: masked, and cut to size. */
export function failedBody(
  { error }: Job,
  { reply, content, attempt: { redactor } }: Exchange,
  { decoded }: Reading,
): Decoded | undefined {
  if (!reply || !content) return undefined;
  const isStructured = typeof decoded?.body === 'object' && !content.spool && content.bytes.length <= error.maxBody;
  if (isStructured) return { body: redactor.maskJson(decoded.body) };
  return errorBodyOf(content.bytes, mediaTypeOf(reply.headers), redactor, error.maxBody);
}
