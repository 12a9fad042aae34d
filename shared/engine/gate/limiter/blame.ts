// Tells the refusals that may be down to load from those that are down to the record itself.
import { LRUCache } from 'lru-cache';

/** A record is suspected when it has been refused alone this often, with others getting through in between, and then blamed. */
const REFUSALS = { suspected: 2, blamed: 5 };
/** Until one repeat has been accepted, only this many that are refused count as load. */
const TELLING_REPEATS = 2;
/** If so many first tries got through since a record was last refused, and none failed to, there is no load to blame. */
const FIRSTS_WITHOUT_LOAD = 4;
const MOST_RECORDS = 1000;

interface Refusal {
  record: string;
  isRepeat: boolean;
  waitMs: number;
}

export class Blame {
  readonly #accepted = { first: 0, repeat: 0 };
  /** By record: how often it was refused, and how many requests and first tries had been accepted by the last time. */
  #refusals: LRUCache<string, { times: number; accepted: number; first: number }> | undefined;
  /** The record that the latest answer refused, if any. */
  #lastRefused: string | undefined;
  #repeatsRefused = 0;
  /** How many first tries have been accepted since one was refused. */
  #firstsInRow = 0;

  accept(isRepeat: boolean): void {
    this.#accepted[isRepeat ? 'repeat' : 'first']++;
    this.#lastRefused = undefined;
    if (!isRepeat) this.#firstsInRow++;
  }

  /** What a refusal is down to. `isSlowed`: the API has shown that it has a limit. */
  refuse({ record, isRepeat, waitMs }: Refusal, isSlowed: boolean): 'load' | 'record' | 'either' {
    const { first, repeat } = this.#accepted;
    const accepted = first + repeat;
    this.#refusals ??= new LRUCache({ max: MOST_RECORDS });
    const before = isRepeat ? this.#refusals.get(record) : undefined;
    const followsOther = (this.#lastRefused ?? record) !== record;
    const times = (before?.times ?? 0) + Number(!followsOther && before?.accepted !== accepted);
    this.#refusals.set(record, { times, accepted, first });
    this.#lastRefused = record;
    if (!isRepeat) this.#firstsInRow = 0;

    // If only first tries are ever accepted, or only repeats, the others are refused for what they are.
    if (!isRepeat && first === 0 && repeat > 0) return 'record';
    if (isRepeat && repeat === 0 && (!isSlowed || ++this.#repeatsRefused > TELLING_REPEATS)) return 'record';
    // Free tries cost little, unless each one makes every request wait.
    if (times >= REFUSALS.blamed) return waitMs > 0 ? 'record' : 'either';
    const firstsSince = Math.min(this.#firstsInRow, first - (before?.first ?? first));
    if (firstsSince >= FIRSTS_WITHOUT_LOAD) return 'either';
    return times >= REFUSALS.suspected && !followsOther ? 'either' : 'load';
  }
}
