// Makes room for the repeat of a refused request, when a few long lists take all that an API allows.
// Each of those sends its next page the moment that it has an answer, so another list's repeat would never get in,
// and would pass for a bad record. So a repeat goes just as an answer comes, ahead of that next page.
import { LRUCache } from 'lru-cache';
import type { Clock } from '../../../core/ports.ts';
import { SECOND } from '../../../core/units.ts';
import type { Limiter } from './limiter.ts';

/** With more refused at a time, the limiter has enough to go by. */
const MOST_RECORDS = 64;
/** A repeat waits for an answer for so many times as long as one usually takes. A last try has more to lose. */
const PATIENCE = { answers: 2, lastTryMs: 30 * SECOND };
/** The others then wait for this share of that time, so that the repeat arrives first. */
const HEAD_START = { share: 0.25, leastMs: 5, mostMs: 250 };
/** A longer wait outlasts the usual backoff, so the repeat is due when it ends, and goes first anyway. */
const LONGEST_QUIET_MS = 4 * SECOND;

export interface RefusedRequest {
  readonly at: number;
  /** The wait that its refusal named. */
  readonly waitMs: number;
  /** When its repeat may go. Undefined until room has been made. */
  readyAt?: number;
}

export class RepeatRoom {
  /** Until then, only requests that room was made for may go. */
  keptUntil = 0;
  readonly #limiter: Limiter;
  #refused: LRUCache<string, RefusedRequest> | undefined;
  /** The repeats that wait for an answer. */
  readonly #waiting = new Set<() => void>();
  #sentAt = 0;

  constructor(limiter: Limiter) {
    this.#limiter = limiter;
  }

  /** Undefined unless the record was refused, and others have been served since. */
  crowdedOut(record: string): RefusedRequest | undefined {
    const refused = this.#refused?.get(record);
    return refused && this.#limiter.hasServedSince(refused.at) ? refused : undefined;
  }

  /** Calls `done` once there is room, or after `mostMs` at the latest. Gives a function that cancels it. */
  make(refused: RefusedRequest, isLastTry: boolean, mostMs: number, clock: Clock, done: () => void): () => void {
    const { inFlight, latencyMs } = this.#limiter;
    const patienceMs = inFlight === 0 ? 0 : Math.max(PATIENCE.answers * latencyMs, isLastTry ? PATIENCE.lastTryMs : 0);
    const keep = (): void => {
      // Under a rate an answer makes no room. So before a last try, nothing is sent for the wait that the server named.
      const quietMs = isLastTry && refused.waitMs <= Math.min(LONGEST_QUIET_MS, mostMs) ? refused.waitMs : 0;
      refused.readyAt = Math.max(clock.now(), this.#sentAt + quietMs);
      this.#keepFrom(refused.readyAt);
      done();
    };
    const cancel = (): void => {
      cancelTimer();
      this.#waiting.delete(end);
    };
    const end = (): void => {
      cancel();
      keep();
    };
    const ms = Math.min(patienceMs, mostMs);
    if (ms <= 0) {
      keep();
      return () => {};
    }
    const cancelTimer = clock.after(ms, end);
    this.#waiting.add(end);
    return cancel;
  }

  #keepFrom(time: number): void {
    const { share, leastMs, mostMs } = HEAD_START;
    const ms = Math.min(Math.max(share * this.#limiter.latencyMs, leastMs), mostMs);
    this.keptUntil = Math.max(this.keptUntil, Math.ceil(time + ms));
  }

  /** `record` matters only for a repeat. */
  noteSent(record: string, now: number): void {
    this.#sentAt = now;
    if (this.#refused?.peek(record)?.readyAt !== undefined) this.#keepFrom(now);
    this.#refused?.delete(record);
  }

  noteRefusal(record: string, now: number, waitMs: number): void {
    this.#refused ??= new LRUCache({ max: MOST_RECORDS });
    this.#refused.set(record, { at: now, waitMs });
    if (this.#limiter.inFlight === 0) this.noteRoom();
  }

  /** A request that had room has ended. */
  noteRoom(): void {
    if (this.#waiting.size > 0) this.#waiting.values().next().value?.();
  }
}
