// A list's latest items, to know them if they come again. Their checksums take half as long as parsing did and are
// seldom needed, so they are made only when the tail is saved, or a page may overlap it.
import type { Json, JsonObject } from '../../core/json.ts';
import { MIB } from '../../core/units.ts';
import { idFieldOf, isPlainId } from '../../response/identity.ts';
import type { Items } from '../../response/items.ts';
import { MOST_IN_TAIL, overlapOf, pack, unpack } from './overlap.ts';

/** A page's items from `start` on. `bytes` is the size of its body. */
interface Part {
  items: Items;
  start: number;
  bytes: number;
}

const MOST_HELD_BYTES = 2 * MIB;

/** Only the newest tail holds items, so a run of many records takes no more memory than a run of one. */
let holder: Tail | undefined;

const countOf = ({ items, start }: Part): number => items.values.length - start;

export class Tail {
  /** The checksums of the items before `#parts`. */
  #earlier: number[];
  #parts: Part[];
  readonly length: number;

  private constructor(earlier: number[], parts: Part[], length: number) {
    this.#earlier = earlier;
    this.#parts = parts;
    this.length = length;
  }

  /** `tail` is text if it has been saved. */
  static from(tail: Tail | string | undefined): Tail {
    if (tail instanceof Tail) return tail;
    const checksums = unpack(tail);
    return new Tail(checksums, [], checksums.length);
  }

  get checksums(): number[] {
    const later = this.#parts.map(({ items, start }) => items.identities.slice(start));
    return this.#earlier.concat(...later).slice(-this.length);
  }

  toJSON(): string {
    return pack(this.checksums);
  }

  /** With `part` added, and cut to the last `most` items. */
  with(part: Part, most: number): Tail {
    const length = Math.min(this.length + countOf(part), most, MOST_IN_TAIL);
    const parts: Part[] = [];
    let missing = length;
    for (const each of [part, ...this.#parts.toReversed()]) {
      if (missing <= 0) break;
      if (countOf(each) > 0) parts.unshift(each);
      missing -= countOf(each);
    }
    const tail = new Tail(missing > 0 ? this.#earlier.slice(-missing) : [], parts, length);
    if (holder && holder !== this) holder.#dropItems();
    if (parts.reduce((sum, { bytes }) => sum + bytes, 0) > MOST_HELD_BYTES) tail.#dropItems();
    holder = tail;
    return tail;
  }

  #dropItems(): void {
    this.#earlier = this.checksums;
    this.#parts = [];
  }

  /** How many of a page's first items are the ones that it ends with. */
  overlapWith(page: Items): number {
    return this.#mayHold(page.values[0]) ? overlapOf(this.checksums, page.identities) : 0;
  }

  #mayHold(item: Json | undefined): boolean {
    const name = idFieldOf(item);
    if (this.#earlier.length > 0 || name === undefined) return true;
    const id = (item as JsonObject)[name];
    const hasIt = (each: Json): boolean => (each as JsonObject | null)?.[name] === id;
    return !isPlainId(id) || this.#parts.some(({ items }) => items.values.some(hasIt));
  }
}
