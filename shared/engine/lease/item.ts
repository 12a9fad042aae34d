import { parseOwnJson } from '../../core/json.ts';
import type { Ledger, Listing } from '../../core/ports.ts';

/** `latest` is the latest format of this kind of item. Earlier ones must still be readable as they are. */
export function parseItem<Stored>(key: string, text: string, latest = 1): Stored {
  const item = parseOwnJson<Stored & { format?: number }>(text);
  const { format = 1 } = item;
  if (format > latest) throw new Error(`Ledger item ${key} has format ${format}, which needs a later Fetchline.`);
  return item;
}

/** Our copy of one ledger item. It is changed only by compare-and-set, so a stale copy can do no harm. */
export class Item<Value extends { expiresAt?: number }> {
  value: Value | undefined;
  readonly #ledger: Ledger;
  readonly #key: string;
  readonly #format: number;
  #version = 0;

  /** Until it is read, the copy says that there is no such item. */
  constructor(ledger: Ledger, key: string, format = 1) {
    this.#format = format;
    this.#ledger = ledger;
    this.#key = key;
  }

  async read(): Promise<Value | undefined> {
    const before = this.#version;
    const stored = await this.#ledger.read(this.#key);
    const version = stored?.version ?? 0;
    // Reads may overlap with writes of our own. A version from before the read began means that the item expired.
    if (version <= this.#version && version >= before) return this.value;
    this.value = stored && parseItem<{ value: Value }>(this.#key, stored.text, this.#format).value;
    this.#version = version;
    return this.value;
  }

  /** False if the item had changed, perhaps by this very write; the copy is then read again. */
  async write(value: Value, listing?: Listing): Promise<boolean> {
    const expected = this.#version;
    const text = JSON.stringify({ format: this.#format, value });
    const isWritten = await this.#ledger.write(this.#key, text, expected, value.expiresAt, listing);
    if (!isWritten) await this.read();
    else if (this.#version <= expected) [this.#version, this.value] = [expected + 1, value];
    return isWritten;
  }

  /** Applies `change` to the latest value until it sticks, or `change` gives nothing. So it must be safe to apply twice. */
  async update(change: (value: Value) => Value | undefined, listing?: Listing): Promise<boolean> {
    for (;;) {
      const changed = this.value && change(this.value);
      if (!changed) return false;
      if (await this.write(changed, listing)) return true;
    }
  }
}
