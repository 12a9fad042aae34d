// The limits that servers commonly have. Each gives a request a load, and refuses it if that reaches a threshold.
import { SECOND } from '../../../core/units.ts';
import type { Stamp } from './stamps.ts';

export interface Traffic {
  stamps: Stamp[];
  /** For each, how many of those before it were accepted. */
  acceptedBefore: number[];
  /** The first whose load is wanted. */
  from: number;
  /** The last one before it that was refused, or -1. */
  lastRefused: number;
  /** Nothing is known of the requests before this time. */
  knownSince: number;
  /** One that was sent after this, and is still in flight, may yet be refused. */
  knownUntil: number;
  /** By how much the delays on the way to the server may differ. */
  lagMs: number;
  /** The most that the way there and back may take. */
  roundTripMs: number;
  latencyMs: number;
}

export interface LimitModel {
  /** Gives the least and the most load that each request may have met. */
  replay(traffic: Traffic, note: (at: number, least: number, most: number) => void): void;
  /** How many a second are safe with this threshold. */
  rateAt(threshold: number, traffic: Traffic): number;
  /** How likely it is that a server has this limit and threshold, before anything is known of that server. */
  prior(threshold: number): number;
  /** Once it has refused a request, it refuses all of them for a while. */
  locksOut?: true;
}

/** Requests a second. Below this, waiting for a window to end does better than pacing. */
export const LEAST_RATE = 0.1;
const MOST_RATE = { bucket: 10_000, noBurst: 1000 };
/** Each bucket that is tried fills this much faster than the last. */
const RATE_STEP = 1.025;
/** How many starting points are tried for a fixed window. */
const PHASES = 20;

/** How common each kind of limit is taken to be. */
export const SHARES = {
  atOnce: 0.25,
  bucket: 0.2,
  bucketAndOther: 0.08,
  noBurst: 0.07,
  slidingWindow: 0.1,
  fixedWindow: 0.15,
  windowOnDemand: 0.1,
  none: 0.05,
};
/** The shares of sliding windows that count refused requests too, and of windows that lock a client out. */
const PENALTIES = { countsRefused: 0.3, locksOut: 0.05 };
/** A lock-out lasts at least this long, and is tried with windows of these lengths in seconds. */
const LOCK_OUT = { leastMs: 2 * SECOND, windows: [1, 10, 60] };
/** By its length in seconds. Each of the rare lengths has the same small share. */
const WINDOW_SHARES = { 0.5: 0.03, 1: 0.45, 2: 0.06, 5: 0.06, 10: 0.12, 15: 0.02, 30: 0.03, 60: 0.18 };
const RARE_WINDOWS = [3, 4, 6, 12, 20].map((seconds) => [seconds, 0.01] as const);
/** How many requests before a cycle tell how full a bucket was at its start. */
const EARLIER_REQUESTS = 250;

/** The density of a value's logarithm, if it is mostly within `times` of `usual`. */
function logNormal(value: number, usual: number, times: number): number {
  const deviation = Math.log(times);
  return Math.exp(-((Math.log(value / usual) / deviation) ** 2) / 2) / (deviation * Math.sqrt(2 * Math.PI));
}

const ratePrior = (perSecond: number): number => logNormal(perSecond, 20, 8);

/** A window's limit is chosen by a person, and so is mostly a round number. This is 1 on average. */
const roundness = (most: number): number => (most < 10 ? 1 : most % 10 === 0 ? 5 : most % 5 === 0 ? 1.8 : 0.4);

/** The load is the requests that the server has open. It may be done with those that are answered within a round trip. */
export const AT_ONCE: LimitModel = {
  rateAt: (most, { latencyMs }) => (most * SECOND) / latencyMs,
  prior: (most) => (SHARES.atOnce * logNormal(most, 6, 4)) / most,
  replay({ stamps, from, roundTripMs }, note) {
    let open: number[] = [];
    for (const [at, { sentAt, endedAt, refusal }] of stamps.entries()) {
      open = open.filter((end) => end > sentAt);
      if (at >= from) note(at, open.filter((end) => end > sentAt + roundTripMs).length, open.length);
      if (!refusal) open.push(endedAt);
    }
  },
};

