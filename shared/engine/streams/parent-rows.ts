// The records that a stream takes from its parent, in either runtime.
import { hash } from 'node:crypto';
import { isObject, type Json, type JsonObject, parseOwnJson, sortedKeys } from '../../core/json.ts';
import type { Blobs } from '../../core/ports.ts';
import { Expression } from '../../expression/expression.ts';
import { reads } from '../../expression/setting.ts';
import { requestFields, requestPaths } from '../../job/compose/request-fields.ts';
import type { Job } from '../../job/index.ts';
import { isAlwaysIdempotent } from '../../pipeline/idempotency.ts';
import { asBytes, linesOf } from '../merge/lines.ts';
import { NEW_ROWS_FILE } from '../merge/new-rows.ts';
import { copiesRows, ROWS_COPY_FILE } from '../merge/outputs.ts';
import { tasksOf } from '../plan/slices.ts';

export type Lines = AsyncIterable<string>;

export async function* linesIn(blobs: Blobs, ...locations: string[]): Lines {
  for (const location of locations) if (await blobs.describe(location)) yield* linesOf(blobs.read(location));
}

/** A stream's records are written once, so that a resumed run finds the same. Gives whether there are any. */
export async function writeOnce(blobs: Blobs, location: string, lines: Lines): Promise<boolean> {
  if (!(await blobs.describe(location))) await blobs.put(location, asBytes(lines));
  return Boolean((await blobs.describe(location))?.size);
}

/** Where one run of a parent has its files. */
export type ParentFolders = { folder: string; workFolder: string };

/** As JSON Lines. */
export const rowsFile = (parent: Job, { folder, workFolder }: ParentFolders): string =>
  copiesRows(parent) ? workFolder + ROWS_COPY_FILE : `${folder}rows.jsonl`;

/** The names that a row has for what `output.unique` reads. Without that, it is known by its `id`. */
function identityPaths({ output: { unique, row } }: Job): string[][] {
  if (!unique) return ['id', 'Id', 'ID', '_id'].map((name) => [name]);
  const columns = row && !(row instanceof Expression) ? Object.entries(row) : undefined;
  const named = (path: string[]): string[] | undefined => {
    if (!columns) return path[0] === 'item' ? path.slice(1) : undefined;
    const column = columns.find(([, { plainPath }]) => plainPath?.join('.') === path.join('.'));
    return column && [column[0]];
  };
  const paths = unique.pathsRead.map(named);
  return paths.every((path) => path !== undefined) ? paths : [];
}

/** What tells two versions of one row from two rows. Undefined if nothing does. */
function identityIn(row: JsonObject, paths: string[][]): Json | undefined {
  const values = paths.map((path) =>
    path.reduce<Json>((above, key) => (isObject(above) ? (above[key] ?? null) : null), row),
  );
  return values.some((value) => value !== null) ? values : undefined;
}

/** A stream may have `incremental` only because its file does. */
const followsSince = ({ incremental, request, vars, windows, paging, when, then }: Job): boolean =>
  incremental !== undefined && reads([request, vars, windows, paging, when, then], 'since');

/** An idempotent POST of several fields may be a search, or a write that would put a row's old version back. */
const mayOverwrite = (child: Job): boolean =>
  !followsSince(child) && !['GET', 'HEAD'].includes(String(child.request.method)) && requestPaths(child).length > 1;

/** What a child's requests are told apart by. With none, the child can't have the row once it is old. */
function keysFor(parent: Job, child: Job): (row: JsonObject) => Json | undefined {
  if (!mayOverwrite(child)) return (row) => requestFields(child, row);
  const paths = identityPaths(parent);
  return (row) => identityIn(row, paths);
}

/** All the new rows, and then each older one that would make these children send a request that none before it does. */
export async function* withOlder(latest: Lines, older: Lines, parent: Job, children: Job[]): Lines {
  const seen = new Set<string>();
  const keysOf = children.map((child) => keysFor(parent, child));
  const isNeeded = (line: string): boolean => {
    const row = parseOwnJson<Json>(line);
    const keys = isObject(row) ? keysOf.map((keyOf) => keyOf(row)) : [row];
    const digest = hash('sha256', JSON.stringify(keys, sortedKeys), 'base64').slice(0, 22);
    return keys.some((key) => key !== undefined) && seen.size < seen.add(digest).size;
  };
  for await (const line of latest) {
    isNeeded(line);
    yield line;
  }
  for await (const line of older) if (isNeeded(line)) yield line;
}

/** An idempotent POST may be a search. It is taken for a write if it sends whole records, or a batch of several fields. */
async function writes(child: Job): Promise<boolean> {
  if (!(await isAlwaysIdempotent(child))) return true;
  const method = typeof child.request.method === 'string' ? child.request.method : 'POST';
  if (method !== 'POST') return ['PUT', 'PATCH', 'DELETE'].includes(method);
  const paths = requestPaths(child);
  return paths.some((path) => path.length === 0) || (child.batch !== undefined && paths.length > 1);
}

/** Given the kept rows, a child that writes would repeat its writes, or put a row's old version over its new one. */
export const takesKeptRows = async (child: Job, parent: Job): Promise<boolean> =>
  parent.incremental !== undefined && (followsSince(child) || !(await writes(child)));

/** Whether the child gets only those of an incremental parent's rows that no earlier run passed on. */
export const isWriter = async (child: Job, parent: Job): Promise<boolean> =>
  parent.incremental !== undefined && !(await takesKeptRows(child, parent));

/** What these runs of its parent have for a child. */
export async function* rowsFor(child: Job, parent: Job, blobs: Blobs, runs: ParentFolders[]): Lines {
  const takesNewRows = await isWriter(child, parent);
  for (const run of runs) {
    const newRows = run.workFolder + NEW_ROWS_FILE;
    yield* linesIn(blobs, takesNewRows && (await blobs.describe(newRows)) ? newRows : rowsFile(parent, run));
  }
}

export async function* recordsFor(child: Job, parent: Job, latest: Lines, kept: Lines): Lines {
  yield* (await takesKeptRows(child, parent)) ? withOlder(latest, kept, parent, [child]) : latest;
}

/** For a rerun: the leftover tasks, and then a task for each of the parent's new rows, numbered from `index`. */
export async function* withNewRecords(leftovers: Lines | string[], rows: Lines, index: number): Lines {
  yield* leftovers;
  let next = index;
  for await (const line of rows) {
    const row = parseOwnJson<Json>(line);
    yield JSON.stringify(tasksOf(next++, isObject(row) ? row : "The parent stream's row is not an object.")[0]);
  }
}
