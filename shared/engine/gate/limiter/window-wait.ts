// Waits out a window that is used up, though no header names its end. A streak of refusals is probed one request at a time.
// If it is best put down to a long window, the wait also outlasts retries, which take only seconds, and the supply of new records.
import { SECOND } from '../../../core/units.ts';
import { RECORDS_FOR_LOAD, type Stamp, shareRefused } from '../pace/stamps.ts';
import { LONGEST_WINDOW_MS, Streak } from './streak.ts';

/**
 * So many first tries must have been refused, with no later request accepted. Requests that go together arrive in any
 * order, so they need not be among the `latest`, unless other refusals among those `kept` suggest bad records.
 */
const FIRST_TRIES = { refused: RECORDS_FOR_LOAD, latest: 16, kept: 128 };
/** By then, requests that were in flight have had their say. */
const SETTLED_MS = 2 * SECOND;
/** If that lasts this long and then ends, the API has a long window. From then on, one refusal is enough. */
const LEAST_WAIT_MS = 5 * SECOND;

export interface WindowState {
  acceptedAt: number;
  /** The first tries since then point to a window. */
  isLikely?: true;
  /** An earlier wait has come to an end. */
  isKnown?: true;
  /** When the wait that has begun is over. */
  until?: number;
}

export class WindowWait {
  /** When the latest request that was accepted was answered. */
  acceptedAt: number;
  #acceptedSentAt = -Infinity;
  readonly #firstTries: Stamp[] = [];
  /** Since that answer, in this lease or an earlier one. */
  #wasLikely: boolean;
  #isKnown: boolean;
  #until: number;
  #ranOutAt = -Infinity;
  #streak: Streak | undefined;

  constructor({ acceptedAt = -Infinity, isLikely, isKnown, until = 0 }: Partial<WindowState> = {}) {
    this.acceptedAt = acceptedAt;
    this.#wasLikely = isLikely === true;
    this.#isKnown = isKnown === true;
    this.#until = until;
    if (until) this.#streak = new Streak(acceptedAt, 0);
  }

  get streak(): Streak | undefined {
    return this.#streak;
  }

  /** Begins one, unless one is under way. */
  streakSince(since: number, now: number): Streak {
    this.#streak ??= new Streak(since, now);
    return this.#streak;
  }

  endStreak(): void {
    this.#streak = undefined;
  }

  /** With no new record left to try, a streak goes on only during a wait for a long window. */
  repeatsWaitUntil(now: number, paceAt: number, inFlight: number): number {
    const until = this.#streak?.repeatsWaitUntil(now, paceAt, inFlight) ?? 0;
    if (until === 0 && !this.isOn(now)) this.endStreak();
    return until;
  }

  get #isLikely(): boolean {
    if (this.#wasLikely) return true;
    if (this.acceptedAt === -Infinity) return false;
    const isPassed = ({ refusal, endedAt }: Stamp): boolean => refusal !== undefined && endedAt <= this.#acceptedSentAt;
    const tries = this.#firstTries.some(isPassed) ? this.#firstTries.slice(-FIRST_TRIES.latest) : this.#firstTries;
    return tries.filter((stamp) => stamp.refusal && !isPassed(stamp)).length >= FIRST_TRIES.refused;
  }

  isOn(now: number): boolean {
    return now < this.#until;
  }

  send(stamp: Stamp, gapMs: number, earlier: Stamp[]): void {
    const { sentAt, isRepeat } = stamp;
    // Quick tries are for getting past bad records, which a repeat doesn't do.
    this.#streak?.noteTry(sentAt, gapMs, isRepeat && this.isOn(sentAt) ? 1 : shareRefused(earlier));
    // Probes are about to take the place of the tries that show it.
    this.#wasLikely ||= sentAt - this.acceptedAt > SETTLED_MS && this.#isLikely;
    if (!isRepeat && this.#firstTries.push(stamp) > FIRST_TRIES.kept) this.#firstTries.shift();
  }

  accept({ sentAt, isRepeat, endpoint }: Stamp, now: number): void {
    // One endpoint may be full while another answers, as when only a few exports may run and those are polled.
    const refused = this.#firstTries.findLast(({ refusal }) => refusal);
    if (refused && refused.endpoint !== endpoint && this.#isLikely) return;
    // A wait that ran out, and then only new records got through: the records were the cause.
    if (this.#until > 0 && sentAt >= this.#until && !isRepeat) [this.#isKnown, this.#ranOutAt] = [false, now];
    else if (isRepeat && sentAt < this.#ranOutAt + SETTLED_MS) this.#isKnown = true;
    else this.#isKnown ||= sentAt - this.acceptedAt > LEAST_WAIT_MS && this.#wasLikely;
    this.acceptedAt = now;
    this.#acceptedSentAt = Math.max(this.#acceptedSentAt, sentAt);
    this.#wasLikely = false;
    this.#until = 0;
  }

  /** Does nothing unless a window is likely. It lasts `mostMs` at most, from the last request that was accepted. */
  begin(mostMs: number): void {
    if (this.#isKnown || this.#isLikely) this.#until = this.acceptedAt + Math.min(LONGEST_WINDOW_MS, mostMs);
  }

  /** If so, its repeat takes its turn in a streak. */
  excusesRefusal(now: number): boolean {
    if (this.isOn(now)) this.streakSince(this.acceptedAt, now);
    return this.isOn(now);
  }

  describe(now: number): string | undefined {
    return this.isOn(now) ? 'refuses every request for now' : undefined;
  }

  save(): WindowState | undefined {
    const isLikely = this.#isLikely || undefined;
    const isKnown = this.#isKnown || undefined;
    return (isLikely || isKnown) && { acceptedAt: this.acceptedAt, isLikely, isKnown, until: this.#until || undefined };
  }
}
