// JSONata's own functions that take a function or a regular expression are asynchronous. These do the same at once.
import type { JsonObject } from '../../core/json.ts';
import type { LinearRegExp } from '../linear-regexp.ts';
import { type Evaluation, giveUp } from './evaluation.ts';
import { isPlainKey, isTruthy, type List, sequenceOf } from './sequences.ts';

/** A function or a regular expression, as a value. */
export type Callable = ((...values: unknown[]) => unknown) & { arity: number; regExp?: LinearRegExp };

interface Match {
  match: string;
  start: number;
  end: number;
  groups: (string | undefined)[];
  next(): never;
}

/** A search of more may outlast the evaluation, and would then be made twice. */
const MAX_TEXT = 100_000;

function matchFrom(from: number, text: string, { regExp = giveUp() }: Callable): Match | undefined {
  if (text.length > MAX_TEXT) giveUp();
  regExp.lastIndex = from;
  const found = regExp.exec(text);
  if (!found) return undefined;
  return { match: found[0] ?? '', start: found.index, end: regExp.lastIndex, groups: found.slice(1), next: giveUp };
}

function matchesIn(text: string, pattern: Callable, limit: number, evaluation: Evaluation): Match[] {
  const matches: Match[] = [];
  let found = limit > 0 ? matchFrom(0, text, pattern) : undefined;
  while (found && matches.length < limit) {
    matches.push(found);
    evaluation.spendTime(text.length);
    found = found.end < text.length ? matchFrom(found.end, text, pattern) : undefined;
    if (found?.match === '') giveUp();
  }
  return matches;
}

const limitOf = (limit = Number.POSITIVE_INFINITY): number => (limit < 0 ? giveUp() : limit);

function substitute(by: string, { match, groups }: Match): string {
  if (!by.includes('$')) return by;
  if (groups.length > 9) giveUp();
  return by.replace(/\$([$\d])/g, (_, sign) => (sign === '$' ? '$' : sign === '0' ? match : (groups[sign - 1] ?? '')));
}

function replace(this: Evaluation, text?: string, pattern?: string | Callable, by?: string | Callable, most?: number) {
  if (text === undefined || pattern === undefined) return undefined;
  if (pattern === '' || by === undefined) giveUp();
  if (typeof pattern === 'string') {
    const parts = text.split(pattern);
    const count = Math.min(Math.ceil(limitOf(most)), parts.length - 1);
    this.needRoom(count * by.length);
    const start = parts.slice(0, count + 1).join(by as string);
    return count === parts.length - 1 ? start : [start, ...parts.slice(count + 1)].join(pattern);
  }
  let [result, from] = ['', 0];
  for (const found of matchesIn(text, pattern, limitOf(most), this)) {
    const piece = typeof by === 'string' ? substitute(by, found) : by(found);
    result += text.slice(from, found.start) + (typeof piece === 'string' ? piece : giveUp());
    from = found.end;
  }
  return result + text.slice(from);
}

function split(this: Evaluation, text?: string, separator?: string | Callable, most?: number) {
  if (text === undefined || separator === undefined) return undefined;
  const limit = limitOf(most);
  if (typeof separator === 'string') return text.split(separator, most);
  const matches = matchesIn(text, separator, limit, this);
  const parts = matches.map(({ start }, at) => text.slice(matches[at - 1]?.end ?? 0, start));
  if (parts.length < limit) parts.push(text.slice(matches.at(-1)?.end ?? 0));
  return parts;
}

function match(this: Evaluation, text: string | undefined, pattern: Callable, most?: number) {
  if (text === undefined) return undefined;
  const matches = matchesIn(text, pattern, limitOf(most), this);
  return sequenceOf(matches.map(({ match, start, groups }) => ({ match, index: start, groups })));
}

function contains(text?: string, part?: string | Callable) {
  if (text === undefined || part === undefined) return undefined;
  return typeof part === 'string' ? text.includes(part) : matchFrom(0, text, part) !== undefined;
}

const defined = (values: unknown[]): List => sequenceOf(values.filter((value) => value !== undefined));

function filter(this: Evaluation, list: List | undefined, test?: Callable) {
  return list && sequenceOf(list.filter((member, at) => !test || isTruthy(test(member, at, list), this)));
}

function single(this: Evaluation, list: List | undefined, test?: Callable) {
  const found = filter.call(this, list, test);
  return found && (found.length === 1 ? found[0] : giveUp());
}

function reduce(list: List | undefined, add: Callable, start: unknown) {
  if (!list) return undefined;
  if (add.arity < 2) giveUp();
  let total = start ?? (start === null ? null : list[0]);
  for (let at = start === undefined ? 1 : 0; at < list.length; at++) total = add(total, list[at], at, list);
  return total;
}

function sift(this: Evaluation, object: JsonObject = giveUp(), test: Callable = giveUp()) {
  const kept = Object.entries(object).filter(([key, value]) => isTruthy(test(value, key, object), this));
  if (!kept.every(([key]) => isPlainKey(key))) giveUp();
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** JSONata's merge sort. Another would give another order where the comparison isn't consistent. */
function mergeSort(list: List, isAfter: (left: unknown, right: unknown) => unknown): List {
  if (list.length <= 1) return list;
  const middle = Math.floor(list.length / 2);
  const [left, right] = [mergeSort(list.slice(0, middle), isAfter), mergeSort(list.slice(middle), isAfter)];
  const merged: List = [];
  let [one, other] = [0, 0];
  while (one < left.length && other < right.length)
    merged.push(isAfter(left[one], right[other]) ? right[other++] : left[one++]);
  return merged.concat(left.slice(one), right.slice(other));
}

export const SYNCHRONOUS: Record<string, (this: never, ...values: never[]) => unknown> = {
  contains,
  match,
  replace,
  split,
  filter,
  single,
  reduce,
  sift,
  map: (list: List | undefined, change: Callable) => list && defined(list.map((each, at) => change(each, at, list))),
  each: (object: JsonObject = {}, change: Callable) =>
    defined(Object.entries(object).map(([key, value]) => change(value, key, object))),
  sort: (list: List, isAfter: Callable = giveUp()) => mergeSort(list, isAfter),
};
