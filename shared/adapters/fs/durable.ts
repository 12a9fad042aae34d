// Writes that survive a power cut. A file is written and synced under a scratch name, then given its real one.
// Calls that don't wait for the disk are synchronous, which costs far less than a trip to the thread pool.

import { randomUUID } from 'node:crypto';
import { closeSync, fdatasync, fsync, mkdirSync, openSync, writeFile, writeFileSync } from 'node:fs';
import { link, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { Bytes } from '../../core/ports.ts';
import { inGroups } from './group-sync.ts';

/** The system takes this much into its cache without a wait. */
const MOST_WRITTEN_AT_ONCE = 256 * 1024;

export const syncData = promisify(fdatasync);
const syncAll = promisify(fsync);
const append = promisify(writeFile);

export const hasCode = (error: unknown, ...codes: string[]) => codes.includes(Object(error).code);

/** Undefined if the file or folder isn't there. */
export const ifPresent = <T>(reading: Promise<T>): Promise<T | undefined> =>
  reading.catch((error) => (hasCode(error, 'ENOENT', 'ENOTDIR') ? undefined : Promise.reject(error)));

export function ifPresentSync<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** A new name lasts only once its folder is synced. */
export const syncFolder = inGroups(async (folder) => {
  if (process.platform === 'win32') return;
  const fd = openSync(folder, 'r');
  await syncAll(fd).finally(() => closeSync(fd));
});

export async function makeFolder(folder: string): Promise<void> {
  const topmost = mkdirSync(folder, { recursive: true });
  if (!topmost) return;
  for (let made = folder; made.length >= topmost.length; made = dirname(made)) await syncFolder(dirname(made));
}

/** The folder is nearly always there, so it is made only once `work` has missed it. */
const inFolder = <T>(folder: string, work: () => Promise<T>): Promise<T> =>
  work().catch((error) => (hasCode(error, 'ENOENT') ? makeFolder(folder).then(work) : Promise.reject(error)));

async function publish(from: string, to: string, giveName: typeof rename): Promise<void> {
  await inFolder(dirname(to), () => giveName(from, to));
  await syncFolder(dirname(to));
}

async function fill(fd: number, body: Bytes | string): Promise<void> {
  if (typeof body !== 'string' && !(body instanceof Uint8Array))
    for await (const chunk of body) await append(fd, chunk);
  else if (body.length > MOST_WRITTEN_AT_ONCE) await append(fd, body);
  else writeFileSync(fd, body);
  await syncData(fd);
}

async function viaScratch(scratch: string, file: string, body: Bytes | string, giveName: typeof rename): Promise<void> {
  const draft = join(scratch, randomUUID());
  let isRenamed = false;
  try {
    const fd = await inFolder(scratch, async () => openSync(draft, 'wx'));
    await fill(fd, body).finally(() => closeSync(fd));
    await publish(draft, file, giveName);
    isRenamed = giveName === rename;
  } finally {
    if (!isRenamed) await rm(draft, { force: true });
  }
}

/** `from` must be synced already. */
export const moveFile = (from: string, to: string) => publish(from, to, rename);

/** `scratch` is a folder on the same disk. */
export const replaceFile = (scratch: string, file: string, body: Bytes | string) =>
  viaScratch(scratch, file, body, rename);

/** False if the file exists. Unlike a rename, a link never overwrites. */
export async function createFile(scratch: string, file: string, body: Uint8Array | string): Promise<boolean> {
  try {
    await viaScratch(scratch, file, body, link);
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST') && Object(error).syscall === 'link') return false;
    throw error;
  }
}
