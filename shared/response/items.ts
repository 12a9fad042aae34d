import { crc32 } from 'node:zlib';
import { RecordError } from '../core/errors.ts';
import { isObject, type Json, type JsonObject } from '../core/json.ts';
import type { Expression, Scope } from '../expression/expression.ts';
import { errorIn } from './error-reply.ts';
import { checksumOf, identityOf, idFieldOf, isPlainId } from './identity.ts';

/** Items with distinct ids are different items, even if two of their checksums happen to be equal. */
function haveDistinctIds(items: Json[]): boolean {
  const ids = items.map((item) => (item as JsonObject | null)?.id);
  return ids.every(isPlainId) && new Set(ids).size === ids.length;
}

interface IdList {
  values: (Json | undefined)[];
  /** Empty unless the ids tell items apart. */
  text: string;
  checksum: number;
}

/** Checksums of a page's ids. */
export interface IdChecksums {
  first: number;
  all: number;
}

/** A response's items. What paging and rows need of them is made once. */
export class Items {
  readonly values: Json[];
  /** In a batch, each item's record, if they are of several. */
  readonly records: unknown[] | undefined;
  #texts: string[] | undefined;
  #identities: number[] | undefined;
  #edges: [number, number] | undefined;
  #idList: IdList | undefined;

  constructor(values: Json[], records?: unknown[]) {
    this.values = values;
    this.records = records;
  }

  /** The same for the same items. A checksum is much quicker than a hash, and is relied on only between pages that begin alike. */
  get digest(): string {
    const { values } = this;
    const { text, checksum } = this.#ids;
    // Ids cost far less than every item's identity. The first and last items count too, since a change feed repeats ids.
    const hasIds = text !== '' && values.length > 1;
    return hasIds ? `${checksum} ${text.length} ${this.edges.join(' ')}` : this.identities.join();
  }

  /** The `identityOf` its first item and its last. */
  get edges(): [number, number] {
    this.#edges ??= [identityOf(this.values[0]), identityOf(this.values.at(-1))];
    return this.#edges;
  }

  get #ids(): IdList {
    if (!this.#idList) {
      const name = idFieldOf(this.values[0]);
      const values = name ? this.values.map((item) => (item as JsonObject | null)?.[name]) : [];
      const text = values.length === 1 || values.some((each) => each !== values[0]) ? JSON.stringify(values) : '';
      this.#idList = { values, text, checksum: crc32(text) };
    }
    return this.#idList;
  }

  /** Undefined if it has no ids that tell its items apart. */
  get ids(): IdChecksums | undefined {
    const { values, text, checksum } = this.#ids;
    return text === '' ? undefined : { first: crc32(JSON.stringify(values[0] ?? null)), all: checksum };
  }

  /** A checksum of each item's id, or its identity if there are no ids that tell the items apart. */
  get keys(): number[] {
    const { values, text } = this.#ids;
    return text === '' ? this.identities : values.map(checksumOf);
  }

  /** Each item's `identityOf`, or the checksum of all of it if those don't tell the page's items apart. */
  get identities(): number[] {
    if (!this.#identities) {
      const { values } = this;
      const all = values.map(identityOf);
      const areTold = new Set(all).size === all.length || haveDistinctIds(values);
      this.#identities = areTold ? all : values.map(checksumOf);
    }
    return this.#identities;
  }

  /** Makes no other item's text. */
  textAt(at: number): string {
    return this.#texts?.[at] ?? JSON.stringify(this.values[at] ?? null);
  }

  get texts(): string[] {
    this.#texts ??= this.values.map((value) => JSON.stringify(value ?? null));
    return this.#texts;
  }
}

/** Why a plain path gave nothing. Undefined if it met `null` or only empty lists, which is an empty page. */
function absenceOf(path: string[], scope: Scope): string | undefined {
  let values: unknown[] = [scope];
  for (const [depth, name] of path.entries()) {
    const found = values.flatMap((value) =>
      isObject(value) && Object.hasOwn(value, name) ? [value[name]].flat() : [],
    );
    const isThere = values.some((value) => isObject(value) && Object.hasOwn(value, name));
    if (!isThere) {
      const [holder] = values;
      if (holder === undefined || (holder === null && depth === 1)) return undefined;
      const above = path.slice(0, depth).join('.');
      if (isObject(holder)) return `${above} has: ${Object.keys(holder).slice(0, 50).join(', ') || 'no keys'}`;
      return `${above} is ${holder === null ? 'null' : typeof holder === 'string' ? 'text, not parsed JSON' : 'not an object'}`;
    }
    values = found;
  }
  return undefined;
}

/** `judgesItems` says that the job has a rule for an item that is an error, so a list of one is left to it. */
export async function pickItems(expression: Expression, scope: Scope, judgesItems = false): Promise<Json[]> {
  const value = (await expression.evaluate(scope)) as Json | undefined;
  return judgesItems && Array.isArray(value) && value.length > 0 ? value : itemsIn(value, expression, scope);
}

/** An error that came with a 200 must not become a row, nor pass for an empty page. */
function refuseError(value: Json | undefined, { source, pathsRead, pathsNeeded }: Expression, { body }: Scope): void {
  const isWhole = value === body;
  const isEmpty = value === undefined || value === null || (Array.isArray(value) && value.length === 0);
  // A fallback says that the job expects replies without its items.
  if (!isWhole && (!isEmpty || pathsNeeded.length < pathsRead.length)) return;
  const fields = pathsRead.flatMap(([first, field]) => (first === 'body' && field ? [field] : []));
  const sign = errorIn(body, fields);
  if (!sign) return;
  const allowed = isWhole ? `[${source}]` : `${source} ?: []`;
  throw new RecordError(
    'parse',
    `The response is a JSON error, not items: ${sign}. If that is normal, write "${allowed}".`,
  );
}

function itemsIn(value: Json | undefined, expression: Expression, scope: Scope): Json[] {
  const { source, plainPath } = expression;
  // This is how an error inside a 200 most often looks.
  const absence = value === undefined && plainPath && absenceOf(plainPath, scope);
  if (absence)
    throw new RecordError(
      'parse',
      `The response has no ${source}: ${absence}. If that is normal, write "${source} ?? []".`,
    );
  refuseError(value, expression, scope);
  if (Array.isArray(value)) return value;
  return value === undefined || value === null ? [] : [value];
}
