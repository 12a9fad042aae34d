// Paces token requests and logins, which are made before a task reaches the gate. With credentials for each record,
// there are as many of them as there are requests.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { EndLogin } from '../../auth/scheme.ts';
import type { Clock } from '../../core/ports.ts';
import { SECOND } from '../../core/units.ts';
import { HttpFailure } from '../../transport/failure.ts';
import type { Answer } from './limiter/answer.ts';
import type { Limiter } from './limiter/limiter.ts';
import type { Stamp } from './pace/stamps.ts';

const MOST_REFUSED_ACCOUNTS = 10_000;
/** The pace keeps no login waiting longer once it is next, so one that was learned in a bad spell can't hold up a renewal. */
const LONGEST_WAIT_MS = 2 * SECOND;

/** The token server is up, and says "not now". */
const isLoginLimited = (error: unknown): error is HttpFailure =>
  error instanceof HttpFailure && error.isNetwork && (error.status ?? 500) < 500;

/** A wait that ends after `latestAt` is left to the job's rules for retries. */
export const isLoginLimitOverBy = (error: unknown, latestAt: number): error is HttpFailure =>
  isLoginLimited(error) && (error.retryAt ?? 0) <= latestAt;

/** That of one token server. */
export class LoginPace {
  readonly limiter: Limiter;
  readonly #inTurn = pLimit(1);
  /** New logins join that queue one at a time, so that the later steps of others pass them. */
  readonly #toBegin = pLimit(1);
  /** By account, how many in a row. One that is refused again may be locked, which says nothing of the load. */
  readonly #refusals = new LRUCache<string, number>({ maxSize: MOST_REFUSED_ACCOUNTS, sizeCalculation: () => 1 });
  /** Tells the login that is next to look again. */
  #look = (): void => {};

  constructor(limiter: Limiter) {
    this.limiter = limiter;
  }

  /** Undefined if the lane `isShut` before its turn comes. */
  async acquire(account: string, isBegun: boolean, clock: Clock, isShut: () => boolean): Promise<EndLogin | undefined> {
    // Starting again costs more than a short wait, and short leases might never see a login through.
    const staysUntil = isBegun ? clock.now() + LONGEST_WAIT_MS : -Infinity;
    const mustLeave = (): boolean => isShut() && clock.now() > staysUntil;
    const wait = () => this.#inTurn(() => this.#awaitPace(account, clock, mustLeave));
    const stamp = await (isBegun ? wait() : this.#toBegin(wait));
    return stamp && ((error) => this.#answer(stamp, account, error, clock.now()));
  }

  async #awaitPace(account: string, clock: Clock, mustLeave: () => boolean): Promise<Stamp | undefined> {
    const latestAt = clock.now() + LONGEST_WAIT_MS;
    while (!mustLeave()) {
      const now = clock.now();
      const readyAt = Math.min(this.limiter.readyAt(now), latestAt);
      if (readyAt <= now) return this.limiter.send(now, this.#refusals.has(account));
      let cancel = (): void => {};
      await new Promise<void>((resolve) => {
        this.#look = resolve;
        cancel = clock.after(readyAt - now, resolve);
      });
      cancel();
    }
    return undefined;
  }

  #answer(stamp: Stamp, account: string, error: unknown, now: number): void {
    // A server that refuses everything is left to the breaker, so the limiter waits for no window.
    const answer = (kind: Answer['kind'], waitMs = 0): boolean =>
      this.limiter.answer(stamp, now, { kind, record: account, waitMs, quotas: [], mostWaitMs: 0 });
    if (isLoginLimited(error)) {
      const refusals = (this.#refusals.get(account) ?? 0) + 1;
      this.#refusals.set(account, refusals);
      const isOverload = answer('refused', Math.max(0, (error.retryAt ?? 0) - now));
      error.isExcused = isOverload && refusals <= this.limiter.mostExcused(now);
    } else {
      this.#refusals.delete(account);
      answer(error instanceof HttpFailure && error.isNetwork ? 'down' : 'accepted');
    }
    this.#look();
  }
}
