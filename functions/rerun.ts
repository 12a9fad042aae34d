// Makes a new run of what an earlier one left failed or unfinished.
import { isDeepStrictEqual } from 'node:util';
import { hasRecordsToRerun, type ProducerMessage } from '../shared/contracts/messages.ts';
import { UsageError } from '../shared/core/errors.ts';
import { unreadInputOf } from '../shared/engine/plan/unread-input.ts';
import type { RunRequest } from '../shared/engine/request.ts';
import { leftToDo, statusForRerun } from '../shared/engine/rerun/left-to-do.ts';
import { mendedJob } from '../shared/engine/rerun/mended-job.ts';
import { descentFrom } from '../shared/engine/rerun/sent-notes.ts';
import type { Runtime } from '../shared/engine/runtime.ts';
import { STREAM_SEPARATOR } from '../shared/engine/streams/item.ts';
import { type Job, parseJob } from '../shared/job/index.ts';
import { inlineJob, refuseUnlessAllowed } from './access/inline-job.ts';
import { placesFor } from './access/s3-places.ts';
import type { Caller } from './caller.ts';
import type { Stack } from './load-stack.ts';
import { refuseIfScheduledOnly } from './tick.ts';

export interface Rerun extends Pick<ProducerMessage, 'again' | 'vars' | 'offset' | 'limit' | 'output' | 'trace'> {
  caller: Caller;
  earlier: string;
  inDoubt: boolean;
  /** In place of the job that the earlier run saved. */
  mended?: ProducerMessage['job'];
}

/** A rerun has its run's trust, so a whole job never gets a deployed job's records, nor the other way round. */
export function jobInPlaceOf(
  name: string,
  isInline: boolean,
  mended: NonNullable<Rerun['mended']>,
  stack: Pick<Stack, 'jobs' | 'inlineJobs'>,
): Job {
  if (isInline && typeof mended !== 'string') return inlineJob({ ...mended, name }, stack);
  if (isInline) throw new UsageError("The run's job was sent whole, so the mended one must be too. Give its file.");
  const deployed = stack.jobs.get(name)?.job;
  const isDeployed =
    typeof mended === 'string' ? mended === name : isDeepStrictEqual({ ...mended, name }, deployed?.definition);
  if (deployed && isDeployed) return deployed;
  throw new UsageError(`The run's job is the deployed "${name}". Deploy the mended job, and give that name.`);
}

export async function rerunRequest(
  runtime: Runtime,
  stack: Pick<Stack, 'bucket' | 'jobs' | 'inlineJobs'>,
  { caller, earlier, inDoubt, again, mended, vars, offset, limit, output, trace }: Rerun,
): Promise<RunRequest> {
  const cannot = (why: string) => new UsageError(`Run "${earlier}" can't be rerun: ${why}.`);
  const status = await statusForRerun(runtime, earlier);
  if (!status) throw cannot("there is no such run, or it is older than the stack's retention");
  // The trust comes from the ledger, so no message can raise it.
  const { phase, summary, workFolder, isInline } = status;
  if (!summary || (phase !== 'publish' && phase !== 'ended')) throw cannot('it has not ended. Wait for it, or stop it');
  if (caller.job !== '' && caller.job !== status.job) throw cannot(`its job is "${status.job}". Leave "job" out`);
  if (isInline) refuseUnlessAllowed(stack);
  if (!hasRecordsToRerun(summary)) {
    const unread = unreadInputOf(summary);
    throw unread
      ? new UsageError(`Run "${earlier}" can't be rerun. ${unread}`)
      : cannot('it has no failed or unfinished records');
  }
  const saved = await leftToDo(runtime, earlier);
  if (!saved) throw cannot('its records were not kept. It gave up before its merge, or has expired');

  const own = parseJob(saved.definition);
  const job = mended === undefined ? own : mendedJob(own, jobInPlaceOf(own.name, isInline === true, mended, stack));
  if (job.stream?.isParent && !isInline)
    throw cannot(
      `other streams take its rows. Rerun the whole, "${earlier.slice(0, earlier.lastIndexOf(STREAM_SEPARATOR))}"`,
    );
  refuseIfScheduledOnly((isInline ? undefined : stack.jobs.get(job.name)?.job) ?? job);
  const run = {
    id: caller.run,
    job,
    isInline,
    callback: caller.callback,
    offset,
    limit,
    trace: trace ? {} : undefined,
  };
  const source = { rerun: workFolder, inDoubt, tasks: saved.tasks };
  const descent = { ...descentFrom(summary, workFolder, saved.descent), again };
  return { ...run, source, descent, vars: { ...saved.vars, ...vars }, ...placesFor(run, output, stack) };
}
