// The time from when refusals have mounted until the pace falls.
import { SECOND } from '../../../core/units.ts';
import type { Stamp } from '../pace/stamps.ts';

/** After a streak of this length, there is this long to show that load was the cause. If not, it is forgotten. */
const DOUBT = { afterMs: 2 * SECOND, ms: 2 * SECOND };

export class Overload {
  readonly at: number;
  /** How many may be in flight meanwhile. */
  limit: number;
  /** Since when everything has been refused. It outlasts a streak that ends for lack of new records. */
  refusedSince: number | undefined;
  /** How many of the requests that were in flight at the start have yet to be answered. */
  #awaited: number;
  /** Set if only new records have got through after a streak, and 0 once a repeat has too, or a new one is refused. */
  #doubtUntil: number | undefined;
  /** A repeat has been sent during that doubt. */
  #isTested = false;

  constructor(now: number, inFlight: number) {
    this.at = now;
    this.limit = Math.max(1, inFlight);
    this.#awaited = inFlight;
  }

  /** A repeat would show whether load caused the streak that has just ended. */
  get wantsRepeat(): boolean {
    return Boolean(this.#doubtUntil) && !this.#isTested;
  }

  /** Whether its cause is not in doubt, and the requests that overloaded the server are answered. */
  isSettled(now: number, latencyMs: number): boolean {
    return !this.#doubtUntil && (this.#awaited <= 0 || now >= this.at + 2 * latencyMs);
  }

  noteSent({ isRepeat }: Stamp): void {
    this.#isTested ||= isRepeat && Boolean(this.#doubtUntil);
  }

  noteEnd({ sentAt }: Stamp): void {
    if (sentAt <= this.at) this.#awaited--;
  }

  /** `streakMs` is the length of the streak that it ends. Gives true if the records, and not load, were the cause. */
  noteAccepted({ isRepeat }: Stamp, streakMs: number, now: number): boolean {
    this.refusedSince = undefined;
    if (isRepeat) this.#doubtUntil = 0;
    else if (streakMs > DOUBT.afterMs) this.#doubtUntil ??= now + DOUBT.ms;
    return now >= (this.#doubtUntil || Infinity);
  }

  /** Gives true if that ends the doubt. */
  noteRefusal({ isRepeat }: Stamp): boolean {
    this.limit = Math.max(1, this.limit - 1);
    if (!this.#doubtUntil || isRepeat) return false;
    this.#doubtUntil = 0;
    return true;
  }
}
