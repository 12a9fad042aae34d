// `rerun` and `status`, for a folder that holds streams.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findRun } from '../../adapters/fs/run-folder/identity.ts';
import { isLocked } from '../../adapters/fs/run-folder/lock.ts';
import type { Summary } from '../../contracts/messages.ts';
import { UsageError } from '../../core/errors.ts';
import { mendedJob } from '../../engine/rerun/mended-job.ts';
import type { Streams } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import { hasStreams } from '../../job/load.ts';
import type { Changes, RerunChoices } from '../rerun.ts';
import { localStatus, type UnfinishedRun } from '../status.ts';
import { hasBegun, readPlan, streamsIn, waitingFile } from './folder.ts';
import type { StreamsSpec } from './stream-spec.ts';

export interface UnfinishedStreams {
  run: string;
  job: string;
  status: 'running' | 'interrupted';
  startedAt: string;
  /** Another run has one of its incremental parents. */
  isWaitingForTurn?: true;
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
  const isWaitingForTurn = (status === 'running' && existsSync(waitingFile(dir))) || undefined;
  return { run, job, status, startedAt, isWaitingForTurn, streams };
}
