// The folder of a run that the library starts: the caller's own, or a temporary one.
import { rmSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { isCutShortInHandOver } from '../runner/streams/cut-short.ts';

/** Folders that last until they are removed, or the process ends. */
const folders = new Set<string>();

function removeAll(): void {
  for (const folder of folders) if (!isCutShortInHandOver(folder)) rmSync(folder, { recursive: true, force: true });
}

async function makeTemporaryFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'fetchline-'));
  if (folders.size === 0) process.on('exit', removeAll);
  folders.add(folder);
  return folder;
}

/** Leaves any other folder alone. */
async function removeIfTemporary(folder: string): Promise<void> {
  if (!folders.delete(folder)) return;
  if (folders.size === 0) process.off('exit', removeAll);
  if (!isCutShortInHandOver(folder)) await rm(folder, { recursive: true, force: true });
}

interface RunFolder {
  folder: string;
  isTemporary: boolean;
  /** Removes the folder if it is a temporary one. */
  close(): Promise<void>;
}

/** Runs `work` in `out`, or else in a temporary folder, which is removed at once if `work` throws. */
export async function inRunFolder<Result>(
  out: string | undefined,
  work: (place: RunFolder) => Promise<Result>,
): Promise<Result> {
  const isTemporary = out === undefined;
  const folder = isTemporary ? await makeTemporaryFolder() : resolve(out);
  const close = () => removeIfTemporary(folder);
  try {
    return await work({ folder, isTemporary, close });
  } catch (error) {
    await close();
    throw error;
  }
}
