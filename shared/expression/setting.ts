// A job's values that are only known once there is a record.
import { andThen, type Eventually, mapInTurn } from '../core/eventually.ts';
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

/** A part's settings in order, and how to make the part again from their values. */
interface Form {
  settings: Setting<unknown>[];
  fill(values: unknown[]): unknown;
}

const forms = new WeakMap<object, Form>();

/** Adds the settings that it meets to `settings`. */
function fillerOf(part: unknown, settings: Form['settings']): Form['fill'] {
  if (part instanceof Setting) {
    const at = settings.push(part) - 1;
    return (values) => values[at];
  }
  if (isFixed(part) || !(Array.isArray(part) || isObject(part))) return () => part;
  const fillers = Object.entries(part).map(([key, each]) => ({ key, fill: fillerOf(each, settings) }));
  if (Array.isArray(part)) return (values) => fillers.map(({ fill }) => fill(values));
  return (values) => {
    // Its keys are its own already, so even __proto__ can be assigned.
    const filled: Record<string, unknown> = { ...part };
    for (const { key, fill } of fillers) filled[key] = fill(values);
    return filled;
  };
}

function formOf(part: object): Form {
  let form = forms.get(part);
  if (!form) {
    const settings: Form['settings'] = [];
    form = { settings, fill: fillerOf(part, settings) };
    forms.set(part, form);
  }
  return form;
}

const fillForm = ({ settings, fill }: Form, filling: Filling): Eventually<unknown> =>
  andThen(
    mapInTurn(settings, ({ template, read }) => andThen(template.value(filling), read)),
    fill,
  );

const isFixed = (part: unknown): boolean =>
  typeof part !== 'object' ||
  part instanceof Template ||
  part instanceof Expression ||
  expressionsIn(part).length === 0;

/** A part of a job with each setting in it worked out, in order. One that has none is given back as it is. */
export function settle<T>(part: T, filling: Filling): Eventually<Settled<T>> {
  return (isFixed(part) ? part : fillForm(formOf(part as object), filling)) as Settled<T>;
}
