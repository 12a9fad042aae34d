// Two runs of an incremental parent that read the same `since` would both pass a new row to a child that writes.
// So its runs take turns, from when one reads `since` until it has moved it. Each runtime keeps the turn in its own way.
import { hash } from 'node:crypto';
import { type JsonObject, sortedKeys } from '../../core/json.ts';
import { parentOf } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import { isWriter } from './parent-rows.ts';

/** Like `since`, a parent's turn and its kept rows go by the job's name and the vars that override its own. */
export const stateNameOf = ({ name }: Job, vars: JsonObject = {}): string =>
  `${name}-${hash('sha256', JSON.stringify(vars, sortedKeys)).slice(0, 16)}`;

/** No run's id can start so. */
export const turnKey = (parent: Job, vars?: JsonObject): string => `#turn/${stateNameOf(parent, vars)}`;

/** A run waits for its turn as long as its own streams could take, one after another. */
export const longestWaitMs = (jobs: Job[]): number => jobs.reduce((sum, { deadline }) => sum + deadline, 0);

/** Those of `jobs` that must get each of the parent's rows only once. */
export async function writersAmong(jobs: Iterable<Job>, parent: Job): Promise<Job[]> {
  const writers: Job[] = [];
  for (const job of parent.enabled ? jobs : [])
    if (parentOf(job) === parent.stream?.name && (await isWriter(job, parent))) writers.push(job);
  return writers;
}
