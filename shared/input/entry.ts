import { messageOf } from '../core/errors.ts';
import { isObject, type Json, type JsonObject, parseJson } from '../core/json.ts';

/** A problem fails only its own record, and starts with the line that it is on. */
export type ParsedEntry = { record: JsonObject } | { problem: string };

/** A JSON record is left as text, so that it is parsed only once, where it is used. */
export type InputEntry = ParsedEntry | { json: string; line: number };

export function parseEntry(entry: InputEntry): ParsedEntry {
  if (!('json' in entry)) return entry;
  const { json, line } = entry;
  let value: Json;
  try {
    value = parseJson(json);
  } catch (error) {
    return { problem: `line ${line}: the JSON can't be read: ${messageOf(error)}` };
  }
  if (isObject(value)) return { record: value };
  return { problem: `line ${line}: a record must be a JSON object, such as {"id": 7}, not ${json.slice(0, 40)}` };
}

/** No record of the file can be trusted. `readRecords` puts the file's name before the message. */
export class UnreadableFile extends Error {}

export const MAX_RECORD_BYTES = 1024 * 1024;
export const TOO_LARGE = 'the record is over the limit of 1 MiB.';

export function isTooLarge(text: string): boolean {
  return text.length * 3 > MAX_RECORD_BYTES && Buffer.byteLength(text) > MAX_RECORD_BYTES;
}

/** Joins the pieces of a record, and stops growing once it is known to be too large. */
export function appendWithinLimit(text: string, more: string): string {
  return text.length > MAX_RECORD_BYTES ? text : text + more;
}
