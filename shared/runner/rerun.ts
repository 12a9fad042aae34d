import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { folderBlobs } from '../adapters/fs/blobs.ts';
import { findRun } from '../adapters/fs/run-folder/identity.ts';
import { UsageError } from '../core/errors.ts';
import { readSavedJob } from '../engine/index.ts';
import { mendedJob } from '../engine/rerun/mended-job.ts';
import { RERUN_TASKS_FILE } from '../engine/rerun/rerun-tasks.ts';
import { descentFrom } from '../engine/rerun/sent-notes.ts';
import type { Streams } from '../job/compose/selection.ts';
import { type Job, parseJob } from '../job/index.ts';
import { hasStreams } from '../job/load.ts';
import type { RunSpec } from './run-spec.ts';
import { holdsStreams } from './streams/folder.ts';

export type Changes = Omit<RunSpec, 'job' | 'input' | 'records' | 'rerunOf'>;

export interface RerunChoices {
  inDoubt?: boolean;
  again?: boolean;
}

/** What is left of the finished run in `dir`. If nothing is, the result has no `rerunOf` and no records. */
export async function leftIn(
  dir: string,
  { inDoubt = false, again }: RerunChoices,
  changes: Changes,
  mended?: Job | Streams,
): Promise<RunSpec> {
  if (mended && hasStreams(mended))
    throw new UsageError(`${dir} holds a run of one job, but the mended job has streams.`);
  if (holdsStreams(dir)) throw new UsageError(`${dir} holds a run of streams, so the mended job needs them too.`);
  const { run, summary, jobFolder = process.cwd(), networks = [], state } = await findRun(dir);
  if (!summary) {
    throw new UsageError(
      `${dir} holds a run that has not finished. Let it finish, resume it with its own command, or end it with "fetchline stop".`,
    );
  }
  const blobs = folderBlobs(dir);
  const saved = await readSavedJob(blobs, '');
  // Records in doubt are passed on as skipped, so the counts alone don't tell.
  const hasRerunTasks = (await blobs.describe(RERUN_TASKS_FILE)) !== undefined;
  if (!saved || (!hasRerunTasks && summary.records.failed + summary.records.unfinished > 0)) {
    throw new UsageError(`${dir} has lost files from its .work folder, so it can't be rerun.`);
  }
  const folder = `${resolve(dir)}/`;
  const { folders, ...rest } = descentFrom(summary, folder, saved.descent);
  // A first run that has been moved or deleted must not come back as a folder of notes.
  const descent = { ...rest, folders: folders.filter((notes) => existsSync(resolve(notes, '../..'))), again };
  return {
    ...changes,
    job: mended ? mendedJob(parseJob(saved.definition), mended) : { ...parseJob(saved.definition), folder: jobFolder },
    state: changes.state ?? state,
    vars: { ...saved.vars, ...changes.vars },
    networks: [...new Set([...networks, ...(changes.networks ?? [])])],
    ...(hasRerunTasks ? { rerunOf: { run, folder, inDoubt, descent } } : { records: [] }),
  };
}

/** For a run that is rerun by itself. A parent stream can't be: its rows would count as passed on, and reach no child. */
export async function rerunSpec(
  dir: string,
  choices: RerunChoices,
  changes: Changes,
  mended?: Job | Streams,
): Promise<RunSpec> {
  const spec = await leftIn(dir, choices, changes, mended);
  const saved = await readSavedJob(folderBlobs(dir), '');
  if (!saved || !parseJob(saved.definition).stream?.isParent) return spec;
  throw new UsageError(`${dir} can't be rerun: other streams take its rows. Rerun the whole, ${resolve(dir, '..')}.`);
}
