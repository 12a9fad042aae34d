// Chooses the pace for one origin: a number of requests at once, or a rate.
//
// The pace goes in cycles. When refusals mount, it falls to the low end of what the limit may be. If that is known well, it
// stays there until the refusals have paid for themselves. Then it rises, faster the longer that goes well.
import { SECOND } from '../../../core/units.ts';
import { type Candidate, Estimate } from './estimate.ts';
import { LEAST_RATE, type Traffic } from './limit-models.ts';
import { acceptedRate, recordsRefused, type Stamp, shareRefused } from './stamps.ts';

/** At most one of these is set. */
export interface Pace {
  /** A fraction is rounded up, and the requests are spread out to make up for that. */
  atOnce?: number;
  perSecond?: number;
}

/** A cycle that has ended. */
export interface Overload {
  /** The requests that are remembered, which are all those since `knownSince`. */
  history: Stamp[];
  knownSince: number;
  startedAt: number;
  /** The wait that the refusals cost. */
  waitMs: number;
}

/** Refusals are counted over this many requests, to tell when they mount. */
export const RECENT_REQUESTS = 64;
/** Refusals are put down to chance only if their share is within these, and the most is judged on this many requests. */
const NOISE = { least: 0.01, most: 0.4, requests: 8 };
/** The share of a limit that is used. */
const MARGIN = { usual: 0.975, strict: 0.955 };
/** The limit is taken to lie between the quantiles `low` and `high`. It is known well if they are within the ratio `narrow`. */
const RANGE = { low: 0.3, again: 0.7, high: 0.9, narrow: 1.17 };
/** How likely it must be that the limit is a count, to try one and to stay at it, and that it allows no burst. */
const LIKELY = { count: 0.3, sureCount: 0.9, strict: 0.15 };
/** A fall ends at no less than this share of the range's top. */
const LEAST_SHARE_OF_TOP = 0.35;
/** A pace is kept for this many times the wait that finding it cost, and this many requests for each refusal. */
const STAY = { waits: 15, requestsPerRefusal: 20, leastRequests: 55, mostRequests: 120, mostTimes: 3 };
/** A round of a rise lasts at least this long, this many requests, and this many times as long as a refusal takes. */
const ROUND = { ms: SECOND, requests: 5, refusals: 3 };
/** What a round adds to the logarithm of the pace. It starts at a share of the range, and doubles with each round. */
const GROWTH = { least: 0.1, most: 1.1, shareOfRange: 0.55 };
/** A rise is quicker while the limit is in doubt, if overshooting it costs no wait. */
const HURRY = { roundMs: 500, leastGrowth: 0.3 };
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

export class PaceSearch {
  pace: Pace;
  /** The average time that an accepted request takes. */
  latencyMs = 0;
  accepted = 0;
  /** A request that is late must not be made up for, since the next would come too soon after it. */
  isStrict = false;
  #estimate: Estimate | undefined;
  /** About the longest that a refusal takes. */
  #refusalMs = 0;
  /** Requests under a count are spread out while it is in doubt, or a limit on bursts would pass for a count. */
  #isSpread = false;
  /** The pace rises with each accepted request that was sent after `at`, once `accepted` have been in all. */
  #rise = { at: 0, accepted: 0, growth: GROWTH.least, roundMs: ROUND.ms };
  /** The pace at which refusals last mounted. */
  #risenTo: Pace = {};
  /** What it last fell to, and how many falls in a row have settled on about that. */
  #last: { pace: Pace; rate: number; agreed: number };

  constructor(pace: Pace) {
    this.pace = pace;
    this.#last = { pace, rate: 0, agreed: 0 };
  }

  get isLimited(): boolean {
    return (this.pace.atOnce ?? this.pace.perSecond) !== undefined;
  }

  get gapMs(): number {
    return this.pace.atOnce && !this.#isSpread ? 0 : SECOND / this.#rate;
  }

