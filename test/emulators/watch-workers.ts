// Looks at the rig's workers through /proc. Linux only.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import type { Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import type { Lambda } from '../../emulator/lambda.ts';

/** A process may end, or close a descriptor, while it is being looked at. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!['ENOENT', 'ESRCH', 'EACCES'].includes(error.code)) throw error;
  }
}

/** The most that any one of them has used. */
export function watchWorkers(lambda: Lambda) {
  const peak = { descriptors: 0, mebibytes: 0 };
  const look = (pid: number) =>
    unlessGone(() => {
      const [, kibibytes = 0] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? [];
      peak.mebibytes = Math.max(peak.mebibytes, Math.round(Number(kibibytes) / 1024));
      peak.descriptors = Math.max(peak.descriptors, readdirSync(`/proc/${pid}/fd`).length);
    });
  const timer = setInterval(() => lambda.busyPids().forEach(look), 50);
  onTestFinished(() => clearInterval(timer));
  return peak;
}

const hex = (port = 0) => port.toString(16).toUpperCase().padStart(4, '0');

/**
 * The worker at the other end of a server's socket, or undefined if it has died.
 * Its event can't tell, since a busy worker takes more messages and turns some away.
 */
export function senderOf(socket: Socket, lambda: Lambda): number | undefined {
  const inode = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .find(([, from, to]) => from?.endsWith(hex(socket.remotePort)) && to.endsWith(hex(socket.localPort)))?.[9];
  const holdsIt = (pid: number) =>
    unlessGone(() => readdirSync(`/proc/${pid}/fd`))?.some(
      (descriptor) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`)) === `socket:[${inode}]`,
    );
  return lambda.busyPids().find(holdsIt);
}
