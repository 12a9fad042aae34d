// Keeps within the quotas that a server counts down in its headers.
import { SECOND, shownTime } from '../../../../core/units.ts';
import { LONGEST_WAIT } from '../../../../response/rate-limit/named-wait.ts';
import type { Quota } from '../../../../response/rate-limit/quota-headers.ts';
import type { Answer } from '../answer.ts';
import { Refill } from './refill.ts';

/** A count that is the same in this many answers, and has never differed, isn't counting. */
const SAME_ANSWERS = 3;
/** A wait this long can spare a second, in case the server rounds its reset down. */
const LONG_RESET_MS = 10 * SECOND;
/** After this many changes of a count, what divides them all is taken as the cost of a request. */
const CHANGES_FOR_COST = 4;
/** A count this low may be used up by the next requests, with another client's help. */
const FEW_LEFT = 10;

/** What is known of one quota. */
interface Count {
  remaining: number;
  resetAt: number;
  /** When `remaining` was heard. A request that was sent since then has newer news. */
  heardAt: number;
  /** How many answers gave the first `remaining`, or 0 once one has differed. */
  same: number;
  marginMs: number;
  /** What divides every change of `remaining`, and how many there have been. */
  step: number;
  changes: number;
  lastAccepted?: number;
  /** How many answers gave the same `remaining` as the one before. If most do, it is rounded and its step is no cost. */
  repeats: number;
  refill: Refill;
  /** When the next request may go, if that is before the reset. */
  refilledAt?: number;
  /** For a quota that names no reset: the most requests that it has had room for, and when as many were last answered. */
  window?: { size: number; answeredAt: number[] };
}

const countOf = (remaining: number, resetAt: number, heardAt: number, same: number, marginMs: number): Count => ({
  remaining,
  resetAt,
  heardAt,
  same,
  marginMs,
  step: 0,
  changes: 0,
  repeats: 0,
  refill: new Refill(),
});

const commonDivisor = (a: number, b: number): number => (b === 0 ? a : commonDivisor(b, a % b));

/** Some quotas count points or tokens, of which a request takes several. */
const requestsLeft = ({ remaining, step, changes, repeats }: Count): number =>
  changes < CHANGES_FOR_COST || repeats > changes ? remaining : Math.floor(remaining / step);

export class Quotas {
  /** Quotas have no names, but a server lists them in the same order each time. */
  readonly #counts: (Count | undefined)[] = [];
  /** What the latest request that was accepted said. */
  #accepted: { quotas: Quota[]; at: number } | undefined;

  /** When one more may go. Requests in flight are taken as not yet counted by the server. */
  readyAt(inFlight: number): number {
    let at = 0;
    for (const count of this.#counts) {
      if (!count || requestsLeft(count) > inFlight || (count.same >= SAME_ANSWERS && count.remaining > 0)) continue;
      // A reset may free the whole quota or one request of it, so one goes ahead to find out.
      at = Math.max(at, inFlight > 0 ? Infinity : (count.refilledAt ?? count.resetAt + count.marginMs));
    }
    return at;
  }

  describe(now: number): string | undefined {
    const until = this.spentUntil;
    return until > now ? `has no requests left until ${shownTime(until, now)}` : undefined;
  }

  /** The latest reset among the quotas that are used up, or 0. */
  get spentUntil(): number {
    return this.readyAt(0);
  }

  /** Takes up a wait that an earlier lease began. */
  restore(spentUntil: number): void {
    this.#counts[0] = countOf(0, spentUntil, 0, 0, 0);
  }

