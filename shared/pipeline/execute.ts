// The whole life of one request. Each stage takes the read-only value of the one before it: see `stages.ts`.

import { once } from '../core/once.ts';
import { askedWait, isRateLimited } from '../response/rate-limit/index.ts';
import { concludeBatch } from './batch/conclude.ts';
import { cutToFit, mustBeCut } from './batch/fit.ts';
import { classify, denied } from './classify/index.ts';
import { isRetryable, mayComeOfCrowding } from './classify/retry-policy.ts';
import { conclude, postpone, requestOf, skip } from './conclude/index.ts';
import { contextAt, type TaskContext } from './context.ts';
import type { Completed, Outcome } from './outcome.ts';
import { prepare } from './prepare/index.ts';
import { replayPermit, withoutWait } from './reuse/replay.ts';
import { RecordScripts } from './scripts.ts';
import { send } from './send.ts';
import {
  type Answered,
  type PreparedRequest,
  type SendGate,
  sendsIdempotent,
  type Unanswered,
  type Verdict,
} from './stages.ts';
import { admitted, type Task } from './task.ts';

const loadCache = once(() => import('./reuse/cache.ts'));

/** Whatever goes wrong with the record or the API is in the outcome. Only a fault of the runtime, such as S3's, is thrown. */
export async function execute(task: Task, top: TaskContext, gate: SendGate): Promise<Outcome> {
  const context = contextAt(top, task);

  // Templates, credentials and the page's parameters.
  const prepared = await prepare(top, task);
  if (prepared.kind === 'skipped')
    return prepared.isAdmitted ? postpone(task, admitted(prepared)) : skip(context.job, prepared);
  if (mustBeCut(task, prepared)) return { kind: 'divided', records: [], next: await cutToFit(top, task) };
  if (prepared.kind !== 'prepared') {
    const permit = prepared.failure.kind === 'auth' ? gate.withoutToken(prepared) : undefined;
    if (permit?.kind === 'later') return postpone(task, permit.changes);
    return finish(task, context, permit ? denied(prepared.attempt, permit) : await classify(context, prepared));
  }

  // Under `request.cache`, the answer to an identical request will do.
  const result = await (context.job.request.cache
    ? (await loadCache()).throughCache(context, prepared, gate, () => ask(task, context, prepared, gate))
    : ask(task, context, prepared, gate));

  // Rows, errors, and the tasks that follow.
  return 'exchange' in result ? await finish(task, context, result) : result;
}

const finish = ({ members }: Task, context: TaskContext, verdict: Verdict): Promise<Outcome> =>
  (members ? concludeBatch : conclude)(context, context.replay ? withoutWait(verdict, context.clock.now()) : verdict);

/** Gives an outcome only if the task is postponed. */
async function ask(
  task: Task,
  context: TaskContext,
  prepared: PreparedRequest,
  gate: SendGate,
): Promise<Verdict | Outcome> {
  // The pace that the job and the API allow, and the intent log for a request that isn't idempotent.
  const permit = context.replay ? replayPermit(context.job, context.replay) : await gate.acquire(prepared);
  if (permit.kind === 'later') return postpone(task, permit.changes);
  if (permit.kind === 'denied') return denied(prepared, permit);

  // Redirects, challenges and the response's body.
  const exchange = await send(context, prepared, permit);
  if (exchange.failure?.kind === 'stopped' && sendsIdempotent(prepared))
    return postpone(task, { doubtSince: task.doubtSince ?? permit.loggedAt });

  // Accept, retry, renew the credentials, poll or fail.
  return await classify(context, exchange, permit.release);
}

/** A page that was asked for before its turn. Without `exchange`, it is to be asked for again then. */
export interface EarlyPage {
  readonly exchange?: Answered | Unanswered;
  readonly request?: Completed['request'];
  /** It was refused, and the gate doesn't put that down to load yet. */
  readonly wasTooMany?: boolean;
}

/** `execute` as far as the response, for a page whose cursor is only foreseen. */
export async function fetchEarly(task: Task, top: TaskContext, gate: SendGate): Promise<EarlyPage> {
  const context = contextAt(top, task);
  if (context.replay || context.job.request.cache) return {};
  const prepared = await prepare(top, task);
  if (prepared.kind !== 'prepared') return {};
  const permit = await gate.acquire(prepared);
  if (permit.kind !== 'send') return {};
  const exchange = await send(context, prepared, permit);
  if (exchange.failure?.kind === 'stopped') return { request: requestOf(exchange) };
  const { status = 0, headers = {} } = exchange.reply ?? {};
  const now = context.clock.now();
  const isLimited = isRateLimited(status, headers, now);
  const isExcused = permit.release(exchange, {
    isRateLimited: isLimited,
    waitMs: isLimited ? askedWait(status, headers, now) : 0,
    isRetried: isRetryable(context.job.retry, exchange),
  });
  // Asking early is our own doing, so the page doesn't pay for a refusal, or for a token that has since been renewed.
  const isDropped = isExcused || isLimited || status === 401;
  if (isDropped) exchange.content?.room?.release();
  else exchange.content?.room?.park();
  return {
    exchange: isDropped ? undefined : exchange,
    request: requestOf(exchange),
    wasTooMany: !isExcused && (isLimited || status === 503 || mayComeOfCrowding(status)),
  };
}

/** The rest of `execute`, once that page's turn has come. `task` knows what the pages before it have shown. */
export async function executeFetched(task: Task, top: TaskContext, early: Answered | Unanswered): Promise<Outcome> {
  const context = contextAt(top, task);
  const {
    task: { record, ancestors },
    scope,
    pager,
    redactor,
  } = early.attempt;
  const real = { ...task, record, ancestors };
  const attempt = {
    ...early.attempt,
    task: real,
    savedTask: task,
    scripts: new RecordScripts(real, scope, pager.size, redactor),
  };
  return conclude(context, await classify(context, { ...early, attempt }));
}
