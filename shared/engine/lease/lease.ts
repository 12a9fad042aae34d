// The lease protocol: how a worker takes, commits and releases a stage, and what a wake-up does with what it finds.
import { randomUUID } from 'node:crypto';
import type { WakeUp } from '../../contracts/messages.ts';
import type { Listing } from '../../core/ports.ts';
import type { Delivery, Handled } from '../request.ts';
import type { Runtime } from '../runtime.ts';
import { Item } from './item.ts';

export interface Stage<State> {
  /** Raised by every release, so that older wake-ups die out. */
  generation: number;
  /** The lease that holds it, if any. */
  owner?: string;
  leaseUntil?: number;
  /** The message that last released it, and what that message must send. Gone once it is taken again. */
  released?: { by: string; followUp: WakeUp[] };
  /** There is nothing to do before then. */
  notBefore?: number;
  /** Leases taken from the dead-letter queue since the last progress. */
  strikes?: number;
  /** Leases that ended in a death or a fault since the last progress. */
  failedLeases?: number;
  /** It was taken from a worker that had died, and has made no progress since. */
  wasTakenOver?: true;
  ended?: true;
  expiresAt?: number;
  /** On the item of a group, or of a lane that has ended: when its run began. */
  runStartedAt?: number;
  state: State;
}

/** The items of lanes and groups may outlast their run's, and its id may then be used again. */
export const isOfEarlierRun = (
  stage: Stage<unknown> | undefined,
  run: { startedAt: number; deadline: number },
): boolean =>
  stage?.runStartedAt === undefined
    ? (stage?.expiresAt ?? Number.POSITIVE_INFINITY) <= run.deadline
    : stage.runStartedAt !== run.startedAt;

// Rule: strikes
const STRIKES = 4;
/** A stage that waits between its failures has a new message each time, so none may reach the dead-letter queue. */
const MOST_FAILED_LEASES = 5 * STRIKES;
/** It replaces any other reason to stop, since only it says that records may be missing. */
export const GIVING_UP = 'its worker failed again and again.';
/** A wake-up this early is waited out, since a queue delay is in whole seconds. */
export const LONGEST_IDLE_MS = 1000;

/** A lease is renewed, and its message hidden again, this often. */
export const RENEW_EVERY_MS = 10_000;
/** After a renewal falls due, this leaves 35 s for an outage of the ledger or a blocked event loop. */
export const LEASE_MS = 45_000;
/** No request starts with less of its lease left. */
const LEASE_RESERVE_MS = 10_000;

class LostLease extends Error {}

export interface Release {
  /** It has made no progress since its last commit. */
  isIdle?: boolean;
  notBefore?: number;
  ended?: true;
  expiresAt?: number;
  runStartedAt?: number;
  /** Default: this stage's next generation, or nothing if it has ended. */
  followUp?: WakeUp[];
}

/** A reader of format 1 knows nothing of shared jobs, sealed tokens, or an intent that is logged in the plan. */
const STAGE_FORMAT = 2;

export const stageItem = <State>({ ledger }: Pick<Runtime, 'ledger'>, run: string, stage: string): Item<Stage<State>> =>
  new Item(ledger, `${run}/${stage}`, STAGE_FORMAT);

async function sendFollowUp({ queue, clock }: Runtime, { released, notBefore = 0 }: Stage<unknown>): Promise<void> {
  // Early rather than late, since SQS rounds a delay up and a rate's slot doesn't keep.
  if (released?.followUp.length)
    await queue.send(released.followUp, Math.max(0, notBefore - clock.now() - 0.9 * LONGEST_IDLE_MS));
}

function releaseOf<State>(
  { state, failedLeases }: Stage<State>,
  wakeUp: WakeUp,
  by: string,
  { followUp, isIdle, ...rest }: Release,
): Stage<State> {
  const generation = wakeUp.generation + 1;
  return {
    generation,
    released: { by, followUp: followUp ?? (rest.ended ? [] : [{ ...wakeUp, generation }]) },
    failedLeases: isIdle ? failedLeases : undefined,
    ...rest,
    state,
  };
}

/** One worker's hold on a stage, for one invocation at most. */
export class Lease<State> {
  readonly owner = randomUUID();
  readonly runtime: Runtime;
  readonly item: Item<Stage<State>>;
  readonly wakeUp: WakeUp;
  readonly delivery: Delivery;

  constructor(runtime: Runtime, wakeUp: WakeUp, delivery: Delivery) {
    this.runtime = runtime;
    this.item = stageItem(runtime, wakeUp.run, wakeUp.stage);
    this.wakeUp = wakeUp;
    this.delivery = delivery;
  }

  get state(): State {
    return (this.item.value as Stage<State>).state;
  }

  get isHeld(): boolean {
    return this.item.value?.owner === this.owner;
  }

  /** It must stop trying, and bring the run to an end. */
  get hasStruckOut(): boolean {
    const { strikes = 0, failedLeases = 0 } = this.item.value ?? {};
    return strikes >= STRIKES || failedLeases >= MOST_FAILED_LEASES;
  }

  /** Even that has failed. */
  get isHopeless(): boolean {
    return (this.item.value?.strikes ?? 0) >= 2 * STRIKES;
  }

  /** Its renewals have failed or been held up. */
  readonly isEnding = (): boolean => {
    if (this.delivery.leaseMs === undefined) return false;
    const { leaseUntil = 0 } = this.item.value ?? {};
    const isShort = leaseUntil < this.delivery.leaseUntil && leaseUntil - this.runtime.clock.now() < LEASE_RESERVE_MS;
    return isShort || !this.isHeld;
  };

