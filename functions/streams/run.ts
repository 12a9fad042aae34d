// A run of streams on a stack. Every step may be repeated, and is done before the message that caused it is acknowledged.

import { hash } from 'node:crypto';
import { type Summary, summaryIn, type WakeUp } from '../../shared/contracts/messages.ts';
import { RUNS_PREFIX } from '../../shared/contracts/stack.ts';
import { UsageError } from '../../shared/core/errors.ts';
import { startRun, statusOf } from '../../shared/engine/index.ts';
import type { Item } from '../../shared/engine/lease/item.ts';
import { type Delivery, type Handled, IdInUse } from '../../shared/engine/request.ts';
import { mendedJob } from '../../shared/engine/rerun/mended-job.ts';
import type { Callback, Runtime } from '../../shared/engine/runtime.ts';
import {
  STREAM_STAGE,
  type Stream,
  type StreamsState,
  stopStreamsRun,
  streamIn,
  streamRunId,
  streamsItem,
  summaryOfItem,
  withStream,
} from '../../shared/engine/streams/item.ts';
import { claimNewRecords } from '../../shared/engine/streams/rerun-claim.ts';
import { longestWaitMs, turnKey, writersAmong } from '../../shared/engine/streams/turns.ts';
import { stoppedBeforeStart, unstarted } from '../../shared/engine/streams/unstarted.ts';
import { parentOf } from '../../shared/job/compose/selection.ts';
import { parseJob } from '../../shared/job/index.ts';
import type { Stack } from '../load-stack.ts';
import type { Rerun } from '../rerun.ts';
import { unlist } from '../take-over.ts';
import { refuseIfScheduledOnly } from '../tick.ts';
import { jobOf, keepRows, readSpec, streamRequest } from './records.ts';
import { checkStreamsRequest, deployedStreams, type StreamsRequest } from './request.ts';
import { askAgain, takeTurn, unstoredMarks } from './turns.ts';

const DONE: Handled = { acknowledge: true };
/** All the summaries must fit in one ledger item, and in a task's answer. Each stream's own summary.json is whole. */
const [MOST_WARNINGS, MOST_CHARACTERS] = [3, 500];

function shortened({ warnings, error, ...rest }: Summary): Summary {
  const cut = (message: string): string => message.slice(0, MOST_CHARACTERS).replace(/\p{Cs}$/u, '');
  return {
    ...summaryIn({ ...rest, warnings: warnings.slice(0, MOST_WARNINGS).map(cut) }),
    ...(error && { error: { ...error, message: cut(error.message) } }),
  };
}

/** Asks for the streams that take `parent`'s rows, or with none for those that take nobody's. */
async function startChildren({ queue }: Runtime, run: string, { streams }: StreamsState, parent?: string) {
  const wakeUps = streams
    .filter((each) => each.parent === parent && !each.hasBegun && !each.summary)
    .map(({ name, job }): WakeUp => ({ wakeUp: 1, run, job, stage: STREAM_STAGE + name, generation: 0 }));
  if (wakeUps.length > 0) await queue.send(wakeUps, 0);
}

async function publish({ blobs, notifier }: Runtime, run: string, item: Item<StreamsState>): Promise<void> {
  const state = item.value as StreamsState;
  const summary = summaryOfItem(run, state);
  const { trace } = summary.output;
  if (trace && !state.isPublished)
    await (await import('../../shared/engine/trace/file.ts')).joinTraces(blobs, trace, state);
  const json = Buffer.from(`${JSON.stringify(summary, null, 2)}\n`);
  await blobs.put(`${state.folder}summary.json`, json, 'application/json');
  await item.update((latest) => (latest.isPublished ? undefined : { ...latest, isPublished: true }));
  await notifier.notify(summary, { callback: item.value?.callback });
}

/** Notes a stream's summary, and then starts its children, or ends the whole. */
export async function endStream(
  runtime: Runtime,
  bucket: string,
  run: string,
  name: string,
  summary: Summary,
): Promise<void> {
  const item = streamsItem(runtime.ledger, run);
  const before = await item.read();
  if (!before) return;
  const own = streamIn(before, name);
  if (!own?.summary) await keepRows(runtime, bucket, before, name);
  const unstored = own?.turn && (await unstoredMarks(runtime, run, name));
  await item.update((state) => {
    if (state.endedAt) return undefined;
    const next = withStream(state, name, (stream) =>
      stream.summary ? stream : { ...stream, summary: shortened(summary), unstored },
    );
    const isLast = next.streams.every((each) => each.summary);
    return isLast ? { ...next, endedAt: new Date(runtime.clock.now()).toISOString(), lastStream: name } : next;
  });
  const state = item.value as StreamsState;
  if (state.lastStream === name) await publish(runtime, run, item);
  else await startChildren(runtime, run, state, name);
}

