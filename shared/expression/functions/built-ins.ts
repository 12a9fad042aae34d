// How Fetchline replaces one of JSONata's functions, and calls the original.
import jsonata from 'jsonata';
import { atEachNode, MAX_VALUES } from '../budget.ts';
import type { SyntaxNode } from '../syntax-tree.ts';

/** What JSONata gives a function as `this`. */
export interface Focus extends jsonata.Focus {
  /** A list that JSONata unwraps if it has one member, and drops if it has none. */
  createSequence(): unknown[];
  /** In a compiled expression, what to call in place of JSONata's asynchronous functions. */
  synchronous?: Record<string, (this: never, ...values: never[]) => unknown>;
}

/**
 * Functions by name, each with the JSONata signature that checks its arguments. An exact number is an object there.
 * For a call such as `$round(?, 2)` JSONata reads the parameters from the source text, so they have no defaults.
 */
export type Functions = Record<string, [signature: string | undefined, (this: Focus, ...values: never[]) => unknown]>;

/** A function as JSONata holds it. */
export interface Definition {
  implementation(...values: unknown[]): unknown;
  signature?: { definition: string; validate(values: unknown[], context: unknown): unknown[] };
}

export interface Environment extends jsonata.Environment {
  options: unknown;
  createSequence(...first: unknown[]): unknown[];
}

/** JSONata shows its environment only to an evaluation, whose first node is entered before anything is awaited. */
export function environmentWith(prepare?: (expression: jsonata.Expression) => void): Environment {
  const expression = jsonata('0', { sequence: MAX_VALUES });
  let found: unknown;
  prepare?.(expression);
  atEachNode(expression, (environment) => {
    found = environment;
  });
  void expression.evaluate({});
  return found as Environment;
}

let originals: Environment | undefined;

export function builtInEnvironment(): Environment {
  originals ??= environmentWith();
  return originals;
}

export const definitionOf = (name: string): Definition | undefined => builtInEnvironment().lookup(name);

/** Calls JSONata's own function, with arguments that have been checked. One that takes a function may give a promise. */
export function builtIn<Value>(name: string, focus: Focus, ...values: unknown[]): Value {
  const implementation = focus.synchronous?.[name] ?? definitionOf(name)?.implementation;
  return (implementation as Definition['implementation']).apply(focus, values) as Value;
}

export function register(compiled: jsonata.Expression, functions: Functions): void {
  for (const [name, [signature, implementation]] of Object.entries(functions)) {
    // Or `$map(prices, $round)` would pass each one's index as the number of places.
    if (implementation.length > 1) Object.defineProperty(implementation, 'length', { value: 1 });
    compiled.registerFunction(name, implementation as () => unknown, signature);
  }
}

export const call = (name: string, ...values: SyntaxNode[]): SyntaxNode => ({
  type: 'function',
  value: '(',
  procedure: { type: 'variable', value: name },
  arguments: values,
});
export const literal = (value: unknown): SyntaxNode => ({ type: 'value', value });

/** A value for an error's message. */
export const quoted = (text: string): string => JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]);
