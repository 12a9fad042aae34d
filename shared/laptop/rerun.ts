import { resolve } from 'node:path';
import { UsageError } from '../job/errors.ts';
import { parseJob } from '../job/index.ts';
import { folderBlobs } from '../local/blobs.ts';
import { findRun } from '../local/find-run.ts';
import { readSavedJob } from '../run/index.ts';
import { LEFTOVERS_FILE } from '../run/leftovers.ts';
import type { Order } from './order.ts';

export type Changes = Omit<Order, 'job' | 'input' | 'records' | 'leftovers'>;

/** What is left of the finished run in `dir`. If nothing is, the order has no `leftovers` and no records. */
export async function rerunOrder(dir: string, inDoubt: boolean, changes: Changes): Promise<Order> {
  const { run, summary, jobFolder = process.cwd(), networks = [], state } = await findRun(dir);
  if (!summary) {
    throw new UsageError(
      `${dir} holds a run that has not finished. Let it finish, resume it with its own command, or end it with "fetchline stop".`,
    );
  }
  const blobs = folderBlobs(dir);
  const saved = await readSavedJob(blobs, '');
  const hasLeftovers = summary.records.failed + summary.records.unfinished > 0;
  if (!saved || (hasLeftovers && !(await blobs.describe(LEFTOVERS_FILE)))) {
    throw new UsageError(`${dir} has lost files from its .work folder, so it can't be rerun.`);
  }
  return {
    ...changes,
    job: { ...parseJob(saved.definition), folder: jobFolder },
    state: changes.state ?? state,
    vars: { ...saved.vars, ...changes.vars },
    networks: [...new Set([...networks, ...(changes.networks ?? [])])],
    ...(hasLeftovers ? { leftovers: { run, folder: `${resolve(dir)}/`, inDoubt } } : { records: [] }),
  };
}
