// What one stream's run takes as its records, on a stack.

import { text } from 'node:stream/consumers';
import { neverStarted } from '../../shared/contracts/failures.ts';
import { hasRecordsToRerun } from '../../shared/contracts/messages.ts';
import { RUNS_PREFIX } from '../../shared/contracts/stack.ts';
import { UsageError } from '../../shared/core/errors.ts';
import { parseOwnJson } from '../../shared/core/json.ts';
import type { Blobs } from '../../shared/core/ports.ts';
import type { RunRequest } from '../../shared/engine/request.ts';
import { leftToDo, statusForRerun } from '../../shared/engine/rerun/left-to-do.ts';
import { RERUN_TASKS_FILE } from '../../shared/engine/rerun/rerun-tasks.ts';
import { descentFrom } from '../../shared/engine/rerun/sent-notes.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { type StreamsState, streamRunId } from '../../shared/engine/streams/item.ts';
import { KeptRows } from '../../shared/engine/streams/kept-rows.ts';
import {
  linesIn,
  type ParentFolders,
  recordsFor,
  rowsFile,
  rowsFor,
  takesKeptRows,
  withNewRecords,
  writeOnce,
} from '../../shared/engine/streams/parent-rows.ts';
import { listedRecords } from '../../shared/job/compose/own-records.ts';
import { parentOf } from '../../shared/job/compose/selection.ts';
import { type Job, parseJob } from '../../shared/job/index.ts';
import type { StreamsSpec } from './request.ts';

export const readSpec = async (blobs: Blobs, { spec }: StreamsState): Promise<StreamsSpec> =>
  parseOwnJson(await text(blobs.read(spec)));

export const jobOf = ({ definitions }: StreamsSpec, name: string): Job => parseJob(new Map(definitions).get(name));

const foldersOf = (name: string, { folder, workFolder }: ParentFolders): ParentFolders => ({
  folder: `${folder}${name}/`,
  workFolder: `${workFolder}${name}/`,
});

/** No job's name can start as their folder's does. */
const keptRowsOf = ({ ledger, blobs }: Runtime, bucket: string, parent: Job, { vars }: StreamsSpec): KeptRows =>
  new KeptRows({ ledger, blobs, folder: `s3://${bucket}/${RUNS_PREFIX}_streams/` }, parent, vars);

/** Once an incremental parent has ended. May be repeated. */
export async function keepRows(runtime: Runtime, bucket: string, state: StreamsState, name: string): Promise<void> {
  const { blobs } = runtime;
  const spec = await readSpec(blobs, state);
  const job = jobOf(spec, name);
  if (!job.stream?.isParent || !job.incremental || !job.enabled) return;
  const children = spec.definitions.map(([, each]) => parseJob(each)).filter((each) => parentOf(each) === name);
  const rows = () => linesIn(blobs, rowsFile(job, foldersOf(name, state)));
  await keptRowsOf(runtime, bucket, job, spec).add(rows, children);
}

/** For a stream whose parent has ended. It gives the same each time. */
export async function streamRequest(
  runtime: Runtime,
  bucket: string,
  run: string,
  state: StreamsState,
  name: string,
): Promise<RunRequest> {
  const { blobs } = runtime;
  const spec = await readSpec(blobs, state);
  const job = jobOf(spec, name);
  const parentName = parentOf(job);
  const parent = parentName === undefined ? undefined : jobOf(spec, parentName);
  const request = {
    id: streamRunId(run, name),
    job,
    vars: spec.vars,
    ...(!parent && { offset: spec.offset, limit: spec.limit }),
    ...foldersOf(name, state),
    fingerprint: state.fingerprint,
    trace: state.isTraced ? {} : undefined,
  };
  const { earlier = [], inDoubt = false, again } = spec.rerun ?? {};
  const runs = await Promise.all(earlier.map((each) => statusForRerun(runtime, streamRunId(each.run, name))));
  const at = runs.findLastIndex((each) => each?.summary && !neverStarted(each.summary));
  const since = [...earlier, state].slice(at + 1).map((each) => foldersOf(parentName ?? name, each));
  const rows = parent ? rowsFor(job, parent, blobs, since) : linesIn(blobs);
  const inputs = `${state.workFolder}.work/inputs/${name}/`;

  const { summary, workFolder = '' } = runs[at] ?? {};
  if (!summary) {
    const listed = listedRecords(job, spec.vars);
    if (!parent) return { ...request, source: listed ? { records: listed } : spec.source };
    const input = `${inputs}${parentName}.jsonl`;
    const kept = keptRowsOf(runtime, bucket, parent, spec);
    const hasAny = await writeOnce(blobs, input, recordsFor(job, parent, rows, kept.read()));
    const keptRows = { name: kept.name, location: `${state.workFolder}.work/kept-rows/${parentName}.jsonl` };
    const tracesKept =
      request.trace && (await takesKeptRows(job, parent)) && (await writeOnce(blobs, keptRows.location, kept.read()));
    return { ...request, ...(tracesKept && { trace: { keptRows } }), source: hasAny ? { input } : { records: [] } };
  }
  const left = hasRecordsToRerun(summary) ? await leftToDo(runtime, summary.run) : { tasks: [], descent: undefined };
  if (!left) throw new UsageError(`Run "${summary.run}" can't be rerun: its records were not kept.`);
  const used = runs.reduce((sum, each) => sum + (each?.summary?.records.total ?? 0), 0);
  const tasks = withNewRecords(left.tasks ?? linesIn(blobs, workFolder + RERUN_TASKS_FILE), rows, used);
  if (!(await writeOnce(blobs, inputs + RERUN_TASKS_FILE, tasks))) return { ...request, source: { records: [] } };
  const descent = { ...descentFrom(summary, workFolder, left.descent), again };
  return { ...request, source: { rerun: inputs, inDoubt }, descent };
}
