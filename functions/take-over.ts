// Hands what an earlier run left to a rerun: its kept message if it never started, or else its failed records.

import type { ProducerMessage } from '../shared/contracts/messages.ts';
import { UsageError } from '../shared/core/errors.ts';
import { stageItem } from '../shared/engine/lease/lease.ts';
import type { RunRequest } from '../shared/engine/request.ts';
import type { Runtime } from '../shared/engine/runtime.ts';
import { RUN_STAGE } from '../shared/engine/state.ts';
import { type Kept, loadKept, readKept, take } from './intake/kept-message.ts';
import { type Destination, workOf } from './read-message.ts';
import { jobInPlaceOf, type Rerun, rerunRequest } from './rerun.ts';
import type { StreamsRequest } from './streams/request.ts';

export interface Taken {
  request: RunRequest | StreamsRequest;
  /** What to keep if this run can't start either. It is never a rerun of a kept message, so these don't nest. */
  message: ProducerMessage;
}

/** Takes a run out of the list of failures, where its rerun will stand if that fails too. */
export async function unlist(runtime: Runtime, run: string): Promise<void> {
  const item = stageItem(runtime, run, RUN_STAGE);
  await item.read();
  await item.update((stage) => (stage.ended ? stage : undefined));
}

/** A rerun that could not start has kept the message in its turn. This finds where the message is now. */
async function latestOf(runtime: Runtime, first: Kept, { caller, earlier, again }: Rerun): Promise<Kept> {
  let kept = first;
  while (kept.takenBy !== undefined && kept.takenBy !== caller.run) {
    const next = await readKept(runtime, kept.takenBy);
    if (!next && again) break;
    if (!next) {
      throw new UsageError(
        `Run "${earlier}" can't be rerun: an earlier rerun (${kept.takenBy}) took its message. To go on from where it ended, rerun that one. To send the message once more, add --again ("again": true in a message).`,
      );
    }
    kept = next;
  }
  return kept;
}

async function takeRecords(runtime: Runtime, stack: Destination, rerun: Rerun): Promise<RunRequest> {
  const request = await rerunRequest(runtime, stack, rerun);
  if (!rerun.offset && !rerun.limit) await unlist(runtime, rerun.earlier);
  return request;
}

/** A kept message that names its job gets it as it is deployed now, mended or not. */
function withJob(saved: ProducerMessage, name: string, { mended }: Rerun, stack: Destination): ProducerMessage {
  if (mended === undefined) return saved;
  if (saved.rerun) return { ...saved, rerun: { ...saved.rerun, job: mended } };
  const isInline = typeof saved.job !== 'string';
  if (!isInline && mended === name) return saved;
  const { definition } = jobInPlaceOf(name, isInline, mended, stack);
  return isInline ? { ...saved, job: definition } : saved;
}

/** Throws a UsageError if there is nothing that this rerun may take. */
export async function takeOver(
  runtime: Runtime,
  stack: Destination,
  rerun: Rerun,
  sent: ProducerMessage,
): Promise<Taken> {
  const { caller, earlier } = rerun;
  for (;;) {
    const first = await readKept(runtime, earlier);
    if (!first) return { request: await takeRecords(runtime, stack, rerun), message: sent };
    const kept = await latestOf(runtime, first, rerun);
    const { run, job } = kept.notice;
    const cannot = (why: string) => new UsageError(`Run "${earlier}" can't be rerun. ${why}`);
    if (run === caller.run) throw cannot('A rerun needs an id of its own.');
    if (caller.job !== '' && caller.job !== job) throw cannot(`Its job is "${job}". Leave "job" out.`);
    const saved = await loadKept(runtime, stack.bucket, kept);
    const { offset = saved.offset, limit = saved.limit, output = saved.output, trace = saved.trace } = sent;
    const message = {
      ...withJob(saved, job, rerun, stack),
      vars: { ...saved.vars, ...sent.vars },
      offset,
      limit,
      output,
      trace,
    };
    const work = workOf(message, { ...caller, job }, stack);
    if ('refusal' in work) throw cannot(work.refusal.reason);
    const request =
      'streams' in work
        ? work.streams
        : 'request' in work
          ? work.request
          : await takeRecords(runtime, stack, work.rerun);
    if (kept.takenBy === undefined && !(await take(runtime, stack.bucket, kept, caller.run))) continue;
    await unlist(runtime, run);
    return { request, message };
  }
}
