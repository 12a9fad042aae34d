// Idempotency keys, and what can be said of a request that may have been sent already.
import { hash } from 'node:crypto';
import type { ErrorKind } from '../core/errors.ts';
import type { Scope } from '../expression/expression.ts';
import { Setting, settle } from '../expression/setting.ts';
import { chainOf } from '../job/chain.ts';
import type { Job } from '../job/index.ts';
import { modelsOf } from '../job/paging-models.ts';
import { IDEMPOTENT } from '../request/base.ts';
import { header, withHeader } from '../request/headers.ts';
import type { HttpRequest } from '../request/request.ts';
import { ifKnown } from '../request/static-origins.ts';
import { HttpFailure } from '../transport/failure.ts';
import { setOf } from './batch/members.ts';
import { type RunFacts, scopeOf } from './scope.ts';
import { type Exchange, isSuccess } from './stages.ts';
import { placeOf, type Task } from './task.ts';

/** Shaped like a UUID, which some APIs insist on. */
const uuidFrom = (seed: string): string =>
  hash('sha256', seed).replace(/^(.{8})(.{4}).(...).(...)(.{12}).*/, '$1-$2-4$3-8$4-$5');

/** Whether a batch is not the one that its records may have arrived in, so that its key would not protect them. */
export const isOtherSet = ({ members, sentWith, doubtSince }: Task): boolean =>
  members !== undefined && doubtSince !== undefined && sentWith !== undefined && sentWith.id !== setOf(members).id;

/** A key of the job's own may be meant to hold from run to run, so the records' places are no part of it. */
function batchSuffix(members: Task[], isOwnKey: boolean): string {
  const records = JSON.stringify(members.map(({ record }) => record));
  return `-${hash('sha256', isOwnKey ? records : setOf(members).id + records).slice(0, 16)}`;
}

/** Gives the request its key, which makes it idempotent until the server may have forgotten an earlier attempt. */
export async function withKey(
  { job, run }: RunFacts,
  task: Task,
  scope: Scope,
  request: HttpRequest,
  now: number,
): Promise<HttpRequest> {
  const written = job.request.idempotencyKey as NonNullable<Job['request']['idempotencyKey']>;
  const { header: name, value, ttl } = await settle(written, { scope });
  const { page, firstRun = run.id, listed, doubtSince = listed } = task;
  const window = job.windows && task.window;
  const set = task.members ? batchSuffix(task.members, value !== undefined) : '';
  const suffix = (window ? `-${window.start}-${window.end}` : '') + (page > 1 ? `-${page}` : '') + set;
  const key = value === undefined ? uuidFrom(`${firstRun}/${placeOf(task).join('/')}${suffix}`) : value + suffix;
  return {
    ...request,
    headers: withHeader(request.headers, header(name, key)),
    idempotent: request.idempotent || doubtSince === undefined || (now - doubtSince < ttl && !isOtherSet(task)),
  };
}

/** What decides whether a job's requests are idempotent, for its own and those of each paging model. */
const kindsOfRequest = ({ request, paging }: Job) =>
  [undefined, ...modelsOf(paging)].map((model) => {
    const { method = request.method, idempotent = request.idempotent } = model?.request ?? {};
    // A paging script that touches the method could make it anything.
    return { method: /\bmethod\b/.test(JSON.stringify(model?.script) ?? '') ? undefined : method, idempotent };
  });

/** Whether a job may make a request that no later run can safely repeat, whatever its templates give. */
export const isUnrepeatable = (job: Job): boolean =>
  job.request.idempotencyKey?.value === undefined &&
  kindsOfRequest(job).some(({ method, idempotent }) =>
    idempotent === undefined ? !(typeof method === 'string' && IDEMPOTENT.has(method)) : idempotent !== true,
  );

