// Many servers show overload by a 500, a 502 or a broken connection. So do flaky servers and bad records, where slowing
// down only costs time. So when many requests fail, they count as refusals on trial, for as long as
// the lower pace makes them rare. That is judged by a sequential test of the odds.
import { MINUTE, SECOND } from '../../../core/units.ts';
import { type Pace, RECORDS_FOR_LOAD, type Stamp } from '../pace/stamps.ts';

/** A trial begins when `RECORDS_FOR_LOAD` of so many first tries have failed. */
const WATCHED_REQUESTS = 32;
/** It lapses if it has held none back after so many, or its share of failures would be stale by the time that it did. */
const MOST_UNHELD_REQUESTS = 128;
/** If load is the cause, a lower pace leaves this part of the failures. */
const PART_LEFT = 0.3;
/** The share that fails at full pace is taken to be no higher, or a few successes would settle it. */
const MOST_SHARE = 0.7;
/** The logarithm of the odds is kept within these, so that the latest requests count. Above `good`, load is the cause. */
const ODDS = { least: -4, good: 4.5, most: 9 };
/** Without good odds, it goes on for so many answers' time: `least` while the odds are at their lowest, or `most`. */
const ANSWERS = { least: 6, most: 30, leastMsEach: SECOND / 3 };
/** If the pace had got so many requests through, the failures may have been a bad spell, which ended by itself. */
const ACCEPTED_FOR_DOUBT = 100;
/**
 * If so many repeats fail and none gets through, though the odds are good, the records are the cause.
 * Failures may come sooner than answers, so the other repeats get so many answers' time.
 */
const BAD_RECORDS = { repeats: RECORDS_FOR_LOAD, answers: 2 };
/** The next may begin after this many times as long as the last one held the run back. */
const REST = { times: 20, mostMs: 3 * MINUTE };

/** What the limiter is to go back to when a trial ends. */
export interface BeforeTrial {
  readonly pace: Pace;
  readonly hasLoadShown: boolean;
  /** How many requests that pace had got through. */
  readonly accepted: number;
}

export interface TrialState {
  readonly before: BeforeTrial;
  /** Since when it has held requests back without good odds. */
  heldAt?: number;
  /** When failures first lowered the pace. */
  fellAt?: number;
  /** Of the requests from before that. */
  sent: number;
  failed: number;
  odds: number;
  /** Until a repeat gets through: how many have failed, and when the last that counts did. */
  repeats?: { failed: number; at: number };
}

/** Gives whether they show that the records are the cause. */
function noteRepeats(
  trial: TrialState,
  { isRepeat }: Stamp,
  hasFailed: boolean,
  latencyMs: number,
  now: number,
): boolean {
  if (isRepeat && !hasFailed) trial.repeats = undefined;
  if (!trial.repeats) return false;
  const { failed, at } = trial.repeats;
  if (failed >= BAD_RECORDS.repeats) return trial.odds > ODDS.good && now > at + BAD_RECORDS.answers * latencyMs;
  if (isRepeat) trial.repeats = { failed: failed + 1, at: now };
  return false;
}

export class FailureTrial {
  #trial: TrialState | undefined;
  #restUntil = 0;
  /** Whether each of the latest first tries failed, from the first that did. */
  #latest: boolean[] = [];

  constructor(state?: TrialState) {
    this.#trial = state && { ...state };
  }

  get isOn(): boolean {
    return this.#trial !== undefined;
  }

  /** The pace that a trial has lowered is saved, so the way back from it must be too. */
  save(): TrialState | undefined {
    return this.#trial && { ...this.#trial };
  }

  noteOverload(now: number): void {
    if (this.#trial) this.#trial.heldAt ??= now;
  }

  noteFall(now: number): void {
    if (this.#trial) this.#trial.fellAt ??= now;
  }

  /** For an answer while no trial is on. It may begin one. */
  watch({ isRepeat }: Stamp, hasFailed: boolean, now: number, before: () => BeforeTrial): void {
    if (isRepeat || (!hasFailed && this.#latest.length === 0)) return;
    if (this.#latest.push(hasFailed) > WATCHED_REQUESTS) this.#latest.shift();
    const failed = this.#latest.filter(Boolean).length;
    if (failed >= RECORDS_FOR_LOAD && now >= this.#restUntil)
      this.#trial = {
        before: before(),
        sent: this.#latest.length,
        failed,
        odds: 0,
        repeats: { failed: 0, at: now },
      };
    if (failed === 0 || this.#trial) this.#latest = [];
  }

  /** For an answer during a trial. If that ends it, this gives what to go back to. */
  judge(stamp: Stamp, hasFailed: boolean, latencyMs: number, now: number): BeforeTrial | undefined {
    const trial = this.#trial;
    if (!trial) return undefined;
    if (stamp.sentAt >= (trial.fellAt ?? Infinity)) {
      const share = Math.min(MOST_SHARE, trial.failed / trial.sent);
      const times = hasFailed ? PART_LEFT : (1 - PART_LEFT * share) / (1 - share);
      trial.odds = Math.max(ODDS.least, Math.min(ODDS.most, trial.odds + Math.log(times)));
    } else [trial.sent, trial.failed] = [trial.sent + 1, trial.failed + Number(hasFailed)];

    if (noteRepeats(trial, stamp, hasFailed, latencyMs, now))
      return this.#giveUp(trial, now - (trial.fellAt ?? now), now);
    if (trial.fellAt === undefined && trial.heldAt === undefined) {
      if (trial.sent >= MOST_UNHELD_REQUESTS) this.#trial = undefined;
      return undefined;
    }
    if (trial.odds === ODDS.most && trial.before.accepted >= ACCEPTED_FOR_DOUBT) {
      // Under load they come back at once, and the next trial stands.
      this.#trial = undefined;
      return trial.before;
    }
    if (trial.odds > ODDS.good) trial.heldAt = undefined;
    else if (trial.fellAt !== undefined) trial.heldAt ??= now;
    const heldMs = now - (trial.heldAt ?? now);
    const answers = trial.fellAt === undefined || trial.odds === ODDS.least ? ANSWERS.least : ANSWERS.most;
    return heldMs < answers * Math.max(ANSWERS.leastMsEach, latencyMs) ? undefined : this.#giveUp(trial, heldMs, now);
  }

  #giveUp({ before }: TrialState, heldMs: number, now: number): BeforeTrial {
    [this.#trial, this.#restUntil] = [undefined, now + Math.min(REST.times * heldMs, REST.mostMs)];
    return before;
  }
}
