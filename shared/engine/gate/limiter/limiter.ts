// Says when requests may go to one origin. Nothing is held back until load shows, or a quota runs low.
import { SECOND } from '../../../core/units.ts';
import { type OtherLanes, type PaceControl, RECENT_REQUESTS } from '../pace/pace-control.ts';
import { PaceSearch } from '../pace/pace-search.ts';
import {
  hasRepeatInFlight,
  isAccepted,
  newRecordsRefused,
  type Pace,
  RECORDS_FOR_LOAD,
  REFUSALS_FOR_STREAK,
  recordsRefused,
  refusedSinceAccepted,
  type Stamp,
  shareRefused,
} from '../pace/stamps.ts';
import type { Answer } from './answer.ts';
import { Blame } from './blame.ts';
import { type BeforeTrial, FailureTrial, type TrialState } from './failure-trial.ts';
import { History } from './history.ts';
import { NamedWaits } from './named-waits.ts';
import { Overload } from './overload.ts';
import { QueueLimit, type QueueLimitState } from './queue-limit.ts';
import { Quotas } from './quota/quotas.ts';
import { Schedule } from './schedule.ts';
import { LONGEST_STREAK_MS } from './streak.ts';
import { type WindowState, WindowWait } from './window-wait.ts';

type PaceControlClass = new (pace: Pace) => PaceControl;

export interface LimiterState extends Pace {
  /** When a quota that is used up resets. */
  spentUntil?: number;
  window?: WindowState;
  trial?: TrialState;
  queue?: QueueLimitState;
}

/** Refusals are close together if they come within this many requests. */
const CLOSE_REQUESTS = 200;
const MOST_REFUSED_TO_MEASURE = 0.8;
/** Among lanes a record is refused more often by chance, since the others may take the room that it waited for. */
const MOST_EXCUSED = { alone: 10, amongLanes: 25 };

/** From one fall of the pace to the next. */
interface Cycle {
  readonly startedAt: number;
  /** The longest wait that a refusal named. */
  waitMs: number;
  isExact?: boolean;
  overload: Overload | undefined;
}

export class Limiter {
  readonly #quotas = new Quotas();
  #blame: Blame;
  readonly #queue: QueueLimit;
  readonly #trial: FailureTrial;
  #window: WindowWait;
  readonly #Control: PaceControlClass;
  #control: PaceControl;
  #hasLoadShown: boolean;
  #cycle: Cycle | undefined;
  readonly #history = new History();
  readonly #schedule = new Schedule();
  readonly #namedWaits = new NamedWaits();
  #outageAt = -Infinity;

  constructor(state: LimiterState = {}, Control: PaceControlClass = PaceSearch) {
    const { atOnce, perSecond, spentUntil, window, trial, queue } = state;
    this.#queue = new QueueLimit(queue);
    this.#trial = new FailureTrial(trial);
    this.#Control = Control;
    this.#control = new Control({ atOnce, perSecond });
    this.#blame = new Blame(this.#control.seesAll);
    this.#window = new WindowWait(window);
    this.#hasLoadShown = this.#control.isLimited || window !== undefined;
    if (spentUntil) this.#quotas.restore(spentUntil);
  }

