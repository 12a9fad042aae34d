// `rerun`, `status` and `stop`, for a folder that holds streams.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findRun, isReplay, readSummary } from '../../adapters/fs/run-folder/identity.ts';
import { isLocked, lockFolder } from '../../adapters/fs/run-folder/lock.ts';
import type { Summary } from '../../contracts/messages.ts';
import { UsageError } from '../../core/errors.ts';
import { mendedJob } from '../../engine/rerun/mended-job.ts';
import { stoppedBeforeStart } from '../../engine/streams/unstarted.ts';
import type { Streams } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import { hasStreams } from '../../job/load.ts';
import type { Changes, RerunChoices } from '../rerun.ts';
import { markDelivered } from '../run.ts';
import { localStatus, type UnfinishedRun } from '../status.ts';
import { stopLocally } from '../stop.ts';
import { hasBegun, readPlan, stopFile, streamsIn } from './folder.ts';
import { keepForChildren, writeSummary } from './run.ts';
import type { StreamsSpec } from './stream-spec.ts';
import { handOver } from './turns.ts';

const LOCK_POLL_MS = 100;

export interface UnfinishedStreams {
  run: string;
  job: string;
  status: 'running' | 'interrupted';
  startedAt: string;
  streams: Record<string, Summary | UnfinishedRun | { status: 'waiting' }>;
}

/** A stream that the mended file lacks stays as it was. */
function mendedStreams({ name, jobs }: Streams, mended: Job | Streams): Streams {
  if (!hasStreams(mended)) throw new UsageError('This is a run of streams, so the mended job needs them too.');
  const each = [...jobs].map(([stream, job]) => [stream, mendedJob(job, mended.jobs.get(stream) ?? job)] as const);
  return { name, jobs: new Map(each) };
}

/** What is left of the finished run in `dir`. */
export async function streamsRerunSpec(
  dir: string,
  { inDoubt, again }: RerunChoices,
  changes: Changes,
  mended?: Job | Streams,
): Promise<StreamsSpec> {
  const { summary, networks = [], state } = await findRun(dir);
  if (!summary) {
    throw new UsageError(
      `${dir} holds a run that has not finished. Let it finish, resume it with its own command, or end it with "fetchline stop".`,
    );
  }
  const plan = await readPlan(dir);
  // A stream that has no run here goes on from an earlier folder. Without that, it would start again.
  const needsEarlier = plan.selected.some((name) => !hasBegun(join(dir, name)));
  const lost = needsEarlier && plan.earlier.find((each) => !hasBegun(each));
  if (lost) throw new UsageError(`${dir} can't be rerun without ${lost}, which is no longer there.`);
  const missing = plan.selected.find((name) => summary.streams?.[name]?.requests && !hasBegun(join(dir, name)));
  if (missing) throw new UsageError(`${dir} has lost its folder ${missing}, so it can't be rerun.`);
  const streams = mended ? mendedStreams(streamsIn(plan), mended) : streamsIn(plan);
  const needsGiven = plan.selected.some((name) => !streams.jobs.get(name)?.input && !hasBegun(join(dir, name)));
  return {
    ...changes,
    ...(needsGiven && plan.given),
    streams,
    names: plan.selected,
    state: changes.state ?? state,
    vars: { ...plan.vars, ...changes.vars },
    networks: [...new Set([...networks, ...(changes.networks ?? [])])],
    rerun: { earlier: [...plan.earlier, resolve(dir)], inDoubt, again },
  };
}

export async function streamsStatus(dir: string): Promise<Summary | UnfinishedStreams> {
  // The lock comes before the summary, or a run that ends between the two would look interrupted.
  const status = (await isLocked(dir)) ? 'running' : 'interrupted';
  const { run, summary } = await findRun(dir);
  if (summary) return summary;
  const { name: job, selected, startedAt } = await readPlan(dir);
  const streams: UnfinishedStreams['streams'] = {};
  for (const name of selected)
    streams[name] = hasBegun(join(dir, name)) ? await localStatus(join(dir, name)) : { status: 'waiting' };
  return { run, job, status, startedAt, streams };
}

/** Brings every stream to its end: by waiting for their process, or in this one if they have none. */
export async function stopStreams(dir: string, onWait?: () => void): Promise<{ summary: Summary; hadEnded: boolean }> {
  const found = await findRun(dir);
  const { run, summary, state } = found;
  if (summary) return { summary, hadEnded: true };
  const plan = await readPlan(dir);
  await writeFile(stopFile(dir), '');
  const stopEach = () =>
    Promise.all(
      plan.selected.map((name) =>
        stopLocally(join(dir, name)).catch((error) => {
          // It has not begun.
          if (!(error instanceof UsageError)) throw error;
        }),
      ),
    );

  let unlock = await lockFolder(dir);
  if (!unlock) onWait?.();
  for (; !unlock; unlock = await lockFolder(dir)) await Promise.all([stopEach(), sleep(LOCK_POLL_MS)]);
  try {
    const ended = await readSummary(dir);
    if (ended) return { summary: ended, hadEnded: false };
    await stopEach();
    const [streams, whole] = [streamsIn(plan), { vars: plan.vars, state }];
    const summaries: Record<string, Summary> = {};
    for (const name of plan.selected) {
      const [job, own] = [streams.jobs.get(name) as Job, await readSummary(join(dir, name))];
      summaries[name] = own ?? stoppedBeforeStart(randomUUID(), job.name);
      if (!own || isReplay(found)) continue;
      summaries[name] = await handOver({ ...whole, streams, names: plan.selected, out: dir }, run, name, own);
      await keepForChildren(whole, streams, name, dir);
      await markDelivered({ ...whole, job }, join(dir, name), own);
    }
    return { summary: await writeSummary(dir, run, plan, summaries), hadEnded: false };
  } finally {
    await unlock();
  }
}
