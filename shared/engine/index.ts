// The engine's entry points.
import type { WakeUp } from '../contracts/messages.ts';
import { deferIfPaused } from './gate/paused-wake-up.ts';
import { wakeLane } from './lane-stage.ts';
import { handleWakeUp, Lease } from './lease/lease.ts';
import { notifyAfterEnd } from './publish/finish.ts';
import { refusalSummary } from './publish/summary.ts';
import { type Delivery, type Handled, IdInUse, type RunRequest } from './request.ts';
import { workRun } from './run-stage.ts';
import type { Callback, Runtime } from './runtime.ts';
import { SIZES } from './sizes.ts';
import { sendsAtOnce } from './start/first-intent.ts';
import { storeSpec } from './start/spec.ts';
import { areLanesDone, RUN_STAGE, type RunState } from './state.ts';
import { WorkFiles } from './work-files.ts';

export { hurryRun, type RunStatus, reviveRun, statusOf, stopRun } from './control.ts';
export { checkJob } from './plan/check-job.ts';
export { readSavedJob } from './rerun/rerun-tasks.ts';

async function firstState(
  runtime: Runtime,
  request: RunRequest,
  work: WorkFiles,
  { handOverAt }: Delivery,
): Promise<RunState> {
  const { job, source, offset = 0, limit = 0 } = request;
  const now = runtime.clock.now();
  const { folder, workFolder = folder, isNoticeEnough, isInline, callback } = request;
  return {
    job: job.name,
    folder,
    workFolder,
    isNoticeEnough,
    isInline,
    callback,
    fingerprint: request.fingerprint,
    trace: request.trace,
    startedAt: now,
    deadline: now + job.deadline,
    spec: await storeSpec(runtime, work, request, now + job.deadline),
    phase: {
      name: 'plan',
      source: 'records' in source ? { records: await work.store(source.records) } : source,
      offset,
      limit,
      listed: handOverAt === undefined && (await sendsAtOnce(runtime, request, work.sizes)) ? now : undefined,
      plan: {
        total: 0,
        rounds: 0,
        lanes: 1,
        largestRecordBytes: 1,
        absentFields: 'rerun' in source ? [] : job.neededFields,
      },
    },
    reports: {},
  };
}

async function handleRunWakeUp(lease: Lease<RunState>, work?: () => Promise<void>): Promise<Handled> {
  const handled = await handleWakeUp(lease, {
    isUrgent: ({ stop }) => stop !== undefined,
    isReady: (state) => state.phase.name !== 'lanes' || areLanesDone(state, state.phase.plan),
    work: work ?? (() => workRun(lease, new WorkFiles(lease.runtime, lease.state.workFolder, lease.owner))),
  });
  if (handled.acknowledge) await notifyAfterEnd(lease);
  return handled;
}

/** A run of one record has few commits, so its item may hold more before a file costs less. */
function sizesFor({ sizes, savesWrites }: Runtime, { source }: RunRequest): Runtime['sizes'] {
  const isOneRecord = savesWrites && 'records' in source && source.records.length === 1;
  return isOneRecord ? { ...sizes, inlineBytes: 2 * (sizes?.inlineBytes ?? SIZES.inlineBytes) } : sizes;
}

/** Handles a producer's message, which is generation 0 of its run. Creating the run's item is its lease. */
export async function startRun(runtime: Runtime, request: RunRequest, delivery: Delivery): Promise<Handled> {
  const [run, job] = [request.id, request.job.name];
  const wakeUp = { wakeUp: 1, run, job, stage: RUN_STAGE, generation: 0 } as const;
  const lease = new Lease<RunState>(runtime, wakeUp, delivery);
  const work = new WorkFiles(
    { blobs: runtime.blobs, sizes: sizesFor(runtime, request) },
    request.workFolder ?? request.folder,
    lease.owner,
  );
  const state = await firstState(runtime, request, work, delivery);
  await lease.take(state);
  if (lease.isHeld) return handleRunWakeUp(lease, () => workRun(lease, work, request.job));
  // Our write may have applied and been taken over since, in which case its blobs are in use.
  if (lease.state.startedAt !== state.startedAt) {
    if ('blob' in state.spec) await work.drop(state.spec);
    if (state.phase.name === 'plan' && 'records' in state.phase.source) await work.drop(state.phase.source.records);
  }
  const { callback, fingerprint } = request;
  if (fingerprint && fingerprint !== (lease.state.fingerprint ?? fingerprint)) throw new IdInUse();
  const held = lease.state.callback;
  // A later try of the same task may have taken over the answer, while this message still keeps the run going.
  const isOtherTask = callback && callback.taskToken !== held?.taskToken && (held?.retry ?? 0) <= (callback.retry ?? 0);
  const { generation = 0, released } = lease.item.value ?? {};
  if (isOtherTask || (generation > 0 && released?.by !== delivery.id)) {
    runtime.log('info', `Message ${delivery.id} started nothing, since its id has a run.`, { run, job });
  }
  if (isOtherTask) {
    await runtime.notifier.turnAway?.(callback, request.id);
    return { acknowledge: true };
  }
  return handleRunWakeUp(lease);
}

export async function wakeRun(runtime: Runtime, wakeUp: WakeUp, delivery: Delivery): Promise<Handled> {
  if (wakeUp.stage !== RUN_STAGE) return wakeLane(runtime, wakeUp, delivery);
  const lease = new Lease<RunState>(runtime, wakeUp, delivery);
  if (await deferIfPaused(runtime, wakeUp, await lease.item.read())) return { acknowledge: true };
  return handleRunWakeUp(lease);
}

/** Answers a message that can't be understood. */
export function refuseMessage(
  { notifier, clock }: Pick<Runtime, 'notifier' | 'clock'>,
  { run, job = '', reason, callback }: { run: string; job?: string; reason: string; callback?: Callback },
): Promise<void> {
  const summary = refusalSummary({ run, job, startedAt: clock.now(), endedAt: clock.now() }, reason);
  return notifier.notify(summary, { callback });
}
