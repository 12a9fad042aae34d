// Reads the input once, and deals it out to the lanes as slices.
import { UsageError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { readRecords } from '../../input/index.ts';
import type { Place } from '../../input/place.ts';
import { columnsFitting } from '../../job/columns.ts';
import type { Task } from '../../pipeline/task.ts';
import { emptyLane } from '../lane/lane-state.ts';
import type { RerunSource } from '../request.ts';
import { readRerunTasks } from '../rerun/rerun-tasks.ts';
import { refuseIfAllSent, withRepeatable } from '../rerun/sent-notes.ts';
import { factsOf, mustLeave, type PhaseEnd, type Run } from '../run.ts';
import type { Plan, Planning, Source, Waiting, Working } from '../state.ts';
import { contentOf, lineOf, type SliceEntry, tasksIn, within, writeSlice } from './slices.ts';

const MAX_ROUND_BYTES = 32 * 2 ** 20;

/** Pins a file's content, since a plan may take several invocations to read it. */
async function pinned(source: Source, { runtime }: Run): Promise<Source> {
  if (!('input' in source)) return source;
  const found = await runtime.blobs.describe(source.input);
  if (!found) throw new UsageError(`There is no input file at ${source.input}.`);
  if (source.tag && source.tag !== found.tag) throw new UsageError(`${source.input} changed while it was being read.`);
  return { ...source, tag: found.tag };
}

async function* rerunTasksOf(source: RerunSource, run: Run): AsyncIterable<Task[]> {
  for await (const tasks of readRerunTasks(run.runtime.blobs, source)) yield withRepeatable(factsOf(run), tasks);
}

/** A file is read from `from`, and tells `onPlace` of later places. Other sources always begin at the start. */
async function* batchesOf(
  source: Source,
  run: Run,
  from: Place | undefined,
  onPlace: (place: Place) => void,
): AsyncIterable<SliceEntry[]> {
  const { work } = run;
  const { blobs } = run.runtime;
  if ('records' in source) yield (await work.load(source.records)).map((record) => ({ record }));
  else if ('rerun' in source) for await (const tasks of rerunTasksOf(source, run)) yield [{ record: tasks }];
  else {
    const { input, tag, sheet } = source;
    async function* bytesFrom(start: number): AsyncIterable<Uint8Array> {
      const { size = 0 } = (await blobs.describe(input)) ?? {};
      yield* blobs.read(input, { tag, range: size > start ? { start, length: size - start } : undefined });
    }
    const ranged = {
      size: async () => (await blobs.describe(input))?.size ?? 0,
      read: (start: number, length: number) => blobs.read(input, { tag, range: { start, length } }),
    };
    const options = { columns: run.job.recordFields, resume: from && { from, bytesFrom }, onPlace, sheet, ranged };
    yield* readRecords(blobs.read(input, { tag }), input, options);
  }
}

function absentFrom(entry: SliceEntry, fields: string[]): string[] {
  const record = contentOf(entry);
  return isObject(record) ? fields.filter((field) => columnsFitting(record, field).length === 0) : fields;
}

/** What a lane holds for one that waits. A rerun's record may have thousands of tasks, which wait singly unless `order` keeps it back. */
function waitingBytesOf({ job }: Run, entry: SliceEntry, line: string): number {
  if (job.order || !('record' in entry && Array.isArray(entry.record))) return line.length;
  return entry.record.reduce((most, task) => Math.max(most, JSON.stringify(task).length), 0);
}

/** Records that must keep their order all go to one lane, and so do those whose batches a rerun must put together again. */
const lanesFor = ({ job, sizes, descent }: Run, records = Number.POSITIVE_INFINITY): number =>
  job.order || (descent && job.batch && job.request.idempotencyKey)
    ? 1
    : Math.max(1, Math.ceil(Math.min(job.concurrency, records) / sizes.lane));

/** Equal shares, so that every lane has work until the end. */
async function writeRound(run: Run, plan: Plan, offset: number, held: string[]): Promise<void> {
  if (plan.rounds === 0) plan.lanes = lanesFor(run, held.length);
  // Each share is whole batches, and the last lane takes what is over.
  const size = run.job.batch?.size ?? 1;
  const startOf = (lane: number): number =>
    lane === plan.lanes ? held.length : size * Math.ceil((Math.floor(held.length / size) * lane) / plan.lanes);
  const slices = Array.from({ length: plan.lanes }, (_, lane) =>
    writeSlice(run.work, plan.rounds, lane, {
      firstIndex: offset + plan.total + startOf(lane),
      lines: held.slice(startOf(lane), startOf(lane + 1)),
    }),
  );
  await Promise.all(slices);
  plan.rounds++;
  plan.total += held.length;
}

export async function phaseAfter({ work, sizes }: Run, plan: Plan, lane = emptyLane()): Promise<Working | Waiting> {
  const { groupLanes } = sizes;
  if (plan.lanes > 1) return { name: 'lanes', plan: plan.lanes > groupLanes ? { ...plan, groupLanes } : plan };
  return { name: 'work', plan, lane: await work.store(lane) };
}

export async function plan(
  run: Run,
  phase: Planning,
  commit: (phase: Planning) => Promise<void>,
): Promise<PhaseEnd<Planning, Working | Waiting>> {
  const { clock } = run.runtime;
  const { offset, limit } = phase;
  const source = await pinned(phase.source, run);
  const { descent, delivery, sizes } = run;
  if (descent && 'rerun' in source && phase.plan.total === 0) {
    const isTimeShort = (): boolean => clock.now() + 2 * sizes.commitEveryMs > delivery.endsAt;
    await refuseIfAllSent({ ...run, descent }, within(phase, rerunTasksOf(source, run)), isTimeShort);
  }
  const found = { ...phase.plan };
  const mostLanes = lanesFor(run);
  const [roundRecords, roundBytes] = [
    mostLanes * sizes.sliceRecords,
    Math.min(mostLanes * sizes.sliceBytes, MAX_ROUND_BYTES),
  ];
  let { bookmark } = phase;
  // Rule: bookmark-index
  const firstIndex = bookmark?.index ?? 0;
  let [held, heldBytes, index] = [[] as string[], 0, firstIndex];
  let commitAt = clock.now() + run.commitEveryMs;

  /** For when no record is held. Gives the phase to pause in, if the worker must leave. */
  async function saveProgress(): Promise<Planning | undefined> {
    run.hasProgressed = true;
    const progress = { ...phase, source, bookmark, plan: { ...found } };
    if (mustLeave(run, sizes.commitEveryMs)) return progress;
    if (clock.now() < commitAt) return undefined;
    await commit(progress);
    commitAt = clock.now() + run.commitEveryMs;
    return undefined;
  }

  const batches = batchesOf(source, run, phase.bookmark?.place, (place) => {
    bookmark = { place, index };
  });
  reading: for await (const batch of batches) {
    // Even skipping to `offset` may take more than one invocation.
    if (bookmark && bookmark.index > firstIndex && index <= offset + phase.plan.total) {
      const paused = await saveProgress();
      if (paused) return { paused };
    }
    for (const entry of batch) {
      if (index++ >= offset + phase.plan.total) {
        const line = lineOf(index - 1, entry);
        if (found.absentFields.length > 0) found.absentFields = absentFrom(entry, found.absentFields);
        found.largestRecordBytes = Math.max(found.largestRecordBytes, waitingBytesOf(run, entry, line));
        heldBytes += line.length;
        held.push(line);
        if (limit > 0 && index >= offset + limit) break reading;
      }
      // A slice has no place for an intent.
      if (phase.listed || (held.length < roundRecords && heldBytes < roundBytes)) continue;
      await writeRound(run, found, offset, held);
      [held, heldBytes] = [[], 0];
      const paused = await saveProgress();
      if (paused) return { paused };
    }
  }

  const lane = emptyLane();
  const isOneLane = lanesFor(run, held.length) === 1;
  if (found.rounds === 0 && isOneLane && (phase.listed || heldBytes <= sizes.inlineBytes / 2)) {
    lane.positions = held.flatMap((line, at) => tasksIn(offset + at, line));
    // Rule: first-intent
    const listed = run.hasUnusedIntent ? undefined : phase.listed;
    if (listed) for (const task of lane.positions) task.listed = listed;
    found.total = held.length;
  } else if (held.length > 0) await writeRound(run, found, offset, held);
  return { next: await phaseAfter(run, found, lane) };
}
