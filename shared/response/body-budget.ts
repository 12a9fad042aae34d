// All the bodies that a process holds share one budget, so that many large ones at once can't exhaust its memory.
import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import { MIB } from '../core/units.ts';

/** One body's share of the budget. */
export interface Room {
  /** Grows it to `bytes`. Gives a promise if that has to wait. */
  growTo(bytes: number): Promise<void> | undefined;
  /** Takes `bytes` that are in memory already, whether or not they fit. */
  force(bytes: number): void;
  /** For a body that waits for another request. It still counts, but no longer keeps that request from going over. */
  park(): void;
  /** Also ends a wait. May be repeated. */
  release(): void;
}

interface Share {
  bytes: number;
}

/** One body at a time may go over the limit, and never waits again. So some body can always finish. */
export class BodyBudget {
  readonly #limit: number;
  #used = 0;
  readonly #over = new Set<Share>();
  readonly #waiting = new Map<Share, { bytes: number; resolve: () => void }>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Whether to put off work that would hold a body before it is needed. */
  get isShort(): boolean {
    return this.#used > this.#limit / 2;
  }

  open(): Room {
    const share = { bytes: 0 };
    return {
      growTo: (bytes) =>
        bytes <= share.bytes || this.#grant(share, bytes)
          ? undefined
          : new Promise((resolve) => this.#waiting.set(share, { bytes, resolve })),
      force: (bytes) => this.#resize(share, bytes),
      park: () => {
        if (this.#over.delete(share)) this.#wake();
      },
      release: () => {
        this.#waiting.get(share)?.resolve();
        this.#waiting.delete(share);
        this.#resize(share, 0);
        this.#over.delete(share);
        this.#wake();
      },
    };
  }

  #resize(share: Share, bytes: number): void {
    this.#used += bytes - share.bytes;
    share.bytes = bytes;
    if (bytes > 0 && this.#used > this.#limit) this.#over.add(share);
  }

  #grant(share: Share, bytes: number): boolean {
    const mayGrow = this.#used - share.bytes + bytes <= this.#limit || this.#over.size === 0 || this.#over.has(share);
    if (mayGrow) this.#resize(share, bytes);
    return mayGrow;
  }

  #wake(): void {
    for (const [share, { bytes, resolve }] of this.#waiting) {
      if (!this.#grant(share, bytes)) continue;
      this.#waiting.delete(share);
      resolve();
    }
  }
}

const MEMORY = Math.min(
  getHeapStatistics().heap_size_limit,
  totalmem(),
  process.constrainedMemory() || Number.POSITIVE_INFINITY,
  Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) * MIB || Number.POSITIVE_INFINITY,
);

export const BODIES = new BodyBudget(MEMORY / 4);

/** A body of this size needs no room. A socket holds as much whether or not it is read, so waiting would save nothing. */
export const FREE_BYTES = 256 * 1024;

/** A body is also held as text, parsed, and as rows. */
export const PARSED_BYTES_PER_BYTE = 6;