  /** How many may be in flight. Infinity until load shows. */
  get limit(): number {
    const limit = this.#cycle?.overload?.limit ?? Math.ceil(this.#control.pace.atOnce ?? Infinity);
    return Math.min(limit, this.#queue.atOnce);
  }

  get inFlight(): number {
    return this.#history.inFlight;
  }

  get gapMs(): number {
    return this.#control.gapMs;
  }

  get latencyMs(): number {
    return this.#control.latencyMs;
  }

  /** Whether a request has been accepted since then, or has been in flight all along. */
  hasServedSince(time: number): boolean {
    return this.#window.acceptedAt >= time || this.#history.hasInFlightSince(time);
  }

  /** Refusals have mounted, and the pace has yet to fall for them. */
  get isOverloaded(): boolean {
    return this.#cycle?.overload !== undefined;
  }

  /** A repeat should go before new records. */
  get wantsRepeat(): boolean {
    return this.#cycle?.overload?.wantsRepeat === true;
  }

  /** A record that is refused this often while others get through is being refused for itself. */
  mostExcused(now: number): number {
    if (this.#window.isOn(now)) return Infinity;
    return this.#control.seesAll ? MOST_EXCUSED.alone : MOST_EXCUSED.amongLanes;
  }

  /** When the next request may go: <= now for at once, Infinity if an answer must come first. */
  readyAt(now: number): number {
    const at = this.#schedule.readyAt(now, this.inFlight >= this.limit);
    return Math.max(at, this.#window.streak?.nextAt ?? 0, this.#quotas.readyAt(this.inFlight));
  }

  /**
   * While everything is refused, records that have not been tried go first, since the others may be refused for themselves.
   * Gives when a repeat should ask again, or 0. With no new record left to try, they use their retries.
   */
  repeatsWaitUntil(now: number): number {
    return this.#window.repeatsWaitUntil(now, this.#schedule.nextAt, this.inFlight);
  }

  /** The pace was learned from other requests than those that now go. */
  doubtPace(): void {
    this.#control.hurry();
  }

  /** For one of several lanes, before each request. */
  hear(others: OtherLanes, now: number): void {
    if (this.isOverloaded || !this.#control.hear(others, now)) return;
    this.#cycle = undefined;
    this.#hasLoadShown = true;
  }

  /** Counts a request as in flight. */
  send(now: number, isRepeat: boolean, endpoint = ''): Stamp {
    this.#namedWaits.noteSent(now);
    // After a wait that the server named, there is no need to find out whether it is ready.
    if (this.#cycle?.waitMs && !this.#window.streak) this.#fallIfSettled(now);
    this.#cycle ??= { startedAt: now, waitMs: 0, overload: undefined };
    const { pace, gapMs, isStrict } = this.#control;
    if (gapMs > 0) this.#schedule.noteSent(now, gapMs, isStrict, Boolean(pace.perSecond) && !this.isOverloaded);
    const stamp = { sentAt: now, isRepeat, endpoint, endedAt: Infinity, refusal: undefined };
    this.#window.send(stamp, gapMs, this.#history.stamps);
    this.#history.add(stamp);
    this.#cycle.overload?.noteSent(stamp);
    return stamp;
  }

  /** Gives true for a refusal that is down to load, which then uses up no retry. */
  answer(stamp: Stamp, now: number, answer: Answer): boolean {
    const trial = this.#trial;
    if (answer.hasTimedOut) this.#queue.noteTimeout(stamp, this.#history.stamps, now);
    const areFailuresRefusals = trial.isOn;
    const hasFailed = answer.kind === 'failed';
    const isLoad = this.#answer(stamp, now, hasFailed && areFailuresRefusals ? { ...answer, kind: 'refused' } : answer);
    if (!hasFailed && answer.kind !== 'accepted') return isLoad;
    if (!areFailuresRefusals) trial.watch(stamp, hasFailed, now, this.#beforeTrial);
    else {
      const before = trial.judge(stamp, hasFailed, this.latencyMs, now);
      if (before) this.#undoTrial(before);
    }
    return false;
  }

  readonly #beforeTrial = (): BeforeTrial => ({
    pace: this.#control.pace,
    hasLoadShown: this.#hasLoadShown,
    accepted: this.#control.accepted,
  });

  /** What real refusals showed meanwhile goes too, since it was mixed with the failures. */
  #undoTrial({ pace, hasLoadShown }: BeforeTrial): void {
    this.#forget(this.#history.refused, pace);
    this.#hasLoadShown = hasLoadShown;
    this.#blame = new Blame(this.#control.seesAll);
    this.#window = new WindowWait({ acceptedAt: this.#window.acceptedAt });
  }

  #answer(stamp: Stamp, now: number, answer: Answer): boolean {
    const { kind, record, waitMs } = answer;
    const isSlowed = this.#control.isLimited || this.isOverloaded;
    const cause = kind === 'refused' ? this.#blame.refuse({ ...stamp, record, waitMs }, now, isSlowed) : undefined;
    if (kind === 'accepted' || cause === 'load') this.#end(stamp, now);
    else this.cancel(stamp);
    this.#quotas.hear(answer, stamp.sentAt, now, this.inFlight);
    if (kind === 'accepted') {
      this.#blame.accept(record, stamp);
      this.#window.accept(stamp, now);
      this.#queue.noteAccepted(stamp, this.inFlight);
      this.#accept(stamp, now);
    }
    if (!cause) return false;
    if (cause === 'load') this.#refuse(stamp, now, answer);
    else {
      // A request that says nothing of the load takes none of the pace either.
      this.#schedule.nextAt -= this.#control.gapMs;
      this.#forgetSuspects(record, stamp, now);
    }
    if (this.#waitsForWindow(stamp, now, answer)) return true;
    return (
      (cause !== 'record' || this.#window.streak !== undefined) && this.#hasLoadShown && this.#areOthersServed(now)
    );
  }

  /** It takes a repeat that is refused when nothing has got through for a while. */
  #waitsForWindow({ isRepeat }: Stamp, now: number, { waitMs, isExact, mostWaitMs = Infinity }: Answer): boolean {
    if (waitMs > 0 || isExact) return false;
    if (isRepeat && !this.#hasAcceptedShortlyBefore(now)) this.#window.begin(mostWaitMs);
    return this.#window.excusesRefusal(now);
  }

  /** If a run of records turns out to be refused for themselves, what was learned from them is wrong. */
  #forgetSuspects(record: string, { sentAt }: Stamp, now: number): void {
    if (this.#control.doubtsRepeats) return;
    const suspects = this.#history.stamps.filter(
      ({ refusal }) => refusal && this.#blame.areSuspectedTogether(record, refusal.record),
    );
    if (recordsRefused(suspects) < REFUSALS_FOR_STREAK) return;
    // Refusals come sooner than answers, so an earlier repeat may yet be accepted, and clear its group.
    if (!hasRepeatInFlight(this.#history.stamps, now - 2 * this.#control.latencyMs, sentAt)) this.#forget(suspects);
  }

  /** The latest refusals were the start of an outage. If outages keep coming, they may be a window that is used up. */
  forgetOutage(now: number): void {
    const refused = refusedSinceAccepted(this.#history.stamps);
    if (refused.length === 0) return;
    if (now - this.#outageAt > LONGEST_STREAK_MS) this.#forget(refused);
    this.#outageAt = now;
  }

  /** Goes back to the pace from before these refusals. */
  #forget(refused: Stamp[], pace = refused[0]?.refusal?.pace ?? {}): void {
    this.#control = new this.#Control(pace);
    this.#history.remove(refused);
    this.#window.endStreak();
    this.#cycle = undefined;
    this.#schedule.nextAt = 0;
  }

  /** Whether other requests are succeeding, or are waiting for a window to end. */
  #areOthersServed(now: number): boolean {
    if (this.#window.streak) return this.#window.acceptedAt > -Infinity;
    return this.#hasAcceptedShortlyBefore(now - this.#control.crowdedOutMs);
  }

  #hasAcceptedShortlyBefore(time: number): boolean {
    const { latencyMs, gapMs } = this.#control;
    return time - this.#window.acceptedAt <= SECOND + 2 * Math.max(latencyMs, gapMs, this.#cycle?.waitMs ?? 0);
  }

  /** For a request that was never sent, or whose answer says nothing of the load. */
  cancel(stamp: Stamp): void {
    this.#end(stamp, stamp.sentAt);
    this.#history.remove([stamp]);
  }

  /** Completes "api.example.com …". Undefined while it isn't what holds the run back. */
  describe(now: number): string | undefined {
    const { latencyMs, gapMs } = this.#control;
    const isHolding = now - this.#schedule.heldAt <= SECOND + 2 * Math.max(latencyMs, gapMs);
    return (
      this.#quotas.describe(now) ??
      this.#window.describe(now) ??
      (isHolding ? (this.#queue.describe(this.inFlight) ?? this.#control.describe()) : undefined)
    );
  }

  /** Small JSON for the next lease. Undefined if nothing has been learned. */
  save(): LimiterState | undefined {
    const spentUntil = this.#quotas.spentUntil || undefined;
    const atOnce = this.#cycle?.overload?.limit;
    const pace = this.#control.isLimited ? this.#control.pace : atOnce && { atOnce };
    const window = this.#window.save();
    const trial = this.#trial.save();
    const queue = this.#queue.state && { ...this.#queue.state };
    return pace || spentUntil || window || queue ? { ...(pace || {}), spentUntil, window, trial, queue } : undefined;
  }

  #maySucceed({ startedAt }: Cycle, refused: Stamp, now: number): boolean {
    const { accepted, isLimited, crowdedOutMs } = this.#control;
    return accepted > 0 || isLimited || now - startedAt < crowdedOutMs || this.#history.mayYetSucceed(refused, now);
  }

  #end(stamp: Stamp, now: number): void {
    this.#history.end(stamp, now);
    this.#cycle?.overload?.noteEnd(stamp);
  }

  #accept(stamp: Stamp, now: number): void {
    const { sentAt } = stamp;
    this.#control.countAccepted(now - sentAt);
    const streak = this.#window.streak;
    if (streak && sentAt < streak.since) return;
    this.#window.endStreak();
    const cycle = this.#cycle;
    const overload = cycle?.overload;
    if (!overload) {
      if (cycle && this.#schedule.heldAt >= sentAt) this.#control.riseIfDue(sentAt);
      return;
    }
    if (overload.noteAccepted(stamp, now - (streak?.since ?? now), now))
      this.#forget(this.#history.refused.filter(({ endedAt }) => endedAt >= overload.at));
    else if (streak || cycle.waitMs === 0) this.#fallIfSettled(now);
  }

  #refuse(stamp: Stamp, now: number, { record, waitMs, isExact }: Answer): void {
    stamp.refusal = { record, pace: this.#control.pace };
    const history = this.#history;
    this.#hasLoadShown ||=
      newRecordsRefused(history.around(stamp, CLOSE_REQUESTS, RECENT_REQUESTS)) >= RECORDS_FOR_LOAD;
    const cycle = this.#cycle;
    if (!cycle || stamp.sentAt < cycle.startedAt || this.#quotas.spentUntil > now) return;
    if (!this.#maySucceed(cycle, stamp, now)) {
      cycle.overload = undefined;
      this.#window.endStreak();
      return;
    }
    cycle.isExact = isExact;
    if (waitMs > 0 && !this.#namedWaits.areFree) {
      cycle.waitMs = Math.max(cycle.waitMs, waitMs);
      this.#namedWaits.note(now, waitMs);
    }

    if (cycle.overload) {
      this.#refuseInOverload(cycle.overload, stamp, now, isExact);
      return;
    }
    const own = history.sentSince(cycle.startedAt);
    const untilThis = own.slice(0, own.lastIndexOf(stamp) + 1);
    if (!this.#control.haveRefusalsMounted(untilThis, cycle.waitMs > 0, this.#hasLoadShown)) return;
    cycle.overload = new Overload(now, history.inFlight);
    this.#control.undoRise();
    this.#trial.noteOverload(now);
  }

  #refuseInOverload(overload: Overload, stamp: Stamp, now: number, isExact = false): void {
    if (overload.noteRefusal(stamp)) {
      this.#fallIfSettled(now);
      return;
    }
    const latest = this.#history.around(stamp, REFUSALS_FOR_STREAK, Infinity);
    if (isExact || stamp.sentAt < overload.at || shareRefused(latest) < 1) return;
    overload.refusedSince ??= stamp.sentAt;
    if (!this.#window.streakSince(overload.refusedSince, now).isTooLong(now)) return;
    this.#forget(refusedSinceAccepted(this.#history.stamps));
    this.#blame.blameAll();
  }

  /** Ends the cycle. */
  #fallIfSettled(now: number): void {
    const cycle = this.#cycle;
    if (!cycle?.overload?.isSettled(now, this.latencyMs)) return;
    const { stamps: history, knownSince } = this.#history;
    const stamps = this.#history.sentSince(cycle.startedAt);
    if (!stamps.some(isAccepted)) return;
    // Such a job waits out neither an outage nor a window, so what got through meanwhile is no measure of a limit.
    if (cycle.isExact && shareRefused(stamps) > MOST_REFUSED_TO_MEASURE) return;
    const waitMs = this.#namedWaits.areFree ? 0 : cycle.waitMs;
    this.#control.fall({ history, knownSince, startedAt: cycle.startedAt, waitMs }, now);
    this.#schedule.nextAt = (stamps.at(-1)?.sentAt ?? now) + this.#control.gapMs;
    this.#trial.noteFall(now);
    // A lane sees only its share of the records that were refused.
    this.#hasLoadShown ||= !this.#control.seesAll;
    this.#cycle = undefined;
  }
}
