import jsonata from 'jsonata';
import { messageOf, RecordError, UsageError } from '../core/errors.ts';
import { follow, THROUGH_LIST } from '../core/json.ts';
import { BUDGET, type Budget, budgetFor, checkBudgetAtEachNode, LimitError, MAX_VALUES } from './budget.ts';
import { checkExpression, type Place } from './checks.ts';
import { type Compiled, compileExpression } from './compiled/compile.ts';
import { OUT_OF_TIME } from './compiled/evaluation.ts';
import { BINDINGS } from './functions/added.ts';
import { registerAll } from './functions/index.ts';
import { onlySigns } from './functions/signing.ts';
import { LinearRegExp } from './linear-regexp.ts';
import { indexLookUps } from './look-ups.ts';
import { rewriteOperators } from './operators.ts';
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

const MAX_DEPTH = 1000;
/** What an evaluation may take without using up its budget: about ten times what one with no loop needs. */
const FREE_MS = { each: 0.1, perNode: 0.01 };
/** How long the compiled form, which can't pause, may run: at once, and then in a turn of the event loop that it has to itself. */
const COMPILED_MS = { atOnce: 50, inTurn: 1000 };

const isLarge = (value: unknown): boolean =>
  typeof value === 'string' ? value.length > 1000 : typeof value === 'object' && value !== null;

/** Apart from `keep`, where its closure would be allocated for every value. */
const after = (pause: Promise<void>, value: unknown): Promise<unknown> => pause.then(() => value);

/** Counts a result against the budget. Gives it, or a promise of it if it is time to yield. */
function keep(value: unknown, budget: Budget): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Error('the result is not a finite number');
  if (typeof value === 'function') throw new Error('the result is a function');
  // Measuring a list or an object can take any time.
  if (typeof value === 'object' && value !== null) budget.readClock();
  budget.keep(value);
  const pause = budget.check();
  return pause ? after(pause, value) : value;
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
  readonly #parsed: jsonata.Expression;
  readonly #compiled: Compiled | undefined;
  readonly #freeMs: number;
  readonly #readsResponse: boolean;
  #hasFunctions = false;

  constructor(source: string, place: Place) {
    this.source = source.trim();
    const options = { stack: 0, sequence: MAX_VALUES, RegexEngine: LinearRegExp as unknown as RegExpConstructor };
    try {
      this.#parsed = jsonata(this.source, options);
    } catch (error) {
      throw new ExpressionSyntaxError(`"${this.source}" is not a JSONata expression: ${messageOf(error)}`);
    }
    const root = this.#parsed.ast() as SyntaxNode;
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
    // JSONata counts each key of `list{ id: name }` as a level, so depth is limited only where recursion is possible.
    if (valuesOf('lambda').length > 0) options.stack = MAX_DEPTH;
    this.#freeMs = FREE_MS.each + FREE_MS.perNode * allNodes(root).length;
    indexLookUps(root);
    rewriteOperators(root, this.source);
    checkBudgetAtEachNode(this.#parsed);
    this.#compiled = compileExpression(root);
    this.#readsResponse = /^(body|result)$/.test(this.plainPath?.[0] ?? '');
  }

  /** It has a bare `$` or `$$`, so it may read more than `pathsRead` says. */
  get mayReadAnything(): boolean {
    return this.calls.has('') || this.calls.has('$');
  }

  /** Its value, or a promise of it. A failure is always a promise. */
  evaluate(scope: Scope): unknown {
    if (this.plainPath) {
      const value = follow(scope, this.plainPath);
      // A large part of the response, copied into each of its rows, grows as the square of its size.
      const isRepeated = this.#readsResponse && isLarge(value) && scope.item !== undefined;
      if (value !== THROUGH_LIST && !isRepeated) return value;
    }
    if (!this.#compiled) return this.interpret(scope);
    const budget = budgetFor(scope.result);
    budget.start(this.#freeMs);
    try {
      return keep(this.#compiled(scope, budget, COMPILED_MS.atOnce), budget);
    } catch (error) {
      return error === OUT_OF_TIME ? this.#inTurn(this.#compiled, scope, budget) : this.#fallBack(error, scope);
    }
  }

  /** A large list needs more time, and JSONata would need many times as much. */
  async #inTurn(compiled: Compiled, scope: Scope, budget: Budget): Promise<unknown> {
    try {
      await budget.check();
      return await keep(compiled(scope, budget, COMPILED_MS.inTurn), budget);
    } catch (error) {
      return this.#fallBack(error, scope);
    }
  }

  #fallBack(error: unknown, scope: Scope): Promise<unknown> {
    return error instanceof LimitError ? Promise.reject(this.#failure(error, scope)) : this.interpret(scope);
  }

  /** Its value by JSONata's own evaluator, which is slow, but runs everything and can pause. */
  async interpret(scope: Scope): Promise<unknown> {
    if (!this.#hasFunctions) registerAll(this.#parsed);
    this.#hasFunctions = true;
    const budget = budgetFor(scope.result);
    budget.start(this.#freeMs);
    budget.readClock();
    try {
      return await keep(await this.#parsed.evaluate(scope, { ...scope[BINDINGS], [BUDGET]: budget }), budget);
    } catch (error) {
      throw this.#failure(error, scope);
    }
  }

  #failure(error: unknown, scope: Scope): RecordError {
    // JSONata quotes values in its messages, and one made from a secret can't be recognised afterwards.
    const cause =
      this.readsSecret && !(error instanceof LimitError)
        ? `error ${(error as { code?: string }).code ?? 'in a function'}`
        : messageOf(error);
    // A message given to $error() says all that there is to say.
    const isOwnWords = (error as { code?: string }).code === 'D3137' && !this.readsSecret;
    return new RecordError(
      'status' in scope ? 'parse' : 'input',
      isOwnWords ? `${cause}.` : `${this.source} failed: ${cause}.`,
    );
  }
}