/**
 * The load is the tokens that are missing. It stands for all the rates up to halfway to the next bucket's.
 * If it is the only limit, it was empty at the last refusal. If not, that refusal says nothing of it.
 */
const tokenBucket = (perSecond: number, isOnlyLimit: boolean): LimitModel => ({
  rateAt: () => perSecond,
  prior: (burst) =>
    (isOnlyLimit ? SHARES.bucket : SHARES.bucketAndOther) *
    ratePrior(perSecond) *
    Math.log(RATE_STEP) *
    (burst === 1 ? 0 : logNormal(burst / perSecond, 0.7, 4) / burst),
  replay({ stamps, acceptedBefore, from, lastRefused, lagMs }, note) {
    const fullAt = isOnlyLimit ? lastRefused : -1;
    const fast = (perSecond / SECOND) * Math.sqrt(RATE_STEP);
    const slow = fast / RATE_STEP;
    const emptyAt = stamps[fullAt]?.sentAt ?? -Infinity;
    const first = Math.max(0, fullAt < 0 ? from - EARLIER_REQUESTS : fullAt);
    for (let at = first, least = 0, most = 0, then = -Infinity; at < stamps.length; at++) {
      const { sentAt, refusal } = stamps[at] as Stamp;
      least -= (sentAt - then) * fast;
      most -= (sentAt - then) * slow;
      then = sentAt;
      // Whatever its size, it can't give more than it has gained since it was empty.
      const taken = (acceptedBefore[at] as number) - (fullAt < 0 ? 0 : (acceptedBefore[fullAt] as number));
      if (at >= from)
        note(
          at,
          taken > (sentAt - emptyAt + lagMs) * fast ? Infinity : Math.ceil(least - lagMs * fast),
          taken + 1 > (sentAt - emptyAt - lagMs) * slow ? Infinity : Math.max(0, Math.ceil(most + lagMs * slow)),
        );
      if (refusal) continue;
      least = Math.max(0, least) + 1;
      most = Math.max(0, most) + 1;
    }
  },
});

/** The load is 1 if the last request was too recent. The real lag is `lagShare` of the most, and the pace allows for it. */
const noBurst = (perSecond: number, lagShare: number, share: number): LimitModel => ({
  rateAt: (_, { lagMs }) => SECOND / ((SECOND * Math.sqrt(RATE_STEP)) / perSecond + lagShare * lagMs),
  prior: (threshold) => (threshold === 1 ? SHARES.noBurst * ratePrior(perSecond) * Math.log(RATE_STEP) * share : 0),
  replay({ stamps, from, lagMs }, note) {
    const gapMs = SECOND / perSecond;
    const offMs = lagShare * lagMs + (gapMs * (RATE_STEP - 1)) / 2;
    let last = stamps.findLast(({ refusal }, at) => !refusal && at < from)?.sentAt ?? -Infinity;
    for (let at = from; at < stamps.length; at++) {
      const { sentAt, refusal } = stamps[at] as Stamp;
      // One that is much too soon is seldom let through, even with the lag.
      note(at, Number(sentAt - last < gapMs - offMs / 3), Number(sentAt - last < gapMs + offMs));
      if (!refusal) last = sentAt;
    }
  },
});

/** Gives, for any time, when its window began. */
type WindowStart = (time: number) => number;

/** Each window begins with the first request after the last one has ended. */
function startsOnDemand(ms: number, { stamps }: Traffic): WindowStart {
  const starts: number[] = [];
  for (const { sentAt } of stamps) if (sentAt >= (starts.at(-1) ?? -Infinity) + ms) starts.push(sentAt);
  return (time) => starts.findLast((start) => start <= time) ?? time;
}

