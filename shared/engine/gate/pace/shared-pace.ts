// The pace of one of several lanes that call the same origin. A lane can't see the others' requests, so no limit would
// explain which of its own are refused. As in TCP, it rises until it is refused, and then falls by a share.
// A wait that the API names holds back every lane. So they all fall for it, which keeps them level, and one wait does for all.
import { SECOND } from '../../../core/units.ts';
import { LEAST_RATE } from './limit-models.ts';
import { type EndedCycle, type OtherLanes, PaceControl, RECENT_REQUESTS } from './pace-control.ts';
import { acceptedRate, clusterIn, REFUSALS_FOR_STREAK, type Stamp, shareRefused } from './stamps.ts';

/** With no limit yet, requests start this far apart, and twice as close once `requests` are accepted. So refusals come back before all have gone. */
const START = { gapMs: 8, requests: 8 };
/** The first limit is at most this many times the rate that got through, since a window takes a burst and then nothing. */
const MOST_TIMES_TAKEN = 3;
/** The share of the pace that a fall leaves: for a lone refusal at a pace that is being kept, usually, if the last fall was not enough, and at the least. */
const FALL = { inStay: 0.97, usual: 0.91, again: 0.83, least: 0.5 };
/** A fall was not enough if the next comes within this many accepted requests, or this many waits. */
const AGAIN = { requests: 3, waits: 4 };
/** What a round adds to the logarithm of the pace. It doubles with each round. A fall leaves a share, or the least. */
const GROWTH = { least: 0.06, first: 0.5, most: 1.4, shareLeft: 0.1 };
/** A round lasts at least this long, this many answers' time, and this many requests. */
const ROUND = { ms: 2 * SECOND, msWithWait: SECOND, latencies: 2, requests: 10, requestsWithWait: 4 };
const SHORT_CYCLE = 4;
/** A rise overshoots before it is refused, so a fall takes back this share of a round. */
const OVERSHOOT = { usual: 0.2, withWait: 0.35 };
/** Once a slow rise has cost a wait, the pace is kept for this many times that wait. */
const STAY_WAITS = 12;
/** How long a wait may take to reach the other lanes. An older one is no news. */
const NEWS_MS = 2 * SECOND;
/** A lane that has had this many accepted at its full pace doesn't slow down for the others' refusals. */
const PROVEN_REQUESTS = 256;
/** The pace is far over the limit if less than this share is accepted: of the requests, or of what the pace allows. */
const FAR_OVER = { requests: 0.3, pace: 0.6, paceWithWait: 0.4, leastLatencies: 4, leastMs: 600 };
/** A pace that isn't far over a limit need not fall by this many times. If refusals last that long, they are down to chance. */
const FALLS_BY_CHANCE = 4;
/** The greatest share of refusals that is put down to chance, and a share that a search for a limit seldom draws. */
const LEAST_NOISE = 0.04;
const MOST_NOISE = 0.5;
/** The share that is down to chance is measured over this many requests. */
const NOISE_REQUESTS = 512;
/** A lane that slowed down for refusals with no cluster among them tries its full pace again after this many falls. */
const FALLS_BEFORE_TRIAL = 8;
/**
 * After so many falls in a row for a lone refusal, a round has at most so many requests.
 * Refusals by chance grow with the rate, so a rise by time alone would keep a fast lane slow.
 */
const LONE = { falls: 3, requests: 18 };

/** How many accepted requests were in flight for a refusal at `firstAt`. */
function takenAtOnce(history: Stamp[], firstAt: number, latencyMs: number): number {
  const lastAt = firstAt + latencyMs / 2;
  return history.filter(({ sentAt, endedAt, refusal }) => !refusal && sentAt <= lastAt && endedAt > firstAt).length;
}

/** What a lane learns from its own refusals. */
interface Refused {
  /** Of the latest requests. */
  share: number;
  /** The share to expect at any pace, if they turn out to be down to chance. */
  noise: number;
  /** In the cycle, and of how many requests. */
  count: number;
  requests: number;
  /** The number at once to start from, if there is none yet. */
  first: number;
  /** They cost no wait, and have no cluster among them. */
  isScattered: boolean;
}

/** From one fall to the next. */
interface Cycle {
  ms: number;
  accepted: number;
  /** The wait that ended it. */
  waitMs: number;
  /** The fall that began it was not enough. */
  isAgain: boolean;
  /** The same, of the cycle before. */
  wasAgain: boolean;
}

