// When a lane's requests may go. In order: a pause, the hold after a 429, an outage, the origin's share, `rate.inFlight`,
// the job's rate, the intent log for a request that isn't idempotent, and the pace that the API has shown it will take.

import type { EndLogin } from '../../auth/scheme.ts';
import { MINUTE, SECOND } from '../../core/units.ts';
import { jobAt } from '../../job/chain.ts';
import type { LaterPermit, Permit, PreparedRequest, SendGate, SendPermit, Unsent } from '../../pipeline/stages.ts';
import { LONGEST_WAIT } from '../../response/rate-limit/named-wait.ts';
import { LoginPutOff } from '../../transport/failure.ts';
import { CommitGroup } from '../lane/commit-group.ts';
import type { LaneState } from '../lane/lane-state.ts';
import { type LaneStore, stopReason } from '../lane/lane-store.ts';
import { NEVER, type Waker } from '../lane/waker.ts';
import { LONGEST_IDLE_MS } from '../lease/lease.ts';
import { mustLeave, type Run } from '../run.ts';
import { Admission } from './admission.ts';
import { type Destination, Destinations } from './destinations.ts';
import { JobRate } from './job-rate.ts';
import { digestOf } from './key-item.ts';
import { mergeHolds } from './pacer.ts';
import { recordsChooseOrigin } from './record-origins.ts';
import type { SharedLimits } from './shared-limits.ts';
import { later, type Ticket, Waits } from './ticket.ts';

const LONGEST_ATTEMPT_MS = 13 * MINUTE;
/** Such waits come of trying a faster pace, and the pace says more of why the run is slow. */
const SHORT_HOLD_MS = 2 * SECOND;

export const longestAttemptMs = ({ job }: Pick<Run, 'job'>): number => job.longestAttemptMs ?? LONGEST_ATTEMPT_MS;

/** A hold is passed on under this name too if load caused it, so that the other lanes slow down as well. */
const overloadName = ({ key }: Destination): string => digestOf(`overload ${key}`);

export class LaneGate {
  /** After a fault, nothing more may go. */
  isClosed = false;
  /** The other lanes have yet to hear of a hold. */
  hasNewHold = false;
  readonly destinations: Destinations;
  readonly group: CommitGroup;
  readonly #run: Run;
  readonly #state: LaneState;
  readonly #store: LaneStore;
  readonly #waker: Waker;
  readonly #shared: SharedLimits;
  readonly #waits: Waits;
  readonly #admission: Admission;
  readonly #jobRate: JobRate;

  constructor(run: Run, state: LaneState, store: LaneStore, shared: SharedLimits, waker: Waker, concurrency: number) {
    this.destinations = Destinations.resume(
      run.runtime.ledger,
      `${run.id}/${store.lane}`,
      concurrency,
      state.destinations,
    );
    this.destinations.shared = run.runtime.limiters;
    this.destinations.expectsOthers = recordsChooseOrigin(run.job);
    this.destinations.hasOtherLanes = store.plan.lanes > 1;
    state.holds &&= mergeHolds(run.runtime.clock.now(), state.holds);
    this.group = new CommitGroup(run.runtime.clock, run.sizes);
    this.#run = run;
    this.#state = state;
    this.#store = store;
    this.#waker = waker;
    this.#shared = shared;
    this.#waits = new Waits(run.runtime.clock, () => this.#isShut);
    this.#admission = new Admission(this.destinations, run, this.#waits);
    this.#jobRate = new JobRate(run, state, shared, this.#waits);
  }

