// While everything is refused, as it is until a window ends, one request at a time finds out whether that is over.
import { MINUTE, SECOND } from '../../../core/units.ts';

/** A server that has refused everything for this long isn't waiting for a window to end. */
export const LONGEST_STREAK_MS = 2 * MINUTE;
/** Hardly any window is longer, so from then on the records themselves are the likelier cause. */
export const LONGEST_WINDOW_MS = 62 * SECOND;
/** How long a new record has to take its turn. */
const FIRST_TRY_MS = 250;
/** A streak may be a run of records that are always refused, so its tries are quick until this share of requests is refused. */
const SPARE_REFUSALS = 0.08;

export class Streak {
  readonly since: number;
  nextAt: number;
  /** From then, a repeat may have the next try. */
  #repeatsAt: number | undefined;

  constructor(since: number, now: number) {
    this.since = since;
    this.nextAt = now;
  }

  isTooLong(now: number): boolean {
    return now - this.since > LONGEST_STREAK_MS;
  }

  /** Tries grow further apart, quickly at first, but stay close enough to catch the end of a long window. */
  noteTry(now: number, gapMs: number, shareRefused: number): void {
    const doubtAt = this.since + LONGEST_WINDOW_MS;
    const lastedMs = shareRefused < SPARE_REFUSALS || now >= doubtAt ? 0 : now - this.since;
    const slowMs = Math.min(Math.max(Math.min(0.75 * lastedMs, 500), lastedMs / 3.5), 10 * SECOND, doubtAt - now);
    this.nextAt = now + Math.max(40, gapMs, slowMs);
    this.#repeatsAt = undefined;
  }

  /** When a repeat should ask again, or 0 if no new record has come to take the next try. */
  repeatsWaitUntil(now: number, paceAt: number, inFlight: number): number {
    // The try that is in flight may end the streak.
    if (inFlight > 0) return now + FIRST_TRY_MS;
    // A lane may be woken late, so a new record's time starts only when the lane is there to send it.
    const nextAt = Math.ceil(Math.max(paceAt, this.nextAt));
    if (nextAt > now) return nextAt;
    this.#repeatsAt ??= now + FIRST_TRY_MS;
    return this.#repeatsAt > now ? this.#repeatsAt : 0;
  }
}
