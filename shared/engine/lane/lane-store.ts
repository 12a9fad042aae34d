import { jobAt } from '../../job/chain.ts';
import type { Job } from '../../job/index.ts';
import type { Completed } from '../../pipeline/outcome.ts';
import type { Task } from '../../pipeline/task.ts';
import type { Holds } from '../gate/pacer.ts';
import { TOO_MANY_FAILURES } from '../publish/summary.ts';
import type { Run } from '../run.ts';
import type { Plan } from '../state.ts';
import type { LaneState } from './lane-state.ts';
import { NEVER } from './waker.ts';

/** Where a lane commits, and hears from the rest of its run. A run's only lane uses the run's ledger item, and one of several has its own. */
export interface LaneStore {
  lane: number;
  plan: Plan;
  commit(state: LaneState, hasProgress: boolean): Promise<void>;
  /** Swaps news with the run's item. */
  sync(holds: Holds | undefined): Promise<void>;
  syncEveryMs: number | undefined;
  /** As far as this process knows. Called for every request. */
  news(): { stop?: string; holds?: Holds; failuresElsewhere: number };
  /** How many of the other lanes have told the run's item that they are done. Called for every request. */
  lanesEnded?(): number;
}

const MOST_REFUSED_LOGINS = 16;
/** After a few wrong passwords, GitHub and Jira go from 401 to 403. */
const REFUSALS_BEFORE_LOCK_OUT = 3;
export const LOGIN_REFUSED = `the login was refused for ${MOST_REFUSED_LOGINS} records in a row, and more tries could lock the account. Check auth and its credentials.`;

/** A server that is busy or down may not have looked at the login, and a 403 may be a lock-out. */
const isPastLogin = (status: number | undefined): boolean =>
  status !== undefined && status < 500 && ![401, 403, 408, 429].includes(status);

/** Counts the records whose login was refused, until one is accepted. */
export function noteLogin(top: Job, state: LaneState, task: Task, outcome: Completed): void {
  const depth = task.ancestors?.length ?? 0;
  const count = state.refusedLogins?.[depth] ?? 0;
  if (count < 0 || (jobAt(top, task).auth.type === 'none' && top.secretNames.length === 0)) return;
  const status = outcome.request?.status;
  const isLockedOut = status === 403 && count >= REFUSALS_BEFORE_LOCK_OUT;
  const isRefused =
    outcome.kind === 'failed' &&
    (status === 401 || isLockedOut || (outcome.error.kind === 'auth' && !outcome.error.retryable));
  const isAccepted = !isRefused && isPastLogin(status) && !(outcome.kind === 'continued' && outcome.next.renewed);
  if (!isRefused && !isAccepted) return;
  state.refusedLogins = Object.assign([], state.refusedLogins, { [depth]: isRefused ? count + 1 : -1 });
}

/** Why the lane must stop, if it must. */
export function stopReason(
  { job, deadline, runtime }: Run,
  { stopped, tally, refusedLogins }: LaneState,
  store: LaneStore,
): string | undefined {
  const news = store.news();
  if (tally.fatal + news.failuresElsewhere > (job.maxFailures ?? NEVER)) return stopped ?? TOO_MANY_FAILURES;
  if (refusedLogins?.some((count) => count >= MOST_REFUSED_LOGINS)) return stopped ?? LOGIN_REFUSED;
  return stopped ?? news.stop ?? (runtime.clock.now() >= deadline ? 'its deadline passed.' : undefined);
}
