// The processes that markup is read in. A thread won't do: `--max-old-space-size`, which Lambda sets, overrides its
// heap limit, and one large allocation past that limit ends the whole process.
import type { ChildProcess } from 'node:child_process';
import { totalmem } from 'node:os';
import pLimit, { type LimitFunction } from 'p-limit';
import { forkEntry } from '../../core/child-process.ts';

const MOST_READERS = 4;
const SLOW_MS = 500;
const LARGE_BYTES = 4 * 2 ** 20;

/** One process keeps up with ordinary documents. Each slow one makes room for another, so that the rest go on. */
const documents = pLimit(1);
let slowCount = 0;

const machineBytes = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
const largeDocuments = pLimit(Math.min(Math.ceil(machineBytes / 2 ** 31), MOST_READERS - 1));

const idle = new Map<ChildProcess, number>();

/** Undefined if the process ends first. */
export function nextMessage<Message>(child: ChildProcess): Promise<Message | undefined> {
  return new Promise((resolve) => {
    const settle = (message?: Message) => {
      child.off('message', settle).off('exit', ended).off('error', ended);
      resolve(message);
    };
    const ended = () => settle();
    child.on('message', settle).on('exit', ended).on('error', ended);
  });
}

async function start(memoryMiB: number): Promise<ChildProcess> {
  const child = forkEntry('markup-reader', import.meta.url, [String(memoryMiB)], [`--max-old-space-size=${memoryMiB}`]);
  child.on('error', () => idle.delete(child)).on('exit', () => idle.delete(child));
  if (await nextMessage(child)) return child;
  throw new Error(`The process that reads XML and HTML did not start (${child.spawnargs.at(-2)})`);
}

/** Waits for earlier callers, and gives the function that lets the next one go. */
const turnAt = (limit: LimitFunction): Promise<() => void> =>
  new Promise((begin) => void limit(() => new Promise<void>((end) => begin(end))));

function countSlow(change: number): void {
  slowCount += change;
  documents.concurrency = Math.min(1 + slowCount, MOST_READERS);
}

/** A process for one document of `size` bytes, until it is released. */
export async function borrowReader(size: number, memoryMiB: number): Promise<{ child: ChildProcess; release(): void }> {
  const isLarge = size > LARGE_BYTES;
  const endLargeTurn = isLarge ? await turnAt(largeDocuments) : undefined;
  const endTurn = await turnAt(documents);
  const endTurns = () => {
    endTurn();
    endLargeTurn?.();
  };
  // The one that was used last has had most of its code optimised.
  const child =
    [...idle].findLast(([, limit]) => limit === memoryMiB)?.[0] ??
    (await start(memoryMiB).catch((error) => {
      endTurns();
      throw error;
    }));
  idle.delete(child);
  child.ref();
  child.channel?.ref();
  let isSlow = false;
  const timer = setTimeout(() => {
    isSlow = true;
    countSlow(1);
  }, SLOW_MS);

  function release(): void {
    clearTimeout(timer);
    if (isSlow) countSlow(-1);
    // WebAssembly never gives memory back.
    if (isLarge) child.kill('SIGKILL');
    if (child.connected && !child.killed) idle.set(child, memoryMiB);
    // An idle process must not keep the program running.
    child.unref();
    child.channel?.unref();
    endTurns();
  }
  return { child, release };
}