const NONE_REFUSED: Refused = { share: 0, noise: 0, count: 0, requests: 0, first: 1, isScattered: false };

export class SharedPace extends PaceControl {
  /** The other lanes may have taken all the room. */
  override readonly crowdedOutMs = 10 * SECOND;
  override readonly seesAll = false;
  protected noise = 0;
  #growth = GROWTH.least;
  #risesAt = 0;
  /** The last fall. `isAgain`: the one before it was not enough. */
  #last = { at: 0, accepted: 0, waitMs: 0, isAgain: false };
  /** If it is refused at a lower number at once than this, slowing down is of no use. */
  #leastOfUse = 0;
  #isUntried = false;
  #fallsToTrial = Infinity;
  #loneFalls = 0;
  #lanes: number | undefined;

  /** Requests are always spread out, so that no lane's bursts crowd out another's. */
  get gapMs(): number {
    if (this.pace.atOnce) return this.latencyMs / this.pace.atOnce;
    const accepted = this.accepted - this.#last.accepted;
    return accepted > PROVEN_REQUESTS ? 0 : START.gapMs / (1 + accepted / START.requests);
  }

  /** A lane knows only its own share. */
  describe(): string | undefined {
    return this.pace.atOnce ? 'has a limit, which the workers share' : undefined;
  }

