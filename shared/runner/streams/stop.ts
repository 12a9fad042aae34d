// Ends a run of streams before its time.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findRun, isReplay, readSummary } from '../../adapters/fs/run-folder/identity.ts';
import { LOCK_POLL_MS, lockFolder } from '../../adapters/fs/run-folder/lock.ts';
import type { Summary } from '../../contracts/messages.ts';
import { UsageError } from '../../core/errors.ts';
import { stoppedBeforeStart } from '../../engine/streams/unstarted.ts';
import type { Job } from '../../job/index.ts';
import { markDelivered } from '../run.ts';
import { stopLocally } from '../stop.ts';
import { readPlan, type StreamsPlan, stopFile, streamsIn, writeSummary } from './folder.ts';
import { keepForChildren } from './parent-rows.ts';
import { handOver } from './turns.ts';

const stopEach = (dir: string, { selected }: StreamsPlan) =>
  Promise.all(
    selected.map((name) =>
      stopLocally(join(dir, name)).catch((error) => {
        // It has not begun.
        if (!(error instanceof UsageError)) throw error;
      }),
    ),
  );

/** For a caller that holds the folder's lock. `waiting` is the stream whose turn never came, if any. */
export async function endAsStopped(dir: string, plan: StreamsPlan, waiting?: string): Promise<Summary> {
  const found = await findRun(dir);
  const { run, state } = found;
  await stopEach(dir, plan);
  const [streams, whole] = [streamsIn(plan), { vars: plan.vars, state }];
  const summaries: Record<string, Summary> = {};
  for (const name of plan.selected) {
    const [job, own] = [streams.jobs.get(name) as Job, await readSummary(join(dir, name))];
    summaries[name] = own ?? stoppedBeforeStart(randomUUID(), job.name, name === waiting ? 'another run' : undefined);
    if (!own || isReplay(found)) continue;
    summaries[name] = await handOver({ ...whole, streams, names: plan.selected, out: dir }, run, name, own);
    await keepForChildren(whole, streams, name, dir);
    await markDelivered({ ...whole, job }, join(dir, name), own);
  }
  return writeSummary(dir, run, plan, summaries);
}

/** Brings every stream to its end: by waiting for their process, or in this one if they have none. */
export async function stopStreams(dir: string, onWait?: () => void): Promise<{ summary: Summary; hadEnded: boolean }> {
  const { summary } = await findRun(dir);
  if (summary) return { summary, hadEnded: true };
  const plan = await readPlan(dir);
  await writeFile(stopFile(dir), '');

  let unlock = await lockFolder(dir);
  if (!unlock) onWait?.();
  for (; !unlock; unlock = await lockFolder(dir)) await Promise.all([stopEach(dir, plan), sleep(LOCK_POLL_MS)]);
  try {
    return { summary: (await readSummary(dir)) ?? (await endAsStopped(dir, plan)), hadEnded: false };
  } finally {
    await unlock();
  }
}
