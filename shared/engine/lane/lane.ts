// A lane executes tasks, many at once, and now and then commits what they came to.

import type { LoginGate } from '../../auth/scheme.ts';
import { MINUTE } from '../../core/units.ts';
import { hasPoll, hasRate } from '../../job/chain.ts';
import { membersOf } from '../../pipeline/batch/members.ts';
import { BodyFiles } from '../../pipeline/body-files.ts';
import { unfinishedOutcome } from '../../pipeline/conclude/fail.ts';
import { postpone } from '../../pipeline/conclude/index.ts';
import { type Environment, openContext, type TaskContext } from '../../pipeline/context.ts';
import type { EarlyPage } from '../../pipeline/execute.ts';
import type { Divided, Outcome } from '../../pipeline/outcome.ts';
import type { Task } from '../../pipeline/task.ts';
import type { Destination } from '../gate/destinations.ts';
import { LaneGate, longestAttemptMs } from '../gate/gate.ts';
import { SharedLimits } from '../gate/shared-limits.ts';
import { LONGEST_IDLE_MS } from '../lease/lease.ts';
import { saveRows } from '../merge/parts.ts';
import { TOO_MANY_FAILURES } from '../publish/summary.ts';
import { factsOf, isOutOfTime, mustLeave, type Run } from '../run.ts';
import { widestLaneOf } from '../sizes.ts';
import { Backlog } from './backlog/backlog.ts';
import { InFlight } from './in-flight.ts';
import { Journal } from './journal.ts';
import { type LaneState, withInheritedCookies } from './lane-state.ts';
import { type LaneStore, LOGIN_REFUSED, noteLogin, stopReason } from './lane-store.ts';
import { type Prefetch, ReadAhead } from './read-ahead.ts';
import { NEVER, Waker } from './waker.ts';

const FAILURES_LINGER_MS = 250;
const DESCRIBE_PACE_MS = 1000;
/** Pages that were read ahead go with the lease, so it outlasts a second retry's wait for their sake. */
const IDLE_WITH_PAGES_MS = 3000;

/** The state is not committed yet. Without `isDone`, the lane goes on under another lease. */
export interface LaneEnd {
  state: LaneState;
  isDone: boolean;
  /** It has got something done since its last commit. */
  hasNews: boolean;
  notBefore?: number;
}

class Lane {
  readonly #run: Run;
  readonly #store: LaneStore;
  readonly #context: TaskContext;
  readonly #concurrency: number;
  readonly #isPaced: boolean;
  readonly #polls: boolean;
  readonly #journal: Journal;
  readonly #backlog: Backlog;
  readonly #gate: LaneGate;
  readonly #shared: SharedLimits;
  readonly #readAhead: ReadAhead;
  readonly #inFlight: InFlight;
  readonly #waker: Waker;
  /** The commit, sync or load of tasks that is under way. Tasks go on meanwhile. */
  #storage: Promise<void> | undefined;
  #committed: { at: number; failures: number };
  #syncAt: number;
  #describeAt = 0;
  /** Idle time counts from the last completed task or early page, or tasks that are only ever postponed could keep a worker for minutes. */
  #busyAt: number;