  async acquire(ticket: Ticket, attempt: PreparedRequest): Promise<Permit> {
    const { runtime, job, delivery } = this.#run;
    const [admission, jobRate] = [this.#admission, this.#jobRate];
    const { task, request, isKeyed, rate } = attempt;
    const { retry } = jobAt(job, task);
    const destination = this.destinations.of(attempt, admission.endpointOf(task));
    if (attempt.expireToken) this.destinations.login?.origin.breaker.noteUp(runtime.clock.now());
    const reading = this.#shared.refresh(attempt);
    if (reading) await reading;
    if (this.destinations.hasOtherLanes)
      this.#tellOfOtherLanes(destination.limiter, this.#store.news().holds?.[overloadName(destination)]);
    const refusal = this.#refusal(attempt, destination) ?? admission.enter(ticket, destination, retry);
    if (refusal) return refusal;
    const crowded =
      rate?.inFlight &&
      ((await jobRate.takePlace(ticket, attempt, rate.key, rate.inFlight)) ?? this.#refusal(attempt, destination));
    if (crowded) return crowded;

    // Rule: intent-log
    const needsLog = !attempt.resultLink && (isKeyed || !request.idempotent);
    // The slot is taken before the commit, so that the two waits overlap. One that the limiter would let pass is not.
    const takesSlotLast = Boolean(rate?.intervalMs) && admission.mustQueue(ticket, destination);
    const paced = rate?.intervalMs && !takesSlotLast ? rate : undefined;
    const askedAt = paced ? runtime.clock.now() : 0;
    let slot = paced ? await jobRate.takeSlot(ticket, paced) : 0;
    if (typeof slot !== 'number') return slot;
    // With `order`, the record before it must be committed first, or a takeover would send that one again after this one.
    const needsCommit = needsLog || (job.order !== undefined && request.method !== 'GET');
    if (needsCommit && !(await this.#waits.for(ticket, (done) => this.#joinCommit(ticket, needsLog, done))))
      return later({});
    const committedAt = needsCommit ? runtime.clock.now() : undefined;
    if (paced) {
      jobRate.noteReady(askedAt);
      slot = await jobRate.awaitSlot(ticket, attempt, paced, slot);
      if (typeof slot !== 'number') return slot;
    }

    this.destinations.noteReady(runtime.clock.now() - ticket.startedAt);
    const mustQueue = takesSlotLast || admission.mustQueue(ticket, destination);
    try {
      const held = mustQueue && (await admission.queue(ticket, destination, retry));
      if (held) return held;
      if (mustQueue && rate?.intervalMs) slot = await jobRate.awaitSlot(ticket, attempt, rate, slot);
      if (typeof slot !== 'number') return slot;
      const hasWaited = mustQueue || rate || needsCommit;
      const late =
        hasWaited && (this.#refusal(attempt, destination) ?? admission.askBreaker(ticket, destination, retry));
      if (late) return late;
      admission.send(ticket, destination);
    } finally {
      if (mustQueue) admission.leaveQueue(ticket, destination);
    }
    // The lane may have been keeping the queue short.
    if (destination.limiter.gapMs > 0) this.#waker.wake();
    this.#shared.noteSent();
    ticket.isKeyed = isKeyed && request.idempotent;
    const release: SendPermit['release'] = (exchange, pushback) => {
      const { waitMs = 0 } = pushback;
      if (committedAt !== undefined) this.group.noteAnswer(committedAt);
      const isExcused = admission.answer(ticket, destination, retry, exchange, pushback);
      if (waitMs > 0 && waitMs < LONGEST_WAIT) this.#hold(attempt, destination, waitMs);
      this.leave(ticket);
      return isExcused;
    };
    return { kind: 'send', cutoff: ticket.cutoff, endsAt: delivery.endsAt, loggedAt: ticket.loggedAt, release };
  }

  #tellOfOtherLanes(limiter: Destination['limiter'], heldUntil = 0): void {
    const { plan, lanesEnded } = this.#store;
    limiter.hear({ lanes: plan.lanes - (lanesEnded?.() ?? 0), heldUntil }, this.#run.runtime.clock.now());
  }

  async acquireLogin(server: string, account: string, isBegun: boolean): Promise<EndLogin> {
    const pace = this.destinations.loginPaceOf(server);
    if (this.destinations.hasOtherLanes) this.#tellOfOtherLanes(pace.limiter);
    const end = await pace.acquire(account, isBegun, this.#run.runtime.clock, () => this.#isShut);
    if (!end) throw new LoginPutOff();
    return end;
  }

  withoutToken(ticket: Ticket, unsent: Unsent): ReturnType<SendGate['withoutToken']> {
    if (unsent.failure instanceof LoginPutOff) return later({});
    return this.#admission.withoutToken(ticket, unsent, jobAt(this.#run.job, ticket.task).retry);
  }

  /** When a task that waits for room at `destination` may be started. `isSpare`: no other origin has work for the place. */
  opensAt(destination: Destination, isSpare: boolean): number {
    const isCrowded = this.destinations.isFull(destination) || (!isSpare && this.destinations.hasItsShare(destination));
    return isCrowded ? NEVER : destination.origin.breaker.opensAt;
  }

  /** When the latest wait ends that a 429 has named, or 0. */
  get heldUntil(): number {
    return this.#state.holds ? Math.max(0, ...Object.values(this.#state.holds)) : 0;
  }

  /** For a task that is starting, and is known to be headed there. */
  reserve(ticket: Ticket, destination: Destination): void {
    this.#admission.reserve(ticket, destination);
  }

  /** Call it when a task has ended, however far it got. */
  leave(ticket: Ticket): void {
    ticket.place?.release();
    ticket.place = undefined;
    this.#admission.leave(ticket);
  }

  #hold(request: PreparedRequest, destination: Destination, waitMs: number): void {
    const now = this.#run.runtime.clock.now();
    const until = Math.ceil(now + waitMs);
    const holds = { [digestOf(request.holdKey)]: until };
    if (this.destinations.hasOtherLanes && destination.limiter.isOverloaded) holds[overloadName(destination)] = until;
    this.#state.holds = mergeHolds(now, this.#state.holds, holds);
    this.hasNewHold = true;
    this.#noteHold(destination, until);
    this.#shared.hold(request, until);
  }

  /** A slow commit can keep a request until too little time is left for its answer. */
  get #isShut(): boolean {
    const run = this.#run;
    return (
      this.isClosed ||
      this.#shared.isPaused ||
      mustLeave(run, longestAttemptMs(run)) ||
      stopReason(run, this.#state, this.#store) !== undefined
    );
  }

  #refusal(request: PreparedRequest, destination: Destination): LaterPermit | undefined {
    if (this.#isShut) return later({});
    if (this.#run.isLeaseEnding?.()) return later({ notBefore: this.#run.runtime.clock.now() + LONGEST_IDLE_MS });
    const [own, others] = [this.#state.holds, this.#store.news().holds];
    const name = own || others ? digestOf(request.holdKey) : '';
    const until = Math.max(own?.[name] ?? 0, others?.[name] ?? 0, this.#shared.heldUntil(request));
    if (until === 0 || until <= this.#run.runtime.clock.now()) return undefined;
    this.#noteHold(destination, until);
    return later({ notBefore: until, slot: undefined });
  }

  #noteHold(destination: Destination, until: number): void {
    if (until - this.#run.runtime.clock.now() > SHORT_HOLD_MS) destination.heldUntil = until;
  }

  #joinCommit(ticket: Ticket, needsLog: boolean, letGo: () => void): () => void {
    this.#waker.wake();
    return this.group.join(ticket, needsLog, letGo);
  }
}