/** Takes the stream's turn if it needs one. If another run has it, this sees to it that the stream asks again. */
async function mustWait(
  runtime: Runtime,
  item: Item<StreamsState>,
  { name, turn, hasBegun }: Stream,
  wakeUp: WakeUp,
  delivery: Delivery,
): Promise<boolean> {
  const { run, job } = wakeUp;
  const { isStopping, startedAt, expiresAt } = item.value as StreamsState;
  if (!turn || hasBegun || isStopping) return false;
  const other = await takeTurn(runtime, turn.key, { run, stream: name, startedAt }, expiresAt);
  if (other === undefined) return false;
  if (wakeUp.generation === 0)
    runtime.log('info', `Waiting for the same stream of run "${other}" to end.`, { run, job });
  if (runtime.clock.now() > turn.until) await stopStreamsRun(runtime, run);
  await askAgain(runtime, item, name, other, wakeUp, delivery);
  return true;
}

/** Handles the wake-up that starts a stream, which is to its run what a producer's message is to any other. */
export async function startStream(
  runtime: Runtime,
  bucket: string,
  wakeUp: WakeUp,
  delivery: Delivery,
  isHopeless: boolean,
): Promise<Handled> {
  const { run, job, stage } = wakeUp;
  const name = stage.slice(STREAM_STAGE.length);
  const id = streamRunId(run, name);
  const item = streamsItem(runtime.ledger, run);
  const stream = streamIn(await item.read(), name);
  if (!stream || (!isHopeless && (await mustWait(runtime, item, stream, wakeUp, delivery)))) return DONE;
  await item.update((state) =>
    state.isStopping || streamIn(state, name)?.hasBegun
      ? undefined
      : withStream(state, name, (each) => ({ ...each, hasBegun: true })),
  );
  const state = item.value as StreamsState;
  const { hasBegun, waiting, summary: given } = streamIn(state, name) as Stream;
  if (!hasBegun)
    return endStream(
      runtime,
      bucket,
      run,
      name,
      stoppedBeforeStart(id, job, waiting && `run "${waiting.holder}"`),
    ).then(() => DONE);
  // A late copy of its wake-up must not start a stream that was given up: its children would never get those rows.
  if (given && !(await statusOf(runtime, id))) return endStream(runtime, bucket, run, name, given).then(() => DONE);
  // By the notifier, as for any stream that ends, so that its failure reaches the alarms.
  const endWith = (summary: Summary) => runtime.notifier.notify(summary, {}).then(() => DONE);
  if (isHopeless) return endWith(unstarted(id, job, 'The stream could not be started, however often it was tried.'));
  const request = await streamRequest(runtime, bucket, run, state, name).catch((error) => {
    if (error instanceof UsageError) return error;
    throw error;
  });
  if (request instanceof UsageError) return endWith(unstarted(id, job, request.message));
  return startRun(runtime, request, delivery).catch((error) => {
    if (error instanceof IdInUse)
      return endWith(unstarted(id, job, `The id "${id}" was already used for another job.`));
    throw error;
  });
}

/** A later try of the same Step Functions task takes over the answer. Any other task is turned away. */
async function answerTask(runtime: Runtime, run: string, item: Item<StreamsState>, callback: Callback): Promise<void> {
  const isLater = ({ callback: held }: StreamsState): boolean => (callback.retry ?? 0) > (held?.retry ?? 0);
  await item.update((state) => (isLater(state) ? { ...state, callback } : undefined));
  const state = item.value as StreamsState;
  if (state.callback?.taskToken !== callback.taskToken) await runtime.notifier.turnAway?.(callback, run);
  else if (callback.retry && state.isPublished) await runtime.notifier.notify(summaryOfItem(run, state), { callback });
}

