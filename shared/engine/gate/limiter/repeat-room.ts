// Makes room for the repeat of a refused request, when a few long lists take all that an API allows.
// Each of those sends its next page the moment that it has an answer, so another list's repeat would never get in,
// and would pass for a bad record. So a repeat goes just as an answer comes, ahead of that next page.
import { LRUCache } from 'lru-cache';
import type { Clock } from '../../../core/ports.ts';
import { SECOND } from '../../../core/units.ts';
import type { Limiter } from './limiter.ts';

/** With more refused at a time, the limiter has enough to go by. */
const MOST_RECORDS = 64;
/**
 * A repeat waits for an answer for so many times as long as one usually takes, within a time and a share of the time that
 * its record has left. A last try has more to lose.
 */
const PATIENCE = { answers: 2, mostMs: 500, share: 0.1 };
const LAST_PATIENCE = { answers: Infinity, mostMs: 30 * SECOND, share: 0.5 };
/** The others then wait for this share of an answer's time, so that the repeat arrives first. */
const HEAD_START = { share: 0.25, leastMs: 5, mostMs: 250 };
/**
 * Under a rate an answer makes no room. So before a last try that follows so many refusals, nothing is sent for the wait
 * that the server named. A longer wait than this outlasts the usual backoff, so the repeat goes first when it ends anyway.
 */
const QUIET = { retries: 3, mostMs: 4 * SECOND };

interface Repeat {
  readonly retries: number;
  readonly isLastTry: boolean;
  /** Until `retry.timeout` or the run's deadline. */
  readonly leftMs: number;
}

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

  /** Calls `done` once there is room, or its patience is over. Gives a function that cancels it. */
  make(refused: RefusedRequest, { retries, isLastTry, leftMs }: Repeat, clock: Clock, done: () => void): () => void {
    const { inFlight, latencyMs } = this.#limiter;
    const { answers, mostMs, share } = isLastTry ? LAST_PATIENCE : PATIENCE;
    const isQuietWanted =
      isLastTry && retries >= QUIET.retries && refused.waitMs <= Math.min(QUIET.mostMs, share * leftMs);
    const keep = (): void => {
      refused.readyAt = Math.max(clock.now(), isQuietWanted ? this.#sentAt + refused.waitMs : 0);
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
    const ms = Math.min(answers * Math.max(1, latencyMs), mostMs, share * leftMs);
    if (inFlight === 0 || ms <= 0) {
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
