// One evaluation of a compiled expression. It can't pause, so it gives up when it gets long.
import type { Allowance, Budget } from '../budget.ts';
import { builtInEnvironment, type Focus } from '../functions/built-ins.ts';

/** Below JSONata's limit on the length of a list, so that only JSONata enforces that. */
const MAX_STEPS = 5_000_000;
const STEPS_PER_CHECK = 256;
/** Some functions are slow however small their arguments are. */
const CALLS_PER_CHECK = 8;

const GAVE_UP = new Error('this is left to JSONata');
export const OUT_OF_TIME = new Error('this takes longer than it was given');

/** Leaves the expression, or this evaluation of it, to JSONata, which also words every error. */
export function giveUp(): never {
  throw GAVE_UP;
}

/** The variables of a block or of a function's call. */
export interface Frame {
  names: unknown[];
  values: unknown[];
  outer: Frame | undefined;
}

export type Closure = (input: unknown, evaluation: Evaluation, frame: Frame | undefined) => unknown;

/** It is also the `this`, the environment and the budget that functions see. */
export class Evaluation implements Allowance {
  readonly root: unknown;
  readonly synchronous: Focus['synchronous'];
  input: unknown;
  /** How many of the expression's own functions are being called. */
  depth = 0;
  readonly #budget: Budget;
  readonly #mostMs: number;
  #steps = 0;
  #checkAt = STEPS_PER_CHECK;
  #timestamp: Date | undefined;

  constructor(root: unknown, budget: Budget, mostMs: number, synchronous: Focus['synchronous']) {
    this.root = root;
    this.#budget = budget;
    this.#mostMs = mostMs;
    this.synchronous = synchronous;
  }

  /** Counts small pieces of work, so that the clock is seldom read. */
  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps >= this.#checkAt) this.check();
  }

  /** For work that makes no list longer, and so only brings the next look at the clock nearer. */
  spendTime(steps: number): void {
    this.#checkAt -= steps;
    if (this.#steps >= this.#checkAt) this.check();
  }

  /** Comes before a function's call, so that one with large arguments is timed. */
  spendOnCall(steps: number): void {
    this.spendTime(steps + STEPS_PER_CHECK / CALLS_PER_CHECK);
  }

  check(): undefined {
    if (this.#steps > MAX_STEPS) giveUp();
    if (this.#budget.readClock() > this.#mostMs) throw OUT_OF_TIME;
    this.#checkAt = this.#steps + STEPS_PER_CHECK;
  }

  needRoom(size: number): void {
    this.#budget.needRoom(size);
  }

  measure(value: unknown): number {
    return this.#budget.measure(value);
  }

  get environment(): this {
    return this;
  }

  get options(): unknown {
    return builtInEnvironment().options;
  }

  get timestamp(): Date {
    this.#timestamp ??= new Date();
    return this.#timestamp;
  }

  /** The budget is the only variable that functions look up. */
  lookup(): Allowance {
    return this;
  }

  createSequence(...first: unknown[]): unknown[] {
    return builtInEnvironment().createSequence(...first);
  }
}
