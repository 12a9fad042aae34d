// The tasks that a lane is executing, and the outcomes that it has yet to take.

import { RecordError } from '../../core/errors.ts';
import { once } from '../../core/once.ts';
import type { TaskContext } from '../../pipeline/context.ts';
import { type EarlyPage, execute, executeFetched, fetchEarly } from '../../pipeline/execute.ts';
import { writeDepth } from '../../pipeline/incremental/writes.ts';
import type { Outcome } from '../../pipeline/outcome.ts';
import type { SendGate } from '../../pipeline/stages.ts';
import type { Task } from '../../pipeline/task.ts';
import { Cutoff } from '../../transport/cutoff.ts';
import type { Destination } from '../gate/destinations.ts';
import type { LaneGate } from '../gate/gate.ts';
import type { Ticket } from '../gate/ticket.ts';
import type { RecordTurns } from '../rerun/record-turns.ts';
import { executeNoted } from '../rerun/sent-notes.ts';
import type { Run } from '../run.ts';
import type { Prefetch } from './read-ahead.ts';
import { NEVER, type Waker } from './waker.ts';

const RECALLED = new RecordError('stopped', 'The request was cancelled.');

/** More of them do take places, which bounds the tasks that every commit holds. */
const MOST_ASIDE = 1024;

export const loadRecordTurns = once(() => import('../rerun/record-turns.ts'));

export type Finished =
  { task: Task; outcome: Outcome; waitsFor?: Destination } | { prefetch: Prefetch; page: EarlyPage };

const ticketFor = (task: Task, cutoff: Cutoff, isEarly: boolean, startedAt: number): Ticket => ({
  task,
  cutoff,
  startedAt,
  isEarly,
  loggedAt: task.listed,
  isKeyed: false,
  cancelWait: undefined,
  destination: undefined,
  waitsFor: undefined,
  isProbe: false,
  stamp: undefined,
  place: undefined,
});

export class InFlight {
  /** A Set's outgrown tables would keep finished tasks alive until the next full collection. */
  readonly #running: Ticket[] = [];
  #finished: Finished[] = [];
  /** Early requests whose task has started, with the way to hand it the page, and those that have ended. */
  readonly #awaited = new Map<Prefetch, (page: EarlyPage) => void>();
  readonly #arrived = new WeakMap<Prefetch, EarlyPage>();
  /** How many wait for another's answer. */
  #aside = 0;
  #fault: { error: unknown } | undefined;
  readonly #run: Run;
  readonly #context: TaskContext;
  readonly #gate: LaneGate;
  readonly #waker: Waker;
  readonly #turns: Promise<RecordTurns> | undefined;

  constructor(run: Run, context: TaskContext, gate: LaneGate, waker: Waker) {
    this.#run = run;
    this.#context = context;
    this.#gate = gate;
    this.#waker = waker;
    if (writeDepth(run.job) > 0)
      this.#turns = loadRecordTurns().then(({ RecordTurns }) => new RecordTurns(run, context));
  }

  get size(): number {
    return this.#running.length;
  }

  /** How much of `concurrency` is taken. A task and the early request that it waits for count as one. */
  get load(): number {
    return this.#running.length - this.#awaited.size - Math.min(this.#aside, MOST_ASIDE);
  }

  /** `prefetch` is the early request for its page. */
  start(task: Task, destination: Destination | undefined, prefetch: Prefetch | undefined): void {
    const ticket = ticketFor(task, new Cutoff(), false, this.#run.runtime.clock.now());
    if (destination) this.#gate.reserve(ticket, destination);
    this.#follow(ticket, async (gate) => {
      const objection = this.#turns && !prefetch && (await (await this.#turns).objection(task));
      if (objection) return { task, outcome: objection };
      const early = prefetch && (await this.#awaitEarly(prefetch)).exchange;
      const { id, descent, runtime } = this.#run;
      const outcome = await (early
        ? executeFetched(task, this.#context, early)
        : descent
          ? executeNoted({ id, descent, runtime }, task, this.#context, gate)
          : execute(task, this.#context, gate));
      return { task, outcome, waitsFor: ticket.waitsFor };
    });
  }

  startEarly(prefetch: Prefetch): void {
    const { task, cutoff } = prefetch;
    this.#follow(ticketFor(task, cutoff, true, this.#run.runtime.clock.now()), async (gate) => {
      let page: EarlyPage = {};
      try {
        page = await fetchEarly(task, this.#context, gate);
        return { prefetch, page };
      } finally {
        this.#arrived.set(prefetch, page);
        this.#awaited.get(prefetch)?.(page);
      }
    });
  }

  async #awaitEarly(prefetch: Prefetch): Promise<EarlyPage> {
    const page =
      this.#arrived.get(prefetch) ?? (await new Promise<EarlyPage>((resolve) => this.#awaited.set(prefetch, resolve)));
    this.#awaited.delete(prefetch);
    return page;
  }

  readonly #standAside = async (until: Promise<unknown>): Promise<void> => {
    this.#aside++;
    this.#waker.wake();
    await until;
    this.#aside--;
  };

  async #follow(ticket: Ticket, work: (gate: SendGate) => Promise<Finished>): Promise<void> {
    this.#running.push(ticket);
    try {
      const finished = await work({
        acquire: (request) => this.#gate.acquire(ticket, request),
        withoutToken: (unsent) => this.#gate.withoutToken(ticket, unsent),
        standAside: this.#standAside,
      });
      this.#finished.push(finished);
    } catch (error) {
      this.fail(error);
    }
    this.#gate.leave(ticket);
    this.#running.splice(this.#running.indexOf(ticket), 1);
    this.#waker.wake();
  }

  /** Shuts the gate at once. The next `takeFinished` throws the error. */
  fail(error: unknown): void {
    this.#fault ??= { error };
    this.#gate.isClosed = true;
  }

  takeFinished(): Finished[] {
    if (this.#fault) throw this.#fault.error;
    const finished = this.#finished;
    this.#finished = [];
    return finished;
  }

  /** The running tasks, as a commit stores them. Take the finished ones first. */
  snapshot(): Task[] {
    return this.#running
      .filter(({ isEarly }) => !isEarly)
      .map(({ task, loggedAt }) => (loggedAt ? { ...task, listed: loggedAt } : task));
  }

  /** Postpones what hasn't been sent, and with `evenIfSent` what can safely be sent again. */
  recall(evenIfSent: boolean): void {
    for (const { cancelWait, loggedAt, isKeyed, cutoff } of this.#running) {
      cancelWait?.();
      if (evenIfSent && (!loggedAt || isKeyed)) cutoff.cut(RECALLED);
    }
  }

  /** After a fault: nothing may be left running when the worker returns. Gives what had not been taken. */
  async abandon(error: unknown): Promise<Finished[]> {
    this.fail(error);
    this.recall(true);
    for (const { cutoff } of this.#running) cutoff.cut(RECALLED);
    while (this.#running.length > 0) await this.#waker.sleep(NEVER);
    return this.#finished;
  }
}
