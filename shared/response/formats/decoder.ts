// The one contract that every `response.as` meets, and the step from bytes to text that most of them share.
// Node 20's own TextDecoder reads windows-1252 as Latin-1.

import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { messageOf, RecordError } from '../../core/errors.ts';
import { andThen } from '../../core/eventually.ts';
import type { Json } from '../../core/json.ts';
import { peek } from '../../core/peek.ts';
import type { MediaType } from '../media-type.ts';

export interface Decoded {
  body: Json;
  bodyEncoding?: 'base64';
}

export interface Decoder {
  /** Its name in "The body is XML, not CSV". Without one, no body is taken to be of the wrong kind. */
  title?: string;
  /** Its parser takes nearly any text, so a login page has to be looked for before parsing. */
  acceptsAnyText?: boolean;
  /** A failed response is decoded this way too. Otherwise its Content-Type decides. */
  decodesErrors?: boolean;
  /** A page with no body is an empty list, not a page that went missing. */
  emptyIsList?: boolean;
  /** `bytes` is never empty. Throws a RecordError of kind `parse`. */
  decode(bytes: Buffer, type: MediaType): Decoded | Promise<Decoded>;
}

const UTF8 = { strict: new TextDecoder('utf-8', { fatal: true }), lenient: new TextDecoder('utf-8') };

const isUtf8 = (charset = 'utf-8'): boolean => charset.toLowerCase() === 'utf-8';

const charsetOf = (bytes: Uint8Array, type: MediaType): string => getBOMEncoding(bytes) ?? type.charset ?? 'utf-8';

function decoding<T>(charset: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new RecordError(
      'parse',
      `The body can't be read as ${charset} text: ${messageOf(error)}. "as: base64" or "as: file" keeps its bytes.`,
    );
  }
}

/** This adds the large tables of the East Asian charsets to our TextDecoder. */
const loadCharsets = (): Promise<unknown> => import('@exodus/bytes/encoding.js');

/** In the declared charset, without a byte-order mark. With `fatal`, bytes that don't fit it are an error, not U+FFFD. */
export function textIn(bytes: Uint8Array, type: MediaType, fatal = true): string {
  const charset = charsetOf(bytes, type);
  return decoding(charset, () =>
    (isUtf8(charset) ? UTF8[fatal ? 'strict' : 'lenient'] : new TextDecoder(charset, { fatal })).decode(bytes),
  );
}

const LONGEST_BOM = 3;

/** `textIn`, a piece at a time. */
export async function* textsIn(bytes: AsyncIterable<Uint8Array>, type: MediaType): AsyncGenerator<string> {
  if (!isUtf8(type.charset)) await loadCharsets();
  const { head, all } = await peek(bytes, (chunks) => Buffer.concat(chunks).length >= LONGEST_BOM);
  const charset = charsetOf(Buffer.concat(head), type);
  const decoder = decoding(charset, () => new TextDecoder(charset, { fatal: true }));
  for await (const chunk of all) yield decoding(charset, () => decoder.decode(chunk, { stream: true }));
  yield decoding(charset, () => decoder.decode());
}

/** The `decode` of a format that is parsed from text. */
export function fromText(parse: (text: string, type: MediaType) => Json | Promise<Json>): Decoder['decode'] {
  const decode: Decoder['decode'] = (bytes, type) => andThen(parse(textIn(bytes, type), type), (body) => ({ body }));
  return (bytes, type) => (isUtf8(type.charset) ? decode(bytes, type) : loadCharsets().then(() => decode(bytes, type)));
}
