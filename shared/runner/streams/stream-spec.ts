// What one stream's run takes as its records. That is written down once, so that a resumed run finds the same.
import { join, resolve } from 'node:path';
import { folderBlobs } from '../../adapters/fs/blobs.ts';
import { layoutOf } from '../../adapters/fs/layout.ts';
import { readSummary } from '../../adapters/fs/run-folder/identity.ts';
import type { Summary } from '../../contracts/messages.ts';
import { RERUN_TASKS_FILE, readSavedJob } from '../../engine/rerun/rerun-tasks.ts';
import { descentFrom } from '../../engine/rerun/sent-notes.ts';
import { linesIn, recordsFor, rowsFor, withNewRecords, writeOnce } from '../../engine/streams/parent-rows.ts';
import { parentOf, type Streams } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import { leftIn, type RerunChoices } from '../rerun.ts';
import type { RunSpec } from '../run-spec.ts';
import { foldersOf, readKeptRows } from './parent-rows.ts';

export interface StreamsSpec extends Omit<RunSpec, 'job' | 'rerunOf'> {
  streams: Streams;
  /** Run these, and those that they need. Default: all. */
  names?: string[];
  /** For a rerun: the folders of the runs before it, oldest first. */
  rerun?: RerunChoices & { earlier: string[] };
}

/** Without its parent's rows. For a stream that an earlier run ran, this is what that one left. */
export async function ownSpec({ streams, names: _, rerun, input, records, ...shared }: StreamsSpec, name: string) {
  const job = streams.jobs.get(name) as Job;
  // They choose among the records that the whole starts from.
  const changes = parentOf(job) === undefined ? shared : { ...shared, offset: undefined, limit: undefined };
  const summaries = await Promise.all((rerun?.earlier ?? []).map((dir) => readSummary(join(dir, name))));
  const at = summaries.findLastIndex(Boolean);
  const dir = rerun?.earlier[at];
  const spec: RunSpec = dir
    ? { ...(await leftIn(join(dir, name), rerun, changes)), job }
    : { ...changes, job, ...(!job.input && { input, records }) };
  return { spec, summaries, at };
}

/** For a stream of the run in `out`, whose parent has ended. */
export async function streamSpec(whole: StreamsSpec, name: string, out: string): Promise<RunSpec> {
  const { spec, summaries, at } = await ownSpec(whole, name);
  const parentName = parentOf(spec.job);
  if (parentName === undefined) return spec;
  const parent = whole.streams.jobs.get(parentName) as Job;
  const folders = [...(whole.rerun?.earlier ?? []), out];
  const blobs = folderBlobs(out);
  const runs = folders.slice(at + 1).map((dir) => foldersOf(dir, parentName));
  const rows = rowsFor(spec.job, parent, blobs, runs);
  const { work } = layoutOf(out);
  const inputs = join(work, 'inputs', name);
  if (at < 0) {
    const file = join(inputs, `${parentName}.jsonl`);
    const hasRecords = await writeOnce(
      blobs,
      file,
      recordsFor(spec.job, parent, rows, readKeptRows({ ...spec, job: parent })),
    );
    return hasRecords ? { ...spec, input: file } : { ...spec, records: [] };
  }

  const [earlier, summary] = [`${resolve(folders[at] as string, name)}/`, summaries[at] as Summary];
  const used = summaries.reduce((sum, each) => sum + (each?.records.total ?? 0), 0);
  const tasks = withNewRecords(linesIn(blobs, earlier + RERUN_TASKS_FILE), rows, used);
  if (!(await writeOnce(blobs, join(inputs, RERUN_TASKS_FILE), tasks))) return spec;
  const { inDoubt = false, again } = whole.rerun ?? {};
  const saved = await readSavedJob(folderBlobs(earlier), '');
  const descent = spec.rerunOf?.descent ?? { ...descentFrom(summary, earlier, saved?.descent), again };
  return { ...spec, records: undefined, rerunOf: { run: summary.run, folder: `${inputs}/`, inDoubt, descent } };
}
