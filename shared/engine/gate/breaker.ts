// Notices that an origin is down, and lets one probe at a time through until it is back or has been down too long.

import { type ErrorKind, RecordError } from '../../core/errors.ts';
import { SECOND } from '../../core/units.ts';
import type { Job } from '../../job/index.ts';
import { hasStatus } from '../../job/schema/quantities.ts';
import { UNAVAILABLE } from '../../pipeline/classify/retry-policy.ts';
import { type Exchange, isSuccess } from '../../pipeline/stages.ts';
import { askedWait } from '../../response/rate-limit/index.ts';
import { HttpFailure } from '../../transport/failure.ts';
import { NEVER } from '../lane/waker.ts';
import { isLoginLimitOverBy } from './login-pace.ts';

/** So many different records must fail in a row. Fewer are left to their own retries. */
const RECORDS_IN_A_ROW = 8;
const PROBE_GAP_MS = { least: 250, most: 15 * SECOND };

/** It is saved with the lane, since a long outage outlasts a lease. */
export interface BreakerState {
  hasAnswered?: true;
  outage?: { since: number; failedAt?: number; probes: number; probeAt: number; kind: ErrorKind; message: string };
}

/** For a request that had no token, it is the token server's. A success whose body was lost is no answer. */
function statusOf(exchange: Exchange): number | undefined {
  const { reply, failure } = exchange;
  if (!(failure instanceof HttpFailure)) return reply?.status;
  if (!reply) return failure.status;
  const isLost = failure.isNetwork && !(exchange.kind === 'unanswered' && exchange.hasKeptBytes);
  return isLost && isSuccess(reply.status) ? undefined : reply.status;
}

/** No lower pace helps the records that wait for one token. */
const isLoginBarred = ({ reply, failure }: Exchange, latestAt: number): boolean =>
  !reply && isLoginLimitOverBy(failure, latestAt);

/** How long one record's retries take, apart from the requests themselves. */
function usualWaitMs({ max, delay, factor, maxDelay }: Job['retry']): number {
  let total = 0;
  for (let retries = 0; retries < Math.min(max, 64); retries++) total += Math.min(delay * factor ** retries, maxDelay);
  return total;
}

export class Breaker {
  readonly state: BreakerState;
  readonly #origin: string;
  /** The records that have failed since the last answer. */
  readonly #failed = new Set<string>();
  /** When the latest request that was answered was sent. */
  #workedAt = 0;
  /** Not counting a probe. */
  #inFlight = 0;
  #isProbing = false;
  #isDenying = false;

  constructor(origin: string, state: BreakerState = {}) {
    this.#origin = origin;
    this.state = state;
  }

  /** While a request from before is in flight, it may yet show that the origin is up. */
  get isDeclared(): boolean {
    return this.state.outage !== undefined && this.#inFlight === 0;
  }

  /** When a task that was told to wait should ask again. */
  get opensAt(): number {
    if (this.#isDenying) return 0;
    return this.#isProbing ? NEVER : (this.state.outage?.probeAt ?? 0);
  }

  /** Time alone shows nothing: the run may have been interrupted or paused since the last probe. */
  #hasGivenUp(retry: Job['retry']): boolean {
    const { outage, hasAnswered } = this.state;
    if (!outage || !this.isDeclared) return false;
    const downMs = (outage.failedAt ?? outage.since) - outage.since;
    return downMs >= retry.outage || (!hasAnswered && outage.probes >= retry.max && downMs >= usualWaitMs(retry));
  }

  /** After `probe`, call `end` whether or not it was sent. */
  admit(retry: Job['retry'], now: number): 'send' | 'probe' | 'wait' | RecordError {
    const { outage } = this.state;
    if (!outage) return 'send';
    const hasGivenUp = this.#hasGivenUp(retry);
    this.#isDenying = hasGivenUp;
    // Once it has given up, a rare probe lets a long run recover.
    if (!this.#isProbing && now >= outage.probeAt + (hasGivenUp ? PROBE_GAP_MS.most : 0)) {
      this.#isProbing = true;
      return 'probe';
    }
    if (!hasGivenUp) return 'wait';
    const seconds = Math.round((now - outage.since) / SECOND);
    return new RecordError(
      outage.kind,
      `It was not sent, because ${this.#origin} has been down for ${seconds} s. ${outage.message}`,
    );
  }

  begin(isProbe: boolean): void {
    if (!isProbe) this.#inFlight++;
  }

  end(wasSent: boolean, isProbe: boolean): void {
    if (isProbe) this.#isProbing = false;
    else if (wasSent) this.#inFlight--;
  }

  /** A request that was sent then has shown that the origin is up. */
  noteUp(sentAt: number): void {
    this.state.outage = undefined;
    this.#isDenying = false;
    this.#workedAt = Math.max(this.#workedAt, sentAt);
    if (this.#failed.size > 0) this.#failed.clear();
  }

  /** Takes note of an exchange that has ended. Gives whether an outage explains its failure. */
  note(exchange: Exchange, retry: Job['retry'], isProbe: boolean, now: number): boolean {
    const { attempt, reply, failure, sentAt = now } = exchange;
    const { state } = this;
    const status = statusOf(exchange);
    const lost = failure instanceof HttpFailure && failure.isNetwork ? failure : undefined;
    if (status) state.hasAnswered = true;
    const isDown = status ? hasStatus(UNAVAILABLE, status) || isLoginBarred(exchange, now + retry.outage) : lost;
    if (!isDown) {
      if (status) this.noteUp(sentAt);
      return false;
    }

    // A job that says how often to retry gets exactly that.
    if (retry.isExact) return false;
    const { index, path, firstTriedAt = sentAt } = attempt.task;
    // A record that kept failing while others got through says nothing about the origin.
    if (firstTriedAt >= this.#workedAt && !state.outage) this.#failed.add(`${index}/${path}`);
    if (!state.outage && this.#failed.size < RECORDS_IN_A_ROW) return false;
    const cause = failure ?? new RecordError('status', `The server answered ${status}.`);
    const last = { kind: cause.kind, message: attempt.redactor.mask(cause.message) };
    const { since = now, probes = 0 } = state.outage ?? {};
    const isRepeatable = attempt.request?.idempotent || exchange.resultLink !== undefined || lost?.sent === false;
    // A probe that can't be sent again costs a record, so those are rarer.
    const usualMs = Math.min(Math.max((now - since) / (isRepeatable ? 10 : 2), PROBE_GAP_MS.least), PROBE_GAP_MS.most);
    const gapMs = Math.max(usualMs, reply ? Math.min(askedWait(reply.status, reply.headers, now), retry.outage) : 0);
    const giveUpAt = since + retry.outage;
    const probeAt = Math.ceil(now < giveUpAt ? Math.min(now + gapMs, giveUpAt) : now + gapMs);
    state.outage = { since, failedAt: now, probes: probes + Number(isProbe), probeAt, ...last };
    this.#isDenying = this.#hasGivenUp(retry);
    return isRepeatable && !this.#isDenying;
  }
}