/** The load is the requests since the window began. That time may be off by `spreadMs`, and by the lag. */
const timeWindow = (
  ms: number,
  share: number,
  startIn: (traffic: Traffic) => WindowStart,
  { spreadMs = 0, countsRefused = false } = {},
): LimitModel => ({
  rateAt: (most, { lagMs }) => (most * SECOND) / (ms + lagMs),
  prior: (most) => (share * ratePrior((most * SECOND) / ms) * roundness(most)) / most,
  replay(traffic, note) {
    const { stamps, acceptedBefore, from, knownSince, lagMs } = traffic;
    const [startOf, offMs] = [startIn(traffic), lagMs + spreadMs];
    const countBefore = (at: number): number => (countsRefused ? at : (acceptedBefore[at] as number));
    for (let at = from, early = 0, late = 0; at < stamps.length; at++) {
      const { sentAt } = stamps[at] as Stamp;
      const earliest = startOf(sentAt - offMs) - spreadMs;
      const latest = startOf(sentAt + offMs) + spreadMs;
      while ((stamps[early] as Stamp).sentAt < earliest) early++;
      while (late < at && (stamps[late] as Stamp).sentAt < latest) late++;
      const before = countBefore(at);
      const most = before - countBefore(early);
      if (earliest < knownSince) note(at, -Infinity, -Infinity);
      // Wherever one window ended and the next began, one of them has taken half.
      else note(at, Math.max(before - countBefore(late), Math.floor(most / 2)), most);
    }
  },
});

function windowsOf(ms: number, share: number): LimitModel[] {
  const sliding = (): WindowStart => (time) => time - ms;
  const fixed = Array.from({ length: PHASES }, (_, phase) => {
    const offset = (ms * phase) / PHASES;
    const startOf: WindowStart = (time) => Math.floor((time - offset) / ms) * ms + offset;
    return timeWindow(ms, (SHARES.fixedWindow * share) / PHASES, () => startOf, { spreadMs: ms / PHASES / 2 });
  });
  return [
    timeWindow(ms, SHARES.slidingWindow * share, sliding),
    timeWindow(ms, SHARES.slidingWindow * PENALTIES.countsRefused * share, sliding, { countsRefused: true }),
    timeWindow(ms, SHARES.windowOnDemand * share, (traffic) => startsOnDemand(ms, traffic)),
    ...fixed,
  ];
}

/** The load is endless from a refusal until a request is accepted again. Such refusals say nothing of the limit's size. */
const withLockOut = (model: LimitModel): LimitModel => ({
  locksOut: true,
  rateAt: model.rateAt,
  prior: (threshold) => PENALTIES.locksOut * model.prior(threshold),
  replay(traffic, note) {
    const { stamps, from, lagMs } = traffic;
    let lockedAt = stamps[from - 1]?.refusal ? (stamps[from - 1] as Stamp).sentAt : undefined;
    model.replay(traffic, (at, least, most) => {
      const { sentAt, refusal } = stamps[at] as Stamp;
      if (lockedAt !== undefined && !refusal && sentAt - lockedAt >= LOCK_OUT.leastMs) lockedAt = undefined;
      if (lockedAt !== undefined && sentAt - lockedAt > lagMs) note(at, Infinity, Infinity);
      else note(at, least, most);
      if (refusal) lockedAt ??= sentAt;
    });
  },
});

export function limitModels(): LimitModel[] {
  const models = [AT_ONCE];
  for (let perSecond = LEAST_RATE; perSecond < MOST_RATE.bucket; perSecond *= RATE_STEP) {
    models.push(tokenBucket(perSecond, true), tokenBucket(perSecond, false));
    if (perSecond < MOST_RATE.noBurst) models.push(noBurst(perSecond, 0.25, 0.8), noBurst(perSecond, 1, 0.2));
  }
  for (const [seconds, share] of [...Object.entries(WINDOW_SHARES), ...RARE_WINDOWS]) {
    const windows = windowsOf(Number(seconds) * SECOND, share);
    models.push(...windows, ...(LOCK_OUT.windows.includes(Number(seconds)) ? windows.map(withLockOut) : []));
  }
  return models;
}
