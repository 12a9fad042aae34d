import jsonata from 'jsonata';
import { messageOf, RecordError, UsageError } from './errors.ts';
import { exactFunctions, rewriteForExactNumbers } from './exact-arithmetic.ts';
import { checkExpression, type Place } from './expression-checks.ts';
import { BINDINGS, ownFunctions } from './functions.ts';
import { isObject } from './json.ts';
import { LinearRegExp } from './linear-regexp.ts';
import { onlySigns } from './signing.ts';
import {
  allNodes,
  isCallTo,
  pathsNeeded,
  pathsRead,
  plainPathOf,
  restoreRegExps,
  type SyntaxNode,
} from './syntax-tree.ts';

/** The names that an expression sees. */
export type Scope = Record<string, unknown> & { [BINDINGS]?: Record<string, unknown>; [ABOVE]?: Scope };

/** A child's scope holds its parent's under this key. */
export const ABOVE = Symbol('above');

/** The scope for a section that was inherited from so many levels up. */
export const scopeAbove = (scope: Scope, levels: number): Scope =>
  levels === 0 ? scope : scopeAbove({ ...scope, ...scope[ABOVE] }, levels - 1);

export class ExpressionSyntaxError extends UsageError {}

const LIMITS = { timeout: 10_000, stack: 1000, sequence: 10_000_000 };
const THROUGH_LIST = Symbol('through a list');

function follow(scope: Scope, path: string[]): unknown {
  let value: unknown = scope;
  for (const name of path) {
    if (Array.isArray(value)) return THROUGH_LIST;
    if (!isObject(value) || !Object.hasOwn(value, name)) return undefined;
    value = value[name];
  }
  return value;
}

/** A JSONata expression, checked and compiled once. */
export class Expression {
  readonly source: string;
  /** Its names, if it is only a path such as `body.data`. */
  readonly plainPath: string[] | undefined;
  readonly pathsRead: string[][];
  readonly pathsNeeded: string[][];
  readonly readsSecret: boolean;
  /** Its secrets are only keys for `$hmac`, so its value may go anywhere. */
  readonly onlySigns: boolean;
  /** The functions and variables that it names. */
  readonly calls: Set<unknown>;
  /** The texts that it holds. */
  readonly literals: string[];
  /** It is wrapped in `$raw`, so its value is not escaped. */
  readonly isRaw: boolean;
  readonly #compiled: jsonata.Expression;

  constructor(source: string, place: Place) {
    this.source = source.trim();
    try {
      this.#compiled = jsonata(this.source, { ...LIMITS, RegexEngine: LinearRegExp as unknown as RegExpConstructor });
    } catch (error) {
      throw new ExpressionSyntaxError(`"${this.source}" is not a JSONata expression: ${messageOf(error)}`);
    }
    const root = this.#compiled.ast() as SyntaxNode;
    restoreRegExps(root);
    checkExpression(root, this.source, place);
    this.plainPath = plainPathOf(root);
    this.pathsRead = pathsRead(root);
    this.pathsNeeded = pathsNeeded(root);
    const valuesOf = (type: string): string[] =>
      allNodes(root).flatMap((node) => (node.type === type ? [String(node.value)] : []));
    this.calls = new Set(valuesOf('variable'));
    this.readsSecret =
      this.calls.has('secret') || this.pathsRead.some(([first]) => first === 'secret' || first === 'session');
    this.onlySigns = onlySigns(root);
    this.literals = valuesOf('string');
    this.isRaw = isCallTo(root, 'raw');
    rewriteForExactNumbers(root, this.source);
    for (const [name, value] of Object.entries({ ...exactFunctions, ...ownFunctions }))
      this.#compiled.registerFunction(name, value as () => unknown);
  }

  /** Its value, or a promise of it. A plain path skips JSONata, which costs microseconds a call. */
  evaluate(scope: Scope): unknown {
    const value = this.plainPath ? follow(scope, this.plainPath) : THROUGH_LIST;
    return value === THROUGH_LIST ? this.#interpret(scope) : value;
  }

  async #interpret(scope: Scope): Promise<unknown> {
    try {
      const value = await this.#compiled.evaluate(scope, scope[BINDINGS]);
      if (typeof value === 'number' && !Number.isFinite(value)) throw new Error('the result is not a finite number');
      if (typeof value === 'function' || value?._jsonata_lambda || value?._jsonata_function) {
        throw new Error('the result is a function');
      }
      return value;
    } catch (error) {
      // JSONata quotes values in its messages, and one made from a secret can't be recognised afterwards.
      const cause = this.readsSecret
        ? `error ${(error as { code?: string }).code ?? 'in a function'}`
        : messageOf(error);
      // A message given to $error() says all that there is to say.
      const isOwnWords = (error as { code?: string }).code === 'D3137' && !this.readsSecret;
      throw new RecordError(
        'status' in scope ? 'parse' : 'input',
        isOwnWords ? `${cause}.` : `${this.source} failed: ${cause}.`,
      );
    }
  }
}