  get #rate(): number {
    const { atOnce = Infinity, perSecond } = this.pace;
    return perSecond ?? (atOnce * SECOND) / Math.max(1, this.latencyMs);
  }

  countAccepted(latencyMs: number): void {
    this.latencyMs += (latencyMs - this.latencyMs) / Math.min(++this.accepted, 30);
  }

  /** `stamps` are the cycle's, up to the latest refusal. It takes fewer once there is a limit, or if each one costs a wait. */
  haveRefusalsMounted(stamps: Stamp[], costsWait: boolean, hasLoadShown: boolean): boolean {
    const recent = stamps.slice(-RECENT_REQUESTS);
    const refused = recordsRefused(recent);
    const byChance = Math.round((this.#estimate?.noise ?? 0) * RECENT_REQUESTS);
    const isStaying = this.pace === this.#last.pace && this.#last.agreed > 0;
    if (this.isLimited) return costsWait || refused > byChance + Number(isStaying);
    if (byChance > 0)
      return refused > byChance + 3 * Math.sqrt(byChance) || shareRefused(recent) * recent.length > RECENT_REQUESTS / 2;
    if (costsWait) return recordsRefused(stamps.filter(({ refusal }) => !refusal?.isRepeat)) >= 3;
    return hasLoadShown && refused > RECENT_REQUESTS / 10;
  }

  riseIfDue(sentAt: number): void {
    const rise = this.#rise;
    if (!this.isLimited || sentAt < rise.at || this.accepted < rise.accepted) return;
    const roundMs = Math.max(rise.roundMs, ROUND.refusals * this.#refusalMs);
    const rounds = 1 / Math.max(ROUND.requests, (this.#rate * roundMs) / SECOND);
    const times = Math.exp(rise.growth * rounds);
    const { atOnce, perSecond = 0 } = this.pace;
    this.pace = atOnce ? { atOnce: atOnce * times } : { perSecond: perSecond * times };
    this.#isSpread = true;
    rise.growth = Math.min(GROWTH.most, rise.growth * 2 ** rounds);
  }

  /** For the time from when refusals mount until `fall`. */
  undoRise(): void {
    this.#risenTo = this.pace;
    if (this.isLimited && this.#last.rate > 0) this.pace = this.#last.pace;
  }

  fall(overload: Overload, now: number): void {
    const traffic = this.#trafficOf(overload, now);
    const stamps = traffic.stamps.slice(traffic.from);
    // The first refusals come of starting at `concurrency`, and won't be repeated.
    const refused = this.isLimited ? shareRefused(stamps) * stamps.length : 0;
    this.#estimate ??= new Estimate();
    const candidates = this.#estimate.update(traffic);
    const { isSurprised, noise } = this.#estimate;
    const recent = stamps.slice(-RECENT_REQUESTS);
    const isBeyondChance = shareRefused(recent) > NOISE.most && recent.length >= NOISE.requests;
    if (isSurprised && noise > NOISE.least && !isBeyondChance) {
      this.pace = quantile(candidates, 0.5).perSecond === Infinity ? {} : this.#risenTo;
      return;
    }

    let { range, isSettled } = this.#choose(candidates);
    // With a limit of no known kind, all there is to go by is what got through.
    const taken = acceptedRate(recent, recent[0]?.sentAt ?? now, now);
    if (isSurprised && isBeyondChance && taken < this.#rate)
      [this.pace, isSettled] = [{ perSecond: Math.max(LEAST_RATE, taken) }, false];

    const rate = this.#rate;
    const agreed = isSettled ? Math.min(STAY.mostTimes, isNear(rate, this.#last.rate) ? this.#last.agreed + 1 : 1) : 0;
    this.#last = { pace: this.pace, rate, agreed };
    this.#isSpread = !isSettled;
    const isHurried = !isSettled && overload.waitMs === 0;
    this.#rise = {
      at: now + agreed * STAY.waits * overload.waitMs + (this.pace.atOnce ? this.latencyMs : 0),
      accepted:
        this.accepted + agreed * clamp(STAY.requestsPerRefusal * refused, STAY.leastRequests, STAY.mostRequests),
      growth: clamp(GROWTH.shareOfRange * Math.log(range), isHurried ? HURRY.leastGrowth : GROWTH.least, GROWTH.most),
      roundMs: isHurried ? HURRY.roundMs : ROUND.ms,
    };
  }

  /** Sets the pace. Gives how many times higher the limit may be, and whether it is known well enough to stay. */
  #choose(candidates: Candidate[]): { range: number; isSettled: boolean } {
    const top = quantile(candidates, RANGE.high).perSecond;
    const counts = candidates.filter(({ atOnce }) => atOnce);
    this.isStrict = weightOf(candidates.filter(({ isStrict }) => isStrict)) > LIKELY.strict;
    // A count comes first, since one round of requests tests it.
    if (weightOf(counts) >= LIKELY.count) {
      const { atOnce, perSecond } = quantile(counts, RANGE.low);
      this.pace = { atOnce };
      const range = top / perSecond;
      return { range, isSettled: range < RANGE.narrow && weightOf(counts) > LIKELY.sureCount };
    }
    const low = quantile(candidates, RANGE.low).perSecond;
    // The same rise as last time would tell no more than it did then.
    const isRepeat = this.#last.agreed === 0 && isNear(low, this.#last.rate) && !isNear(low, top) && top < Infinity;
    const start = Math.max(
      isRepeat ? quantile(candidates, RANGE.again).perSecond : low,
      top < Infinity ? LEAST_SHARE_OF_TOP * Math.min(top, this.#rate) : 0,
    );
    const margin = this.isStrict ? MARGIN.strict : MARGIN.usual;
    this.pace = start < Infinity ? { perSecond: Math.max(LEAST_RATE, margin * start) } : {};
    const range = top < Infinity ? top / start : Infinity;
    return { range, isSettled: !isRepeat && range >= 1 && range < RANGE.narrow };
  }

  #trafficOf({ history: stamps, knownSince, startedAt }: Overload, now: number): Traffic {
    const from = stamps.findLastIndex(({ sentAt }) => sentAt < startedAt) + 1;
    const acceptedBefore = [0];
    for (const { refusal } of stamps) acceptedBefore.push((acceptedBefore.at(-1) as number) + (refusal ? 0 : 1));
    const delays = stamps.flatMap(({ sentAt, endedAt, refusal }) => (refusal ? endedAt - sentAt : []));
    this.#refusalMs = Math.max(1, ...delays.slice(-RECENT_REQUESTS));
    const wasExplained = this.#estimate?.isSurprised === false;
    return {
      stamps,
      acceptedBefore,
      from,
      fullAt: wasExplained ? stamps.findLastIndex(({ refusal }, at) => refusal && at < from) : -1,
      knownSince,
      knownUntil: now - 2 * this.#refusalMs,
      lagMs: Math.min(this.#refusalMs, MOST_LAG_MS),
      latencyMs: Math.max(1, this.latencyMs),
    };
  }
}
