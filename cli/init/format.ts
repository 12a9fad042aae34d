// How a body is best read. Servers often mislabel theirs, so the bytes have a say too.

import type { Json } from '../../shared/core/json.ts';
import { decodeIfAble } from '../../shared/response/decode.ts';
import { isJsonType, isTextType, mediaTypeOf } from '../../shared/response/media-type.ts';
import type { ResponseHeaders } from '../../shared/transport/undici/wire.ts';

export interface Format {
  /** For `response.as`, unless `auto` does. */
  as?: string;
  body: Json;
  comment?: string;
}

export async function findFormat(bytes: Buffer, headers: ResponseHeaders, url: URL): Promise<Format> {
  if (bytes.length === 0) return { body: null, comment: 'The reply had no body.' };
  const type = mediaTypeOf(headers);
  const says = (pattern: RegExp) => pattern.test(type.essence) || pattern.test(url.pathname);
  const readAs = async (as: 'json' | 'jsonl' | 'csv'): Promise<Format | undefined> => {
    const decoded = await decodeIfAble(bytes, type, as);
    return decoded && { as: as === 'json' && isJsonType(type) ? undefined : as, body: decoded.body };
  };
  const start = bytes.subarray(0, 200).toString().trimStart();
  const table =
    (says(/(nd-?json|jsonl|json-?lines)$/) && (await readAs('jsonl'))) ||
    ((isJsonType(type) || /^[[{]/.test(start)) && ((await readAs('json')) ?? (await readAs('jsonl')))) ||
    (says(/[/.-]csv$/) && (await readAs('csv')));
  if (table) return table;
  if (type.essence.includes('html'))
    return {
      body: null,
      comment: 'This is a web page. For rows from it, add: response: { as: html, xpath: //table//tr }',
    };
  if (says(/[/.+]xml$/) || start.startsWith('<?xml')) {
    const { readMarkup } = await import('../../shared/response/markup/index.ts');
    const markup = await readMarkup(bytes, type, { as: 'xml', namespaces: {} }).catch(() => undefined);
    try {
      if (markup) return { as: 'xml', body: await markup.body() };
    } finally {
      markup?.dispose();
    }
  }
  if (isJsonType(type))
    return { as: 'text', body: null, comment: 'The reply says that it is JSON, but it does not parse.' };
  if (isTextType(type)) return { body: null, comment: 'The reply is plain text, so it makes one row.' };
  return { body: null, comment: 'The reply is not text. To save it, add response: { as: file } and run with --out.' };
}
