// Paces token requests and logins, which are made before a task reaches the gate. With credentials for each record,
// there are as many of them as there are requests.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { LoginGate } from '../../auth/scheme.ts';
import type { Clock } from '../../core/ports.ts';
import { SECOND } from '../../core/units.ts';
import { askedWait, isRateLimited } from '../../response/rate-limit.ts';
import type { Answer } from './limiter/answer.ts';
import { Limiter } from './limiter/limiter.ts';
import type { Stamp } from './pace/stamps.ts';

const MOST_SERVERS = 100;
const MOST_REFUSED_ACCOUNTS = 10_000;
/** The pace keeps no request waiting longer once it is next, so one that was learned in a bad spell can't hold up a renewal. */
const LONGEST_WAIT_MS = 2 * SECOND;

class TokenServer {
  readonly #limiter = new Limiter();
  readonly #inTurn = pLimit(1);
  /** One that is refused again may be locked, which says nothing of the load. */
  readonly #refused = new LRUCache<string, true>({ max: MOST_REFUSED_ACCOUNTS });
  readonly #clock: Clock;
  /** Tells the request that is next to look again. */
  #look = (): void => {};

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  awaitTurn(account: string, isShut: () => boolean): Promise<Stamp | undefined> {
    return this.#inTurn(async () => {
      const latestAt = this.#clock.now() + LONGEST_WAIT_MS;
      for (;;) {
        const now = this.#clock.now();
        const readyAt = Math.min(this.#limiter.readyAt(now), latestAt);
        if (readyAt <= now) return this.#limiter.send(now, this.#refused.has(account));
        if (isShut()) return undefined;
        let cancel = (): void => {};
        await new Promise<void>((resolve) => {
          this.#look = resolve;
          cancel = this.#clock.after(readyAt - now, resolve);
        });
        cancel();
      }
    });
  }

  answer(stamp: Stamp, account: string, kind: Answer['kind'], waitMs: number): void {
    if (kind === 'refused') this.#refused.set(account, true);
    else this.#refused.delete(account);
    // A server that refuses everything is left to the breaker, so the limiter waits for no window.
    this.#limiter.answer(stamp, this.#clock.now(), { kind, record: account, waitMs, quotas: [], mostWaitMs: 0 });
    this.#look();
  }
}

export class LoginPace implements LoginGate {
  /** Whether the lane is leaving, and its requests should wait no longer. */
  isShut = (): boolean => false;
  readonly #clock: Clock;
  readonly #servers: LRUCache<string, TokenServer>;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#servers = new LRUCache({ max: MOST_SERVERS, memoMethod: () => new TokenServer(clock) });
  }

  async acquire(origin: string, account: string): ReturnType<LoginGate['acquire']> {
    const server = this.#servers.memo(origin);
    const stamp = await server.awaitTurn(account, this.isShut);
    if (!stamp) return undefined;
    return (reply) => {
      if (reply && isRateLimited(reply.status, reply.headers))
        server.answer(stamp, account, 'refused', askedWait(reply.status, reply.headers, this.#clock.now()));
      else server.answer(stamp, account, reply && reply.status < 500 ? 'accepted' : 'down', 0);
    };
  }
}
