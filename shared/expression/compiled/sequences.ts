// JSONata's rules for lists: how they are looked into, flattened, filtered, grouped and sorted.
import { ownValue } from '../../core/json.ts';
import { definitionOf } from '../functions/built-ins.ts';
import { type Closure, type Evaluation, giveUp } from './evaluation.ts';

/** A list with JSONata's marks. A `sequence` is a list of results, and `cons` was written as `[…]` in a path. */
export type List = unknown[] & { sequence?: boolean; keepSingleton?: boolean; cons?: boolean };

export const isList: (value: unknown) => value is List = Array.isArray;

export function sequenceOf(values: List): List {
  values.sequence = true;
  return values;
}

/** An empty sequence is nothing, and a sequence of one is its member. */
export function unwrap(value: unknown): unknown {
  if (!isList(value) || value.sequence !== true || value.length > 1) return value;
  return value.length === 1 && value.keepSingleton ? value : value[0];
}

export function isTruthy(value: unknown, evaluation: Evaluation): boolean {
  if (typeof value !== 'object' || value === null) return Boolean(value);
  evaluation.check();
  return definitionOf('boolean')?.implementation(value) === true;
}

export function append(list: unknown[], value: unknown, evaluation: Evaluation): void {
  if (isList(value)) {
    evaluation.spend(value.length);
    for (let at = 0; at < value.length; at++) list.push(value[at]);
  } else if (value !== undefined) list.push(value);
}

export function fieldOf(input: unknown, name: string, evaluation: Evaluation): unknown {
  if (typeof input !== 'object' || input === null) return undefined;
  if (!isList(input)) return ownValue(input, name);
  evaluation.spend(input.length);
  const found: List = [];
  for (const member of input) append(found, fieldOf(member, name, evaluation), evaluation);
  return sequenceOf(found);
}

/** What a step gave for each of its inputs, as one list. */
export function flatten(results: unknown[], isLastStep: boolean, evaluation: Evaluation): List {
  const only = results[0];
  if (isLastStep && results.length === 1 && isList(only) && !only.sequence) return only;
  if (!results.some(isList)) return sequenceOf(results);
  const flat: List = [];
  for (const result of results) {
    if (isList(result) && result.cons) flat.push(result);
    else append(flat, result, evaluation);
  }
  return sequenceOf(flat);
}

const placeIn = (list: List, index: number): number => Math.floor(index) + (index < 0 ? list.length : 0);

/** A step of a path needs no sequence around one member. */
export const byIndex =
  (index: number, isInStep: boolean): Closure =>
  (input) => {
    const list = isList(input) ? input : [input];
    const member = list[placeIn(list, index)];
    return isList(member) || (isInStep && member !== undefined)
      ? member
      : sequenceOf(member === undefined ? [] : [member]);
  };

/** A predicate that gives numbers picks by place. `isChained` says that another filter follows. */
export const byPredicate =
  (predicate: Closure, isChained: boolean): Closure =>
  (input, evaluation, frame) => {
    const list = isList(input) ? input : [input];
    const kept: List = [];
    let onlyPlace: number | undefined;
    let isOnePlace = true;
    for (let at = 0; at < list.length; at++) {
      evaluation.spend(1);
      const answer = predicate(list[at], evaluation, frame);
      if (typeof answer === 'number') {
        const place = placeIn(list, answer);
        if (at > 0 && place !== onlyPlace) isOnePlace = false;
        onlyPlace = place;
        if (place === at) kept.push(list[at]);
        continue;
      }
      isOnePlace = false;
      if (isList(answer) && answer.every((each) => typeof each === 'number')) {
        evaluation.spend(answer.length);
        for (const index of answer) if (placeIn(list, index) === at) kept.push(list[at]);
      } else if (isTruthy(answer, evaluation)) kept.push(list[at]);
    }
    return isChained && isOnePlace && kept.length === 1 && isList(kept[0]) ? kept[0] : sequenceOf(kept);
  };

/** JSONata refuses the first two, and a plain object can't be given the last. */
const RESERVED_KEYS = new Set(['_jsonata_lambda', '_jsonata_function', '__proto__']);

export const isPlainKey = (key: unknown): key is string => typeof key === 'string' && !RESERVED_KEYS.has(key);

/** `{ key: value }`. Each value is worked out once, from all the members that gave its key. */
export const grouped =
  (pairs: [key: Closure, value: Closure][]): Closure =>
  (input, evaluation, frame) => {
    const groups = new Map<string, { value: Closure; members: unknown[] }>();
    for (const member of isList(input) ? (input.length > 0 ? input : [undefined]) : [input]) {
      evaluation.spend(pairs.length);
      for (const [keyOf, value] of pairs) {
        const key = keyOf(member, evaluation, frame);
        if (key === undefined) continue;
        if (!isPlainKey(key)) giveUp();
        const group = groups.get(key) ?? { value, members: [] };
        if (group.value !== value) giveUp();
        if (member !== undefined) group.members.push(member);
        groups.set(key, group);
      }
    }
    const object: Record<string, unknown> = {};
    for (const [key, { value, members }] of groups) {
      evaluation.spend(members.length);
      const result = value(members.length > 1 ? members.flat() : members[0], evaluation, frame);
      if (result !== undefined) object[key] = result;
    }
    return object;
  };

/** `^(…)`. A member that lacks a term goes last. */
export function sortedBy(terms: { descending: boolean; term: Closure }[]): Closure {
  function compare(left: unknown[], right: unknown[]): number {
    for (let at = 0; at < terms.length; at++) {
      const one = left[at];
      const other = right[at];
      if (one === undefined && other === undefined) continue;
      if (one === undefined || other === undefined) return one === undefined ? 1 : -1;
      if (typeof one !== typeof other || (typeof one !== 'string' && typeof one !== 'number')) giveUp();
      if (one !== other) return one < (other as typeof one) === terms[at]?.descending ? 1 : -1;
    }
    return 0;
  }
  return (input, evaluation, frame) => {
    const list = input as List;
    if (list.length <= 1) return list;
    // JSONata works out the terms again for each comparison.
    const keyed = list.map((member) => ({ member, keys: terms.map(({ term }) => term(member, evaluation, frame)) }));
    keyed.sort((left, right) => {
      evaluation.spendTime(1);
      return compare(left.keys, right.keys);
    });
    return keyed.map(({ member }) => member);
  };
}
