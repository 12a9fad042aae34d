// What one attempt holds while it takes in a body: room in memory, and the limits on its time.
import { RecordError } from '../../core/errors.ts';
import type { Clock } from '../../core/ports.ts';
import { BODIES, FREE_BYTES, type Room } from '../../response/body-budget.ts';
import type { Untimed } from '../../transport/exchange.ts';
import { HttpFailure } from '../../transport/failure.ts';
import type { SendPermit } from '../stages.ts';

export class Intake {
  /** Undefined while the body is small. */
  room: Room | undefined;
  readonly #clock: Clock;
  readonly #permit: SendPermit;
  readonly #isIdempotent: boolean;
  readonly #untimed: Untimed;
  #cancelTimer: (() => void) | undefined;

  constructor(clock: Clock, permit: SendPermit, isIdempotent: boolean, untimed: Untimed) {
    this.#clock = clock;
    this.#permit = permit;
    this.#isIdempotent = isIdempotent;
    this.#untimed = untimed;
  }

  /** Makes room for `bytes` in all, each of which takes `weight` bytes of memory. Gives a promise if it has to wait. */
  makeRoom(bytes: number, weight: number): Promise<void> | undefined {
    if (bytes <= FREE_BYTES) return undefined;
    this.room ??= BODIES.open();
    const wait = this.room.growTo(bytes * weight);
    if (!wait) return undefined;
    // The wait doesn't count against connection.timeout, but a worker's own time still runs out.
    this.#cancelTimer ??= this.#clock.after(this.#permit.endsAt - this.#clock.now(), () => this.#giveUp());
    return this.#untimed(wait);
  }

  #giveUp(): void {
    const message = 'The worker ran out of time while the body waited for memory. Lower concurrency.';
    const { cutoff } = this.#permit;
    cutoff.cut(this.#isIdempotent ? new RecordError('stopped', message) : new HttpFailure('timeout', message));
    this.room?.release();
  }

  /** For long work on a body that has arrived. Throws if the run has called the task back. */
  checkIsWanted(): void {
    const { reason } = this.#permit.cutoff;
    if (this.#isIdempotent && reason instanceof RecordError && reason.kind === 'stopped') throw reason;
  }

  /** Without `isKept` the body is gone, and so is its room. */
  end(isKept: boolean): void {
    this.#cancelTimer?.();
    if (!isKept) this.room?.release();
  }
}