  /** When it ends, if it is written now. */
  get #nextEnd(): number {
    const { leaseUntil, leaseMs = Number.POSITIVE_INFINITY } = this.delivery;
    return Math.min(leaseUntil, this.runtime.clock.now() + leaseMs, Number.MAX_SAFE_INTEGER);
  }

  /** Renews it for as long as `work` takes. Work that is quick, or commits often, costs no extra write. */
  async renewDuring<Result>(work: () => Promise<Result>): Promise<Result> {
    const { leaseMs } = this.delivery;
    if (leaseMs === undefined) return work();
    const { clock } = this.runtime;
    const dueInMs = (): number => (this.item.value?.leaseUntil ?? 0) + RENEW_EVERY_MS - this.#nextEnd;
    let isWorking = true;
    const renew = async (): Promise<void> => {
      await this.item
        .update((stage) => (this.isHeld && dueInMs() <= 0 ? { ...stage, leaseUntil: this.#nextEnd } : undefined))
        // It is tried again, and `isEnding` holds requests back if that goes on failing.
        .catch(() => {});
      if (isWorking && this.isHeld) cancel = clock.after(Math.max(dueInMs(), LONGEST_IDLE_MS), renew);
    };
    let cancel = clock.after(Math.max(dueInMs(), 0), renew);
    try {
      return await work();
    } finally {
      isWorking = false;
      cancel();
    }
  }

  /** Takes the stage, creating it if need be. `isHeld` then says whether it worked. */
  async take(state: State): Promise<void> {
    const [{ generation }, leaseUntil] = [this.wakeUp, this.#nextEnd];
    const wasTakenOver = this.item.value?.owner === undefined ? undefined : true;
    const strikes = (this.item.value?.strikes ?? 0) + Number(this.delivery.isDeadLetter === true) || undefined;
    const last = this.item.value;
    const failedLeases = (last && (last.failedLeases ?? 0) + Number(!last.released)) || undefined;
    await this.item.write({ generation, owner: this.owner, leaseUntil, strikes, failedLeases, wasTakenOver, state });
  }

  /** `change` gets the latest state, since others may write to parts of it. */
  async commit(change: (state: State) => State, hasProgress: boolean): Promise<void> {
    const isDone = await this.item.update((stage) => {
      // Rule: owner-check
      const isOurs = this.isHeld;
      if (!isOurs) return undefined;
      const { strikes, failedLeases, wasTakenOver }: Partial<Stage<State>> = hasProgress ? {} : stage;
      return { ...stage, leaseUntil: this.#nextEnd, strikes, failedLeases, wasTakenOver, state: change(stage.state) };
    });
    if (!isDone) throw new LostLease();
  }

  /** After a fault, with nothing left running: lets the next delivery take over without waiting for the lease. */
  async abandon(): Promise<void> {
    await this.item.update((stage) =>
      this.isHeld ? { ...stage, owner: undefined, leaseUntil: undefined } : undefined,
    );
  }

  /** Commits, lets go, and sends the follow-up. */
  async release(change: (state: State) => State, release: Release, listing?: Listing): Promise<void> {
    const { id } = this.delivery;
    await this.item.update(
      (stage) =>
        this.isHeld ? releaseOf({ ...stage, state: change(stage.state) }, this.wakeUp, id, release) : undefined,
      listing,
    );
    const stage = this.item.value as Stage<State>;
    if (stage.released?.by !== id) throw new LostLease();
    await sendFollowUp(this.runtime, stage);
  }
}

export interface StageWork<State> {
  /** Whether there is work now, whatever `notBefore` says. */
  isUrgent(state: State): boolean;
  /** False while it waits for other stages, which will wake it. */
  isReady?(state: State): boolean;
  /** Must end with a release. */
  work(): Promise<void>;
}

/** Decides from the lease's copy of the item, which has been read or written, whether to work, wait or do nothing. */
export async function handleWakeUp<State>(
  lease: Lease<State>,
  { isUrgent, isReady, work }: StageWork<State>,
): Promise<Handled> {
  const { runtime, item, wakeUp, delivery } = lease;
  while (!lease.isHeld) {
    const stage = item.value;
    if (!stage) return { acknowledge: true };
    // Rule: generation-check
    if (stage.generation > wakeUp.generation) {
      // This message may have died between its release and its send.
      // Rule: resend-follow-up
      if (stage.released?.by === delivery.id) await sendFollowUp(runtime, stage);
      return { acknowledge: true };
    }
    const { leaseUntil = 0, notBefore = 0, state } = stage;
    if (isReady?.(state) === false) return { acknowledge: true };
    // Rule: live-lease
    if (leaseUntil > runtime.clock.now()) return { acknowledge: false, retryAt: leaseUntil };
    // It may be what killed both workers. It comes back until it is alone, as it is from the dead-letter queue.
    if (stage.wasTakenOver && stage.owner && delivery.hasNeighbours)
      return { acknowledge: false, retryAt: runtime.clock.now() };
    if (notBefore > runtime.clock.now() + LONGEST_IDLE_MS && !isUrgent(state)) {
      await item.write(releaseOf(stage, wakeUp, delivery.id, { notBefore, isIdle: true }));
    } else await lease.take(state);
  }
  try {
    await lease.renewDuring(work);
    return { acknowledge: true };
  } catch (error) {
    // Whoever took over may hold this very message, which an acknowledgement would delete.
    // Rule: keep-message
    const acknowledge = false;
    if (error instanceof LostLease) return { acknowledge, retryAt: item.value?.leaseUntil ?? runtime.clock.now() };
    await lease.abandon().catch(() => {});
    throw error;
  }
}
