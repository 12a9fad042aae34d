// Merges what the lanes committed into the run's files, and tells the caller.
import { text } from 'node:stream/consumers';
import { HELD_WATERMARKS_FILE, type Notice, TRACE_FILE } from '../../contracts/messages.ts';
import { messageOf } from '../../core/errors.ts';
import type { Blobs } from '../../core/ports.ts';
import type { LaneState } from '../lane/lane-state.ts';
import { GIVING_UP, type Lease } from '../lease/lease.ts';
import { Merge } from '../merge/merge.ts';
import { listsPassedOn } from '../merge/new-rows.ts';
import { Outputs } from '../merge/outputs.ts';
import type { Cursor } from '../merge/part-reader.ts';
import { type Part, readManifests } from '../merge/parts.ts';
import { saveJob } from '../rerun/rerun-tasks.ts';
import { mustLeave, type PhaseEnd, type Run } from '../run.ts';
import type { Merging, Plan, Publishing, RunState } from '../state.ts';
import { hasMisspeltPath, summaryOf } from './summary.ts';
import { sumOf } from './tally.ts';
import { saveTimeline } from './timeline.ts';
import { storeWatermarks } from './watermarks.ts';

const fromStart = (part: Part): Cursor => ({ ...part, offset: 0 });

export async function beginMerge(run: Run, plan: Plan, lanes: LaneState[], stop: string | undefined): Promise<Merging> {
  const manifests = lanes.flatMap(({ output }) => output.manifest ?? []);
  const parts: Cursor[] = [
    ...lanes.map(({ output: { entries } }) => ({ entries })),
    ...lanes.flatMap(({ output }) => output.parts.map(fromStart)),
  ];
  const tally = sumOf(lanes.map((lane) => lane.tally));
  const summary = summaryOf(run, plan, tally, lanes.find(({ stopped }) => stopped)?.stopped, stop);
  if (run.trace) summary.warnings.unshift(...new Set(lanes.flatMap(({ trace }) => trace?.problem ?? [])));
  return {
    name: 'merge',
    summary,
    result: plan.total === 1 ? tally.result : undefined,
    timeline: tally.timeline,
    traceParts: run.trace && lanes.map(({ trace }) => trace?.parts ?? 0),
    keepsSince: hasMisspeltPath(tally) || undefined,
    parts: await run.work.store(parts),
    manifests: manifests.length > 0 ? manifests : undefined,
  };
}

/** A long run has thousands of manifests, each of which names the one before, so this may take several invocations. */
async function withManifestsRead(run: Run, phase: Merging): Promise<Merging> {
  if (!phase.manifests) return phase;
  const { work } = run;
  run.hasProgressed = true;
  const { parts, unread } = await readManifests(work, phase.manifests, () => mustLeave(run, 0));
  const cursors = [...(await work.load(phase.parts)), ...parts.map(fromStart)];
  return { ...phase, parts: await work.store(cursors), manifests: unread.length > 0 ? unread : undefined };
}

export async function merge(
  run: Run,
  begun: Merging,
  commit: (phase: Merging) => Promise<void>,
): Promise<PhaseEnd<Merging, Publishing>> {
  const phase = await withManifestsRead(run, begun);
  if (phase.manifests) return { paused: phase };
  const { runtime, work, job, vars, descent, eagerMerge } = run;
  const saved = phase.progress && (await work.load(phase.progress));
  const { keepsSince } = phase;
  const history = { job, vars, state: runtime.state ?? runtime.ledger, firstRunAt: descent?.startedAt, keepsSince };
  const outputs = eagerMerge?.outputs ?? (await Outputs.open(run, saved?.outputs, phase.summary.rows, history));
  let [cursors, bytesMerged] = [saved?.cursors, 0];
  if (eagerMerge) cursors = eagerMerge.restOf(await work.load(phase.parts));
  let commitAt = runtime.clock.now() + run.sizes.commitEveryMs;
  do {
    const parts = new Merge(work, cursors ?? (await work.load(phase.parts)));
    for (let entries = await parts.next(); entries; entries = await parts.next()) {
      await outputs.write(entries);
      bytesMerged += entries.length;
      // A small merge is quicker to finish than to save, unless the time is up already.
      if (bytesMerged < (runtime.clock.now() < run.delivery.endsAt ? run.sizes.commitBytes : 1)) continue;
      run.hasProgressed = true;
      const isLeaving = mustLeave(run, run.sizes.commitEveryMs);
      if (!isLeaving && runtime.clock.now() < commitAt) continue;
      const progress = {
        ...phase,
        progress: await work.store({ cursors: parts.cursors(), outputs: await outputs.save() }),
      };
      if (isLeaving) return { paused: progress };
      await commit(progress);
      commitAt = runtime.clock.now() + run.sizes.commitEveryMs;
    }
    cursors = undefined;
  } while (await outputs.endPass());

  const { uploads, inline, rerunTasks, hasRerunFile, hasWatermarks } = await outputs.end();
  if (hasRerunFile) await saveJob(runtime.blobs, run.workFolder, { definition: job.definition, vars, descent });
  const delayMs = ['failed', 'stopped'].includes(phase.summary.status) ? job.error.penalty : undefined;
  const isNoticeOnly = (run.isNoticeEnough && inline !== undefined) || undefined;
  const notice: Notice = {
    ...outputs.counted(phase.summary),
    ...(isNoticeOnly && { output: {} }),
    inline,
    result: phase.result,
  };
  if (phase.traceParts) {
    const { writeTrace } = await import('../trace/file.ts');
    notice.output = { ...notice.output, trace: await writeTrace(run, run.folder + TRACE_FILE, phase.traceParts) };
  }
  // A run of one record is not worth another call, so its timeline stays in the ledger item.
  const hasTimelineFile = phase.summary.records.total > 1 && !isNoticeOnly;
  if (hasTimelineFile) await saveTimeline(runtime.blobs, run.workFolder, phase.timeline);
  return {
    next: {
      name: 'publish',
      notice,
      delayMs,
      uploads,
      isNoticeOnly,
      rerunTasks,
      timeline: hasTimelineFile ? undefined : phase.timeline,
      marks:
        hasWatermarks && (!keepsSince || listsPassedOn(job))
          ? { location: work.locate('marks'), stored: 0 }
          : undefined,
    },
  };
}

