// In a run with no folder of its own, a parent's rows go nowhere, unless a child writes them to an API.
// Then the parent's `since` must move, or the next run would write them again.
import { join } from 'node:path';
import { folderBlobs } from '../../adapters/fs/blobs.ts';
import { hasRecordsToRerun, type Summary } from '../../contracts/messages.ts';
import { parseOwnJson } from '../../core/json.ts';
import { RERUN_TASKS_FILE } from '../../engine/rerun/rerun-tasks.ts';
import { linesIn } from '../../engine/streams/parent-rows.ts';
import { parentOf } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import { isAlwaysIdempotent, mayHaveBeenCarriedOut } from '../../pipeline/idempotency.ts';
import { writeDepth } from '../../pipeline/incremental/writes.ts';
import type { Task } from '../../pipeline/task.ts';
import { markDelivered } from '../run.ts';
import type { StreamsSpec } from './stream-spec.ts';

type Ended = Record<string, Summary>;

/** False if it failed, and each of its requests was either refused with a 4xx or never sent. */
async function mayHaveWritten(out: string, { status, statuses }: Summary): Promise<boolean> {
  if (status === 'succeeded' || Object.keys(statuses).some((code) => !code.startsWith('4'))) return true;
  for await (const line of linesIn(folderBlobs(out), RERUN_TASKS_FILE)) {
    if (mayHaveBeenCarriedOut(parseOwnJson<Task>(line))) return true;
  }
  return false;
}

/** The children that may have written rows of an incremental parent. */
async function writersIn({ streams: { jobs } }: StreamsSpec, out: string, ended: Ended) {
  const writers: { parent: string; summary: Summary }[] = [];
  for (const [name, summary] of Object.entries(ended)) {
    const child = jobs.get(name) as Job;
    const parent = parentOf(child);
    if (parent === undefined || !jobs.get(parent)?.incremental || (await isAlwaysIdempotent(child))) continue;
    if (await mayHaveWritten(join(out, name), summary)) writers.push({ parent, summary });
  }
  return writers;
}

export async function markWritten(whole: StreamsSpec, out: string, ended: Ended): Promise<void> {
  const { streams, vars, state } = whole;
  const parents = (await writersIn(whole, out, ended)).map(({ parent }) => parent);
  for (const [name, summary] of Object.entries(ended)) {
    const job = streams.jobs.get(name) as Job;
    if (parents.includes(name) || writeDepth(job) > 0)
      await markDelivered({ job, vars, state }, join(out, name), summary);
  }
}

/** Whether a child has failed records that its parent won't give again, so that only a rerun of `out` can send them. */
export const hasUnwrittenRows = async (whole: StreamsSpec, out: string, { streams = {} }: Summary): Promise<boolean> =>
  (await writersIn(whole, out, streams)).some(({ summary }) => hasRecordsToRerun(summary));