  constructor(run: Run, state: LaneState, store: LaneStore, context: TaskContext, shared: SharedLimits) {
    const { runtime, job, sizes } = run;
    const { lane, plan } = store;
    const now = runtime.clock.now();
    this.#run = run;
    run.shortLeases = state.shortLeases ?? 0;
    this.#store = store;
    this.#context = context;
    this.#concurrency = Math.min(
      widestLaneOf(job, sizes),
      Math.floor((job.concurrency + plan.lanes - 1 - lane) / plan.lanes),
    );
    this.#isPaced = hasRate(job);
    this.#polls = hasPoll(job);
    this.#journal = new Journal(run, lane, plan.total, state);
    this.#waker = new Waker(runtime);
    this.#shared = shared;
    this.#gate = new LaneGate(run, state, store, shared, this.#waker, this.#concurrency);
    this.#backlog = new Backlog(run, store, state, this.#gate, this.#concurrency);
    this.#gate.destinations.hasOtherWork = () => this.#backlog.hasOtherWork;
    this.#gate.destinations.hasWaitingWork = () => !this.#backlog.isEmpty;
    this.#readAhead = new ReadAhead(job, this.#concurrency, this.#journal);
    this.#inFlight = new InFlight(run, context, this.#gate, this.#waker);
    this.#committed = { at: now, failures: state.tally.fatal };
    this.#syncAt = now + (store.syncEveryMs ?? NEVER);
    this.#busyAt = now;
  }

  readonly acquireLogin: LoginGate = (...given) => this.#gate.acquireLogin(...given);

  async work(): Promise<LaneEnd> {
    try {
      await this.#backlog.restore(this.#journal.state);
      return await this.#loop();
    } catch (error) {
      const [untaken] = await Promise.all([this.#inFlight.abandon(error), this.#storage]);
      // Their bodies hold room that the process's other runs need.
      for (const finished of untaken)
        if ('prefetch' in finished) this.#readAhead.arrived(finished.prefetch, finished.page);
      this.#readAhead.clear();
      throw error;
    } finally {
      this.#waker.close();
    }
  }

  async #loop(): Promise<LaneEnd> {
    const [run, backlog, inFlight] = [this.#run, this.#backlog, this.#inFlight];
    const { runtime } = run;
    for (;;) {
      for (const finished of inFlight.takeFinished()) {
        if ('prefetch' in finished) this.#keepEarly(finished.prefetch, finished.page);
        else this.#record(finished.task, finished.outcome, finished.waitsFor);
      }

      const now = runtime.clock.now();
      const pausedUntil = this.#shared.followPauses();
      const { deadline } = run;
      const stop = stopReason(run, this.#journal.state, this.#store);
      const isInterrupted = runtime.interrupted?.aborted === true;
      const isPaused = pausedUntil !== undefined && !stop;
      const isLeaving =
        isPaused || mustLeave(run, stop ? run.sizes.commitEveryMs : longestAttemptMs(run) + 2 * LONGEST_IDLE_MS);
      const takeUpTo = stop ? NEVER : now;
      if (stop || isInterrupted)
        inFlight.recall(isInterrupted || (stop !== TOO_MANY_FAILURES && stop !== LOGIN_REFUSED));
      if (!isLeaving) this.#startTasks(takeUpTo, stop);
      if (now >= this.#describeAt) this.#describePace(now);
      this.#journal.showProgress();

      if (this.#storage) {
        await this.#waker.sleep(NEVER);
        continue;
      }
      const hasRoom = !isLeaving && inFlight.load < this.#mostLoad;
      const dueAt = Math.min(backlog.dueAt(now, inFlight.load), deadline);
      if (inFlight.size === 0 && isPaused && !backlog.isEmpty) return this.#end(pausedUntil);
      if (inFlight.size === 0 && (backlog.isEmpty || isLeaving))
        return this.#end(stop || backlog.isEmpty || !backlog.isIdle(now) ? undefined : dueAt);
      const commitAt = this.#commitAt();
      // Rule: release-for-long-wait
      const isIdle = inFlight.size === 0 && dueAt > Math.max(now, this.#busyAt + this.#mostIdleMs);
      if (now >= commitAt) this.#inBackground(this.#commit());
      else if (now >= this.#syncAt) this.#inBackground(this.#sync());
      else if (hasRoom && backlog.needsLoad(takeUpTo)) this.#inBackground(backlog.load());
      else if (isIdle) return this.#end(dueAt);
      else await this.#waker.sleep(Math.min(commitAt, this.#syncAt, stop ? NEVER : hasRoom ? dueAt : deadline));
    }
  }

  get #mostIdleMs(): number {
    const run = this.#run;
    const keepsPages = this.#readAhead.isHolding && !mustLeave(run, longestAttemptMs(run) + 2 * IDLE_WITH_PAGES_MS);
    return keepsPages ? IDLE_WITH_PAGES_MS : LONGEST_IDLE_MS;
  }

  get #mostLoad(): number {
    // Polls that are due would fill a short queue, and new records would start their long waits only afterwards.
    if (this.#polls) return this.#concurrency;
    return Math.min(this.#concurrency, this.#inFlight.load + this.#gate.destinations.room);
  }

  #startTasks(takeUpTo: number, stop: string | undefined): void {
    const { state } = this.#journal;
    const inFlight = this.#inFlight;
    const mostLoad = this.#mostLoad;
    while (inFlight.load < mostLoad && !this.#journal.isFull) {
      const { task, destination } = this.#backlog.take(takeUpTo, inFlight.load) ?? {};
      if (!task) {
        const prefetch =
          stop || this.#backlog.isHeldUp || this.#backlog.needsLoad(takeUpTo) ? undefined : this.#readAhead.take();
        if (!prefetch) return;
        inFlight.startEarly(prefetch);
      } else if (stop) {
        state.stopped = stop;
        const records = membersOf(task).map((each) => ({
          task: each,
          outcome: unfinishedOutcome(this.#context, each, stop),
        }));
        this.#record(task, task.members ? { kind: 'divided', records, next: [] } : (records[0]?.outcome as Outcome));
      } else inFlight.start(withInheritedCookies(state, task), destination, this.#readAhead.claim(task));
    }
  }

  #keepEarly(prefetch: Prefetch, page: EarlyPage): void {
    this.#readAhead.arrived(prefetch, page);
    if (page.exchange) this.#busyAt = this.#run.runtime.clock.now();
  }

  /** All at once, so that any commit holds either the task or everything that it led to. */
  #record(task: Task, given: Outcome, waitsFor?: Destination): void {
    const isCompleted = given.kind !== 'postponed' && given.kind !== 'divided';
    const waitMs = isCompleted ? this.#readAhead.waitToRepeat(task, given) : undefined;
    const outcome =
      waitMs === undefined ? given : postpone(task, { notBefore: this.#run.runtime.clock.now() + waitMs });
    if (outcome.kind === 'postponed') {
      this.#backlog.add(outcome.task, waitsFor);
      this.#backlog.done(task);
      return;
    }
    if (outcome.kind === 'divided') this.#recordBatch(task, outcome);
    else {
      this.#journal.add(task, outcome, this.#backlog.replace(task, outcome));
      this.#readAhead.update(task, outcome);
      noteLogin(this.#run.job, this.#journal.state, task, outcome);
    }
    this.#backlog.done(task);
    this.#busyAt = this.#run.runtime.clock.now();
    if (this.#gate.hasNewHold && this.#store.plan.lanes > 1) this.#syncAt = 0;
    this.#gate.hasNewHold = false;
  }

  #recordBatch(batch: Task, { whole, records, next }: Divided): void {
    for (const { task, outcome } of records)
      this.#journal.add(task, outcome, outcome.kind !== 'continued' && this.#backlog.replace(task, outcome));
    for (const task of next) this.#backlog.add(task);
    if (!whole) return;
    this.#journal.addRequest(batch, whole);
    noteLogin(this.#run.job, this.#journal.state, batch, whole);
  }

  #describePace(now: number): void {
    this.#journal.notePace(this.#gate.destinations.describe(now));
    this.#describeAt = now + DESCRIBE_PACE_MS;
  }

  #inBackground(work: Promise<void>): void {
    this.#storage = work
      .catch((error) => this.#inFlight.fail(error))
      .then(() => {
        this.#storage = undefined;
        this.#waker.wake();
      });
  }

  #commitAt(): number {
    const { group } = this.#gate;
    const isGroupComplete =
      group.size > 0 && (group.size === this.#inFlight.size || this.#isPaced || this.#backlog.isHeldUp);
    if (this.#journal.isFull || this.#backlog.needsCommit || isGroupComplete) return 0;
    return Math.min(this.#committed.at + this.#run.commitEveryMs, group.dueAt, this.#failuresDueAt());
  }

  /** The other lanes count this one's failures only once they are committed. */
  #failuresDueAt(): number {
    const { maxFailures } = this.#run.job;
    const { fatal } = this.#journal.state.tally;
    if (maxFailures === undefined || this.#store.plan.lanes === 1 || fatal <= this.#committed.failures) return NEVER;
    return fatal + this.#store.news().failuresElsewhere > maxFailures ? 0 : this.#committed.at + FAILURES_LINGER_MS;
  }

  async #save(): Promise<LaneState> {
    this.#journal.state.destinations = this.#gate.destinations.save();
    const { toDo, spill } = this.#backlog.snapshot(this.#inFlight.snapshot());
    return Object.assign(await this.#journal.save(toDo), await spill());
  }

  async #commit(): Promise<void> {
    const letGroupGo = this.#gate.group.beginCommit();
    const { hasNews } = this.#journal;
    const state = await this.#save();
    await this.#store.commit(state, hasNews);
    letGroupGo();
    this.#committed = { at: this.#run.runtime.clock.now(), failures: state.tally.fatal };
  }

  async #sync(): Promise<void> {
    this.#syncAt = NEVER;
    await this.#store.sync(this.#journal.state.holds);
    this.#syncAt = Math.min(this.#syncAt, this.#run.runtime.clock.now() + (this.#store.syncEveryMs ?? NEVER));
  }

  async #end(notBefore: number | undefined): Promise<LaneEnd> {
    const { runtime, id, job } = this.#run;
    if (notBefore && notBefore > runtime.clock.now() + MINUTE && this.#store.lane === 0)
      runtime.log('info', `Waiting until ${new Date(notBefore).toISOString()} for the next request.`, {
        run: id,
        job: job.name,
      });
    if (this.#run.hasProgressed) this.#journal.state.shortLeases = undefined;
    else if (isOutOfTime(this.#run, longestAttemptMs(this.#run) + 2 * LONGEST_IDLE_MS))
      this.#journal.state.shortLeases = this.#run.shortLeases + 1;
    this.#readAhead.clear();
    if (!this.#backlog.isEmpty) this.#gate.destinations.suspend();
    if (this.#backlog.isEmpty) this.#journal.notePace(undefined);
    else this.#describePace(runtime.clock.now());
    this.#journal.showProgress();
    const { hasNews } = this.#journal;
    return { state: await this.#save(), isDone: this.#backlog.isEmpty, hasNews, notBefore };
  }
}

export async function workLane(
  run: Run,
  state: LaneState,
  store: LaneStore,
  environment: Environment = run.runtime,
): Promise<LaneEnd> {
  const files = new BodyFiles(
    run.runtime.blobs,
    `${run.folder}files/`,
    () => run.work.locate('names/'),
    (task, rows) => saveRows(run.work, task, rows),
  );
  const shared = new SharedLimits(run, state);
  await shared.open();
  let lane: Lane;
  const logins: LoginGate | undefined = environment.replay ? undefined : (...given) => lane.acquireLogin(...given);
  const context = await openContext(factsOf(run), environment, files, widestLaneOf(run.job, run.sizes), logins);
  try {
    lane = new Lane(run, state, store, context, shared);
    return await lane.work();
  } finally {
    await shared.close();
    await context.connections.destroy();
  }
}
