// A checksum that is the same each time an item is read. Making the item's JSON for it would take as long as parsing did.
import { crc32 } from 'node:zlib';
import { isExactNumber, isObject, type Json, type JsonObject } from '../core/json.ts';

export const idFieldOf = (item: Json | undefined): string | undefined =>
  isObject(item) ? Object.keys(item).find((name) => /^_?(id|uuid|guid|key)$/i.test(name)) : undefined;

export const hasId = (item: Json | undefined): boolean =>
  isObject(item) && (Object.hasOwn(item, 'id') || idFieldOf(item) !== undefined);

/** Items with two such ids differ. An id with a query may differ only in its signature. */
export const isPlainId = (id: unknown): boolean =>
  typeof id === 'number' || (typeof id === 'string' && !id.includes('?'));

/** Last words of the names of fields that may differ each time an item is read. */
const VOLATILE_WORDS =
  'Url Link Sig Signature Token Nonce Expires Expiry ExpiresAt ExpiresIn Fetched FetchedAt RetrievedAt ServerTime RequestId Ago Views Likes Hits Downloads Count';
const CAMEL_CASE = VOLATILE_WORDS.replaceAll(' ', '|');
const SNAKE_CASE = CAMEL_CASE.replace(/\B(?=[A-Z])/g, '_?').toLowerCase();
const VOLATILE_NAME = new RegExp(
  String.raw`^(?:(?:\w*_)?(?:${SNAKE_CASE})|\w*(?:${CAMEL_CASE})|(?:fetched|retrieved|expires)At)$`,
);
const URL_START = /^(?:https?:)?\//;
const SIGNED_QUERY = /\?[^"?\s]*(?:sig|token|expires|hmac)[^"?\s]*/gi;

/** Under a volatile name a list or an object counts all the same. So does a URL, of which only a signed query changes. */
const isLasting = (value: Json): boolean =>
  typeof value === 'string' ? URL_START.test(value) : Array.isArray(value) || isObject(value);

/** Each kind of value is marked, so that 1 differs from "1", and [[1], 2] from [[1, 2]]. */
const [TEXT, NUMBER, DIGITS, LIST, OBJECT, TRUE, FALSE, NULL] = [1, 2, 3, 4, 5, 6, 7, 8];

const rotated = (word: number, by: number): number => (word << by) | (word >>> (32 - by));

/** A step of MurmurHash3. */
function mix(sum: number, word: number): number {
  const scrambled = Math.imul(rotated(Math.imul(word, 0xcc9e2d51), 15), 0x1b873593);
  return (Math.imul(rotated(sum ^ scrambled, 13), 5) + 0xe6546b64) | 0;
}

/** zlib is quicker only for more than this. */
const SHORT_TEXT = 100;

function withText(start: number, text: string): number {
  let sum = mix(start, text.length);
  if (text.length > SHORT_TEXT) return mix(sum, crc32(text));
  for (let at = 1; at < text.length; at += 2) sum = mix(sum, (text.charCodeAt(at - 1) << 16) | text.charCodeAt(at));
  return text.length % 2 === 0 ? sum : mix(sum, text.charCodeAt(text.length - 1));
}

const double = new DataView(new ArrayBuffer(8));

const MOST_NAMES = 10_000;
/** Items mostly have the same names. */
const names = new Map<string, { sum: number; isVolatile: boolean }>();

function learn(name: string) {
  if (names.size >= MOST_NAMES) names.clear();
  const known = { sum: withText(0, name), isVolatile: VOLATILE_NAME.test(name) };
  names.set(name, known);
  return known;
}

function withValue(start: number, value: Json, isWhole: boolean): number {
  if (typeof value === 'string')
    return withText(mix(start, TEXT), isWhole || !value.includes('?') ? value : value.replace(SIGNED_QUERY, ''));
  if (typeof value === 'number') {
    // Adding 0 turns -0 into 0, as JSON does.
    double.setFloat64(0, value + 0);
    return mix(mix(mix(start, NUMBER), double.getInt32(0)), double.getInt32(4));
  }
  if (typeof value !== 'object' || value === null) return mix(start, value ? TRUE : value === false ? FALSE : NULL);
  if (Array.isArray(value)) {
    let sum = mix(mix(start, LIST), value.length);
    for (const member of value) sum = withValue(sum, member, isWhole);
    return sum;
  }
  return isExactNumber(value) ? withText(mix(start, DIGITS), value.rawJSON) : withFields(start, value, isWhole);
}

function withFields(start: number, object: JsonObject, isWhole: boolean): number {
  let sum = mix(start, OBJECT);
  for (const name in object) {
    const value = object[name] as Json;
    const known = names.get(name) ?? learn(name);
    if (isWhole || !known.isVolatile || isLasting(value)) sum = withValue(mix(sum, known.sum), value, isWhole);
  }
  return mix(sum, OBJECT);
}

/**
 * Leaves out the volatile parts of an item that has an id. The id alone won't do: a change feed or a join gives one id
 * again with other values, and some APIs number each page's items from 1.
 */
export const identityOf = (item: Json | undefined): number => withValue(0, item ?? null, !hasId(item)) >>> 0;

export const checksumOf = (item: Json | undefined): number => withValue(0, item ?? null, true) >>> 0;
