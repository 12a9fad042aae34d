// Some servers give as their reset the time when a token bucket is full again, and it has room long before that.
// It shows in a reset that moves away as the count falls.
import { SECOND } from '../../../../core/units.ts';

/** A window's reset may seem to move once, as the next window begins. */
const MOVES_FOR_BUCKET = 3;
/** Each of two resets may be rounded to seconds. */
const LEAST_GROWTH_MS = 2 * SECOND;

export class Refill {
  #fullest = { remaining: -Infinity, resetMs: 0 };
  #moves = 0;
  #resetAt = 0;
  #isRuledOut = false;

  /** How long it takes for `units` of the count to come back, or `resetMs` if it is no such bucket. */
  waitFor(units: number, remaining: number, resetMs: number): number {
    const fall = this.#fullest.remaining - remaining;
    const growthMs = resetMs - this.#fullest.resetMs;
    if (this.#isRuledOut || this.#moves < MOVES_FOR_BUCKET || fall < 2 || growthMs < LEAST_GROWTH_MS) return resetMs;
    // The count and the reset are both rounded, so this errs on the slow side.
    return Math.min(resetMs, Math.ceil((units * (growthMs + SECOND)) / (fall - 1)));
  }

  hear(remaining: number, resetMs: number, now: number): void {
    if (remaining >= this.#fullest.remaining) {
      this.#fullest = { remaining, resetMs };
      this.#resetAt = now + resetMs;
    } else if (now + resetMs > this.#resetAt + SECOND) {
      if (now < this.#resetAt) this.#moves++;
      this.#resetAt = now + resetMs;
    }
  }

  /** A request that went before the reset was refused. */
  ruleOut(): void {
    this.#isRuledOut = true;
  }
}