/** Throws IdInUse if the id has another run. */
export async function beginStreams(
  runtime: Runtime,
  bucket: string,
  { caller, spec, output, trace }: StreamsRequest,
  fingerprint: string,
): Promise<Handled> {
  const { run, job, callback } = caller;
  const item = streamsItem(runtime.ledger, run);
  if (!(await item.read())) {
    if (await statusOf(runtime, run)) throw new IdInUse();
    const workFolder = `s3://${bucket}/${RUNS_PREFIX}${job}/${run}/`;
    const json = JSON.stringify(spec);
    const location = `${workFolder}.work/streams-${hash('sha256', json).slice(0, 16)}.json`;
    await runtime.blobs.put(location, Buffer.from(json), 'application/json');
    const all = new Map(spec.definitions.map(([name, each]) => [name, parseJob(each)]));
    const jobs = [...all].filter(([name]) => spec.selected.includes(name));
    const now = runtime.clock.now();
    const longestMs = longestWaitMs(jobs.map(([, own]) => own));
    const streams: Stream[] = [];
    for (const [name, own] of jobs) {
      const takesTurns = (await writersAmong(all.values(), own)).length > 0;
      const turn = takesTurns ? { key: turnKey(own, spec.vars), until: now + longestMs } : undefined;
      streams.push({ name, job: own.name, parent: parentOf(own), turn });
    }
    const waitMs = streams.some(({ turn }) => turn) ? longestMs : 0;
    await item.write({
      job,
      fingerprint,
      startedAt: new Date(now).toISOString(),
      folder: output ? `${output}${run}/` : workFolder,
      workFolder,
      spec: location,
      callback,
      isTraced: trace,
      streams,
      expiresAt: runtime.retentionMs && now + waitMs + longestMs + runtime.retentionMs,
    });
  }
  const state = item.value as StreamsState;
  if (state.fingerprint !== fingerprint) throw new IdInUse();
  await startChildren(runtime, run, state);
  if (callback) await answerTask(runtime, run, item, callback);
  const earlier = spec.rerun?.earlier.at(-1);
  if (earlier) for (const name of spec.selected) await unlist(runtime, streamRunId(earlier.run, name));
  return DONE;
}

/** What is left of the run of streams whose item is `state`. */
export async function streamsRerun(
  runtime: Runtime,
  jobs: Stack['jobs'],
  state: StreamsState,
  rerun: Rerun,
): Promise<StreamsRequest> {
  const { caller, earlier: run, inDoubt, again, mended, vars, offset, limit, output, trace } = rerun;
  const cannot = (why: string) => new UsageError(`Run "${run}" can't be rerun: ${why}.`);
  if (!state.isPublished) throw cannot('it has not ended. Wait for it, or stop it');
  if (caller.job !== '' && caller.job !== state.job) throw cannot(`its job is "${state.job}". Leave "job" out`);
  if (!(await runtime.blobs.describe(state.spec))) throw cannot("it is older than the stack's retention");
  const saved = await readSpec(runtime.blobs, state);
  const earlier = [...(saved.rerun?.earlier ?? []), { run, folder: state.folder, workFolder: state.workFolder }];
  for (const { name, job, summary } of state.streams) {
    refuseIfScheduledOnly(jobs.get(job)?.job ?? parseJob(new Map(saved.definitions).get(name)));
    // Or it would be taken for a stream that never began, and start again.
    if (summary?.requests && !(await statusOf(runtime, summary.run)))
      throw cannot("it is older than the stack's retention");
  }
  if (mended !== undefined) {
    const deployed = mended === state.job ? deployedStreams(state.job, jobs) : undefined;
    if (!deployed)
      throw cannot(`its streams are the deployed "${state.job}". Deploy the mended file, and give that name`);
    saved.definitions = saved.definitions.map(([name, definition]) => {
      const own = parseJob(definition);
      return [name, mendedJob(own, deployed.jobs.get(name) ?? own).definition];
    });
  }
  const spec = { ...saved, vars: { ...saved.vars, ...vars }, offset, limit, rerun: { earlier, inDoubt, again } };
  const request = { caller: { ...caller, job: state.job }, spec, output, trace };
  checkStreamsRequest(request);
  const whole = { summary: summaryOfItem(run, state), workFolder: state.workFolder };
  await claimNewRecords(runtime.blobs, whole, (name) => jobOf(spec, name), { run: caller.run, again });
  return request;
}
