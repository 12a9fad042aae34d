// Tells the refusals that may be down to load from those that are down to the record itself.
// Under load, first tries and repeats fare alike. So a record is suspected when first tries get through and it doesn't.
import { LRUCache } from 'lru-cache';
import type { Stamp } from '../pace/stamps.ts';

/**
 * Records are suspected when they have been passed over this often, and then blamed. That is sooner if each try costs a wait,
 * but not among lanes, where the others may keep taking the room.
 */
const PASSED_OVER = { suspected: 2, blamedWithWait: 3, blamed: 6 };
/** If so many first tries in a row have passed a record, there is no load to blame. */
const FIRSTS_WITHOUT_LOAD = 4;
/** Until one repeat has been accepted, only this many that are refused with no wait count as load. */
const TELLING_REPEATS = 2;
/** So many records in a row are a stretch, and other repeats can pass it over. Under load, that often happens to a few. */
const LEAST_STRETCH = 8;
/** A pace that is a little too high gets two or three repeats refused in a row. It takes more to suspect a whole group. */
const REPEATS_FOR_GROUP = 5;
const MOST_RECORDS = 4096;

type Answered = Pick<Stamp, 'sentAt' | 'endedAt' | 'isRepeat' | 'endpoint'>;

interface Refusal {
  record: string;
  endpoint: string;
  isRepeat: boolean;
  waitMs: number;
}

/** Records whose first tries were refused in a row. They are judged together, so that a few tries settle it for all. */
interface Group {
  /** Those that have yet to be accepted, in the order refused. */
  records: string[];
  /** It was left behind when a later record of its group was accepted. */
  isPart?: boolean;
  /** How often one was refused again after another record had got through. It starts over when one is accepted. */
  passedOver: number;
  /** How many repeats have been refused, which starts over too. */
  refusedAgain: number;
  /** When `passedOver` last changed. */
  since: number;
}

export class Blame {
  readonly #accepted = { first: 0, repeat: 0 };
  /** By record, until it is accepted. */
  #groups: LRUCache<string, Group> | undefined;
  #latest: Group | undefined;
  #repeatsRefused = 0;
  /** When the latest repeat that was accepted was sent. */
  #repeatAt = -Infinity;
  /** The only group that has been refused since then. */
  #alone: { group: Group; since: number } | undefined;
  #areAllBlamed = false;
  /** The latest few first tries that were accepted, since one was refused. */
  #firsts: Answered[] = [];
  readonly #seesAll: boolean;

  constructor(seesAll: boolean) {
    this.#seesAll = seesAll;
  }

  accept(record: string, stamp: Answered): void {
    const { isRepeat } = stamp;
    this.#accepted[isRepeat ? 'repeat' : 'first']++;
    if (!this.#groups) return;
    if (isRepeat) this.#clear(this.#groups, record, stamp);
    else {
      this.#areAllBlamed = false;
      if (this.#firsts.push(stamp) > FIRSTS_WITHOUT_LOAD) this.#firsts.shift();
    }
  }

  /** Load may have set in just where a stretch of bad records ends. So a record clears only those that came after it. */
  #clear(groups: LRUCache<string, Group>, record: string, stamp: Answered): void {
    this.#repeatAt = stamp.sentAt;
    const group = groups.get(record);
    if (!group) return;
    const at = group.records.indexOf(record);
    const earlier = { ...group, isPart: true, refusedAgain: 0, records: group.records.splice(0, at + 1).slice(0, -1) };
    for (const each of earlier.records) groups.set(each, earlier);
    [group.passedOver, group.refusedAgain, group.since] = [0, 0, stamp.endedAt];
    groups.delete(record);
  }

  /** Until a first try is accepted. */
  blameAll(): void {
    this.#areAllBlamed = true;
  }

  /** What a refusal is down to. `isSlowed`: the API has shown that it has a limit. */
  refuse(
    { record, endpoint, isRepeat, waitMs }: Refusal,
    now: number,
    isSlowed: boolean,
  ): 'load' | 'record' | 'either' {
    // After several refusals or a wait, those that were already in flight show nothing: they may have been the load.
    // Nor do those of another endpoint, which may have a limit of its own.
    const firstsSince = ({ records, since }: Group): number =>
      this.#firsts
        .filter((first) => first.endpoint === endpoint)
        .filter(({ sentAt, endedAt }) => (records.length > 1 || waitMs > 0 ? sentAt : endedAt) >= since).length;
    this.#groups ??= new LRUCache({ max: MOST_RECORDS });
    if (!this.#latest || (!isRepeat && (this.#latest.passedOver > 0 || firstsSince(this.#latest) > 0)))
      this.#latest = { records: [], passedOver: 0, refusedAgain: 0, since: now };
    const group = (isRepeat && this.#groups.get(record)) || this.#latest;
    this.#groups.set(record, group);
    if (isRepeat) group.refusedAgain++;
    else this.#firsts = [];
    if (!isRepeat && group.records.push(record) > MOST_RECORDS) group.records.shift();
    const firsts = firstsSince(group);
    if (this.#alone?.group !== group) this.#alone = { group, since: now };
    const isStretch = isRepeat && group.records.length >= LEAST_STRETCH;
    if (firsts > 0 || (isStretch && this.#repeatAt >= Math.max(group.since, this.#alone.since))) {
      group.passedOver++;
      // First tries that showed there is no load tell against the next of a stretch too.
      if (!isStretch || firsts < FIRSTS_WITHOUT_LOAD || group.passedOver >= PASSED_OVER.suspected) group.since = now;
    }

    if (this.#areAllBlamed) return 'record';
    // If only first tries are ever accepted, or only repeats, the others are refused for what they are.
    const { first, repeat } = this.#accepted;
    if (!isRepeat && first === 0 && repeat > 0) return 'record';
    if (isRepeat && repeat === 0 && (!isSlowed || (waitMs === 0 && ++this.#repeatsRefused > TELLING_REPEATS)))
      return 'record';
    if (group.passedOver >= (waitMs > 0 && this.#seesAll ? PASSED_OVER.blamedWithWait : PASSED_OVER.blamed))
      return 'record';
    // The server said that it would be ready, and has refused no other record.
    if (this.#seesAll && isRepeat && waitMs > 0 && group.records.length <= 1 && !group.isPart) return 'record';
    return group.passedOver >= PASSED_OVER.suspected || firsts >= FIRSTS_WITHOUT_LOAD ? 'either' : 'load';
  }

  areSuspectedTogether(record: string, other: string): boolean {
    const group = this.#groups?.peek(record);
    if (!group || group.refusedAgain < REPEATS_FOR_GROUP) return false;
    return group.passedOver >= PASSED_OVER.suspected && group === this.#groups?.peek(other);
  }
}
