// One of several lanes, as a stage of its own. It reports what it commits, and reads the stop flag from the run's item.
import type { WakeUp } from '../contracts/messages.ts';
import { type Holds, mergeHolds } from './gate/pacer.ts';
import { emptyLane, type LaneState } from './lane/lane-state.ts';
import type { LaneStore } from './lane/lane-store.ts';
import { GIVING_UP, handleWakeUp, isOfEarlierRun, Lease } from './lease/lease.ts';
import { countsOf } from './publish/tally.ts';
import type { Delivery, Handled } from './request.ts';
import { openRun, type Run } from './run.ts';
import { RunItem } from './run-item.ts';
import type { Runtime } from './runtime.ts';
import {
  areLanesDone,
  type LaneStageState,
  laneStage,
  lanesInGroup,
  type News,
  type Plan,
  RUN_STAGE,
} from './state.ts';
import { workLaneOrTrace } from './trace/index.ts';
import { fitsCompressed, WorkFiles } from './work-files.ts';

const SYNC_MS = 1000;
/** A hold is not written again to lengthen it by less. */
const HOLD_STEP_MS = 250;
/** Several lanes report to one item, so counts that nothing waits on go there seldom. */
const REPORT_MS = 10_000;

const report = (
  item: RunItem,
  lane: number,
  { lane: _, ...own }: LaneStageState,
  maxFailures?: number,
): Promise<void> => item.report(lane, own, maxFailures);

async function stateAfter(
  { work }: Run,
  before: LaneStageState,
  lane: LaneState,
  isDone?: true,
): Promise<LaneStageState> {
  return {
    commits: before.commits + 1,
    counts: countsOf(lane.tally),
    isDone,
    lane: await work.store(lane, fitsCompressed),
  };
}

function laneStoreOf(lease: Lease<LaneStageState>, runItem: RunItem, run: Run, lane: number, plan: Plan): LaneStore {
  const { clock } = run.runtime;
  const { maxFailures } = run.job;
  let reportAt = 0;
  /** Those that the last sync left to another lane of the group. */
  let leftHolds: Holds | undefined;
  let ended: { reports?: News['reports']; count: number } = { count: 0 };
  const ownFailures = (): number => runItem.reportOf(lane)?.counts.fatal ?? 0;
  const hasNewHold = (holds: Holds | undefined, state: News): boolean =>
    Object.entries(holds ?? {}).some(
      ([key, until]) => until > Math.max(clock.now(), (state.holds?.[key] ?? 0) + HOLD_STEP_MS),
    );
  return {
    lane,
    plan,
    syncEveryMs: SYNC_MS,
    async commit(state, hasProgress) {
      const before = lease.state;
      const after = await stateAfter(run, before, state);
      await lease.commit(() => after, hasProgress);
      await run.work.drop(before.lane);
      if (clock.now() < reportAt && (maxFailures === undefined || after.counts.fatal === ownFailures())) return;
      await report(runItem, lane, after, maxFailures);
      reportAt = clock.now() + REPORT_MS;
    },
    async sync(holds) {
      await Promise.all([
        runItem.readUnlessNewerThan(SYNC_MS / 2, clock.now()),
        maxFailures !== undefined && runItem.readGroupsUnlessNewerThan(SYNC_MS / 2, clock.now()),
      ]);
      const withHolds = (state: News): Partial<News> | undefined =>
        hasNewHold(holds, state) ? { holds: mergeHolds(clock.now(), state.holds, holds) } : undefined;
      // The lane that was to pass a hold on may have died first.
      if (hasNewHold(leftHolds, runItem.stage.state)) await runItem.tell(withHolds);
      leftHolds = (await runItem.tellOnce(lane, withHolds)) ? undefined : holds;
    },
    news() {
      const state = runItem.stage.state;
      return { stop: state.stop, holds: state.holds, failuresElsewhere: runItem.failures - ownFailures() };
    },
    lanesEnded() {
      const { reports } = runItem.stage.state;
      if (ended.reports !== reports)
        ended = { reports, count: Object.values(reports).filter(({ isDone }) => isDone).length };
      return Math.min(ended.count, plan.lanes - 1);
    },
  };
}

