// The run's own stage: plan, work or wait for the lanes, merge and publish, as far as one lease gets.
import { failureListing } from '../contracts/failures.ts';
import { DeniedError, UsageError } from '../core/errors.ts';
import type { Job } from '../job/index.ts';
import { FORMATS } from '../output/index.ts';
import type { LaneState } from './lane/lane-state.ts';
import { GIVING_UP, type Lease, stageItem } from './lease/lease.ts';
import { EagerMerge } from './merge/eager-merge.ts';
import { checkJob } from './plan/check-job.ts';
import { phaseAfter, plan } from './plan/plan.ts';
import { howToSubmitRest } from './plan/unread-input.ts';
import { beginMerge, merge, publish, storeOutput, withSinceUnstored } from './publish/finish.ts';
import { abandoned, divertedToWorkFolder } from './publish/keep-results.ts';
import { refusalSummary } from './publish/summary.ts';
import { countsOf } from './publish/tally.ts';
import { openRun, type PhaseEnd, type Run } from './run.ts';
import { checkOutput } from './start/check-output.ts';
import {
  firstLanes,
  type LaneStageState,
  laneStage,
  type Merging,
  type Phase,
  type Planning,
  type Publishing,
  type RunState,
  type Waiting,
  type Working,
} from './state.ts';
import { workLaneOrTrace } from './trace/index.ts';
import { fitsCompressed, type WorkFiles } from './work-files.ts';

type RunLease = Lease<RunState>;

const ID_IS_USED = 'Nothing was sent. Mend the cause and rerun this run, or send a corrected message with a new id.';

const withPhase =
  (phase: Phase) =>
  (state: RunState): RunState => ({ ...state, phase });

async function planPhase(
  lease: RunLease,
  run: Run,
  phase: Planning,
): Promise<PhaseEnd<Planning, Working | Waiting | Publishing>> {
  const { runtime, job } = run;
  // The job was checked before its intent was logged, and a refusal now would deny that the request may have gone out.
  if (phase.listed) return plan(run, phase, async () => {});
  if (!job.enabled) return { next: await phaseAfter(run, phase.plan) };
  // Those that came in the message are nowhere else, and a rerun can only find them once they are tasks.
  if (lease.hasStruckOut && 'records' in phase.source) return plan(run, phase, async () => {});
  // The records read so far are all that a plan that gives up can account for.
  if (lease.hasStruckOut) return { next: await phaseAfter(run, { ...phase.plan, unread: howToSubmitRest(phase) }) };
  try {
    await checkJob(job, runtime.access(job).secrets);
    await checkOutput(run).catch(async (error) => {
      // The refusal's summary must go somewhere.
      if (error instanceof DeniedError) await lease.commit((state) => ({ ...state, folder: state.workFolder }), false);
      throw error;
    });
    return await plan(run, phase, (progress) => lease.commit(withPhase(progress), true));
  } catch (error) {
    if (!(error instanceof UsageError || error instanceof DeniedError)) throw error;
    const identity = { run: run.id, job: job.name, startedAt: run.startedAt, endedAt: runtime.clock.now() };
    // A stack keeps the run, or a late copy of its message could start it after its caller heard that it failed.
    const reason = runtime.retentionMs === undefined ? error.message : `${error.message}\n${ID_IS_USED}`;
    return { next: { name: 'publish', notice: refusalSummary(identity, reason), uploads: [] } };
  }
}

