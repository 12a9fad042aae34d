// Variables, and the blocks, functions and calls that bind and read them.
import { functionNamed, operationOf, UNKNOWN_CONTEXT } from './calls.ts';
import { type Closure, type Frame, giveUp } from './evaluation.ts';
import { unwrap } from './sequences.ts';

/** Deeper recursion is left to JSONata, which limits it. */
const MAX_CALL_DEPTH = 32;

/** JSONata doesn't unwrap what a function's last call gives. */
class TailCall {
  readonly value: unknown;

  constructor(value: unknown) {
    this.value = value;
  }
}

const UNBOUND = Symbol('unbound');

function variableIn(innermost: Frame | undefined, name: unknown): unknown {
  for (let frame = innermost; frame; frame = frame.outer) {
    const at = frame.names.lastIndexOf(name);
    if (at >= 0) return frame.values[at];
  }
  return UNBOUND;
}

/** A line with a `name` binds that variable. */
export function blockOf(lines: { name?: unknown; line: Closure }[]): Closure {
  const binds = lines.some(({ name }) => name !== undefined);
  return (input, evaluation, outer) => {
    const frame: Frame | undefined = binds ? { names: [], values: [], outer } : outer;
    let result: unknown;
    for (const { name, line } of lines) {
      result = line(input, evaluation, frame);
      if (name === undefined) continue;
      frame?.names.push(name);
      frame?.values.push(result);
      result = unwrap(result);
    }
    return result;
  };
}

export function lambdaOf(names: unknown[], run: Closure): Closure {
  return (input, evaluation, outer) => {
    const lambda = (...values: unknown[]): unknown => {
      if (++evaluation.depth > MAX_CALL_DEPTH) giveUp();
      evaluation.spendTime(1);
      const result = run(input, evaluation, { names, values, outer });
      evaluation.depth--;
      return result instanceof TailCall ? result.value : result;
    };
    lambda.arity = names.length;
    return lambda;
  };
}

/** A variable's value, which may be a function. */
export function variableOf(name: string): Closure {
  if (name === '') return (input) => input;
  if (name === '$') return (_input, { root }) => root;
  const named = functionNamed(name);
  return (_input, evaluation, frame) => {
    const value = variableIn(frame, name);
    if (value !== UNBOUND) return value;
    const { invoke, arity } = named ?? giveUp();
    return Object.assign((...values: unknown[]) => invoke(values.slice(0, arity || 1), null, evaluation), {
      arity,
      isNamed: true,
    });
  };
}

/** `isTail` says that the call ends a function. */
export function callOf(name: string, parameters: Closure[], isTail: boolean): Closure {
  const operation = operationOf(name, parameters);
  if (operation) return operation;
  const named = functionNamed(name);
  const call: Closure = (input, evaluation, frame) => {
    const values = parameters.map((parameter) => parameter(input, evaluation, frame));
    const own = frame ? variableIn(frame, name) : UNBOUND;
    if (own === UNBOUND) return (named ?? giveUp()).invoke(values, isTail ? UNKNOWN_CONTEXT : input, evaluation);
    return typeof own === 'function' && !('isNamed' in own) ? own(...values) : giveUp();
  };
  return isTail ? (input, evaluation, frame) => new TailCall(call(input, evaluation, frame)) : call;
}
