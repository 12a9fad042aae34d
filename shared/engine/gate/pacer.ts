// The rate's slots, which all workers share. A request goes only in a slot, and slots are given out just before their time,
// so a run that is late or has ended wastes none. A request that finds none takes a turn: a time to come back and ask.

import type { Clock, Ledger, Pace } from '../../core/ports.ts';
import type { Runtime } from '../runtime.ts';
import { digestOf } from './key-item.ts';

/** By the digest of an origin and rate key: until when it is held back, in epoch milliseconds. */
export type Holds = Record<string, number>;

/** The later of each, less those that are over. */
export function mergeHolds(now: number, ...all: (Holds | undefined)[]): Holds {
  const merged = new Map<string, number>();
  for (const [stored, until] of all.flatMap((holds) => Object.entries(holds ?? {}))) {
    // Format 1 has the origin and rate key themselves, with a space between them.
    const key = stored.includes(' ') ? digestOf(stored) : stored;
    if (until > (merged.get(key) ?? now)) merged.set(key, until);
  }
  // They are stored in ledger items, so only the longest are kept.
  return Object.fromEntries([...merged].sort(([, a], [, b]) => b - a).slice(0, 100));
}

/** Slots that this lane has reserved and not yet given out. */
interface Block {
  next: number;
  end: number;
  slots: number;
  reserving?: Promise<unknown>;
}

/** No slot for now. `turn` is the request's place in the line, if it has one. */
export interface NoSlot {
  askAt: number;
  turn?: number;
}

export interface SlotRequest {
  key: string;
  intervalMs: number;
  deadline: number;
  /** Above 0, its turn. Below, it has waited without one. */
  turn: number | undefined;
  /** False for a request that won't come back. */
  takesTurn: boolean;
}

const LONGEST_BLOCK_MS = 1000;
/** How far ahead a slot may be. One that has waited may look further, so that newcomers get only what it leaves. */
const REACH_MS = { fresh: 1000, waited: 1500 };
/** How long before its time a request comes back. */
const EARLY_MS = 500;
/** A request keeps its turn if the next slot is within this many of it. */
const TURN_SLOTS = 4;
/** Timers run late, and slots this recent may still be used, or a high rate could never be reached. */
const CATCH_UP_MS = 25;
/** A slot that is older is dropped, since late requests would go in a burst. */
export const LATEST_SLOT_MS = 150;
const LONGEST_LEAD_MS = 3000;
const MOST_KEYS = 10_000;

/** How far ahead a worker asks, while its ledger is so slow that a slot would be over before the request was ready. */
const leads = new WeakMap<Ledger, { ms: number }>();

export class Pacer {
  readonly #pace: Pace;
  readonly #clock: Clock;
  readonly #blocks = new Map<string, Block>();
  readonly #lead: { ms: number };

  /** `leadMs` is what the lane's last worker had found. */
  constructor({ pace, clock, ledger }: Runtime, leadMs = 0) {
    this.#lead = leads.get(ledger) ?? { ms: 0 };
    this.#lead.ms = Math.max(this.#lead.ms, leadMs);
    leads.set(ledger, this.#lead);
    this.#pace = pace;
    this.#clock = clock;
  }

  /** `ms` passed from asking for a slot until the request was ready to go. Gives the new lead. */
  noteReadyAfter(ms: number): number {
    const lead = Math.min(Math.max(1.25 * ms - LATEST_SLOT_MS, 0.8 * this.#lead.ms), LONGEST_LEAD_MS);
    this.#lead.ms = Math.floor(lead);
    return this.#lead.ms;
  }

  /** The time at which one request may go. A lane takes one turn at a time, and its other requests come back with that one. */
  async takeSlot(request: SlotRequest): Promise<number | NoSlot> {
    const { key, intervalMs, deadline } = request;
    if (this.#blocks.size > MOST_KEYS) this.#blocks.clear();
    const block = this.#blocks.get(key) ?? { next: 0, end: 0, slots: 0 };
    this.#blocks.set(key, block);
    for (;;) {
      const now = this.#clock.now() + this.#lead.ms;
      if (block.next >= deadline) return { askAt: deadline };
      if (block.next > now + REACH_MS.fresh) return { askAt: block.next - EARLY_MS - this.#lead.ms };
      const slot = Math.max(block.next, now - Math.min(CATCH_UP_MS, 4 * intervalMs));
      if (slot + intervalMs <= block.end + 0.01) {
        block.next = slot + intervalMs;
        return slot;
      }
      if (block.reserving) await block.reserving;
      else {
        const reserving = this.#reserve(request, block).finally(() => {
          block.reserving = undefined;
        });
        block.reserving = reserving.catch(() => {});
        return reserving;
      }
    }
  }

  /** Blocks start at one slot and grow while they are used up in time, so a small run wastes none. */
  async #reserve(request: SlotRequest, block: Block): Promise<number | NoSlot> {
    const { key, intervalMs, deadline, turn } = request;
    const now = this.#clock.now() + this.#lead.ms;
    const wasBusy = now < block.end + LONGEST_BLOCK_MS / 4;
    const most = Math.floor(Math.min(LONGEST_BLOCK_MS, deadline - Math.max(now, block.end)) / intervalMs);
    const slots = Math.max(1, Math.min(wasBusy ? block.slots * 2 : 1, most));
    const latest = Math.min(now + (turn ? REACH_MS.waited : REACH_MS.fresh), deadline - 1);
    const start = await this.#pace.reserve(`#slots/${key}`, now, slots * intervalMs, latest);
    if (start > latest) return this.#takeTurn(request, block, start);
    [block.slots, block.next, block.end] = [slots, start + intervalMs, start + slots * intervalMs];
    return start;
  }

  /** Turns are as far apart as slots, so a backlog comes back at the rate. */
  async #takeTurn(request: SlotRequest, block: Block, freeAt: number): Promise<NoSlot> {
    const { key, intervalMs, deadline, turn = 0, takesTurn } = request;
    if (!takesTurn) return { askAt: freeAt };
    const keepsTurn = turn > 0 && freeAt - turn <= TURN_SLOTS * intervalMs;
    const at =
      keepsTurn || freeAt >= deadline ? freeAt : await this.#pace.reserve(key, freeAt, intervalMs, deadline - 1);
    if (at > deadline - 1) return { askAt: deadline };
    block.next = block.end = at;
    return { askAt: at - EARLY_MS, turn: keepsTurn ? turn : at };
  }
}