async function workPhase(lease: RunLease, run: Run, phase: Working): Promise<PhaseEnd<Working, Merging>> {
  const { work, runtime } = run;
  let saved = phase.lane;
  const before = await work.load(saved);
  run.eagerMerge = EagerMerge.of(run, before.output);
  const { state, isDone, hasNews, notBefore } = await workLaneOrTrace(run, before, {
    lane: 0,
    plan: phase.plan,
    async commit(lane: LaneState, hasProgress) {
      // Any commit since the run was created has replaced its intent.
      const isLogged = run.hasUnusedIntent && !hasProgress && lease.state.phase.name === 'plan';
      run.hasUnusedIntent = false;
      if (isLogged) return;
      const replaced = saved;
      saved = runtime.hasRoomyLedger ? { value: lane } : await work.store(lane, fitsCompressed);
      await lease.commit(withPhase({ ...phase, lane: saved, counts: countsOf(lane.tally) }), hasProgress);
      await work.drop(replaced);
    },
    syncEveryMs: runtime.stopPollMs,
    sync: async () => void (await lease.item.read()),
    news: () => ({ stop: lease.state.stop, failuresElsewhere: 0 }),
  }).finally(() => run.eagerMerge?.outputs?.sent());
  if (isDone) return { next: await beginMerge(run, phase.plan, [state], lease.state.stop) };
  return {
    paused: { ...phase, lane: await work.store(state), counts: countsOf(state.tally) },
    notBefore,
    isIdle: !hasNews,
  };
}

/** Finish counts from the lanes' own items, not from their copies. */
async function lanesPhase(lease: RunLease, run: Run, { plan }: Waiting): Promise<{ next: Merging }> {
  const stateOf = async (lane: number): Promise<LaneState> => {
    const stage = await stageItem<LaneStageState>(run.runtime, run.id, laneStage(lane)).read();
    if (!stage?.state.isDone) throw new Error(`Lane ${lane} was reported done, and is not.`);
    return run.work.load(stage.state.lane);
  };
  const lanes = await Promise.all(Array.from({ length: plan.lanes }, (_, lane) => stateOf(lane)));
  return { next: await beginMerge(run, plan, lanes, lease.state.stop) };
}

async function mergePhase(lease: RunLease, run: Run, phase: Merging): Promise<PhaseEnd<Merging, Merging | Publishing>> {
  try {
    return await merge(run, phase, (progress) => lease.commit(withPhase(progress), true));
  } catch (error) {
    if (!(error instanceof DeniedError) || run.folder === run.workFolder) throw error;
    await lease.commit((state) => divertedToWorkFolder(run.runtime, state, phase, error.message), true);
    [run.folder, run.eagerMerge] = [run.workFolder, undefined];
    return { next: lease.state.phase as Merging };
  }
}

function takePhase(
  lease: RunLease,
  run: Run,
  phase: Planning | Working | Waiting | Merging,
): Promise<PhaseEnd<Phase, Phase>> {
  switch (phase.name) {
    case 'plan':
      return planPhase(lease, run, phase);
    case 'work':
      return workPhase(lease, run, phase);
    case 'lanes':
      return lanesPhase(lease, run, phase);
    case 'merge':
      return mergePhase(lease, run, phase);
  }
}

/** After four strikes a plan or lane stops the run. What can't even do that, or can't merge, ends it as it is. */
async function giveUp(lease: RunLease, work: WorkFiles): Promise<void> {
  const { state, wakeUp, runtime } = lease;
  const { name } = state.phase;
  if (name === 'publish' || !lease.hasStruckOut) return;
  if (!lease.isHopeless && (name === 'plan' || name === 'work'))
    return lease.commit((latest) => ({ ...latest, stop: GIVING_UP }), false);
  const { phase, folder, workFolder } = state;
  if (phase.name === 'merge' && folder !== workFolder)
    return lease.commit((latest) => divertedToWorkFolder(runtime, latest, phase, 'Every try failed.'), true);
  await lease.commit(withPhase(await abandoned(runtime, wakeUp.run, state, work)), false);
}

/** Whether its merge will write no file, so that the write that ends the run can be the one that commits its result. */
function showsNothing({ runtime, job, work, isNoticeEnough, keepsRerunTasks }: Run, { callback }: RunState): boolean {
  const needsFiles = work.isUsed || job.incremental || FORMATS[job.output.format].holdsBodies || !keepsRerunTasks;
  // Only a run that has not ended can give up on a task that can't be answered.
  return runtime.savesWrites === true && isNoticeEnough && !needsFiles && !callback;
}

