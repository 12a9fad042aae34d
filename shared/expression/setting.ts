// A job's values that are only known once there is a record.
import { isObject, type Json, type JsonObject } from '../core/json.ts';
import type { ExactNumber } from '../core/raw-json.ts';
import { Expression } from './expression.ts';
import type { LinearRegExp } from './linear-regexp.ts';
import { type Filling, Template } from './template.ts';

/** A template in place of a value, with the check that the value would have had. */
export class Setting<T> {
  readonly template: Template;
  readonly read: (value: Json) => T;

  constructor(template: Template, read: (value: Json) => T) {
    this.template = template;
    this.read = read;
  }
}

/** JSON in which any text may be a template. */
export type JsonTemplate =
  null | boolean | number | string | ExactNumber | Setting<Json> | JsonTemplate[] | { [key: string]: JsonTemplate };

/** A map of those, or one template that gives a map. */
export type MapTemplate = Record<string, JsonTemplate> | Setting<JsonObject>;

export type Settled<T> = JsonTemplate extends T
  ? Json | Extract<T, undefined>
  : MapTemplate extends T
    ? JsonObject | Extract<T, undefined>
    : T extends Setting<infer Value>
      ? Value
      : T extends Template | Expression | ExactNumber | LinearRegExp
        ? T
        : T extends object
          ? { [Key in keyof T]: Settled<T[Key]> }
          : T;

const expressionCache = new WeakMap<object, Expression[]>();

/** Every expression in a part of a job. */
export function expressionsIn(part: unknown): Expression[] {
  if (typeof part !== 'object' || part === null) return [];
  let found = expressionCache.get(part);
  if (!found) {
    found = part instanceof Expression ? [part] : Object.values(part).flatMap(expressionsIn);
    expressionCache.set(part, found);
  }
  return found;
}

export const readsSecret = (part: unknown): boolean => expressionsIn(part).some((each) => each.readsSecret);

/** Whether a part of a job reads any of these names. */
export const reads = (part: unknown, ...names: string[]): boolean =>
  expressionsIn(part).some(({ pathsRead }) => pathsRead.some(([first = '']) => names.includes(first)));

async function settleAny(part: unknown, filling: Filling): Promise<unknown> {
  if (part instanceof Setting) return part.read(await part.template.value(filling));
  if (!Array.isArray(part) && !isObject(part)) return part;
  const entries = Object.entries<unknown>(part);
  for (const entry of entries) entry[1] = await settle(entry[1], filling);
  return Array.isArray(part) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

/** A part of a job with each setting in it worked out, in order. One that has none is given back as it is. */
export function settle<T>(part: T, filling: Filling): Settled<T> | Promise<Settled<T>> {
  const isFixed =
    typeof part !== 'object' ||
    part instanceof Template ||
    part instanceof Expression ||
    expressionsIn(part).length === 0;
  return (isFixed ? part : settleAny(part, filling)) as Settled<T>;
}
