// Chooses the pace for one origin: a number of requests at once, a rate, or both.
//
// The pace goes in cycles. When refusals mount, it falls to the low end of what the limit may be. If that is known well, it
// stays there until the refusals have paid for themselves. Then it rises, faster the longer that goes well.
import { SECOND } from '../../../core/units.ts';
import { type Candidate, Estimate } from './estimate.ts';
import { LEAST_RATE, type Traffic } from './limit-models.ts';
import { type EndedCycle, PaceControl, RECENT_REQUESTS } from './pace-control.ts';
import {
  acceptedRate,
  bestRate,
  isAccepted,
  longestRefusedMs,
  type Pace,
  recordsRefused,
  type Stamp,
  shareRefused,
  withoutRefusedRepeats,
} from './stamps.ts';

/** Refusals are put down to chance only if their share is within these, and the most is judged on this many requests. */
const NOISE = { least: 0.01, most: 0.4, requests: 8 };
/**
 * Above this share of refusals at any pace, only those of first tries count. Neither so many of them in a row is chance,
 * nor a share above `most`. Short of that, the limit is judged on this many requests.
 */
const NOISY = { share: 0.05, refusedInARow: 5, most: 0.6, requests: 150 };
/** A cycle in which no more records than this were refused may have been ended by bad ones. */
const LONE_RECORDS = 3;
/** A repeat that got through among so many of the latest requests shows that the others may be crowded out. */
const JUST_NOW_REQUESTS = 12;
/** The share of a limit that is used. With no burst, it is lower each time that a pace which seemed safe is refused. */
const MARGIN = { usual: 0.975, strict: 0.995, leastStrict: 0.85 };
/** A rate that has risen to this many times what a count lets through is no limit, and the count rises in its place. */
const FAR_ABOVE_COUNT = 8;
/** The limit is taken to lie between the quantiles `low` and `high`. It is known well if they are within the ratio `narrow`. */
const RANGE = { low: 0.3, again: 0.7, high: 0.9, narrow: 1.17 };
/** How likely it must be that the limit is a count (to try it, and to be sure), another kind, or one with no burst. */
const LIKELY = { count: 0.3, sureCount: 0.9, other: 0.15, strict: 0.15, lockOut: 0.5 };
/** A fall ends at no less than this share of the range's top. With no burst, too high a start tells little. */
const LEAST_SHARE_OF_TOP = { usual: 0.35, strict: 0.17 };
/** A pace is kept for this many times the wait that finding it cost, and this many requests for each refusal. */
const STAY = { waits: 15, requestsPerRefusal: 20, leastRequests: 55, mostRequests: 120, mostTimes: 3 };
/** At a pace that is far too low, those requests would take hours. A wait counts as a second or an answer's time at least. */
const LONGEST_STAY_WAITS = 120;
/** A round of a rise lasts at least this long, this many requests, and this many times as long as a refusal takes. */
const ROUND = { ms: SECOND, requests: 5, refusals: 3 };
/** What a round adds to the logarithm of the pace. It starts at a share of the range, and doubles with each round. */
const GROWTH = { least: 0.1, most: 1.1, shareOfRange: 0.55 };
/** A rise is quicker while the limit is in doubt, if overshooting it costs no wait. */
const HURRY = { roundMs: 500, leastGrowth: 0.3 };
/**
 * A pace below this share of the best so far may be down to a bad spell, which passes. So it is kept only for a share of
 * the time that it has been so low, and then rises quickly.
 */
const SPELL = { share: 0.3, leastMs: SECOND, shareOfTime: 0.3, growth: 0.5, roundRequests: 2 };
/** The delays on the way to a server are taken to differ by no more than this, nor more than a refusal takes. */
const MOST_LAG_MS = 4.5;

const clamp = (value: number, least: number, most: number): number => Math.min(most, Math.max(least, value));
const isNear = (a: number, b: number): boolean => a < b * RANGE.narrow && b < a * RANGE.narrow;
const weightOf = (candidates: Candidate[]): number => candidates.reduce((sum, { weight }) => sum + weight, 0);

function quantile(candidates: Candidate[], share: number): Candidate {
  let left = share * weightOf(candidates);
  for (const candidate of candidates) {
    left -= candidate.weight;
    if (left <= 0) return candidate;
  }
  return candidates.at(-1) as Candidate;
}

