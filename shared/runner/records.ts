// A run's records, for a dry run or a preview. A real run has the engine read them.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { folderBlobs } from '../adapters/fs/blobs.ts';
import { findInput } from '../adapters/fs/run-folder/input-file.ts';
import { contentOf, tasksOf, within } from '../engine/plan/slices.ts';
import { readRerunTasks } from '../engine/rerun/rerun-tasks.ts';
import { readRecords } from '../input/index.ts';
import type { Task } from '../pipeline/task.ts';
import { ownRecords, type RunSpec } from './run-spec.ts';

async function* everyRecord({
  job,
  input,
  sheet,
  rerunOf,
  vars,
  records = ownRecords(job, vars),
}: RunSpec): AsyncIterable<Task[]> {
  let index = 0;
  if (rerunOf) {
    yield* readRerunTasks(folderBlobs(rerunOf.folder), { rerun: '', inDoubt: rerunOf.inDoubt });
  } else if (input === undefined) {
    for (const record of records) yield tasksOf(index++, record);
  } else {
    const { path, pipe } = await findInput(input);
    const ranged = {
      size: async () => (await stat(path)).size,
      read: (start: number, length: number) => createReadStream(path, { start, end: start + length - 1 }),
    };
    const options = { columns: job.recordFields, sheet, ranged: pipe ? undefined : ranged };
    for await (const batch of readRecords(pipe?.() ?? createReadStream(path), path, options))
      for (const entry of batch) yield tasksOf(index++, contentOf(entry));
  }
}

/** The tasks of each record within the offset and limit. */
export const recordsOf = (spec: RunSpec): AsyncIterable<Task[]> => within(spec, everyRecord(spec));