/** Gives whether the lane is done. If not, it has released the lease. */
async function workAndCommit(
  lease: Lease<LaneStageState>,
  runItem: RunItem,
  lane: number,
  plan: Plan,
): Promise<boolean> {
  if (lease.hasStruckOut) await runItem.tell((state) => (state.stop === GIVING_UP ? undefined : { stop: GIVING_UP }));
  if (lease.isHopeless) {
    await lease.commit((state) => ({ ...state, commits: lease.state.commits + 1, isDone: true }), true);
    return true;
  }
  const work = new WorkFiles(lease.runtime, runItem.stage.state.workFolder, lease.owner);
  const run = await openRun(lease, runItem.stage.state, work);
  const [{ maxFailures }, { clock }] = [run.job, run.runtime];
  if (maxFailures !== undefined) await runItem.readGroupsUnlessNewerThan(0, clock.now());
  const store = laneStoreOf(lease, runItem, run, lane, plan);
  const { state, isDone, hasNews, notBefore } = await workLaneOrTrace(run, await work.load(lease.state.lane), store);
  const after = await stateAfter(run, lease.state, state, isDone || undefined);
  await lease.commit(() => after, hasNews || isDone);
  await report(runItem, lane, after, maxFailures);
  if (maxFailures !== undefined) {
    // Lanes that leave together might each miss the other's failures, and no lane would be awake to count them.
    await runItem.readGroupsUnlessNewerThan(0, clock.now());
    await runItem.stopIfOver(lane, maxFailures);
  }
  if (isDone) return true;
  if (state.holds) await store.sync(state.holds);
  await lease.release((same) => same, { notBefore, isIdle: !hasNews });
  return false;
}

async function workLaneStage(lease: Lease<LaneStageState>, runItem: RunItem, lane: number): Promise<void> {
  const { phase } = runItem.stage.state;
  if (phase.name === 'lanes' && !lease.state.isDone && !(await workAndCommit(lease, runItem, lane, phase.plan))) return;
  // Each lane reports before it looks, so the last one to end sees that all have.
  await report(runItem, lane, lease.state);
  await runItem.reportGroups(lane);
  const { state, generation } = runItem.stage;
  const isLast = state.phase.name === 'lanes' && areLanesDone(state, state.phase.plan);
  await lease.release((same) => same, {
    ended: true,
    expiresAt: runItem.expiresAt,
    runStartedAt: state.startedAt,
    followUp: isLast ? [{ ...lease.wakeUp, stage: RUN_STAGE, generation }] : [],
  });
}

export async function wakeLane(runtime: Runtime, wakeUp: WakeUp, delivery: Delivery): Promise<Handled> {
  const lane = Number(wakeUp.stage.replace('lane-', ''));
  const lease = new Lease<LaneStageState>(runtime, wakeUp, delivery);
  const runItem = RunItem.of(runtime, wakeUp.run);
  await lease.item.read();
  const run = (await runItem.read())?.state;
  if (!run) return { acknowledge: true };
  // Creating a lane's item is its first lease.
  const isMissing = (): boolean => !lease.item.value || isOfEarlierRun(lease.item.value, run);
  if (isMissing() && run.phase.name === 'lanes' && lane < run.phase.plan.lanes) {
    const [first, ...others] = lanesInGroup(run.phase.plan, lane);
    // They go before the item is created, so that a worker that dies between the two sends them again.
    // Rule: wake-group
    if (lane === first && others.length > 0)
      await runtime.queue.send(
        others.map((other) => ({ ...wakeUp, stage: laneStage(other), generation: 0 })),
        0,
      );
    const empty = emptyLane();
    // An earlier run's item may expire between our read and our write.
    while (isMissing()) await lease.take({ commits: 0, counts: countsOf(empty.tally), lane: { value: empty } });
  }
  return handleWakeUp(lease, {
    isUrgent: () => run.stop !== undefined,
    async work() {
      // A takeover may have waited long for its lease.
      await runItem.read();
      await workLaneStage(lease, runItem, lane);
    },
  });
}
