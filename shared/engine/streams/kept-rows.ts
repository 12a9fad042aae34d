// An incremental parent gives a row only when it changes, so its rows are kept for its children's later runs.
// Each version is a file of its own, and a ledger item names the latest, so runs that overlap lose none of each other's.
import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../../core/json.ts';
import type { Blobs, Ledger } from '../../core/ports.ts';
import type { Job } from '../../job/index.ts';
import { asBytes, linesOf } from '../merge/lines.ts';
import { type Lines, takesKeptRows, withOlder } from './parent-rows.ts';
import { stateNameOf } from './turns.ts';

export interface RowStore {
  ledger: Ledger;
  blobs: Blobs;
  /** Ends in `/`. */
  folder: string;
}

export class KeptRows {
  readonly name: string;
  readonly #store: RowStore;
  readonly #parent: Job;

  constructor(store: RowStore, parent: Job, vars?: JsonObject) {
    this.name = stateNameOf(parent, vars);
    this.#store = store;
    this.#parent = parent;
  }

  get #key(): string {
    return `#kept/${this.name}`;
  }

  async #latest(): Promise<{ version: number; file?: string }> {
    const { version = 0, text = '{}' } = (await this.#store.ledger.read(this.#key)) ?? {};
    return { version, file: JSON.parse(text).file };
  }

  /** There are none if their file has expired. */
  async *read(): Lines {
    const { blobs, folder } = this.#store;
    for (let hasBegun = false; ; ) {
      const { file } = await this.#latest();
      if (file === undefined) return;
      try {
        for await (const line of linesOf(blobs.read(folder + file))) {
          hasBegun = true;
          yield line;
        }
        return;
      } catch (error) {
        if (hasBegun || (await blobs.describe(folder + file))) throw error;
        // Unless another run has just replaced it.
        if ((await this.#latest()).file === file) return;
      }
    }
  }

  /** Once the parent has ended. May be repeated. */
  async add(rows: () => Lines, children: Job[]): Promise<void> {
    const { ledger, blobs, folder } = this.#store;
    const takers: Job[] = [];
    for (const child of children) if (await takesKeptRows(child, this.#parent)) takers.push(child);
    if (takers.length === 0) return;
    for (let isDone = false; !isDone; ) {
      const before = await this.#latest();
      const file = `${this.name}-${randomUUID()}.jsonl`;
      await blobs.put(folder + file, asBytes(withOlder(rows(), this.read(), this.#parent, takers)));
      isDone =
        (await ledger.write(this.#key, JSON.stringify({ format: 1, file }), before.version)) ||
        (await this.#latest()).file === file;
      const unused = isDone ? before.file : file;
      if (unused) await blobs.remove(folder + unused);
    }
  }
}
