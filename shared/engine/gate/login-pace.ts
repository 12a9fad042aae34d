// Paces token requests and logins, which are made before a task reaches the gate. With credentials for each record,
// there are as many of them as there are requests.
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Clock } from '../../core/ports.ts';
import { SECOND } from '../../core/units.ts';
import { chainOf } from '../../job/chain.ts';
import { originOf } from '../../request/url.ts';
import { askedWait, isRateLimited } from '../../response/rate-limit.ts';
import type { Cutoff } from '../../transport/cutoff.ts';
import type { SendHop } from '../../transport/send-hop.ts';
import { discard, type Reply } from '../../transport/undici/wire.ts';
import type { Run } from '../run.ts';
import { Limiter } from './limiter/limiter.ts';
import type { Stamp } from './pace/stamps.ts';

const MOST_SERVERS = 100;
/** The pace keeps no request waiting longer once it is next. A longer wait that a server names is left to the record's retry. */
const LONGEST_WAIT_MS = 2 * SECOND;

class TokenServer {
  readonly #limiter = new Limiter();
  readonly #inTurn = pLimit(1);
  readonly #clock: Clock;
  readonly #interrupted: AbortSignal | undefined;
  /** Tells the request that is next to look again. */
  #look = (): void => {};
  #asked = 0;

  constructor({ clock, interrupted }: Run['runtime']) {
    this.#clock = clock;
    this.#interrupted = interrupted;
  }

  /** Sends it again if it is refused while others get through, and `mayRepeat`. */
  async ask(send: () => Promise<Reply>, cutoff: Cutoff, mayRepeat: boolean): Promise<Reply> {
    const [limiter, clock, record] = [this.#limiter, this.#clock, String(this.#asked++)];
    for (let repeats = 0; ; repeats++) {
      const stamp = await this.#inTurn(() => this.#awaitTurn(cutoff, repeats > 0));
      const reply = await send().catch((error) => {
        limiter.cancel(stamp);
        this.#look();
        throw error;
      });
      const [{ status, headers }, now] = [reply, clock.now()];
      const kind = isRateLimited(status, headers) ? 'refused' : status < 500 ? 'accepted' : 'down';
      const waitMs = kind === 'refused' ? askedWait(status, headers, now) : 0;
      // A server that refuses everything is left to the breaker, so the limiter waits for no window.
      const isLoad = limiter.answer(stamp, now, { kind, record, waitMs, quotas: [], isExact: true });
      this.#look();
      if (!isLoad || !mayRepeat || waitMs > LONGEST_WAIT_MS || repeats >= limiter.mostExcused(now)) return reply;
      await discard(reply);
      await new Promise<void>((resolve) => clock.after(waitMs, resolve));
    }
  }

  async #awaitTurn(cutoff: Cutoff, isRepeat: boolean): Promise<Stamp> {
    const latestAt = this.#clock.now() + LONGEST_WAIT_MS;
    for (;;) {
      const now = this.#clock.now();
      const readyAt = Math.min(this.#limiter.readyAt(now), latestAt);
      if (readyAt <= now || cutoff.reason || this.#interrupted?.aborted) return this.#limiter.send(now, isRepeat);
      let cancel = (): void => {};
      await new Promise<void>((resolve) => {
        this.#look = resolve;
        cancel = this.#clock.after(readyAt - now, resolve);
      });
      cancel();
    }
  }
}

export function withLoginPace({ job, runtime }: Run, sendHop: SendHop): SendHop {
  const servers = new LRUCache<string, TokenServer>({ max: MOST_SERVERS, memoMethod: () => new TokenServer(runtime) });
  const mayRepeat = !chainOf(job).some(({ retry }) => retry.isExact);
  return (hop, hopContext) =>
    hopContext.isLogin
      ? servers.memo(originOf(hop.url)).ask(() => sendHop(hop, hopContext), hopContext.cutoff, mayRepeat)
      : sendHop(hop, hopContext);
}