/** Under noise, refused repeats are mostly those of bad records. But those never get through, as some of these just have. */
const areRepeatsCrowded = (recent: Stamp[]): boolean =>
  recent.length >= NOISE.requests &&
  shareRefused(recent) > NOISY.most &&
  recordsRefused(recent) >= NOISY.refusedInARow &&
  recent.slice(-JUST_NOW_REQUESTS).some((stamp) => stamp.isRepeat && isAccepted(stamp));

export class PaceSearch extends PaceControl {
  #estimate: Estimate | undefined;
  /** About the longest that a refusal takes. */
  #refusalMs = 0;
  /** Requests under a count are spread out while it is in doubt, or a limit on bursts would pass for a count. */
  #isSpread = false;
  /** The pace rises with each accepted request that was sent after `at`, once `accepted` have been in all or from `latestAt`. */
  #rise = { at: 0, accepted: 0, latestAt: 0, growth: GROWTH.least, round: ROUND };
  /** The records whose repeats have lowered the pace with hardly any others. They may be bad, so each does that only once. */
  readonly #loneCauses = new Set<string>();
  #bestRate = 0;
  /** Since when the pace has been far below that. */
  #lowSince: number | undefined;
  #strictMargin = MARGIN.strict;
  /** How long the API refuses everything once its limit is passed, if it seems to. That costs as much as a wait that it names. */
  #lockOutMs = 0;
  #settledRate = 0;
  /** The pace at which refusals last mounted. */
  #risenTo: Pace = {};
  /** A count that was surely a limit. It is kept beside a rate that is found later, since an API may have both. */
  #sureCount: number | undefined;
  /** What it last fell to, and how many falls in a row have settled on about that. */
  #last: { pace: Pace; rate: number; agreed: number };

  constructor(pace: Pace) {
    super(pace);
    this.#last = { pace, rate: 0, agreed: 0 };
  }

  get gapMs(): number {
    return !this.pace.perSecond && !this.#isSpread ? 0 : SECOND / this.#rate;
  }

