// The latest requests to one destination, in the order sent.
import type { Stamp } from '../pace/stamps.ts';

const KEPT_STAMPS = 2048;

export class History {
  stamps: Stamp[] = [];
  /** When the last one that was dropped for its age was sent. */
  knownSince = -Infinity;
  inFlight = 0;

  add(stamp: Stamp): void {
    this.inFlight++;
    if (this.stamps.push(stamp) > 2 * KEPT_STAMPS)
      this.knownSince = (this.stamps.splice(0, KEPT_STAMPS).at(-1) as Stamp).sentAt;
  }

  end(stamp: Stamp, now: number): void {
    this.inFlight--;
    stamp.endedAt = now;
  }

  /** For those that have ended, and say nothing of the load. */
  remove(stamps: Stamp[]): void {
    for (const stamp of stamps) {
      const index = this.stamps.lastIndexOf(stamp);
      if (index >= 0) this.stamps.splice(index, 1);
    }
  }

  get refused(): Stamp[] {
    return this.stamps.filter(({ refusal }) => refusal);
  }

  sentSince(time: number): Stamp[] {
    return this.stamps.slice(this.stamps.findLastIndex(({ sentAt }) => sentAt < time) + 1);
  }

  /** Up to `before` requests that end with this one, and `after` more. */
  around(stamp: Stamp, before: number, after = 0): Stamp[] {
    const end = this.stamps.lastIndexOf(stamp) + 1;
    return this.stamps.slice(Math.max(0, end - before), end + after);
  }

  hasInFlightSince(time: number): boolean {
    return this.stamps.some(({ sentAt, endedAt }) => sentAt <= time && endedAt === Infinity);
  }

  /** Refusals come sooner than answers, so the first requests may yet succeed, and so may one that takes far longer. */
  mayYetSucceed(refused: Stamp, now: number): boolean {
    const before = Math.max(this.stamps[0]?.endedAt ?? 0, now - 3 * (now - refused.sentAt));
    return this.stamps.some(({ sentAt, refusal }) => !refusal && sentAt < before);
  }
}