/** Completes the files, and moves `since`. Gives the phase that is to be committed next, with less left to do. */
export async function storeOutput(
  run: Run,
  phase: Publishing,
  marks: NonNullable<Publishing['marks']>,
): Promise<Publishing> {
  const { runtime, delivery, workFolder } = run;
  for (const { location, id, receipts } of phase.uploads) await runtime.blobs.completeUpload(location, id, receipts);
  if (runtime.holdsSince) {
    await runtime.blobs.put(workFolder + HELD_WATERMARKS_FILE, runtime.blobs.read(marks.location));
    return { ...phase, uploads: [], marks: undefined };
  }
  const stored = await storeWatermarks(
    run,
    marks,
    () => runtime.clock.now() + run.sizes.commitEveryMs > delivery.endsAt,
  );
  return { ...phase, uploads: [], marks: stored === undefined ? undefined : { ...marks, stored } };
}

/** For a run that gave up in `storeOutput`. Its caller must know that the next run may repeat rows. */
export function withSinceUnstored(phase: Publishing): Publishing {
  const { notice } = phase;
  const message = `The rows are output, but "since" could not be written: ${GIVING_UP} The next run may give some of them again. ${notice.error?.message ?? ''}`;
  return { ...phase, notice: { ...notice, status: 'stopped', error: { kind: 'stopped', message: message.trimEnd() } } };
}

/**
 * The first summary to be written stands, and is given back. A small run publishes without a commit, so a worker that
 * gives up on its merge can't tell from the ledger whether it has.
 */
async function writeSummary(blobs: Blobs, folder: string, notice: Notice): Promise<Notice> {
  const { inline: _inline, result: _result, ...summary } = notice;
  const [location, json] = [`${folder}summary.json`, `${JSON.stringify(summary, null, 2)}\n`];
  if (await blobs.create(location, Buffer.from(json), 'application/json')) return notice;
  const first = await text(blobs.read(location));
  if (first === json) return notice;
  const standing: Notice = JSON.parse(first);
  if (standing.startedAt === summary.startedAt) return standing;
  // It is an expired run's, whose id has been used again.
  await blobs.put(location, Buffer.from(json), 'application/json');
  return notice;
}

/** Everything here can be repeated. Gives what the caller was told. */
export async function publish(
  { runtime, state, hasStruckOut }: Lease<RunState>,
  { notice, uploads, delayMs, isNoticeOnly }: Publishing,
): Promise<Notice> {
  const { blobs, notifier } = runtime;
  let told: Notice;
  try {
    for (const { location, id, receipts } of uploads) await blobs.completeUpload(location, id, receipts);
    told = isNoticeOnly ? notice : await writeSummary(blobs, state.folder, notice);
  } catch (error) {
    if (!hasStruckOut) throw error;
    // The caller must hear even so.
    const before = notice.output.rows ? '' : `${notice.error?.message ?? ''} `;
    const message = `${before}The run's output could not be written: ${messageOf(error)}`.trimStart();
    told = { ...notice, status: 'stopped', error: { kind: 'stopped', message } };
  }
  await notifier.notify(told, { delayMs, callback: state.callback });
  return told;
}

/** For a run that ended before its caller was told. The item decides what is said, since a takeover may have ended it. */
export async function notifyAfterEnd({ runtime, item, delivery }: Lease<RunState>): Promise<void> {
  const phase = item.value?.released?.by === delivery.id ? item.value.state.phase : undefined;
  if (phase?.name === 'ended' && phase.notify) await runtime.notifier.notify(phase.summary, phase.notify);
}