/** After a fault that came before the request: or the next delivery would take it to be in doubt. */
async function withdrawIntent(lease: RunLease): Promise<void> {
  const withoutIntent = ({ phase }: RunState): Phase =>
    phase.name === 'plan' ? { ...phase, listed: undefined } : phase;
  await lease.commit((state) => ({ ...state, phase: withoutIntent(state) }), false).catch(() => {});
}

/** `newJob` is given by the lease that created the run. */
export async function workRun(lease: RunLease, work: WorkFiles, newJob?: Job): Promise<void> {
  const { runtime, wakeUp } = lease;
  // A run that began and ended in this lease, with no work files, has nothing to clean up and nothing to lose by starting over.
  const isTidy = (): boolean => newJob !== undefined && !work.isUsed;
  // One that has only a few of its own can remove them once it has ended. Those that a crash leaves will expire.
  const tidiesLast = (): boolean => newJob !== undefined && runtime.savesWrites === true && work.hasOnlyFewOwn;
  await giveUp(lease, work);
  let notifiesLast = false;
  let { phase } = lease.state;
  let run: Run | undefined;
  while (phase.name !== 'publish') {
    if (phase.name === 'ended') throw new Error('A run that has ended was taken again.');
    run ??= await openRun(lease, lease.state, work, newJob);
    const opened = run;
    if (phase.name === 'plan') run.hasUnusedIntent = newJob !== undefined && phase.listed !== undefined;
    const end: PhaseEnd<Phase, Phase> = await takePhase(lease, run, phase).catch(async (error) => {
      if (opened.hasUnusedIntent) await withdrawIntent(lease);
      throw error;
    });
    if ('paused' in end) return lease.release(withPhase(end.paused), { notBefore: end.notBefore, isIdle: end.isIdle });
    if (end.next.name === 'lanes') {
      const stages = firstLanes(end.next.plan).map(laneStage);
      const followUp = stages.map((stage) => ({ ...wakeUp, stage, generation: 0 }));
      return lease.release(withPhase(end.next), { followUp });
    }
    // Nothing is shown to users until it is committed, or two workers could each show their own.
    const followsFromCommit = phase.name === 'merge' || end.next.name === 'work';
    notifiesLast = isTidy() && (phase.name === 'work' ? showsNothing(run, lease.state) : notifiesLast);
    phase = end.next;
    const isRepeatable = isTidy() || (phase.name === 'publish' && phase.uploads.length === 0 && tidiesLast());
    const mayPutOff = followsFromCommit && isRepeatable && !(runtime.commitsBeforeSummary && phase.name === 'publish');
    // Rule: commit-before-publish
    if (!notifiesLast && !mayPutOff) await lease.commit(withPhase(phase), true);
  }

  if (phase.marks && !lease.hasStruckOut) {
    run ??= await openRun(lease, lease.state, work, newJob);
    phase = await storeOutput(run, phase, phase.marks);
    if (phase.marks) return lease.release(withPhase(phase), {});
    // The file of marks goes with the work files, so a takeover must not look for it.
    await lease.commit(withPhase(phase), true);
  }
  if (phase.marks) phase = withSinceUnstored(phase);
  const told = notifiesLast ? phase.notice : await publish(lease, phase);
  const summary = told.output.rows ? { ...told, inline: undefined } : told;
  const keepsFiles = phase.keepsParts || lease.hasStruckOut;
  // Rule: remove-work-files
  if (!isTidy() && !tidiesLast() && !keepsFiles) await work.removeAll();
  const expiresAt = runtime.retentionMs === undefined ? undefined : runtime.clock.now() + runtime.retentionMs;
  const { timeline, rerunTasks, delayMs } = phase;
  const ended: Phase = { name: 'ended', summary, timeline, rerunTasks, notify: notifiesLast ? { delayMs } : undefined };
  const end = (state: RunState): RunState => ({ ...state, reports: {}, holds: undefined, phase: ended });
  await lease.release(end, { ended: true, expiresAt }, failureListing(told));
  if (tidiesLast() && !keepsFiles) await work.removeOwn();
}
