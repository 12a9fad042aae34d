// Starts the run that a producer's message asks for, or keeps the message and tells its producer why not.

import { neverStarted } from '../shared/contracts/failures.ts';
import type { ProducerMessage } from '../shared/contracts/messages.ts';
import { UsageError } from '../shared/core/errors.ts';
import { startRun, wakeRun } from '../shared/engine/index.ts';
import { stageItem } from '../shared/engine/lease/lease.ts';
import { type Delivery, type Handled, IdInUse, type RunRequest } from '../shared/engine/request.ts';
import type { Callback, Notifier, Runtime } from '../shared/engine/runtime.ts';
import { RUN_STAGE, type RunState } from '../shared/engine/state.ts';
import { streamsItem } from '../shared/engine/streams/item.ts';
import { type Caller, taskRunId } from './caller.ts';
import { fingerprintOf } from './intake/fingerprint.ts';
import { keep, worthKeeping } from './intake/kept-message.ts';
import { type NextStep, nextStepOf } from './intake/task-attempt.ts';
import { callerOf, type Destination, type Work, workOf } from './read-message.ts';
import { logRefusal, type Refusal, refuse } from './refuse.ts';
import type { Rerun } from './rerun.ts';
import type { StreamsRequest } from './streams/request.ts';
import { type Taken, takeOver } from './take-over.ts';
import { admitStreamsTick, admitTick } from './tick.ts';

interface Intake {
  runtime: Runtime;
  stack: Destination;
  delivery: Delivery;
}

const stateOf = async (runtime: Runtime, run: string): Promise<RunState | undefined> =>
  (await stageItem<RunState>(runtime, run, RUN_STAGE).read())?.state;

/** A run from before there were fingerprints has none, and then any message with its id is taken for a repeat. */
function assertSameWork({ fingerprint }: RunState, sent: ProducerMessage | undefined): void {
  if (fingerprint && sent && fingerprint !== fingerprintOf(sent)) throw new IdInUse();
}

/** The summary goes out under the queue's id for the message, so that no one takes it for a repeat of the first run's. */
async function refuseUsedId({ runtime, stack, delivery }: Intake, work: Work): Promise<Handled> {
  const { run, job, callback } = callerOf(work);
  if (callback) await runtime.notifier.turnAway?.(callback, run);
  const reason = `The id "${run}" was already used for another job or record. Nothing was sent. Send this message again with a new id, or rerun "${delivery.id}".`;
  // It may be a repeat that differs only in a timestamp, so it is not rerun along with others.
  const keeping = { bucket: stack.bucket, messageId: delivery.id, message: work.sent, rerun: 'no' } as const;
  return refuse(runtime, { run: delivery.id, job, reason }, keeping);
}

/**
 * A run has one summary, so an id that has a run gets no second. This may even be the very message that started it,
 * back after a deploy took its job away, and then the run still depends on it.
 */
async function refuseUnlessStarted(intake: Intake, refusal: Refusal, sent?: ProducerMessage): Promise<Handled> {
  const { runtime, stack, delivery } = intake;
  const { run, callback } = refusal;
  const state = await stateOf(runtime, run);
  if (!state) {
    const message = worthKeeping(sent);
    const rerun = sent?.rerun ? undefined : message ? 'yes' : 'no';
    return refuse(runtime, refusal, { bucket: stack.bucket, messageId: delivery.id, message, rerun });
  }
  assertSameWork(state, sent);
  logRefusal(runtime, refusal);
  if (callback && callback.taskToken !== state.callback?.taskToken && !state.callback?.retry) {
    await runtime.notifier.turnAway?.(callback, run);
    return { acknowledge: true };
  }
  return wakeRun(runtime, { wakeUp: 1, run, job: state.job, stage: RUN_STAGE, generation: 0 }, delivery);
}

