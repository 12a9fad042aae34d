// Reads what a server will take from the requests that it has lately accepted and refused.
import { SECOND } from '../../../core/units.ts';

export interface Pace {
  /** A fraction is rounded up, and the requests are spread out to make up for that. */
  atOnce?: number;
  perSecond?: number;
}

/** One request, from when it is sent. Lists of them are in the order sent. */
export interface Stamp {
  readonly sentAt: number;
  /** Its task has been refused or has failed before. */
  readonly isRepeat: boolean;
  readonly endpoint: string;
  /** Infinity while it is in flight. */
  endedAt: number;
  /** `pace` is the one at which it was refused. */
  refusal: { record: string; pace: Pace } | undefined;
}

/** Load shows when this many records are refused close together. */
export const RECORDS_FOR_LOAD = 8;

/** So many refusals in a row are a streak. */
export const REFUSALS_FOR_STREAK = 3;

export const isAccepted = ({ refusal, endedAt }: Stamp): boolean => !refusal && endedAt < Infinity;

/** A record that is refused again and again may be the cause itself, so each counts once. */
export const recordsRefused = (stamps: Stamp[]): number =>
  new Set(stamps.flatMap(({ refusal }) => refusal?.record ?? [])).size;

/** Of those whose first try is among these. */
export const newRecordsRefused = (stamps: Stamp[]): number =>
  recordsRefused(stamps.filter(({ isRepeat }) => !isRepeat));

export const withoutRefusedRepeats = (stamps: Stamp[]): Stamp[] =>
  stamps.filter(({ refusal, isRepeat }) => !(refusal && isRepeat));

/** Among those sent from `from` until `to`. */
export const hasRepeatInFlight = (stamps: Stamp[], from: number, to: number): boolean =>
  stamps.some(({ isRepeat, sentAt, endedAt }) => isRepeat && endedAt === Infinity && sentAt >= from && sentAt < to);

export const shareRefused = (stamps: Stamp[]): number => stamps.filter(({ refusal }) => refusal).length / stamps.length;

export const refusedSinceAccepted = (stamps: Stamp[]): Stamp[] =>
  stamps.slice(stamps.findLastIndex(isAccepted) + 1).filter(({ refusal }) => refusal);

/** How many a second were accepted, of those sent from `from` until `to`. */
export function acceptedRate(stamps: Stamp[], from: number, to: number): number {
  const accepted = stamps.filter(({ sentAt, refusal }) => !refusal && sentAt >= from && sentAt < to);
  return (accepted.length * SECOND) / Math.max(1, to - from);
}

/** A rate counts as kept up after this long, or this many requests. */
const KEPT_UP = { ms: 2.5 * SECOND, requests: 500 };

/** The highest rate of accepted requests that was kept up, or 0. */
export function bestRate(stamps: Stamp[]): number {
  const times = stamps.filter(isAccepted).map(({ sentAt }) => sentAt);
  let [best, from] = [0, 0];
  for (const [at, time] of times.entries())
    for (; from < at; from++) {
      const ms = time - (times[from] as number);
      if (ms < KEPT_UP.ms && at - from < KEPT_UP.requests) break;
      best = Math.max(best, ((at - from) * SECOND) / Math.max(1, ms));
    }
  return best;
}

/** The longest time from a refusal until a request was next accepted. */
export function longestRefusedMs(stamps: Stamp[]): number {
  let longest = 0;
  let since: number | undefined;
  for (const { sentAt, refusal } of stamps) {
    longest = Math.max(longest, sentAt - (since ?? sentAt));
    since = refusal && (since ?? sentAt);
  }
  return longest;
}

/** Far over a limit, so many of so many requests in a row are refused. Chance seldom does that. */
const CLUSTER = { refused: 7, requests: 16 };

/** The refusal that begins the first cluster. */
export function clusterIn(stamps: Stamp[]): Stamp | undefined {
  const places = stamps.flatMap(({ refusal }, place) => (refusal ? place : []));
  const first = places.find((place, n) => (places[n + CLUSTER.refused - 1] ?? Infinity) - place < CLUSTER.requests);
  return first === undefined ? undefined : stamps[first];
}
