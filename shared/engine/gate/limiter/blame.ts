// Tells the refusals that may be down to load from those that are down to the record itself.
// Under load, first tries and repeats fare alike. So a record is suspected when first tries get through and it doesn't.
import { LRUCache } from 'lru-cache';

/** Records are suspected when they have been passed over this often, and then blamed: sooner if each try costs a wait. */
const PASSED_OVER = { suspected: 2, blamedWithWait: 3, blamed: 6 };
/** If so many first tries in a row have passed a record, there is no load to blame. */
const FIRSTS_WITHOUT_LOAD = 4;
/** Until one repeat has been accepted, only this many that are refused with no wait count as load. */
const TELLING_REPEATS = 2;
const MOST_RECORDS = 1000;

interface Try {
  record: string;
  isRepeat: boolean;
  waitMs: number;
}

/** Records whose first tries were refused in a row. They are judged together, so that a few tries settle it for all. */
interface Group {
  /** How many have yet to be accepted. */
  size: number;
  /** How often one was refused again after a first try had got through. It starts over when one is accepted. */
  passedOver: number;
  /** When that last changed. */
  since: number;
}

export class Blame {
  readonly #accepted = { first: 0, repeat: 0 };
  /** By record, until it is accepted. */
  #groups: LRUCache<string, Group> | undefined;
  #latest: Group | undefined;
  #repeatsRefused = 0;
  /** The latest few first tries that were accepted, since one was refused. */
  #firsts: { sentAt: number; endedAt: number }[] = [];

  accept({ record, isRepeat }: Try, stamp: { sentAt: number; endedAt: number }): void {
    this.#accepted[isRepeat ? 'repeat' : 'first']++;
    if (!this.#groups) return;
    if (isRepeat) {
      const group = this.#groups.get(record);
      if (group) [group.size, group.passedOver, group.since] = [group.size - 1, 0, stamp.endedAt];
      this.#groups.delete(record);
    } else if (this.#firsts.push(stamp) > FIRSTS_WITHOUT_LOAD) this.#firsts.shift();
  }

  /** What a refusal is down to. `isSlowed`: the API has shown that it has a limit. */
  refuse({ record, isRepeat, waitMs }: Try, now: number, isSlowed: boolean): 'load' | 'record' | 'either' {
    // After several refusals or a wait, those that were already in flight show nothing: they may have been the load.
    const firstsSince = ({ size, since }: Group): number =>
      this.#firsts.filter(({ sentAt, endedAt }) => (size > 1 || waitMs > 0 ? sentAt : endedAt) >= since).length;
    this.#groups ??= new LRUCache({ max: MOST_RECORDS });
    if (!this.#latest || (!isRepeat && (this.#latest.passedOver > 0 || firstsSince(this.#latest) > 0)))
      this.#latest = { size: 0, passedOver: 0, since: now };
    const group = (isRepeat && this.#groups.get(record)) || this.#latest;
    this.#groups.set(record, group);
    if (!isRepeat) [group.size, this.#firsts] = [group.size + 1, []];
    const firsts = firstsSince(group);
    if (firsts > 0) [group.passedOver, group.since] = [group.passedOver + 1, now];

    // If only first tries are ever accepted, or only repeats, the others are refused for what they are.
    const { first, repeat } = this.#accepted;
    if (!isRepeat && first === 0 && repeat > 0) return 'record';
    if (isRepeat && repeat === 0 && (!isSlowed || (waitMs === 0 && ++this.#repeatsRefused > TELLING_REPEATS)))
      return 'record';
    if (group.passedOver >= (waitMs > 0 ? PASSED_OVER.blamedWithWait : PASSED_OVER.blamed)) return 'record';
    // The server said that it would be ready, and has refused no other record.
    if (isRepeat && waitMs > 0 && group.size <= 1) return 'record';
    return group.passedOver >= PASSED_OVER.suspected || firsts >= FIRSTS_WITHOUT_LOAD ? 'either' : 'load';
  }

  areSuspectedTogether(record: string, other: string): boolean {
    const group = this.#groups?.peek(record);
    return group !== undefined && group.passedOver >= PASSED_OVER.suspected && group === this.#groups?.peek(other);
  }
}
