// A server that queues what it can't handle refuses nothing. Its answers come later and later, until requests time out.
// That looks like an outage, but for those late answers. Then no more may be in flight than it answers in good time.
import { isAccepted, RECORDS_FOR_LOAD, type Stamp } from '../pace/stamps.ts';

/**
 * As shares of the timeout: an answer within `quick` was not queued for long, and one within `inTime` is in good time.
 * The limit never rises while answers take over `most`.
 */
const SHARE = { quick: 0.25, inTime: 0.5, most: 0.9 };
/** The mean time follows about this many of the latest answers. */
const ANSWERS_IN_MEAN = 8;
/** In a queue, answers take longer the more are in flight. Up to this many times their lowest mean, there is no sign of that. */
const UNCHANGED = 1.3;

const NO_ANSWERS = { count: 0, meanMs: 0, lowestMeanMs: Infinity };

export interface QueueLimitState {
  atOnce: number;
  timeoutMs: number;
}

export class QueueLimit {
  /** Undefined until requests have timed out in a queue. */
  state: QueueLimitState | undefined;
  /** When those were sent that have timed out in a row, with no later request answered. */
  #timeouts: number[] = [];
  #quickestMs = Infinity;
  #setAt = -Infinity;
  /** Since the limit was set. */
  #answers = NO_ANSWERS;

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
    if (sentAt > (this.#timeouts[0] ?? Infinity)) this.#timeouts = [];
    const { state } = this;
    if (!state || sentAt <= this.#setAt) return;
    const count = Math.min(ANSWERS_IN_MEAN, this.#answers.count + 1);
    const meanMs = this.#answers.meanMs + (ms - this.#answers.meanMs) / count;
    const lowestMeanMs = Math.min(this.#answers.lowestMeanMs, meanMs);
    this.#answers = { count, meanMs, lowestMeanMs };
    const { timeoutMs } = state;
    const aimMs = Math.min(Math.max(SHARE.quick * timeoutMs, UNCHANGED * lowestMeanMs), SHARE.most * timeoutMs);
    // A round of requests adds one, or as many as a queue would take before answers last `aimMs`.
    const least = meanMs < SHARE.inTime * timeoutMs ? 1 / state.atOnce : 0;
    if (inFlight + 1 >= this.atOnce) state.atOnce += Math.max(least, 1 - meanMs / aimMs);
  }

  noteTimeout(stamp: Stamp, history: Stamp[], now: number): void {
    const { sentAt, isRepeat } = stamp;
    // Those that were in the queue when the limit was set time out too.
    if (sentAt <= this.#setAt) return;
    // Until a queue has shown, a repeat is more likely to be of a record that always does.
    if (isRepeat && !this.state) return;
    // Some requests may be slow at any pace. In a queue, none that came later is answered.
    const isOvertaken = history.findLastIndex(isAccepted) > history.lastIndexOf(stamp);
    this.#timeouts = isOvertaken ? [] : [...this.#timeouts.slice(1 - RECORDS_FOR_LOAD), sentAt];
    const [since = sentAt] = this.#timeouts;
    const timeoutMs = now - sentAt;
    if (this.#timeouts.length < Math.min(RECORDS_FOR_LOAD, this.atOnce) || this.#quickestMs > SHARE.quick * timeoutMs)
      return;
    const answered = history.filter((each) => isAccepted(each) && each.endedAt > since);
    if (!answered.some((each) => each.endedAt - each.sentAt > SHARE.inTime * timeoutMs)) return;
    this.state = { atOnce: Math.max(1, SHARE.inTime * answered.length), timeoutMs };
    [this.#timeouts, this.#setAt, this.#answers] = [[], now, NO_ANSWERS];
  }

  describe(inFlight: number): string | undefined {
    return inFlight + 1 >= this.atOnce ? `answers too slowly with more than about ${this.atOnce} at once` : undefined;
  }
}
