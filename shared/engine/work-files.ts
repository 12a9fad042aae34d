// A run's scratch blobs. Each has a name unique to the lease that wrote it, so only a commit can make one count.
import { text } from 'node:stream/consumers';
import { deflateRawSync } from 'node:zlib';
import { parseOwnJson } from '../core/json.ts';
import type { Blobs } from '../core/ports.ts';
import { SIZES, type Sizes } from './sizes.ts';

/** JSON that is stored in the ledger item if it is small, and in a blob if not. */
export type Stored<Value> = { value: Value } | { blob: string };

const MOST_REMOVED_BY_NAME = 4;
const BEST_COMPRESSION = 16;

const fitsAsText = (json: string, bytes: number): boolean => json.length <= bytes;

/** As DynamoDB stores it. For a lane's state: POSTs wait for each commit, and a blob takes several times as long. */
export const fitsCompressed = (json: string, bytes: number): boolean =>
  fitsAsText(json, bytes) ||
  (fitsAsText(json, BEST_COMPRESSION * bytes) && deflateRawSync(json, { level: 1 }).length <= bytes);

export class WorkFiles {
  /** Whether this lease has written any. */
  isUsed = false;
  readonly blobs: Blobs;
  readonly sizes: Sizes;
  readonly #folder: string;
  readonly #owner: string;
  #written = 0;
  /** What this lease has added and not dropped. */
  readonly #own = new Set<string>();
  #hasOthers = false;

  constructor({ blobs, sizes }: { blobs: Blobs; sizes?: Partial<Sizes> }, runFolder: string, owner: string) {
    this.blobs = blobs;
    this.sizes = { ...SIZES, ...sizes };
    this.#folder = `${runFolder}.work/parts/`;
    this.#owner = owner;
  }

  locate(name: string): string {
    this.isUsed = true;
    this.#hasOthers ||= !name.startsWith(this.#owner);
    return this.#folder + name;
  }

  /** Gives the new blob's name. */
  async add(bytes: Uint8Array): Promise<string> {
    const name = `${this.#owner}-${this.#written++}`;
    this.#own.add(name);
    await this.blobs.put(this.locate(name), bytes);
    return name;
  }

  /** The copy keeps later changes to `value` out of the item. */
  async store<Value>(value: Value, fits = fitsAsText): Promise<Stored<Value>> {
    const json = JSON.stringify(value);
    return fits(json, this.sizes.inlineBytes)
      ? { value: parseOwnJson<Value>(json) }
      : { blob: await this.add(Buffer.from(json)) };
  }

  async load<Value>(stored: Stored<Value>): Promise<Value> {
    return parseOwnJson(
      'value' in stored ? JSON.stringify(stored.value) : await text(this.blobs.read(this.locate(stored.blob))),
    );
  }

  /** For a value that a commit has replaced. */
  async drop(stored: Stored<unknown> | undefined): Promise<void> {
    if (!stored || !('blob' in stored)) return;
    await this.blobs.remove(this.locate(stored.blob));
    this.#own.delete(stored.blob);
  }

  /** Whether this lease has used only a few blobs, all its own. To remove those by name saves listing the folder. */
  get hasOnlyFewOwn(): boolean {
    return !this.#hasOthers && this.#own.size <= MOST_REMOVED_BY_NAME;
  }

  async removeOwn(): Promise<void> {
    await Promise.all([...this.#own].map((blob) => this.drop({ blob })));
  }

  removeAll(): Promise<void> {
    return this.blobs.removeFolder(this.#folder);
  }
}
