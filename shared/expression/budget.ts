// The time and memory that the expressions on one response may use together.
import { setImmediate } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import type jsonata from 'jsonata';
import { isExactNumber } from '../core/json.ts';

export const MAX_MS = 10_000;
/** The longest list. */
export const MAX_VALUES = 10_000_000;
/** The longest that expressions run before they yield to timers, sockets and signals. */
const SLICE_MS = 20;
/** Reading the clock takes longer than most evaluations do, so a short one is taken to last this long. */
const UNTIMED_MS = 0.01;
/** Text can take two bytes a character, and is copied on its way to the output. */
const MAX_SIZE = Math.floor(getHeapStatistics().heap_size_limit / 8);

/** The variable that holds an evaluation's budget. Users can't write a name with a space. */
export const BUDGET = 'the budget';

export class LimitError extends Error {}

/** Paused evaluations go on one at a time, so a turn of the event loop is short however many there are. */
let lastInLine: Promise<void> = Promise.resolve();

export class Budget {
  #usedMs = 0;
  #sliceMs = 0;
  #resumedAt: number | undefined;
  /** Undefined while an evaluation is too short to be timed. */
  #countedTo: number | undefined;
  #size = 0;
  #pause: Promise<void> | undefined;
  #timeout: LimitError | undefined;

  /** Starts an evaluation. Its first `freeMs` are not counted, so any number of cheap rows fit. */
  start(freeMs: number): void {
    this.#usedMs = Math.max(0, this.#usedMs) - freeMs;
    this.#countedTo = undefined;
  }

  /** Times the evaluation from now, if it isn't yet timed. Gives the time that has passed and not been counted. */
  readClock(): number {
    const now = performance.now();
    this.#countedTo ??= now;
    return now - this.#countedTo;
  }

  #countTime(): void {
    const passedMs = this.#countedTo === undefined ? UNTIMED_MS : this.readClock();
    this.#usedMs += passedMs;
    this.#sliceMs += passedMs;
    if (this.#countedTo !== undefined) this.#countedTo += passedMs;
  }

  /** Throws if the time is used up. Gives a promise to wait for if it is time to yield. That wait is not counted. */
  check(): Promise<void> | undefined {
    if (this.#pause) return this.#pause;
    this.#countTime();
    if (this.#usedMs > MAX_MS) {
      this.#timeout ??= new LimitError(
        `expressions took longer than the limit of ${MAX_MS / 1000} s. Ask for smaller pages, or write a look-up as list[id = $$.item.key], which uses an index`,
      );
      throw this.#timeout;
    }
    if (this.#sliceMs < SLICE_MS) return undefined;
    // Most evaluations that aren't timed take far less than they are taken to.
    if (this.#resumedAt !== undefined) this.#sliceMs = Math.min(this.#sliceMs, performance.now() - this.#resumedAt);
    return this.#sliceMs < SLICE_MS ? undefined : this.#startPause();
  }

  #startPause(): Promise<void> {
    lastInLine = lastInLine.then(() => setImmediate());
    this.#pause = lastInLine.then(() => {
      this.#pause = undefined;
      this.#sliceMs = 0;
      this.#resumedAt = performance.now();
      this.#countedTo = this.#resumedAt;
    });
    return this.#pause;
  }

  /** Throws unless so many more characters fit. */
  needRoom(size: number): void {
    if (this.#size + size <= MAX_SIZE) return;
    throw new LimitError(
      `expressions gave more than the limit of ${Math.floor(MAX_SIZE / 1e6)} million characters. Ask for smaller pages, or put less in each row`,
    );
  }

  /** About the length of a value's JSON, which must fit. One object may stand in it many times over. */
  measure(value: unknown): number {
    return this.#sizeWith(value, 0);
  }

  #sizeWith(value: unknown, before: number): number {
    let size = before + (typeof value === 'string' ? value.length + 3 : 4);
    this.needRoom(size);
    if (typeof value !== 'object' || value === null) return size;
    if (Array.isArray(value)) for (const member of value) size = this.#sizeWith(member, size);
    else if (isExactNumber(value)) size += value.rawJSON.length;
    else if (isFunction(value)) throw new Error('the result is a function');
    else for (const key in value) size = this.#sizeWith((value as Record<string, unknown>)[key], size + key.length);
    return size;
  }

  /** Counts a value that is kept. */
  keep(value: unknown): void {
    this.#size += this.measure(value);
  }
}

const isFunction = (value: { _jsonata_lambda?: unknown; _jsonata_function?: unknown }): boolean =>
  value._jsonata_lambda === true || value._jsonata_function === true;

const budgets = new WeakMap<object, Budget>();

/** The budget of the response that `result` describes. Before a response, each evaluation has its own. */
export function budgetFor(result: unknown): Budget {
  if (typeof result !== 'object' || result === null) return new Budget();
  let budget = budgets.get(result);
  if (!budget) {
    budget = new Budget();
    budgets.set(result, budget);
  }
  return budget;
}

/** What a function may ask of the budget. */
export type Allowance = Pick<Budget, 'check' | 'needRoom' | 'measure'>;

export const budgetIn = (environment: jsonata.Environment): Allowance => environment.lookup(BUDGET);

/** JSONata awaits this hook before each node. */
export function atEachNode(expression: jsonata.Expression, hook: (environment: jsonata.Environment) => unknown): void {
  const entry = (_node: unknown, _input: unknown, environment: jsonata.Environment) => hook(environment);
  expression.assign(Symbol.for('jsonata.__evaluate_entry') as unknown as string, entry);
}

/** JSONata's own `timeout` never yields, and counts other records' time. */
export const checkBudgetAtEachNode = (expression: jsonata.Expression): void =>
  atEachNode(expression, (environment) => budgetIn(environment).check());