  get #rate(): number {
    return this.pace.perSecond ?? this.#rateAt(this.pace.atOnce);
  }

  #rateAt(atOnce = Infinity): number {
    return (atOnce * SECOND) / Math.max(1, this.latencyMs);
  }

  protected get noise(): number {
    return this.#estimate?.noise ?? 0;
  }

  protected override get isStaying(): boolean {
    return this.pace === this.#last.pace && this.#last.agreed > 0;
  }

  override get doubtsRepeats(): boolean {
    return this.noise > NOISY.share;
  }

  override haveRefusalsMounted(stamps: Stamp[], costsWait: boolean, hasLoadShown: boolean): boolean {
    if (!costsWait && this.#loneCauses.has(stamps.at(-1)?.refusal?.record ?? '')) return false;
    if (!this.doubtsRepeats) return super.haveRefusalsMounted(stamps, costsWait, hasLoadShown);
    if (!costsWait && stamps.at(-1)?.isRepeat) return areRepeatsCrowded(stamps.slice(-RECENT_REQUESTS));
    const firstTries = stamps.filter(({ isRepeat }) => !isRepeat);
    const isRun = recordsRefused(firstTries.slice(-NOISY.refusedInARow)) === NOISY.refusedInARow;
    return isRun || super.haveRefusalsMounted(withoutRefusedRepeats(stamps), costsWait, hasLoadShown);
  }

  describe(): string | undefined {
    const { atOnce, perSecond } = this.pace;
    if (!perSecond) return atOnce ? `allows about ${Math.round(atOnce)} at once` : undefined;
    const [count, unit] = perSecond < 1 ? [perSecond * 60, 'minute'] : [perSecond, 'second'];
    return `allows about ${Number(count.toPrecision(count < 10 ? 1 : 2))} a ${unit}`;
  }

  riseIfDue(sentAt: number): void {
    const rise = this.#rise;
    if (!this.isLimited || sentAt < rise.at || (this.accepted < rise.accepted && sentAt < rise.latestAt)) return;
    const roundMs = Math.max(rise.round.ms, ROUND.refusals * this.#refusalMs);
    const rounds = 1 / Math.max(rise.round.requests, (this.#rate * roundMs) / SECOND);
    const times = Math.exp(rise.growth * rounds);
    const { atOnce = Infinity, perSecond } = this.pace;
    if (!perSecond) this.pace = { atOnce: atOnce * times };
    else if (perSecond > FAR_ABOVE_COUNT * this.#rateAt(atOnce)) this.pace = { atOnce };
    else this.pace = { atOnce: this.pace.atOnce, perSecond: perSecond * times };
    this.#isSpread = true;
    rise.growth = Math.min(GROWTH.most, rise.growth * 2 ** rounds);
  }

  override undoRise(): void {
    this.#risenTo = this.pace;
    if (this.isLimited && this.#last.rate > 0) this.pace = this.#last.pace;
  }

  fall(cycle: EndedCycle, now: number): void {
    const traffic = this.#trafficOf(cycle, now);
    const stamps = traffic.stamps.slice(traffic.from);
    // The first refusals come of starting at `concurrency`, and won't be repeated.
    const refused = this.isLimited ? shareRefused(stamps) * stamps.length : 0;
    if (recordsRefused(stamps) > LONE_RECORDS || this.#loneCauses.size > RECENT_REQUESTS) this.#loneCauses.clear();
    else for (const { refusal, isRepeat } of stamps) if (refusal && isRepeat) this.#loneCauses.add(refusal.record);
    this.#estimate ??= new Estimate();
    let candidates = this.#estimate.update(traffic);
    const recent = stamps.slice(-RECENT_REQUESTS);
    const isBeyondChance =
      shareRefused(recent) > (this.doubtsRepeats ? NOISY.most : NOISE.most) && recent.length >= NOISE.requests;
    // One at a time, short cycles that chance has ended each pass for a lower limit. Taken together, they don't.
    if (this.doubtsRepeats && this.isLimited && !isBeyondChance) {
      // The update may only now have found the noise, and `traffic` then still has the refused repeats.
      const all = this.#trafficOf(cycle, now);
      const from = Math.max(0, all.stamps.length - NOISY.requests);
      candidates = this.#estimate.across({ ...all, from, lastRefused: -1 });
    }
    const { isSurprised, noise } = this.#estimate;
    const seemedSafe = this.#last.agreed > 0 && this.#risenTo === this.#last.pace;
    if (seemedSafe && this.isStrict && this.#strictMargin > MARGIN.leastStrict) this.#strictMargin *= MARGIN.usual;
    else if (isSurprised && noise > NOISE.least && !isBeyondChance) {
      this.pace = quantile(candidates, 0.5).perSecond === Infinity ? {} : this.#risenTo;
      return;
    }

    let { range, isSettled } = this.#choose(candidates);
    // With a limit of no known kind, all there is to go by is what got through.
    const taken = acceptedRate(recent, recent[0]?.sentAt ?? now, now);
    if (isSurprised && isBeyondChance && taken < this.#rate)
      [this.pace, isSettled] = [{ perSecond: Math.max(LEAST_RATE, taken) }, false];

    const rate = this.#rate;
    const agreed = isSettled ? (isNear(rate, this.#last.rate) ? this.#last.agreed + 1 : 1) : 0;
    const times = Math.min(STAY.mostTimes, agreed);
    // Stays that cost a wait grow slowly, to notice a limit that rises. With no burst, there is no time to spare for that.
    const waitTimes = this.isStrict && this.pace.perSecond ? times : clamp(agreed / 3, Math.sign(agreed), times);
    this.#last = { pace: this.pace, rate, agreed };
    this.#isSpread = !isSettled || this.pace.atOnce !== this.#sureCount;
    // A bad spell looks like a lock-out too, but only by a limit that is lower than one which has held.
    const isLockOut =
      weightOf(candidates.filter(({ locksOut }) => locksOut)) > LIKELY.lockOut &&
      rate * RANGE.narrow > this.#settledRate;
    if (isSettled) this.#settledRate = rate;
    this.#lockOutMs = isLockOut ? Math.max(this.#lockOutMs, longestRefusedMs(stamps)) : 0;
    const waitMs = Math.max(cycle.waitMs, this.#lockOutMs);
    const isHurried = !isSettled && waitMs === 0;
    this.#rise = {
      at: now + waitTimes * STAY.waits * waitMs + (this.pace.atOnce ? this.latencyMs : 0),
      accepted: this.accepted + times * clamp(STAY.requestsPerRefusal * refused, STAY.leastRequests, STAY.mostRequests),
      latestAt: isSettled ? now + LONGEST_STAY_WAITS * Math.max(SECOND, this.latencyMs, waitMs) : now,
      growth: clamp(GROWTH.shareOfRange * Math.log(range), isHurried ? HURRY.leastGrowth : GROWTH.least, GROWTH.most),
      round: isHurried ? { ...ROUND, ms: HURRY.roundMs } : ROUND,
    };
    this.#hurryIfLow(cycle.history, now);
  }

  #hurryIfLow(history: Stamp[], now: number): void {
    this.#bestRate = Math.max(this.#bestRate, bestRate(history));
    this.#lowSince = this.#rate < SPELL.share * this.#bestRate ? (this.#lowSince ?? now) : undefined;
    if (this.#lowSince === undefined) return;
    this.#riseQuicklyFrom(now + Math.max(SPELL.leastMs, SPELL.shareOfTime * (now - this.#lowSince)));
  }

  override hurry(): void {
    if (this.#lockOutMs > 0) return;
    this.#rise.at = 0;
    this.#riseQuicklyFrom(0);
  }

  #riseQuicklyFrom(time: number): void {
    const rise = this.#rise;
    rise.latestAt = Math.min(rise.latestAt, time);
    if (this.#lockOutMs > 0) rise.at = Math.min(rise.at, time);
    rise.growth = Math.max(rise.growth, SPELL.growth);
    rise.round = { ...rise.round, requests: SPELL.roundRequests };
  }

  /** Sets the pace. Gives how many times higher the limit may be, and whether it is known well enough to stay. */
  #choose(all: Candidate[]): { range: number; isSettled: boolean } {
    // A count that was itself refused would only be refused again.
    const others = all.filter(({ atOnce }) => !atOnce || atOnce !== this.#risenTo.atOnce || this.#risenTo.perSecond);
    const candidates = weightOf(others) > LIKELY.other ? others : all;
    const shareOf = (some: Candidate[]): number => weightOf(some) / weightOf(candidates);
    const top = quantile(candidates, RANGE.high).perSecond;
    const counts = candidates.filter(({ atOnce }) => atOnce);
    this.isStrict = shareOf(candidates.filter(({ isStrict }) => isStrict)) > LIKELY.strict;
    // A count comes first, since one round of requests tests it.
    if (shareOf(counts) >= LIKELY.count) {
      const { atOnce, perSecond } = quantile(counts, RANGE.low);
      this.pace = { atOnce };
      const range = top / perSecond;
      const isSure = shareOf(counts) > LIKELY.sureCount;
      if (isSure) this.#sureCount = atOnce;
      return { range, isSettled: (isSure || isNear(perSecond, this.#last.rate)) && range < RANGE.narrow };
    }
    const low = quantile(candidates, RANGE.low).perSecond;
    const again = quantile(candidates, RANGE.again).perSecond;
    // The same rise as last time would tell no more than it did then. So it starts higher, or else stays.
    const isAgreed = isNear(low, this.#last.rate) && isNear(low, again);
    const isRepeat = this.#last.agreed === 0 && isNear(low, this.#last.rate) && !isAgreed && top < Infinity;
    const leastShare = this.isStrict ? LEAST_SHARE_OF_TOP.strict : LEAST_SHARE_OF_TOP.usual;
    const start = Math.max(isRepeat ? again : low, top < Infinity ? leastShare * Math.min(top, this.#rate) : 0);
    // The bursts that a count sends can't tell a short window from a small bucket.
    const wasCount = this.#sureCount !== undefined && !this.pace.perSecond;
    if (start >= this.#rateAt(this.#sureCount)) this.#sureCount = undefined;
    const perSecond = Math.max(LEAST_RATE, start * (this.isStrict ? this.#strictMargin : MARGIN.usual));
    this.pace = start < Infinity ? { atOnce: this.#sureCount, perSecond } : {};
    const range = top < Infinity ? top / start : Infinity;
    return { range, isSettled: !isRepeat && !wasCount && range >= 1 && (isAgreed || range < RANGE.narrow) };
  }

  #trafficOf({ history, knownSince, startedAt }: EndedCycle, now: number): Traffic {
    const stamps = this.doubtsRepeats ? withoutRefusedRepeats(history) : history;
    const from = stamps.findLastIndex(({ sentAt }) => sentAt < startedAt) + 1;
    const acceptedBefore = [0];
    for (const { refusal } of stamps) acceptedBefore.push((acceptedBefore.at(-1) as number) + (refusal ? 0 : 1));
    const delays = stamps.flatMap(({ sentAt, endedAt, refusal }) => (refusal ? endedAt - sentAt : []));
    this.#refusalMs = Math.max(1, ...delays.slice(-RECENT_REQUESTS));
    return {
      stamps,
      acceptedBefore,
      from,
      lastRefused: stamps.findLastIndex(({ refusal }, at) => refusal && at < from),
      knownSince,
      knownUntil: now - 2 * this.#refusalMs,
      lagMs: Math.min(this.#refusalMs, MOST_LAG_MS),
      roundTripMs: this.#refusalMs,
      latencyMs: Math.max(1, this.latencyMs),
    };
  }
}
