// What a run keeps so that its failed and unfinished records can be run again.
import { text } from 'node:stream/consumers';
import { UsageError } from '../../core/errors.ts';
import { parseOwnJson } from '../../core/json.ts';
import type { Blobs } from '../../core/ports.ts';
import type { Task } from '../../pipeline/task.ts';
import { linesOf } from '../merge/lines.ts';
import type { RerunSource, Spec } from '../request.ts';
import { sharingWith } from './siblings.ts';

/** One task a line, in input order. Its format's version is the saved job's. */
export const RERUN_TASKS_FILE = '.work/leftovers.jsonl';
const JOB_FILE = '.work/job.json';
const VERSION = 1;

export const saveJob = (blobs: Blobs, folder: string, spec: Spec): Promise<void> =>
  blobs.put(folder + JOB_FILE, Buffer.from(JSON.stringify({ version: VERSION, ...spec })), 'application/json');

/** Undefined if the run left nothing to do again. */
export async function readSavedJob(blobs: Blobs, folder: string): Promise<Spec | undefined> {
  if (!(await blobs.describe(folder + JOB_FILE))) return undefined;
  const { version, ...spec } = parseOwnJson<Spec & { version: number }>(await text(blobs.read(folder + JOB_FILE)));
  if (version !== VERSION) throw new UsageError(`${blobs.uri(folder)} was written by a later version of Fetchline.`);
  return spec;
}

/** Each record's tasks. Those in doubt stay so, unless they are wanted. */
export async function* readRerunTasks(
  blobs: Blobs,
  { rerun: folder, inDoubt: withDoubtful, tasks }: RerunSource,
): AsyncIterable<Task[]> {
  let record: { index: number; tasks: Task[] } | undefined;
  for await (const line of tasks ?? linesOf(blobs.read(folder + RERUN_TASKS_FILE))) {
    const task = sharingWith(record?.tasks.at(-1), parseOwnJson<Task>(line));
    if (record && record.index !== task.index) yield record.tasks;
    if (record?.index !== task.index) record = { index: task.index, tasks: [] };
    record.tasks.push(withDoubtful ? { ...task, doubtSince: undefined, isDoubtful: undefined } : task);
  }
  if (record) yield record.tasks;
}
