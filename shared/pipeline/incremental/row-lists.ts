// Digests of rows that a later run must recognise. A few are stored with the record's `since`. The rest are in parts,
// each a ledger item that never changes, so a list of any length is written and searched a part at a time.
import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { SINCE_PREFIX } from '../../contracts/stack.ts';
import type { Ledger } from '../../core/ports.ts';
import { DIGEST_LENGTH } from '../rows/tag.ts';

/** `ranks` are the least and greatest of its rows', if they all have one. */
interface Part {
  id: string;
  ranks?: [number, number];
}

export interface RowList {
  digests: string[];
  parts: Part[];
}

/** A part that is still to be stored. Its digests are sorted and joined. */
export interface NewPart {
  part: string;
  digests: string;
}

/** A list that is being made. `ranks` are those of its `digests`, or null if one has none. */
export interface GrowingList extends RowList {
  ranks?: [number, number] | null;
}

export type RankedDigest = readonly [digest: string, rank: number | null];

const MOST_INLINE = 2000;
/** A part must fit in a ledger item. */
const MOST_IN_PART = 20_000;
const CACHE_BYTES = 32 * 2 ** 20;

/** No job's name can be that. */
const partKey = (id: string): string => `${SINCE_PREFIX}#rows/${id}`;

export const emptyList = (): RowList => ({ digests: [], parts: [] });

export const isEmptyList = (list: RowList | undefined): boolean => !list?.digests.length && !list?.parts.length;

function cutPart(list: GrowingList): NewPart {
  const id = randomUUID();
  list.parts.push({ id, ranks: list.ranks ?? undefined });
  list.ranks = undefined;
  return { part: id, digests: list.digests.splice(0).sort().join('') };
}

/** Gives the part that this fills, if it does. */
export function addDigest(list: GrowingList, [digest, rank]: RankedDigest): NewPart | undefined {
  const { ranks } = list;
  list.ranks =
    rank === null || ranks === null ? null : [Math.min(rank, ranks?.[0] ?? rank), Math.max(rank, ranks?.[1] ?? rank)];
  // A copy, or this piece would keep its whole batch of rows in memory.
  return list.digests.push(Buffer.from(digest).toString()) < MOST_IN_PART ? undefined : cutPart(list);
}

/** Gives its last part, if it needs one. */
export function endList(list: GrowingList): NewPart | undefined {
  const part = list.digests.length > MOST_INLINE ? cutPart(list) : undefined;
  delete list.ranks;
  return part;
}

/** May be repeated. */
export async function storePart(state: Ledger, { part, digests }: NewPart): Promise<void> {
  await state.write(partKey(part), JSON.stringify({ format: 1, digests }), 0);
}

/** Empties the parts of `lists` that none of `kept` has. A ledger can't delete, but it may let an item expire. */
export async function dropParts(state: Ledger, lists: (RowList | undefined)[], kept: typeof lists = []): Promise<void> {
  const idsIn = (all: typeof lists): Set<string> =>
    new Set(all.flatMap((list) => list?.parts.map(({ id }) => id) ?? []));
  const keptIds = idsIn(kept);
  for (const id of idsIn(lists)) if (!keptIds.has(id)) await state.write(partKey(id), '{"format":1}', 1, Date.now());
}

/** Gives `list` itself if `more` adds nothing. */
export async function joined(state: Ledger, list: RowList | undefined, more: RowList | undefined) {
  if (!list || !more) return list ?? more;
  const parts = [...new Map([...list.parts, ...more.parts].map((part) => [part.id, part])).values()];
  const both = { digests: [...new Set([...list.digests, ...more.digests])], parts };
  // A list has a digest twice if the API gave that row twice.
  if (both.digests.length === new Set(list.digests).size && parts.length === list.parts.length) return list;
  const part = endList(both);
  if (part) await storePart(state, part);
  return both;
}

function holds(sorted: string, digest: string): boolean {
  for (let low = 0, high = sorted.length / DIGEST_LENGTH; low < high; ) {
    const middle = (low + high) >>> 1;
    const found = sorted.slice(middle * DIGEST_LENGTH, (middle + 1) * DIGEST_LENGTH);
    if (found === digest) return true;
    if (found < digest) low = middle + 1;
    else high = middle;
  }
  return false;
}

const caches = new WeakMap<Ledger, LRUCache<string, string>>();
/** Rows tend to come back in the order that they came, so a search begins at the part that the last one ended in. */
const lastFoundIn = new WeakMap<Ledger, string>();

/** Undefined if it has been dropped. */
function readPart(state: Ledger, id: string): Promise<string | undefined> {
  const cache =
    caches.get(state) ??
    new LRUCache<string, string>({
      maxSize: CACHE_BYTES,
      sizeCalculation: ({ length }) => length,
      ignoreFetchAbort: true,
      fetchMethod: async (wanted) => JSON.parse((await state.read(partKey(wanted)))?.text ?? '{}').digests,
    });
  caches.set(state, cache);
  return cache.fetch(id);
}

/** Searches one record's list. `read` gives it as it is now stored. */
export class ListSearch {
  readonly #state: Ledger;
  readonly #read: () => Promise<RowList | undefined>;
  #list: Promise<{ inline: Set<string>; parts: Part[] }> | undefined;

  constructor(state: Ledger, read: () => Promise<RowList | undefined>) {
    this.#state = state;
    this.#read = read;
  }

  /** Those of `wanted` that it has. */
  async find(wanted: RankedDigest[]): Promise<Set<string>> {
    const found = new Set<string>();
    const searched = new Set<string>();
    for (let left = wanted; left.length > 0; ) {
      this.#list ??= this.#read().then((list) => ({ inline: new Set(list?.digests), parts: list?.parts ?? [] }));
      const { inline, parts } = await this.#list;
      for (const [digest] of left) if (inline.has(digest)) found.add(digest);
      const first = Math.max(
        0,
        parts.findIndex(({ id }) => id === lastFoundIn.get(this.#state)),
      );
      for (const { id, ranks: [least, most] = [-Infinity, Infinity] } of [
        ...parts.slice(first),
        ...parts.slice(0, first),
      ]) {
        left = left.filter(([digest]) => !found.has(digest));
        const near = left.filter(([, rank]) => rank === null || (rank >= least && rank <= most));
        if (near.length === 0 || searched.has(id)) continue;
        searched.add(id);
        const sorted = await readPart(this.#state, id);
        // Another run has replaced the list meanwhile.
        if (sorted === undefined) this.#list = undefined;
        const hits = near.filter(([digest]) => holds(sorted ?? '', digest));
        for (const [digest] of hits) found.add(digest);
        if (hits.length > 0) lastFoundIn.set(this.#state, id);
      }
      if (this.#list) break;
    }
    return found;
  }
}