/** `scope` gives the record's names. A child that is still to be made has none, so its templates could give anything. */
async function jobRepeatableFor(job: Job, scope?: () => Promise<Scope>): Promise<number> {
  const known = async <T>(part: T | Setting<T>): Promise<T | undefined> =>
    part instanceof Setting ? scope && ifKnown(async () => (await settle(part, { scope: await scope() })) as T) : part;
  let isIdempotent = true;
  for (const { method, idempotent } of kindsOfRequest(job)) {
    isIdempotent &&=
      idempotent === undefined ? IDEMPOTENT.has((await known(method)) ?? '') : (await known(idempotent)) === true;
  }
  if (isIdempotent) return Number.POSITIVE_INFINITY;
  const key = job.request.idempotencyKey;
  // A key that is made from a child's place may go to another row, once its parent's page is fetched again.
  return key && (scope || key.value !== undefined) ? ((await known(key.ttl)) ?? 0) : 0;
}

/** Whether every request that a job could make is idempotent. */
export async function isAlwaysIdempotent(job: Job): Promise<boolean> {
  const levels = await Promise.all(chainOf(job).map((each) => jobRepeatableFor(each)));
  return !levels.some(Number.isFinite);
}

/** For how long after a task's work was done, children included, it can safely be done again, in milliseconds. */
export async function repeatableFor(top: RunFacts, task: Task): Promise<number> {
  const facts = (task.ancestors ?? []).reduce<RunFacts>(
    (above) => ({ ...above, job: above.job.then as Job, above }),
    top,
  );
  const scope = async (): Promise<Scope> => scopeOf(facts, task);
  const levels = chainOf(facts.job).map((job) => jobRepeatableFor(job, job === facts.job ? scope : undefined));
  return Math.min(...(await Promise.all(levels)));
}

export function doubtSinceOf({ attempt, reply, failure, resultLink, sentAt }: Exchange): number | undefined {
  const isRefusal = reply !== undefined && reply.status >= 400 && reply.status < 500 && !resultLink;
  const mayHaveArrived = reply ? !isRefusal : failure instanceof HttpFailure && failure.sent;
  const { doubtSince, listed } = attempt.task;
  return doubtSince ?? listed ?? (attempt.request && attempt.isKeyed && mayHaveArrived ? sentAt : undefined);
}

/** For a task that a run has left to a rerun. */
export const mayHaveBeenCarriedOut = ({ isDoubtful, doubtSince, resultLink }: Task): boolean =>
  isDoubtful === true || doubtSince !== undefined || resultLink !== undefined;

/** Where a rerun goes on from a task that failed. Without an exchange, the task was never taken up. */
export function rerunTaskOf({ run }: RunFacts, task: Task, exchange: Exchange | undefined, kind: ErrorKind): Task {
  const { index, record, path, ancestors, concealed, concealedAncestors, problem, combinedBytes } = task;
  const { firstRun = run.id } = task;
  const {
    listed,
    notBefore: _notBefore,
    slot: _slot,
    admitted: _admitted,
    download: _download,
    repeatableMs: _repeatableMs,
    renewed: _renewed,
    isUnrepeatable: _isUnrepeatable,
    excused: _excused,
    followsFailure: _followsFailure,
    firstTriedAt: _firstTriedAt,
    firstPolledAt: _firstPolledAt,
    ...place
  } = task;
  // An answer that we couldn't use is still an answer: the request was carried out, unless a rule says that it failed.
  const wasAccepted = exchange?.reply && isSuccess(exchange.reply.status) && kind !== 'rule';
  const isDoubtful =
    kind === 'inDoubt' ||
    task.isDoubtful ||
    task.isUnrepeatable ||
    (task.resultLink ? combinedBytes !== undefined : exchange?.attempt.request?.idempotent === false && wasAccepted);
  // The earlier pages of a combined record gave no row, so it starts over.
  const from =
    combinedBytes === undefined
      ? place
      : { index, record, path, ancestors, concealed, concealedAncestors, problem, window: task.window, page: 1 };
  return {
    ...from,
    retries: 0,
    firstRun,
    rowVersion: task.rowVersion,
    twins: task.twins,
    since: exchange?.attempt.since ?? task.since,
    doubtSince: exchange ? doubtSinceOf(exchange) : (task.doubtSince ?? listed),
    isDoubtful: isDoubtful || undefined,
  };
}
