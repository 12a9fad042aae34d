// A reply's body, decoded as the job asks.
import { asRecordError, type RecordError } from '../job/errors.ts';
import { after, type Eventual, recover } from '../job/eventual.ts';
import type { Job } from '../job/index.ts';
import { type Decoded, decode } from '../response/decode.ts';
import { errorBodyOf } from '../response/error-body.ts';
import type { Markup } from '../response/markup/index.ts';
import { mediaTypeOf } from '../response/media-type.ts';
import { type Attempt, isSuccess } from './attempt.ts';

export interface Reading {
  /** Masked, unless it is a success that parsed. */
  decoded?: Decoded;
  /** It must be disposed of. */
  markup?: Markup;
  /** A success that doesn't parse. */
  unreadable?: RecordError;
}

async function parseMarkup(
  { response, output, readsBody }: Job,
  { reply, content }: Required<Attempt>,
  as: 'xml' | 'html',
): Promise<Reading> {
  const { xpath, fields, namespaces } = response;
  const type = mediaTypeOf(reply.headers);
  const hasData = isSuccess(reply.status);
  if (content.bytes.length === 0) return { decoded: { body: null } };
  const { readMarkup } = await import('../response/markup/index.ts');
  const markup = await readMarkup(content.bytes, type, { as, xpath, fields, namespaces });
  const isBodySeen = readsBody || !hasData || !(xpath || fields || output.row);
  try {
    return { markup, decoded: isBodySeen ? { body: markup.body() } : undefined };
  } catch (error) {
    markup.dispose();
    throw error;
  }
}

/** The body as a failed result carries it: masked, and cut to size. */
export function failedBody(
  { error }: Job,
  { reply, content, redactor }: Attempt,
  { decoded }: Reading,
): Decoded | undefined {
  if (!reply || !content) return undefined;
  const isStructured = typeof decoded?.body === 'object' && content.bytes.length <= error.maxBody;
  if (isStructured) return { body: redactor.maskJson(decoded.body) };
  return errorBodyOf(content.bytes, mediaTypeOf(reply.headers), redactor, error.maxBody);
}

function parse(job: Job, attempt: Required<Attempt>): Eventual<Reading> {
  const { reply, content } = attempt;
  const { as } = job.response;
  if (as === 'xml' || as === 'html') return parseMarkup(job, attempt, as);
  // An error is seldom in the format of the data.
  const format = isSuccess(reply.status) || as === 'json' || as === 'text' ? as : 'auto';
  return after(decode(content.bytes, mediaTypeOf(reply.headers), format), (decoded) => ({ decoded }));
}

const maskedText = ({ reply, content, redactor }: Required<Attempt>): Decoded =>
  errorBodyOf(content.bytes, mediaTypeOf(reply.headers), redactor, Number.POSITIVE_INFINITY);

async function readFailure(job: Job, attempt: Required<Attempt>): Promise<Reading> {
  const reading = await parse(job, attempt);
  const { body = null } = reading.decoded ?? {};
  return {
    ...reading,
    decoded: typeof body === 'object' ? { body: attempt.redactor.maskJson(body) } : maskedText(attempt),
  };
}

export function read(job: Job, attempt: Attempt): Eventual<Reading> {
  if (!attempt.reply || !attempt.content || attempt.content.file) return {};
  const answered = attempt as Required<Attempt>;
  const hasData = isSuccess(answered.reply.status);
  return recover(
    () => (hasData ? parse(job, answered) : readFailure(job, answered)),
    (error) => ({ decoded: maskedText(answered), unreadable: hasData ? asRecordError(error, 'parse') : undefined }),
  );
}
