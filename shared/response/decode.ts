// A body's bytes become the `body` that expressions see.
import { isUtf8 as isUtf8Bytes } from 'node:buffer';
// Node 20's own TextDecoder reads windows-1252 as Latin-1.
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { messageOf, RecordError } from '../job/errors.ts';
import { after, type Eventual } from '../job/eventual.ts';
import type { Job } from '../job/index.ts';
import { type Json, parseJson } from '../job/json.ts';
import { readCsv } from '../records/csv.ts';
import { UnreadableFile } from '../records/entry.ts';
import { splitLines } from '../records/lines.ts';
import { isJsonType, isTextType, type MediaType } from './media-type.ts';

export interface Decoded {
  body: Json;
  bodyEncoding?: 'base64';
}

const UTF8 = new TextDecoder('utf-8', { fatal: true });

const isUtf8 = (charset = 'utf-8'): boolean => charset.toLowerCase() === 'utf-8';

/** In the declared charset, without a byte-order mark. With `fatal`, bytes that don't fit it are an error, not U+FFFD. */
export function textIn(bytes: Uint8Array, type: MediaType, fatal = true): string {
  const charset = getBOMEncoding(bytes) ?? type.charset ?? 'utf-8';
  try {
    return (fatal && isUtf8(charset) ? UTF8 : new TextDecoder(charset, { fatal })).decode(bytes);
  } catch (error) {
    throw new RecordError(
      'parse',
      `The body can't be read as ${charset} text: ${messageOf(error)}. "as: base64" or "as: file" keeps its bytes.`,
    );
  }
}

function jsonIn(text: string, what = 'The body'): Json {
  try {
    return text.trim() === '' ? null : parseJson(text);
  } catch (error) {
    // The parser quotes a few characters, which may be a piece of a secret, too short to be recognised.
    throw new RecordError('parse', `${what} is not JSON: ${messageOf(error).replace(/, (\.\.\.)?".*/s, '')}.`);
  }
}

const jsonLinesIn = (text: string): Json =>
  text
    .split('\n')
    .flatMap((line, index) => (line.trim() === '' ? [] : [jsonIn(line, `Line ${index + 1} of the body`)]));

async function csvIn(text: string): Promise<Json> {
  const rows: Json[] = [];
  try {
    for await (const batch of text.trim() === '' ? [] : readCsv(splitLines([text]), ',')) {
      for (const entry of batch) {
        if ('problem' in entry) throw new UnreadableFile(entry.problem);
        rows.push(entry.record);
      }
    }
  } catch (error) {
    throw error instanceof UnreadableFile
      ? new RecordError('parse', `The body can't be read as CSV: ${error.message}`)
      : error;
  }
  return rows;
}

const READERS = { json: jsonIn, jsonl: jsonLinesIn, csv: csvIn, text: (text: string) => text };

type ReadAs = Exclude<Job['response']['as'], 'xml' | 'html'>;

function bodyIn(bytes: Buffer, type: MediaType, as: ReadAs): Eventual<Decoded> {
  if (bytes.length === 0 || as === 'file') return { body: null };
  const format = as !== 'auto' ? as : isJsonType(type) ? 'json' : isTextType(type) ? 'text' : 'base64';
  if (format === 'base64') return { body: bytes.toString('base64'), bodyEncoding: 'base64' };
  if (format === 'text' && !type.charset && /(xml|html)$/.test(type.essence) && !isUtf8Bytes(bytes)) {
    // Markup may declare its charset itself.
    const kind = type.essence.endsWith('html') ? 'html' : 'xml';
    return import('./markup/charset.ts').then(({ markupText }) => ({ body: markupText(bytes, type, kind) }));
  }
  return after<Json, Decoded>(READERS[format](textIn(bytes, type)), (body) => ({ body }));
}

export function decode(bytes: Buffer, type: MediaType, as: ReadAs): Eventual<Decoded> {
  if (isUtf8(type.charset)) return bodyIn(bytes, type, as);
  // This adds the large tables of the East Asian charsets to our TextDecoder.
  return import('@exodus/bytes/encoding.js').then(() => bodyIn(bytes, type, as));
}