  /** A limit that shows only in its refusals' headers has no count to keep to, so its pace must be found. */
  #wasCountedDown(index: number, resetAt: number, inFlight: number): boolean {
    if (!this.#accepted) return true;
    const { remaining, windowMs, resetMs = windowMs } = this.#accepted.quotas[index] ?? {};
    if (remaining === undefined || resetMs === undefined) return false;
    const isSameWindow = Math.abs(this.#accepted.at + resetMs - resetAt) <= SECOND;
    return isSameWindow || remaining <= (inFlight + FEW_LEFT) * (this.#counts[index]?.step || 1);
  }

  /** `inFlight` doesn't count this request. */
  hear({ kind, quotas }: Answer, sentAt: number, now: number, inFlight: number): void {
    if (kind === 'accepted') this.#accepted = { quotas, at: now };
    for (let index = 0; index < Math.max(quotas.length, this.#counts.length); index++) {
      const { remaining, windowMs, resetMs = windowMs } = quotas[index] ?? {};
      let count = this.#counts[index];
      // No run waits for a reset that is so far off, and some APIs go on answering.
      if (remaining === undefined || remaining === Infinity || resetMs === undefined || resetMs >= LONGEST_WAIT) {
        if (count && sentAt >= (count.refilledAt ?? count.resetAt)) this.#counts[index] = undefined;
        continue;
      }
      if (kind === 'refused' && remaining < 1) {
        if (!this.#wasCountedDown(index, now + resetMs, inFlight)) continue;
        if (count?.refilledAt !== undefined && sentAt >= count.heardAt) count.refill.ruleOut();
      }
      if (count) update(count, Math.floor(remaining), resetMs, sentAt, now);
      else count = countOf(Math.floor(remaining), now + resetMs, now, 1, resetMs >= LONG_RESET_MS ? SECOND : 0);
      this.#counts[index] = count;
      if (kind === 'accepted') inferCost(count, Math.floor(remaining));
      if (windowMs) inferReset(count, remaining, windowMs, now);
      else inferRefill(count, remaining, resetMs, now);
    }
  }
}

/** Whether the window is fixed or slides, it has room again once the oldest of the requests that filled it has left it. */
function inferReset(count: Count, remaining: number, windowMs: number, now: number): void {
  count.window ??= { size: 0, answeredAt: [] };
  const { window } = count;
  const { answeredAt } = window;
  window.size = Math.max(window.size, remaining + 1);
  answeredAt.push(now);
  while (answeredAt.length > window.size || (answeredAt[0] as number) <= now - windowMs) answeredAt.shift();
  count.resetAt = (answeredAt[0] as number) + windowMs;
  count.marginMs = 0;
}

function inferRefill(count: Count, remaining: number, resetMs: number, now: number): void {
  count.refill.hear(remaining, resetMs, now);
  if (count.heardAt < now) return;
  const waitMs = count.refill.waitFor(count.step || 1, remaining, resetMs);
  count.refilledAt = waitMs < resetMs ? now + waitMs : undefined;
}

/** Only from requests that were accepted: a refusal's 0 comes sooner than their counts, and would hide them. */
function inferCost(count: Count, remaining: number): void {
  const last = count.lastAccepted ?? 0;
  count.lastAccepted = remaining;
  // A count stops at 0, whatever the request cost.
  if (remaining <= 0 || last <= 0) return;
  count.step = commonDivisor(Math.abs(remaining - last), count.step);
  if (remaining === last) count.repeats++;
  else count.changes++;
}

function update(count: Count, remaining: number, resetMs: number, sentAt: number, now: number): void {
  count.same = count.same > 0 && remaining === count.remaining ? count.same + 1 : 0;
  // A reset of 0 shows that the server rounds down.
  if (resetMs >= LONG_RESET_MS || resetMs <= 0) count.marginMs = SECOND;
  const isNewer = sentAt >= count.heardAt;
  if (remaining > count.remaining && !isNewer) return;
  const resetAt = now + Math.max(0, resetMs);
  const isSameWindow = remaining <= count.remaining && sentAt < count.resetAt && resetAt <= count.resetAt + SECOND;
  // Resets are mostly rounded up, so the earliest is the nearest to the truth.
  count.resetAt = isSameWindow ? Math.min(count.resetAt, resetAt) : resetAt;
  count.remaining = remaining;
  count.heardAt = now;
}
