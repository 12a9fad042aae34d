// A body's bytes become the `body` that expressions see.
import { isUtf8 } from 'node:buffer';
import { once } from '../core/once.ts';
import type { Job } from '../job/index.ts';
import type { MarkupFormat } from '../job/schema/response.ts';
import { type Decoded, type Decoder, fromText } from './formats/decoder.ts';
import { readJson } from './formats/json.ts';
import { readJsonLines } from './formats/jsonl.ts';
import { isJsonType, isTextType, type MediaType } from './media-type.ts';

export type ReadAs = Exclude<Job['response']['as'], MarkupFormat>;

const plainText = fromText((text) => text);

async function decodeText(bytes: Buffer, type: MediaType): Promise<Decoded> {
  if (type.charset || !/(xml|html)$/.test(type.essence) || isUtf8(bytes)) return plainText(bytes, type);
  // Markup may declare its charset itself.
  const { markupText } = await import('./markup/charset.ts');
  return { body: markupText(bytes, type, type.essence.endsWith('html') ? 'html' : 'xml') };
}

const loadCsv = once(() => import('./formats/csv.ts'));
const readCsv = async (text: string, type: MediaType) => (await loadCsv()).readCsv(text, type);

const formatFor = (type: MediaType): ReadAs => (isJsonType(type) ? 'json' : isTextType(type) ? 'text' : 'base64');

/**
 * To add a decoder, give it a file in `formats/`, a line here, and its name in `job/schema/response.ts`.
 * XML and HTML have no `decode`: `readMarkup` keeps their document open for the job's XPaths.
 */
export const DECODERS: Record<ReadAs, Decoder> & Record<MarkupFormat, Omit<Decoder, 'decode'>> = {
  auto: { decode: (bytes, type) => decode(bytes, type, formatFor(type)) },
  json: { title: 'JSON', decodesErrors: true, decode: fromText((text) => readJson(text)) },
  jsonl: { title: 'JSON Lines', emptyIsList: true, decode: fromText(readJsonLines) },
  csv: { title: 'CSV', acceptsAnyText: true, emptyIsList: true, decode: fromText(readCsv) },
  xml: { title: 'XML', decodesErrors: true },
  html: { title: 'HTML', acceptsAnyText: true, decodesErrors: true },
  text: { decodesErrors: true, emptyIsList: true, decode: decodeText },
  base64: { decode: (bytes) => ({ body: bytes.toString('base64'), bodyEncoding: 'base64' }) },
  file: { emptyIsList: true, decode: () => ({ body: null }) },
};

export const decode = (bytes: Buffer, type: MediaType, as: ReadAs): Decoded | Promise<Decoded> =>
  bytes.length === 0 ? { body: null } : DECODERS[as].decode(bytes, type);

/** Undefined if the body is not of that format. */
export async function decodeIfAble(bytes: Buffer, type: MediaType, as: ReadAs): Promise<Decoded | undefined> {
  try {
    return await decode(bytes, type, as);
  } catch {
    return undefined;
  }
}
