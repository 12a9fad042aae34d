// Keeps a lane's requests within the job's `rate`: a place under `inFlight`, and a slot under `limit`.

import type { LaterPermit, PreparedRequest } from '../../pipeline/stages.ts';
import type { LaneState } from '../lane/lane-state.ts';
import type { Run } from '../run.ts';
import { LATEST_SLOT_MS, Pacer } from './pacer.ts';
import type { SharedLimits } from './shared-limits.ts';
import { later, type Ticket, type Waits } from './ticket.ts';

type Rate = NonNullable<PreparedRequest['rate']>;

/** How often a request whose slot has passed takes another before it is postponed. */
const MOST_LATE_SLOTS = 3;
/** How long before its slot a request that has waited looks for a hold again. */
const LAST_LOOK_MS = 100;
/** It counts among those that wait for the rate, and has no turn. */
const NO_TURN = -1;

/** Each wait gives why the request is postponed, if it is. */
export class JobRate {
  readonly #run: Run;
  readonly #state: LaneState;
  readonly #shared: SharedLimits;
  readonly #waits: Waits;
  readonly #pacer: Pacer;

  constructor(run: Run, state: LaneState, shared: SharedLimits, waits: Waits) {
    this.#run = run;
    this.#state = state;
    this.#shared = shared;
    this.#waits = waits;
    this.#pacer = new Pacer(run.runtime, state.slotLeadMs);
  }

  async takePlace(
    ticket: Ticket,
    request: PreparedRequest,
    key: string,
    limit: number,
  ): Promise<LaterPermit | undefined> {
    const outcome: { askAt?: number; fault?: { error: unknown } } = {};
    const isOver = await this.#waits.for(ticket, (done) =>
      this.#shared.askForPlace(key, limit, (answer) => {
        if (typeof answer === 'number') outcome.askAt = answer;
        else if ('error' in answer) outcome.fault = answer;
        else ticket.place = answer;
        done();
      }),
    );
    if (outcome.fault) throw outcome.fault.error;
    if (!isOver) return later({});
    if (!ticket.place) return later({ notBefore: outcome.askAt, slot: NO_TURN });
    await this.#shared.refresh(request);
    return undefined;
  }

  async takeSlot({ task, isEarly }: Ticket, { key, intervalMs }: Rate): Promise<number | LaterPermit> {
    const { deadline } = this.#run;
    const given = await this.#pacer.takeSlot({ key, intervalMs, deadline, turn: task.slot, takesTurn: !isEarly });
    return typeof given === 'number'
      ? given
      : later({ notBefore: Math.floor(given.askAt), slot: given.turn ?? NO_TURN });
  }

  /** It is ready to go, and asked for its slot at `askedAt`. */
  noteReady(askedAt: number): void {
    this.#state.slotLeadMs = this.#pacer.noteReadyAfter(this.#run.runtime.clock.now() - askedAt) || undefined;
  }

  /** Waits for the slot and gives it. It takes another if a slow commit, the limiter or a busy process has let it pass. */
  async awaitSlot(ticket: Ticket, request: PreparedRequest, rate: Rate, first: number): Promise<number | LaterPermit> {
    const { clock } = this.#run.runtime;
    for (let slot = first, missed = 0; ; missed++) {
      // A hold or a pause may begin during the wait. The read isn't awaited, since a slow one would lose the slot.
      if (slot - clock.now() > LAST_LOOK_MS) {
        if (!(await this.#waits.until(ticket, slot - LAST_LOOK_MS))) return later({});
        this.#shared.refreshInBackground(request);
      }
      if (slot > clock.now() && !(await this.#waits.until(ticket, slot))) return later({});
      if (clock.now() - slot <= LATEST_SLOT_MS) return slot;
      if (missed === MOST_LATE_SLOTS || this.#waits.isShut()) return later({});
      const askedAt = clock.now();
      const next = await this.takeSlot(ticket, rate);
      if (typeof next !== 'number') return next;
      if (clock.now() - next > LATEST_SLOT_MS) this.noteReady(askedAt);
      slot = next;
    }
  }
}
