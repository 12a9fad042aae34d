// The engine's local runtime: a folder, and a queue of timers.

import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { folderBlobs } from '../adapters/fs/blobs.ts';
import { layoutOf } from '../adapters/fs/layout.ts';
import { folderLedger } from '../adapters/fs/ledger.ts';
import { ledgerPace } from '../adapters/fs/pace.ts';
import { TimerQueue } from '../adapters/fs/queue.ts';
import { DEFAULT_STATE } from '../adapters/fs/state-folder.ts';
import type { Notice } from '../contracts/messages.ts';
import { type Access, type Log, type Progress, systemClock } from '../core/ports.ts';
import { hurryRun, reviveRun, startRun, statusOf, wakeRun } from '../engine/index.ts';
import type { Delivery, RunRequest } from '../engine/request.ts';
import type { Runtime } from '../engine/runtime.ts';
import type { Sizes } from '../engine/sizes.ts';
import type { Recording } from '../pipeline/har/format.ts';
import type { RowReader } from './delivery.ts';
import { savedProgress } from './progress.ts';
import { turnsFor } from './turn-holders.ts';

export interface LocalOptions {
  /** The run's folder. */
  out: string;
  /** What outlives a run, such as the rate's next slot. Default: `.fetchline`. */
  state?: string;
  /** The folder will be removed, so `since` waits for `markDelivered`. */
  isTemporary?: boolean;
  /** `since` waits for `markDelivered` though the folder stays. */
  holdsSince?: boolean;
  /** Takes the rows as they are saved. `since` moves once it has taken the last. */
  reader?: RowReader;
  log?: Log;
  recording?: () => Promise<Recording>;
  limiters?: Runtime['limiters'];
  /** The whole run's. The object is reused. */
  onProgress?(progress: Progress): void;
  /** Saves and returns, leaving the run resumable. */
  signal?: AbortSignal;
}

const STOP_POLL_MS = 500;

export const LOCAL_SIZES: Partial<Sizes> = {
  // Lanes would share one thread, and each would have to find an API's pace for itself.
  lane: Number.POSITIVE_INFINITY,
  leastGroupMs: 3,
  mostGroupMs: 10,
  // A file costs as much as appending this to the ledger many times over.
  inlineBytes: 64 * 1024,
  // No read is paid for, and the merge holds dozens of blocks.
  mergeBlock: 128 * 1024,
};
const COMMIT_MS = 3000;
/** A reader gets a row only once it is saved. */
const COMMIT_FOR_READER_MS = 500;
/** The latest time that a Date can hold. The folder's lock stands in for leases, so they never run out. */
const NEVER = 8.64e15;
const deliveryOf = (id: string): Delivery => ({ id, endsAt: Number.POSITIVE_INFINITY, leaseUntil: NEVER });

/**
 * Another process can set the stop flag, but can't reach this one's timers, where a lane may be waiting for hours.
 * So this wakes the lanes, and repeats that, since a lane that is just starting to wait misses one wake-up.
 */
async function watchForStop(runtime: Runtime, run: string, signal: AbortSignal, onStop: () => void): Promise<void> {
  while (await sleep(STOP_POLL_MS, true, { signal }).catch(() => false)) {
    if (!(await statusOf(runtime, run))?.stop) continue;
    onStop();
    await hurryRun(runtime, run);
  }
}

/** A download that failed, or that started again under another name, leaves its parts. No rerun goes on from them. */
async function removeUnneeded(out: string): Promise<void> {
  const { spool, uploads } = layoutOf(out);
  await Promise.all([spool, uploads].map((folder) => rm(folder, { recursive: true, force: true })));
}

/**
 * Takes a run from wherever it is to its end, for a caller that holds the folder's lock. `request` creates it if it
 * isn't there yet. Gives nothing if it was interrupted.
 */
export async function runToEnd(
  options: LocalOptions,
  run: string,
  access: Access,
  request?: RunRequest,
): Promise<Notice | undefined> {
  const { out, signal, onProgress } = options;
  let notice: Notice | undefined;
  let isStopping = false;
  const over = new AbortController();
  const interrupted = over.signal;
  // Not AbortSignal.any, which is slow to ask, and a lane asks for every request.
  signal?.addEventListener('abort', () => over.abort(), { signal: interrupted });
  // Every lane listens.
  setMaxListeners(0, interrupted);
  const failures: unknown[] = [];
  const fail = (error: unknown): undefined => {
    failures.push(error);
    over.abort();
  };

  const queue = new TimerQueue(systemClock, async (wakeUp, id) => {
    const handled = await wakeRun(runtime, wakeUp, deliveryOf(id)).catch(fail);
    // A duplicate waits for the lease to end, which here is when it is released. Those of a stop would pile up.
    if (!handled || handled.acknowledge || isStopping) return undefined;
    return Math.min(handled.retryAt, systemClock.now() + 1000);
  });
  const lanes = await savedProgress(out, run);
  const state = folderLedger(options.state ?? DEFAULT_STATE);
  const ledger = folderLedger(out, { appends: true });
  const recording = await options.recording?.();
  const runtime: Runtime = {
    queue,
    ledger,
    state,
    pace: ledgerPace(state, systemClock),
    // Saving and looking cost nothing here.
    commitEveryMs: options.reader ? COMMIT_FOR_READER_MS : COMMIT_MS,
    stopPollMs: STOP_POLL_MS,
    sizes: LOCAL_SIZES,
    hasRoomyLedger: true,
    mergesEarly: true,
    limiters: options.limiters,
    turns: turnsFor(out),
    // A replay's goes at once to a state that is thrown away.
    holdsSince: !recording?.isReplay && (options.holdsSince || options.isTemporary || options.reader !== undefined),
    blobs: folderBlobs(out),
    clock: systemClock,
    log: options.log ?? (() => {}),
    access: () => access,
    onProgress(progress: Progress, lane) {
      lanes.set(lane, progress);
      onProgress?.(lanes.progress);
    },
    interrupted,
    ...recording?.environment(state),
    notifier: {
      async notify(ended) {
        notice = ended;
        queue.close();
      },
    },
  };
  if (signal?.aborted) return undefined;
  interrupted.addEventListener('abort', () => queue.close());
  onProgress?.(lanes.progress);

  const watching = watchForStop(runtime, run, interrupted, () => {
    isStopping = true;
  }).catch(fail);
  const begin = async () => {
    if (await statusOf(runtime, run)) await reviveRun(runtime, run);
    else if (request) await startRun(runtime, request, deliveryOf(randomUUID()));
  };
  await begin().catch(fail);
  await queue.drained();
  over.abort();
  await watching;
  const problem = await recording?.flush();
  if (problem) runtime.log('warn', problem, { run });
  // It only tidies, so a full disk must not hide how the run ended.
  await ledger.compact().catch(() => {});

  // With its summary written the run is over, even if there was no room to note that in the ledger.
  if (notice) await removeUnneeded(out);
  else if (failures.length > 0) throw failures[0];
  else if (!signal?.aborted) throw new Error('The run has nothing left to do, but has not ended.');
  return notice;
}
