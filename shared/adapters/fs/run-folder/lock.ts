// The operating system holds the lock, so it ends with the process however that dies, and leaves nothing on disk.
import { once } from 'node:events';
import { constants } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { hasCode } from '../durable.ts';

/** How often to try again for a folder that another process holds. */
export const LOCK_POLL_MS = 100;

export type Unlock = () => Promise<void>;

const O_EXLOCK = 0x20;
/** Node versions differ in how they pad a shorter abstract socket name. */
const SOCKET_NAME_LENGTH = 108;

const LOCKS_BY_NAME = ['linux', 'win32'].includes(process.platform);

async function socketOf(dir: string): Promise<string> {
  const { dev, ino } = await stat(dir, { bigint: true });
  const name = `fetchline-${dev}-${ino}`;
  return process.platform === 'win32' ? `\\\\.\\pipe\\${name}` : `\0${name}`.padEnd(SOCKET_NAME_LENGTH, '-');
}

async function lockByName(dir: string): Promise<Unlock> {
  const server = createServer((socket) => socket.destroy()).unref();
  server.listen(await socketOf(dir));
  await once(server, 'listening');
  return () => new Promise((resolve) => server.close(() => resolve()));
}

/** On macOS and the BSDs, opening can take a lock. */
async function lockByOpening(dir: string): Promise<Unlock> {
  const handle = await open(dir, constants.O_RDONLY | constants.O_NONBLOCK | O_EXLOCK);
  return () => handle.close();
}

/** Undefined if another process has the lock. */
export async function lockFolder(dir: string): Promise<Unlock | undefined> {
  try {
    return await (LOCKS_BY_NAME ? lockByName(dir) : lockByOpening(dir));
  } catch (error) {
    if (hasCode(error, 'EADDRINUSE', 'EAGAIN')) return undefined;
    throw error;
  }
}

/** Where it can, it asks without taking the lock, which could turn away a run that is just starting. */
export async function isLocked(dir: string): Promise<boolean> {
  if (!LOCKS_BY_NAME) {
    const unlock = await lockFolder(dir);
    await unlock?.();
    return !unlock;
  }
  const socket = connect(await socketOf(dir));
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    return !hasCode(error, 'ECONNREFUSED', 'ENOENT');
  } finally {
    socket.destroy();
  }
}
