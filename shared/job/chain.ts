// What holds for a job and the jobs under its `then`, taken together.
import { MINUTE } from '../core/units.ts';
import type { Job } from './index.ts';
import { modelsOf } from './paging-models.ts';
import { refreshTokensOf } from './schema/auth.ts';

export const chainOf = (job: Job): Job[] => (job.then ? [job, ...chainOf(job.then)] : [job]);

export const rotatesSecrets = (job: Job): boolean => chainOf(job).some(({ auth }) => refreshTokensOf(auth).length > 0);

/** Whether anything of its runs outlives them. */
export const keepsState = (job: Job): boolean =>
  job.incremental !== undefined || rotatesSecrets(job) || chainOf(job).some(({ rate }) => rate);

/** Leaves two of Lambda's 15 minutes for taking the lease and saving. */
const MAX_ATTEMPT_MS = 13 * MINUTE;

export const TIMEOUT_TOO_LONG = 'connection.timeout must be at most 13m on AWS, as Lambda stops at 15m.';

/** Synth checks this for deployed jobs, and the worker for one sent in a message. */
export const mayOutlastWorker = (job: Job): boolean =>
  chainOf(job).some(({ connection: { timeout } }) => typeof timeout === 'number' && timeout > MAX_ATTEMPT_MS);

export const usesPython = (job: Job): boolean =>
  chainOf(job).some(({ retry, error, paging }) => {
    const pagers = modelsOf(paging).flatMap(({ script }) => [script?.setup, script?.next]);
    return [retry.script, error.script, ...pagers].some((script) => typeof script === 'object');
  });

/** Whether one record can have several requests in flight, so that few records may need all of `concurrency`. */
export const fansOut = ({ then, windows, paging }: Job): boolean =>
  then !== undefined ||
  windows !== undefined ||
  modelsOf(paging).some(
    ({ type, total, totalPages, ahead }) => ahead ?? (total || totalPages || type === 'link' || type === 'jira'),
  );

/** The job that a record belongs to, given the records above it. */
export const jobAt = (top: Job, { ancestors }: { ancestors?: unknown[] }): Job =>
  ancestors?.reduce<Job>((job) => job.then as Job, top) ?? top;

export const hasRate = (top: Job): boolean => chainOf(top).some(({ rate }) => rate);

export const hasPoll = (top: Job): boolean => chainOf(top).some(({ poll }) => poll);
