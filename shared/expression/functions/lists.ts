// JSONata's functions on lists and objects, where its own take quadratic time or see an exact number as an object.
import { createHash } from 'node:crypto';
import { splitNumber } from 'lossless-json';
import { andThen } from '../../core/eventually.ts';
import { isExactNumber, isObject, parseOwnJson } from '../../core/json.ts';
import { budgetIn } from '../budget.ts';
import { builtIn, type Focus, type Functions } from './built-ins.ts';
import { compareNumbers, isNumber, toDouble } from './exact-arithmetic.ts';

/** V8 hashes a longer text by its length alone, which would make a Set of them quadratic. */
const MAX_KEY = 16_000;

export function isEqual(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (typeof left !== 'object' && typeof right !== 'object') return false;
  if (isNumber(left) && isNumber(right)) return compareNumbers(left, right) === 0;
  if (Array.isArray(left) && Array.isArray(right))
    return left.length === right.length && left.every((each, at) => isEqual(each, right[at]));
  if (!isObject(left) || !isObject(right)) return false;
  const keys = Object.keys(left);
  return (
    keys.length === Object.keys(right).length &&
    keys.every((key) => Object.hasOwn(right, key) && isEqual(left[key], right[key]))
  );
}

/** Text that is the same for equal values, however their numbers are spelled and their keys ordered. */
function canonicalText(value: unknown): string {
  if (isExactNumber(value) && compareNumbers(toDouble(value), value) === 0) return String(toDouble(value));
  if (isExactNumber(value)) return Object.values(splitNumber(value.rawJSON)).join(' ');
  if (Array.isArray(value)) return `[${value.map(canonicalText)}]`;
  if (!isObject(value)) return JSON.stringify(value) ?? '';
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => JSON.stringify(key) + canonicalText(value[key]))}}`;
}

export function keyOf(value: unknown): string {
  const text = canonicalText(value);
  return text.length > MAX_KEY ? createHash('sha256').update(text).digest('hex') : text;
}

function distinct(this: Focus, list: unknown): unknown {
  if (!Array.isArray(list) || list.length <= 1) return list;
  const budget = budgetIn(this.environment);
  const kept = 'sequence' in list ? this.createSequence() : [];
  const seen = new Set<string>();
  const keepFrom = (start: number): unknown => {
    for (let at = start; at < list.length; at++) {
      const key = keyOf(list[at]);
      if (!seen.has(key)) kept.push(list[at]);
      seen.add(key);
      const pause = budget.check();
      if (pause) return pause.then(() => keepFrom(at + 1));
    }
    return kept;
  };
  return keepFrom(0);
}

function sort(this: Focus, list?: unknown[], isAfter?: (left: unknown, right: unknown) => unknown): unknown {
  if (!Array.isArray(list) || list.length <= 1) return list;
  if (!isAfter && list.every(isNumber)) return list.toSorted(compareNumbers);
  if (!isAfter && list.every((each) => typeof each === 'string')) return list.toSorted();
  // JSONata takes -1 for true, so `$a - $b` would give no order at all.
  const comparator = (left: unknown, right: unknown): unknown =>
    andThen(isAfter?.(left, right), (answer) => (isNumber(answer) ? toDouble(answer) > 0 : answer));
  return builtIn('sort', this, list, isAfter && comparator);
}

const membersOf = (value: unknown): unknown[] =>
  Array.isArray(value) ? value.flat(Number.POSITIVE_INFINITY) : [value];

function spread(this: Focus, value: unknown): unknown {
  if (!Array.isArray(value) && !isObject(value)) return value;
  const parts = Array.isArray(value) && value.length > 0 ? [] : this.createSequence();
  for (const member of membersOf(value)) {
    if (isObject(member)) for (const entry of Object.entries(member)) parts.push(Object.fromEntries([entry]));
    else parts.push(member);
  }
  return parts;
}

/** The step `*`. As in JSONata, a list among the values keeps the result a list. */
function children(this: Focus): unknown[] {
  const values = isObject(this.input) || Array.isArray(this.input) ? Object.values(this.input) : [];
  const found = values.some(Array.isArray) ? [] : this.createSequence();
  for (const value of membersOf(values)) found.push(value);
  return found;
}

/** The step `**`. */
function descendants(this: Focus): unknown[] {
  const found = this.createSequence();
  const visit = (value: unknown): void => {
    if (!Array.isArray(value) && value !== undefined) found.push(value);
    if (Array.isArray(value) || isObject(value)) for (const each of Object.values(value)) visit(each);
  };
  visit(this.input);
  return found;
}

function keys(this: Focus, value: unknown): unknown {
  return builtIn('keys', this, membersOf(value).filter(isObject));
}

function type(this: Focus, value: unknown): unknown {
  return isExactNumber(value) ? 'number' : builtIn('type', this, value);
}

/** The transform operator copies its input with this. */
function clone(this: Focus, value: unknown): unknown {
  budgetIn(this.environment).measure(value);
  return isObject(value) || Array.isArray(value) ? parseOwnJson(JSON.stringify(value)) : value;
}

export const listFunctions: Functions = {
  distinct: ['<x>', distinct],
  sort: ['<af?>', sort],
  spread: ['<x->', spread],
  keys: ['<x->', keys],
  type: ['<x>', type],
  clone: ['<x->', clone],
  'all children': [undefined, children],
  'all descendants': [undefined, descendants],
};
