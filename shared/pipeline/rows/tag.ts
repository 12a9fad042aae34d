// For `output.unique`, a row travels to the merge behind a tag, since only the merge sees rows in their final order.
// A tag is a kind, the digest of the row's key and, with `incremental`, its version and rank.
import { hash } from 'node:crypto';
import { isObject, type Json, sortedKeys, textOf } from '../../core/json.ts';
import { dateIn, numberAsTime } from '../incremental/dates.ts';
import { type Incremental, ifUnambiguous, numberOf } from '../incremental/since-order.ts';

/** 90 bits, in base64url. */
export const DIGEST_LENGTH = 15;
/** JSON text starts with none of these, and never holds `END`. */
const [KEYED, GIVEN_BEFORE, KEYLESS, END] = ['#', '!', '=', '\x1f'];
const VERSION_AT = 1 + DIGEST_LENGTH;
export const RANK_AT = VERSION_AT + DIGEST_LENGTH;

export const digestOf = (text: string): string => hash('sha256', text, 'base64url').slice(0, DIGEST_LENGTH);
const spelled = (value: Json): string =>
  isObject(value) || Array.isArray(value) ? JSON.stringify(value, sortedKeys) : textOf(value);

/** Where an `incremental.value` lies among the others, if it is a time or a number. */
export function rankOf(value: Json, { lookback }: Incremental): number | undefined {
  if (numberOf(value) === undefined) return ifUnambiguous([value], (order) => dateIn(value, order)?.time);
  return lookback ? numberAsTime(value, true)?.time : Number(textOf(value));
}

/** A row with no key is never a duplicate. `change` is its `incremental.value`. Without one, the end of its window ranks it. */
export function tagOf(key: Json, incremental: Incremental | undefined, change: Json, windowEnd?: number): string {
  const text = spelled(key);
  if (text === '') return KEYLESS + END;
  const digest = digestOf(text);
  if (!incremental) return KEYED + digest + END;
  const rank = incremental.value ? rankOf(change, incremental) : windowEnd;
  return KEYED + digest + digestOf(digest + spelled(change)) + (rank ?? '') + END;
}

/** `+` would keep every piece of the two in memory. */
export const tagged = (tag: string, json: string): string => (tag ? [tag, json].join('') : json);

export const wasGivenBefore = (row: string): boolean => row[0] === GIVEN_BEFORE;
export const hasKey = (row: string): boolean => row[0] === KEYED || wasGivenBefore(row);
export const keyIn = (row: string): string => row.slice(1, VERSION_AT);

/** For a row that has a key. It is the same in two rows that have the same key and `incremental.value`. */
export const versionIn = (row: string): string | undefined =>
  row[VERSION_AT] === END ? undefined : row.slice(VERSION_AT, RANK_AT);

/** For a row that has a version. */
export const rankIn = (row: string): number | null =>
  row[RANK_AT] === END ? null : Number(row.slice(RANK_AT, row.indexOf(END)));

const tagLength = (row: string): number => (hasKey(row) || row[0] === KEYLESS ? row.indexOf(END) + 1 : 0);

export const tagIn = (row: string): string => row.slice(0, tagLength(row));

/** Empty for a parent's row that is not written, which comes only so that its children's rows can be dropped. */
export const untagged = (row: string): string => row.slice(tagLength(row));

export function withJson(row: string, change: (json: string) => string): string {
  const length = tagLength(row);
  return length === 0 ? change(row) : row.slice(0, length) + change(row.slice(length));
}

/** `versions` are those that earlier runs gave. */
export const markedIfGiven = (row: string, versions: ReadonlySet<string>): string =>
  hasKey(row) && versions.has(versionIn(row) ?? '') ? GIVEN_BEFORE + row.slice(1) : row;
