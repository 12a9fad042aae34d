// The sorted blobs of entries that a lane has committed.
import type { RowBatches } from '../../pipeline/body-files.ts';
import type { Task } from '../../pipeline/task.ts';
import type { WriteBuffer } from '../lane/write-buffer.ts';
import type { WorkFiles } from '../work-files.ts';
import { ByteBuffer } from './byte-buffer.ts';
import { batchEntry, byKey, entriesIn, keyAt, keyOf } from './entries.ts';

export interface Part {
  blob: string;
  size: number;
  firstKey: string;
}

/** It stays small however long the run is: older parts are listed in a chain of manifests. */
export interface PartList {
  /** Too few for a part of their own yet. */
  entries: string[];
  parts: Part[];
  manifest?: string;
}

const savePart = async (work: WorkFiles, bytes: Buffer): Promise<Part> => ({
  blob: await work.add(bytes),
  size: bytes.length,
  firstKey: keyAt(bytes, 0),
});

/** Saves a running task's rows as parts of their own. No list has them until the task's outcome is committed. */
export async function saveRows(work: WorkFiles, task: Task, batches: RowBatches): Promise<Part[]> {
  const parts: Part[] = [];
  const lines = new ByteBuffer(work.sizes.commitBytes);
  let number = 0;
  for await (const rows of batches) {
    lines.add(`${batchEntry(task, number++, rows)}\n`);
    if (lines.size < work.sizes.commitBytes) continue;
    parts.push(await savePart(work, lines.held));
    lines.empty();
  }
  if (lines.size > 0) parts.push(await savePart(work, lines.held));
  return parts;
}

export async function withParts(work: WorkFiles, list: PartList, added: Part[]): Promise<PartList> {
  const { entries, manifest } = list;
  const parts = [...list.parts, ...added];
  if (parts.length <= work.sizes.partsInItem) return { entries, parts, manifest };
  const older = { entries: [], parts, manifest };
  return { entries, parts: [], manifest: await work.add(Buffer.from(JSON.stringify(older))) };
}

/**
 * Every commit writes these entries again, so past this a part costs less, however much the ledger can hold.
 * The less that a commit adds, the more often each is written.
 */
const mostInlineBytes = (addedBytes: number): number => (addedBytes < 512 ? 4 : 16) * 1024;

/** Both are sorted, and `newer` mostly follows `older`. */
function inOrder(older: string[], newer: string[]): string[] {
  if (newer[0] === undefined) return older;
  const firstKey = keyOf(newer[0]);
  const settled = older.findLastIndex((entry) => keyOf(entry) < firstKey) + 1;
  const rest = [...newer, ...older.slice(settled)].map((entry) => ({ key: keyOf(entry), entry })).sort(byKey);
  return [...older.slice(0, settled), ...rest.map(({ entry }) => entry)];
}

/** Empties `buffer` at once. */
export async function withEntries(
  work: WorkFiles,
  list: PartList,
  buffer: WriteBuffer,
  onSaved?: (part: Part, bytes: Buffer) => Promise<void> | undefined,
): Promise<PartList> {
  const size = list.entries.reduce((sum, entry) => sum + entry.length + 1, buffer.size);
  if (size <= Math.min(2 * work.sizes.inlineBytes, mostInlineBytes(buffer.size)))
    return { entries: inOrder(list.entries, entriesIn(buffer.take())), parts: list.parts, manifest: list.manifest };
  for (const entry of list.entries) buffer.add(entry);
  const bytes = buffer.take();
  const part = await savePart(work, bytes);
  await onSaved?.(part, bytes);
  return withParts(work, { ...list, entries: [] }, [part]);
}

/** Follows each chain of manifests to its end, or until `mustStop`. `unread` is where the chains go on. */
export async function readManifests(
  work: WorkFiles,
  manifests: string[],
  mustStop: () => boolean,
): Promise<{ parts: Part[]; unread: string[] }> {
  const lists: PartList[] = [];
  let unread = manifests;
  do {
    const older = await Promise.all(unread.map((blob) => work.load<PartList>({ blob })));
    lists.push(...older);
    unread = older.flatMap(({ manifest }) => manifest ?? []);
  } while (unread.length > 0 && !mustStop());
  return { parts: lists.flatMap(({ parts }) => parts), unread };
}