  /** It rises by time, and falls by refusals, of which a faster lane gets more. That evens the lanes out. */
  riseIfDue(sentAt: number): void {
    if (sentAt < this.#risesAt) return;
    const [ms, requests] =
      this.#last.waitMs > 0 ? [ROUND.msWithWait, ROUND.requestsWithWait] : [ROUND.ms, ROUND.requests];
    const byTime = this.gapMs / Math.max(ms, ROUND.latencies * this.latencyMs);
    const rounds = Math.min(1 / requests, Math.max(byTime, this.#loneFalls >= LONE.falls ? 1 / LONE.requests : 0));
    this.#scale(Math.exp(this.#growth * rounds));
    this.#growth = Math.min(GROWTH.most, this.#growth * 2 ** rounds);
  }

  override hear({ lanes, heldUntil }: OtherLanes, now: number): boolean {
    // It takes up its part of what a lane that has ended was using.
    if (this.#lanes !== lanes) this.#scale((this.#lanes ?? lanes) / lanes);
    this.#lanes = lanes;
    const waitMs = this.#last.waitMs || SECOND;
    if (heldUntil - waitMs <= this.#last.at || heldUntil < now - NEWS_MS) return false;
    if (this.isLimited ? this.accepted === this.#last.accepted : this.accepted > PROVEN_REQUESTS || this.noise > 0)
      return false;
    this.#fall(Math.max(heldUntil, now), waitMs, NONE_REFUSED);
    return true;
  }

  fall({ history, startedAt, waitMs }: EndedCycle, now: number): void {
    const share = shareRefused(history.slice(-RECENT_REQUESTS));
    // What a lane got before a wait depends on how early it came, so they all start level.
    if (waitMs > 0) {
      this.#fall(now, waitMs, { ...NONE_REFUSED, share, noise: share });
      return;
    }
    const cycle = history.filter(({ sentAt }) => sentAt >= startedAt);
    const refusals = cycle.filter(({ refusal }) => refusal);
    const cluster = clusterIn(cycle);
    const taken = (acceptedRate(cycle, startedAt, now) * this.latencyMs) / SECOND;
    const atOnce = takenAtOnce(history, (cluster ?? refusals.at(-1))?.sentAt ?? startedAt, this.latencyMs);
    const first = Math.min(Math.max(1, atOnce), MOST_TIMES_TAKEN * taken);
    const noise = Math.min(shareRefused(history.slice(-NOISE_REQUESTS)), MOST_NOISE);
    this.#fall(now, 0, { share, noise, count: refusals.length, requests: cycle.length, first, isScattered: !cluster });
  }

  #scale(times: number): void {
    const { atOnce } = this.pace;
    if (atOnce) this.pace = { atOnce: Math.max(atOnce * times, (LEAST_RATE * this.latencyMs) / SECOND) };
  }

  #fall(now: number, waitMs: number, refused: Refused): void {
    const last = this.#last;
    const [ms, accepted, hasWait] = [now - last.at, this.accepted - last.accepted, waitMs > 0];
    const isAgain = hasWait ? ms < AGAIN.waits * waitMs && this.#growth === GROWTH.least : accepted < AGAIN.requests;
    const cycle = { ms, accepted, waitMs, isAgain, wasAgain: last.isAgain };
    this.#last = { at: now, accepted: this.accepted, waitMs, isAgain };
    this.#loneFalls = refused.count === 1 ? this.#loneFalls + 1 : 0;
    if (!refused.isScattered) this.#fallsToTrial = Infinity;
    else this.#fallsToTrial = this.isLimited ? this.#fallsToTrial - 1 : FALLS_BEFORE_TRIAL;
    if (this.isLimited) this.#slowDown(now, cycle, refused);
    else this.#setFirstLimit(now, cycle, refused);
  }

  #setFirstLimit(now: number, { accepted, waitMs }: Cycle, { share, first }: Refused): void {
    this.pace = { atOnce: first };
    this.#isUntried = share === 0;
    // If few were refused, the full pace got this much through in spite of the waits. No slower pace can do better.
    const got = (Math.min(accepted, RECENT_REQUESTS) * this.latencyMs) / (this.latencyMs + waitMs);
    this.#leastOfUse = Math.max(first / FALLS_BY_CHANCE, waitMs > 0 && share < MOST_NOISE / 2 ? 0.75 * got : 0);
    [this.noise, this.#growth, this.#risesAt] = [0, waitMs > 0 ? GROWTH.most : GROWTH.first, now];
  }

  #slowDown(now: number, cycle: Cycle, refused: Refused): void {
    const { waitMs } = cycle;
    const used = (cycle.accepted * this.gapMs) / cycle.ms;
    const isIdle = this.#wasIdle(used, cycle, refused);
    const isFarOver = isIdle || 1 - refused.share < FAR_OVER.requests;
    const usual = now < this.#risesAt ? FALL.inStay : FALL.usual;
    const share = isIdle ? Math.max(FALL.least, 1.2 * used) : cycle.isAgain || isFarOver ? FALL.again : usual;
    // It takes one refusal to find the limit, and a short cycle tells little.
    const most = Math.max(FALL.least, 1 - Math.max(0, refused.count - 1) / (refused.requests + SHORT_CYCLE));
    this.#scale(Math.min(share, most, Math.exp(-this.#growth * (waitMs > 0 ? OVERSHOOT.withWait : OVERSHOOT.usual))));
    this.#growth = Math.max(GROWTH.least, waitMs > 0 ? GROWTH.shareLeft * this.#growth : 0);
    if (now >= this.#risesAt) this.#risesAt = now + (this.#growth > GROWTH.least ? 0 : STAY_WAITS * waitMs);

    const { atOnce = 0 } = this.pace;
    const triesFullPace = this.#mayBeChance(atOnce, cycle, refused) || this.#fallsToTrial === 0;
    this.#leastOfUse = Math.max(atOnce / FALLS_BY_CHANCE, isFarOver && refused.share > 0 ? 0 : this.#leastOfUse);
    if (triesFullPace) [this.pace, this.noise] = [{}, Math.max(refused.noise, 1 / RECENT_REQUESTS)];
  }

  /** Under a window or a slow bucket, a pace that is far too high spends most of its time waiting. `used` is its share that got through. */
  #wasIdle(used: number, { ms, waitMs, isAgain, wasAgain }: Cycle, { count, share }: Refused): boolean {
    if (waitMs > 0) return isAgain && wasAgain && used < FAR_OVER.paceWithWait;
    const isLong = ms > Math.max(FAR_OVER.leastMs, FAR_OVER.leastLatencies * this.latencyMs);
    return isLong && count >= REFUSALS_FOR_STREAK && used < FAR_OVER.pace * (1 - share);
  }

  #mayBeChance(atOnce: number, { wasAgain }: Cycle, { share }: Refused): boolean {
    // A lane that began slowly for the others' sake has yet to find out what its full pace would get.
    const isWorthTrying = this.#isUntried && wasAgain && this.accepted > RECENT_REQUESTS && share > LEAST_NOISE;
    return share > 0 && share < MOST_NOISE && (atOnce < this.#leastOfUse || isWorthTrying);
  }
}
