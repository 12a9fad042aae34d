// A server that queues what it can't handle refuses nothing. Its answers come later and later, until requests time out.
// That looks like an outage, but for those late answers. Then no more may be in flight than it answers in good time.
import { isAccepted, RECORDS_FOR_LOAD, type Stamp } from '../pace/stamps.ts';

/** As shares of the timeout: an answer is in good time within the first, and one within the second was not queued for long. */
const SHARE = { inTime: 0.5, quick: 0.25 };

export interface QueueLimitState {
  atOnce: number;
  timeoutMs: number;
}

export class QueueLimit {
  /** Undefined until requests have timed out in a queue. */
  state: QueueLimitState | undefined;
  /** When the latest requests timed out. */
  #timeouts: number[] = [];
  #quickestMs = Infinity;
  #setAt = -Infinity;

  constructor(state?: QueueLimitState) {
    this.state = state && { ...state };
  }

  get atOnce(): number {
    return Math.floor(this.state?.atOnce ?? Infinity);
  }

  /** `inFlight` no longer counts it. */
  noteAccepted({ sentAt, endedAt }: Stamp, inFlight: number): void {
    const ms = endedAt - sentAt;
    this.#quickestMs = Math.min(this.#quickestMs, ms);
    const { state } = this;
    if (state && ms < SHARE.inTime * state.timeoutMs && inFlight + 1 >= this.atOnce) state.atOnce += 1 / state.atOnce;
  }

  noteTimeout({ sentAt }: Stamp, history: Stamp[], now: number): void {
    // Those that were in the queue when the limit was set time out too.
    if (sentAt <= this.#setAt) return;
    this.#timeouts = [...this.#timeouts.filter((time) => time > sentAt), now];
    const timeoutMs = now - sentAt;
    if (this.#timeouts.length < Math.min(RECORDS_FOR_LOAD, this.atOnce) || this.#quickestMs > SHARE.quick * timeoutMs)
      return;
    const answered = history.filter((stamp) => isAccepted(stamp) && stamp.endedAt > sentAt);
    const isLate = (stamp: Stamp): boolean => stamp.endedAt - stamp.sentAt > SHARE.inTime * timeoutMs;
    // Some requests may be slow at any pace. In a queue, none that came later is answered in time.
    if (!answered.some(isLate) || answered.some((stamp) => stamp.sentAt > sentAt && !isLate(stamp))) return;
    this.state = { atOnce: Math.max(1, SHARE.inTime * answered.length), timeoutMs };
    [this.#timeouts, this.#setAt] = [[], now];
  }

  describe(inFlight: number): string | undefined {
    return inFlight + 1 >= this.atOnce ? `answers too slowly with more than about ${this.atOnce} at once` : undefined;
  }
}
