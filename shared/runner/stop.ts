import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { folderBlobs } from '../adapters/fs/blobs.ts';
import { folderLedger } from '../adapters/fs/ledger.ts';
import { findRun, isReplay, readSummary } from '../adapters/fs/run-folder/identity.ts';
import { isLocked, LOCK_POLL_MS, lockFolder, type Unlock } from '../adapters/fs/run-folder/lock.ts';
import type { Summary } from '../contracts/messages.ts';
import { UsageError } from '../core/errors.ts';
import type { Access } from '../core/ports.ts';
import { statusOf, stopRun } from '../engine/index.ts';
import { readSavedJob } from '../engine/rerun/rerun-tasks.ts';
import { parseJob } from '../job/index.ts';
import { runToEnd } from './local-runtime.ts';
import { markDelivered } from './run.ts';
import { localFiles } from './run-spec.ts';
import { isCutShortInHandOver } from './streams/cut-short.ts';
import { holdsStreams } from './streams/folder.ts';

/** A stopped run sends nothing, but one that is still reading its input checks that the job's secrets exist. */
const WITHOUT_SECRETS: Access = {
  secrets: { read: async () => ({ text: 'withheld', hosts: [] }), howToSupply: () => '' },
  files: localFiles('.'),
  networks: [],
  trustsJob: false,
};

/** For a run that ended before its reader had taken every row. Until its `since` is stored, it keeps its records' turns. */
async function storeWrites(dir: string, summary: Summary, state: string | undefined): Promise<void> {
  const saved = await readSavedJob(folderBlobs(dir), '');
  if (saved && !(await isLocked(dir)))
    await markDelivered({ job: parseJob(saved.definition), vars: saved.vars, state }, dir, summary);
}

/** Brings a run to its end: by waiting for its process, or in this one if it has none. */
export async function stopLocally(dir: string, onWait?: () => void): Promise<{ summary: Summary; hadEnded: boolean }> {
  const found = await findRun(dir);
  const { run, summary, state } = found;
  if (summary) {
    if (isCutShortInHandOver(dir)) await storeWrites(dir, summary, state);
    return { summary, hadEnded: true };
  }
  // Whoever holds the lock wakes the run's stages.
  const controls = { ledger: folderLedger(dir), queue: { send: async () => {} } };

  let unlock: Unlock | undefined = await lockFolder(dir);
  if (!unlock) onWait?.();
  for (let isFlagged = false; !unlock; ) {
    // A run that is just starting isn't in its ledger yet.
    if (!isFlagged) isFlagged = await stopRun(controls, run);
    await sleep(LOCK_POLL_MS);
    unlock = await lockFolder(dir);
  }
  try {
    const ended = await readSummary(dir);
    if (ended) return { summary: ended, hadEnded: false };
    if (!(await statusOf(controls, run))) {
      throw new UsageError(
        `The run in ${dir} never began, so nothing was sent. Delete the folder, or repeat its command.`,
      );
    }
    await stopRun(controls, run);
    // A stream's since is moved by the whole, and a replay's by nobody.
    const holdsSince = isReplay(found) || holdsStreams(resolve(dir, '..'));
    return {
      summary: (await runToEnd({ out: dir, state, holdsSince }, run, WITHOUT_SECRETS)) as Summary,
      hadEnded: false,
    };
  } finally {
    await unlock();
  }
}
