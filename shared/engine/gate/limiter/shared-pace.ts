// The pace of one of several lanes that call the same origin. A lane can't see the others' requests, so no limit would
// explain which of its own are refused. As in TCP, it rises by steps and falls by a share, which evens the lanes out.
import { SECOND } from '../../../core/units.ts';
import { LEAST_RATE } from './limit-models.ts';
import { type Overload, PaceControl, RECENT_REQUESTS } from './pace-control.ts';
import { shareRefused } from './stamps.ts';

/** The share of the pace that a fall leaves. It is steep if refusals cost a wait, or the pace is far over the limit. */
const FALL = { usual: 0.9, steep: 0.8 };
/** What an accepted request adds to the number at once. It grows by `least` again with every so many since the last fall. */
const STEP = { least: 0.01, requests: 15, most: 0.15 };
/** After refusals that cost a wait, the pace is kept for this many times that wait. */
const STAY_WAITS = 10;
/** A lane that came late may have had next to nothing accepted, and must still get its share. */
const LEAST_FIRST_AT_ONCE = 3;
/** With a smaller share accepted, the pace is far over the limit. */
const FAR_OVER = 0.3;
/** A pace that isn't far over a limit need not fall by this many times. If refusals last that long, they are down to chance. */
const FALLS_BY_CHANCE = 4;

/** How many accepted requests were in flight when the cycle's refusals began. */
function takenAtOnce({ history, startedAt }: Overload, latencyMs: number): number {
  const firstAt = history.find(({ sentAt, refusal }) => refusal && sentAt >= startedAt)?.sentAt ?? startedAt;
  const lastAt = firstAt + latencyMs / 2;
  return history.filter(({ sentAt, endedAt, refusal }) => !refusal && sentAt <= lastAt && endedAt > firstAt).length;
}

export class SharedPace extends PaceControl {
  /** A lane that starts after the others may find no room. */
  override readonly firstRoomMs = 10 * SECOND;
  protected noise = 0;
  #acceptedSinceFall = 0;
  #risesAt = 0;
  /** The most that it has fallen to since it was last far over the limit. */
  #highest = 0;

  /** Requests are always spread out, so that no lane's bursts crowd out another's. */
  get gapMs(): number {
    return this.latencyMs / (this.pace.atOnce ?? Infinity);
  }

  /** A lane knows only its own share. */
  describe(): string | undefined {
    return this.pace.atOnce ? 'has a limit, which the workers share' : undefined;
  }

  riseIfDue(sentAt: number): void {
    const { atOnce } = this.pace;
    if (!atOnce || sentAt < this.#risesAt) return;
    const step = Math.min(STEP.most, STEP.least * (1 + ++this.#acceptedSinceFall / STEP.requests));
    this.pace = { atOnce: atOnce + step * Math.min(1, atOnce) };
  }

  fall(overload: Overload, now: number): void {
    const { history, waitMs } = overload;
    const refused = shareRefused(history.slice(-RECENT_REQUESTS));
    const isFarOver = 1 - refused < FAR_OVER;
    const before = this.pace.atOnce;
    const lower = before
      ? before * (isFarOver || waitMs > 0 ? FALL.steep : FALL.usual)
      : Math.max(takenAtOnce(overload, this.latencyMs), LEAST_FIRST_AT_ONCE);
    const atOnce = Math.max(lower, (LEAST_RATE * this.latencyMs) / SECOND);
    this.#highest = isFarOver || !before ? atOnce : Math.max(this.#highest, atOnce);
    const isChance = atOnce * FALLS_BY_CHANCE < this.#highest;
    this.noise = isChance ? refused : 0;
    this.pace = isChance ? {} : { atOnce };
    this.#acceptedSinceFall = 0;
    this.#risesAt = now + STAY_WAITS * waitMs;
  }
}
