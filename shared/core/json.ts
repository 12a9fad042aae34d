// JSON whose numbers keep their digits. One that a double would round is held as `JSON.rawJSON`,
// which `JSON.stringify` writes back as it came.
import { isSafeNumber } from 'lossless-json';
import { type ExactNumber, isRawJSON, rawJSON } from './raw-json.ts';

export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** Deeper values would overflow the stack wherever they are walked. */
export const MAX_NESTING = 500;

/** `isRawJSON` is slow to call, so it is asked last. */
export const isExactNumber = (value: unknown): value is ExactNumber =>
  typeof value === 'object' && value !== null && 'rawJSON' in value && isRawJSON(value);

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isExactNumber(value);
}

/** A replacer for `JSON.stringify`, which gives equal objects the same text. */
export const sortedKeys = (_: string, value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** All that a plain object inherits is functions and `__proto__`, so the slow `Object.hasOwn` is seldom needed. */
export function ownValue(object: object, name: string): unknown {
  const value = (object as JsonObject)[name];
  return (typeof value === 'function' || name === '__proto__') && !Object.hasOwn(object, name) ? undefined : value;
}

export const THROUGH_LIST = Symbol('through a list');

/** The value at a path of keys, or `THROUGH_LIST` if a list is in the way. */
export function follow(start: unknown, path: string[]): unknown {
  let value = start;
  for (const name of path) {
    if (Array.isArray(value)) return THROUGH_LIST;
    if (typeof value !== 'object' || value === null) return undefined;
    // That is the only name that an exact number has, so the slower check is seldom needed.
    if (name === 'rawJSON' && isExactNumber(value)) return undefined;
    value = ownValue(value, name);
  }
  return value;
}

export const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** 17 digits of a whole number, or 16 significant ones of a decimal. It is slow to make a double of so many. */
const TOO_LONG = /^-?(?:\d{17,}$|0\.0*[1-9]\d{14,}[1-9]|[1-9](?=\d*\.)[\d.]{15,}[1-9])/;

/** The number that JSON text spells. */
export function exactNumber(text: string): number | ExactNumber {
  if (text.length <= 15 && !/e/i.test(text)) return Number(text);
  if (TOO_LONG.test(text)) return rawJSON(text);
  const isWhole = !/[.e]/i.test(text);
  const value = Number(text);
  // JSONata writes a decimal with 15 digits at most.
  const survives = isWhole
    ? Number.isSafeInteger(value)
    : isSafeNumber(text) && Number(value.toPrecision(15)) === value;
  return survives ? value : rawJSON(text);
}

// Sixteen digits, or a large exponent, where a value can start. Text inside strings matches too, at the cost of a slower parse.
// V8 skips through text only for a pattern that starts spelled out, so `{16}` would take twenty times as long.
const SIXTEEN_DIGITS = /[\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.]{8}(?<=(?:^|[:,[])\s*-?[\d.]{16})/;
const LONG_EXPONENT = /\d[eE][\d+-]\d\d(?<=(?:^|[:,[])\s*-?[\d.]+[eE]...)/;

const mayBeInexact = (text: string): boolean => SIXTEEN_DIGITS.test(text) || LONG_EXPONENT.test(text);

export const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** Where the string that opens at `start` closes. */
export function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((end - before) % 2 === 1) return end;
  }
  return text.length;
}

/** The nth long number stands in the text as n times this. A number that is left in the text is far smaller. */
const STAND_IN = 1e20;

/** Reads on to a long number or a string with an escape. The count bounds the engine's stack. */
const PLAIN_PART = /(?:[^"\d-]+|"[^"\\]*"|-?(?![\d.]{16})[\d.]+(?![\d.eE+-])){1,256}/y;
const NUMBER_PART = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?(?![\d.eE+-])/y;
/** Parts that are joined early are garbage while it is still cheap to collect. */
const PARTS_AT_ONCE = 2048;

function endOf(part: RegExp, text: string, start: number): number {
  part.lastIndex = start;
  return part.test(text) ? part.lastIndex : start;
}

/** Takes out each number that has 16 digits or an exponent. A reviver would take several times the time and memory. */
function withStandIns(text: string, numbers: Json[]): string {
  const joined: string[] = [];
  const parts: string[] = [];
  let copied = 0;
  for (let at = 0; at < text.length; ) {
    const start = endOf(PLAIN_PART, text, at);
    if (text.charCodeAt(start) === QUOTE) {
      at = endOfString(text, start) + 1;
      continue;
    }
    const end = endOf(NUMBER_PART, text, start);
    // A malformed number.
    if (end === at) return text;
    at = end;
    if (end === start) continue;
    parts.push(`${text.slice(copied, start)}${numbers.push(exactNumber(text.slice(start, end)))}e20`);
    if (parts.length >= PARTS_AT_ONCE) joined.push(parts.splice(0).join(''));
    copied = at;
  }
  return [...joined, ...parts, text.slice(copied)].join('');
}

/** Puts the numbers back, in place. */
function restore(value: Json, numbers: Json[]): Json {
  if (typeof value === 'number') return value < STAND_IN ? value : (numbers[Math.round(value / STAND_IN) - 1] as Json);
  if (Array.isArray(value)) for (let at = 0; at < value.length; at++) value[at] = restore(value[at] as Json, numbers);
  else if (isNested(value)) {
    const object = value as JsonObject;
    for (const key in object) {
      const child = object[key] as Json;
      if (typeof child === 'number' && child >= STAND_IN) object[key] = restore(child, numbers);
      else if (isNested(child)) restore(child, numbers);
    }
  }
  return value;
}

const isNested = (value: Json | undefined): value is Json[] | JsonObject => typeof value === 'object' && value !== null;

function isTooDeep(value: Json[] | JsonObject, room: number): boolean {
  if (room === 0) return true;
  if (Array.isArray(value)) {
    for (const child of value) if (isNested(child) && isTooDeep(child, room - 1)) return true;
    return false;
  }
  for (const key in value) {
    const child = value[key];
    if (isNested(child) && isTooDeep(child, room - 1)) return true;
  }
  return false;
}

function parse(text: string, checksDepth: boolean): Json {
  const numbers: Json[] = [];
  let value: Json;
  try {
    value = JSON.parse(mayBeInexact(text) ? withStandIns(text, numbers) : text);
  } catch (error) {
    // The error must point into the text as it came.
    if (numbers.length > 0) JSON.parse(text);
    throw error;
  }
  if (checksDepth && isNested(value) && isTooDeep(value, MAX_NESTING)) {
    throw new SyntaxError(`it is nested more than ${MAX_NESTING} levels deep`);
  }
  return numbers.length > 0 ? restore(value, numbers) : value;
}

/** Reads JSON that we wrote ourselves. */
export const parseOwnJson = <T>(text: string): T => parse(text, false) as T;

/** Reads JSON from outside. Throws a SyntaxError if it is malformed or nested past the limit. */
export const parseJson = (text: string): Json => parse(text, text.length > 2 * MAX_NESTING);

/** A secret's content. A password may start with a brace, and is text all the same. */
export function objectOrText(text: string): Json {
  try {
    return text.trimStart().startsWith('{') ? parseJson(text) : text;
  } catch {
    return text;
  }
}

/** A value as it reads inside text: `null` is empty, and lists and objects are JSON. */
export function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  return value === null || value === undefined ? '' : JSON.stringify(value);
}

export const mapValues = <From, To>(from: Record<string, From>, change: (value: From, key: string) => To) =>
  Object.fromEntries(Object.entries(from).map(([key, value]) => [key, change(value, key)]));

/** A copy with every string in it changed, keys included. */
export function mapStrings(value: Json, change: (text: string) => string, changeNumber?: (number: Json) => Json): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((each) => mapStrings(each, change, changeNumber));
  if (!isObject(value))
    return changeNumber && value !== null && typeof value !== 'boolean' ? changeNumber(value) : value;
  return Object.fromEntries(
    Object.entries(value).map(([key, each]) => [change(key), mapStrings(each, change, changeNumber)]),
  );
}
