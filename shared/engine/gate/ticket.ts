// A task on its way through the gate, and its waits there, which the lane can cut short.

import type { Clock } from '../../core/ports.ts';
import type { LaterPermit } from '../../pipeline/stages.ts';
import type { Task } from '../../pipeline/task.ts';
import type { Cutoff } from '../../transport/cutoff.ts';
import type { Destination } from './destinations.ts';
import type { Stamp } from './pace/stamps.ts';
import type { Place } from './shared-limits.ts';

/** A task that is being executed, as far as the gate is concerned. */
export interface Ticket {
  readonly task: Task;
  readonly cutoff: Cutoff;
  readonly startedAt: number;
  /** When a commit logged the intent to send it, or was about to. */
  loggedAt: number | undefined;
  /** Its idempotency key makes it safe to cut short, though its intent is logged. */
  isKeyed: boolean;
  /** Ends its wait early, while it has one. */
  cancelWait: (() => void) | undefined;
  /** It is a page that is read ahead, which is better dropped than kept waiting. */
  readonly isEarly: boolean;
  /** Where it counts as being headed. */
  destination: Destination | undefined;
  /** Where it is to wait for room, if that is why it was postponed. */
  waitsFor: Destination | undefined;
  isProbe: boolean;
  /** The limiter's, while the request is in flight. */
  stamp: Stamp | undefined;
  /** Under `rate.inFlight`. */
  place: Place | undefined;
}

export const later = (changes: LaterPermit['changes']): LaterPermit => ({ kind: 'later', changes });

export class Waits {
  readonly #clock: Clock;
  /** No wait begins while the gate is shut. */
  readonly isShut: () => boolean;

  constructor(clock: Clock, isShut: () => boolean) {
    this.#clock = clock;
    this.isShut = isShut;
  }

  /** `begin` starts the wait, and gives a function that cancels it. False if it was cancelled. */
  async for(ticket: Ticket, begin: (done: () => void) => () => void): Promise<boolean> {
    if (this.isShut()) return false;
    const isOver = await new Promise<boolean>((resolve) => {
      const cancel = begin(() => resolve(true));
      // V8 puts a function that is written straight into a property among its long-lived objects, and the request with it.
      const cancelWait = (): void => {
        cancel();
        resolve(false);
      };
      ticket.cancelWait = cancelWait;
    });
    ticket.cancelWait = undefined;
    return isOver;
  }

  until(ticket: Ticket, at: number): Promise<boolean> {
    return this.for(ticket, (done) => this.#clock.after(at - this.#clock.now(), done));
  }
}