/** If the run ends before it has read its records, as for a missing secret, `message` is kept before anyone is told. */
function start(
  { runtime, stack, delivery }: Intake,
  request: RunRequest,
  sent: ProducerMessage,
  message = sent,
): Promise<Handled> {
  const fingerprint = fingerprintOf(sent);
  const notifier: Notifier = {
    ...runtime.notifier,
    async notify(notice, options) {
      if (neverStarted(notice))
        await keep(runtime, stack.bucket, { notice, messageId: delivery.id, message, fingerprint });
      await runtime.notifier.notify(notice, options);
    },
  };
  return startRun({ ...runtime, notifier }, { ...request, fingerprint }, delivery);
}

async function startStreams(intake: Intake, request: StreamsRequest, sent: ProducerMessage): Promise<Handled> {
  const { beginStreams } = await import('./streams/run.ts');
  return beginStreams(intake.runtime, intake.stack.bucket, request, fingerprintOf(sent));
}

async function startRerun(intake: Intake, rerun: Rerun, sent: ProducerMessage): Promise<Handled> {
  const { runtime, stack } = intake;
  const state = await stateOf(runtime, rerun.caller.run);
  // First, or the earlier run would be handed to a rerun that never starts.
  if (state) assertSameWork(state, sent);
  const streams = await streamsItem(runtime.ledger, rerun.earlier).read();
  const taking: Promise<Taken> = streams
    ? import('./streams/run.ts').then(async ({ streamsRerun }) => ({
        request: await streamsRerun(runtime, stack.jobs, streams, rerun),
        message: sent,
      }))
    : takeOver(runtime, stack, rerun, sent);
  const taken = await taking.catch((error) => {
    if (error instanceof UsageError) return error;
    throw error;
  });
  if (taken instanceof UsageError) return refuseUnlessStarted(intake, { ...rerun.caller, reason: taken.message }, sent);
  if ('spec' in taken.request) return startStreams(intake, taken.request, sent);
  return start(intake, taken.request, sent, taken.message);
}

async function startOrRefuse(intake: Intake, work: Work): Promise<Handled> {
  const { runtime, delivery } = intake;
  try {
    if ('refusal' in work) return await refuseUnlessStarted(intake, work.refusal, work.sent);
    if ('rerun' in work) return await startRerun(intake, work.rerun, work.sent);
    if ('streams' in work) {
      const { streams, schedule, sent } = work;
      const admitted = schedule === undefined ? streams : await admitStreamsTick(runtime, streams, schedule, delivery);
      return await startStreams(intake, admitted, sent);
    }
    const { request, schedule, sent } = work;
    if (schedule === undefined) return await start(intake, request, sent);
    const admitted = await admitTick(runtime, request, schedule, delivery);
    return await startRun({ ...runtime, commitsBeforeSummary: true }, admitted, delivery);
  } catch (error) {
    if (!(error instanceof IdInUse)) throw error;
    return refuseUsedId(intake, work);
  }
}

async function startAttempt(intake: Intake, work: Work, sent: ProducerMessage, callback: Callback): Promise<Handled> {
  const { runtime, stack } = intake;
  const { run, job } = callerOf(work);
  const named = (id: string): Caller => ({ run: id, job, callback });
  const held = 'streams' in work ? (await streamsItem(runtime.ledger, run).read())?.callback : undefined;
  const isTwin = held && !held.retry && !callback.retry && held.taskToken !== callback.taskToken;
  const step: NextStep = isTwin ? { is: 'twin' } : await nextStepOf(runtime, run, callback);
  if (step.is === 'start') return startOrRefuse(intake, work);
  if (step.is === 'twin') return startOrRefuse(intake, workOf(sent, named(taskRunId(callback.taskToken)), stack));
  if (step.is === 'rerun')
    return startOrRefuse(
      intake,
      workOf({ rerun: { run: step.earlier }, output: sent.output, trace: sent.trace }, named(step.id), stack),
    );
  if (step.is === 'answer') await runtime.notifier.notify(step.notice, { callback });
  return { acknowledge: true };
}

export function startWork(intake: Intake, work: Work): Promise<Handled> {
  const { callback } = callerOf(work);
  return work.sent?.attempt && callback ? startAttempt(intake, work, work.sent, callback) : startOrRefuse(intake, work);
}
