// Calls the very functions that JSONata would, with their arguments checked by JSONata's own signatures.
import { type Definition, definitionOf } from '../functions/built-ins.ts';
import { allFunctions } from '../functions/index.ts';
import { type Closure, type Evaluation, giveUp } from './evaluation.ts';
import { SYNCHRONOUS } from './synchronous.ts';

/** `context` stands in for a first argument that is left out. */
export type Invoke = (values: unknown[], context: unknown, evaluation: Evaluation) => unknown;

/** For a call whose context JSONata takes from somewhere else. Signatures see it as a function. */
export const UNKNOWN_CONTEXT = (): never => giveUp();

const MAX_REMEMBERED_ARGUMENTS = 8;

function typeCodeOf(value: unknown): number {
  if (typeof value === 'string') return 2;
  if (typeof value === 'number') return 3;
  if (typeof value === 'object') return value === null ? 7 : Array.isArray(value) ? 8 : 6;
  return value === undefined ? 1 : typeof value === 'boolean' ? 4 : 5;
}

/** Checking takes longer than most functions do, so what it did to arguments of the same types is remembered. */
function checkerFor(
  signature: NonNullable<Definition['signature']>,
): (values: unknown[], context: unknown) => unknown[] {
  const looksIntoLists = /^[^:]*a</.test(signature.definition);
  /** The places of the arguments to wrap in a list, or null if there is more to do. */
  const plans = new Map<number, number[] | null>();

  function planFor(values: unknown[]): number[] | null {
    try {
      const checked = signature.validate(values, UNKNOWN_CONTEXT);
      if (checked.includes(UNKNOWN_CONTEXT)) return null;
      return values.flatMap((value, at) => (Object.is(checked[at], value) ? [] : [at]));
    } catch {
      return null;
    }
  }

  return (values, context) => {
    if (!looksIntoLists && values.length <= MAX_REMEMBERED_ARGUMENTS) {
      let types = 0;
      for (let at = 0; at < values.length; at++) types = types * 9 + typeCodeOf(values[at]);
      let plan = plans.get(types);
      if (plan === undefined) {
        plan = planFor(values);
        plans.set(types, plan);
      }
      if (plan) {
        for (const at of plan) values[at] = [values[at]];
        return values;
      }
    }
    return context === UNKNOWN_CONTEXT ? giveUp() : signature.validate(values, context);
  };
}

/** Enough to have the clock read for a call on an object, whose size is unknown. */
const OBJECT_STEPS = 256;

const SHORT_LIST = 16;

function stepsFor(value: unknown): number {
  if (!Array.isArray(value) || value.length > SHORT_LIST) return stepsForOne(value);
  let steps = value.length;
  for (let at = 0; at < value.length; at++) steps += stepsForOne(value[at]);
  return steps;
}

function stepsForOne(value: unknown): number {
  if (typeof value === 'string') return value.length >> 4;
  return (typeof value === 'object' && value !== null) || typeof value === 'function' ? OBJECT_STEPS : 0;
}

export interface NamedFunction {
  invoke: Invoke;
  arity: number;
}

const known = new Map<string, NamedFunction>();

/** Undefined if there is none, as for `$secret` and `$xpath`, which come with the scope. */
export function functionNamed(name: string): NamedFunction | undefined {
  if (known.has(name)) return known.get(name);
  const definition: Definition | undefined = allFunctions().lookup(name);
  if (!definition?.implementation) return undefined;
  const isOriginal = definition === definitionOf(name);
  const implementation = ((isOriginal && SYNCHRONOUS[name]) ||
    definition.implementation) as Definition['implementation'];
  const check = definition.signature && checkerFor(definition.signature);
  // It can make any amount of text from small arguments.
  const leastSteps = name === 'pad' ? OBJECT_STEPS : 0;
  const looksInside = name !== 'count' && name !== 'exists';

  const invoke: Invoke = (values, context, evaluation) => {
    let steps = leastSteps;
    if (looksInside) for (let at = 0; at < values.length; at++) steps += stepsFor(values[at]);
    evaluation.spendOnCall(steps);
    evaluation.input = context;
    const result = implementation.apply(evaluation, check ? check(values, context) : values);
    if (typeof result === 'object' && result instanceof Promise) {
      result.catch(() => {});
      giveUp();
    }
    if (Array.isArray(result)) evaluation.spend(result.length);
    else evaluation.spendTime(stepsForOne(result));
    return result;
  };
  known.set(name, { invoke, arity: definition.implementation.length });
  return known.get(name);
}

const OPERATORS = new Set(['do arithmetic', 'is ordered', 'is equal', 'is in', 'concatenate text']);

/** Undefined unless it calls an operator's function, which has no signature and which no variable can replace. */
export function operationOf(name: string, parameters: Closure[]): Closure | undefined {
  if (!OPERATORS.has(name)) return undefined;
  const { implementation }: Definition = allFunctions().lookup(name);
  const [right = giveUp(), left = giveUp(), sign] = parameters.toReversed();
  return (input, evaluation, frame) => {
    const one = left(input, evaluation, frame);
    const other = right(input, evaluation, frame);
    evaluation.spendOnCall(stepsFor(one) + stepsFor(other));
    return sign
      ? implementation.call(evaluation, sign(input, evaluation, frame), one, other)
      : implementation.call(evaluation, one, other);
  };
}
