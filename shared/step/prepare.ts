// A position becomes a request.
import type { Reach } from '../http/connection-settings.ts';
import { Jar } from '../http/cookies.ts';
import { buildRequest, type HttpRequest } from '../http/request.ts';
import { RecordError } from '../job/errors.ts';
import { after, type Eventual } from '../job/eventual.ts';
import { type Scope, scopeAbove } from '../job/expression.ts';
import type { Job } from '../job/index.ts';
import { type Json, parseOwnJson } from '../job/json.ts';
import { settle } from '../job/setting.ts';
import { aimOf, cursorInTemplates, type Pager, pagerOf } from '../paging/index.ts';
import type { Attempt } from './attempt.ts';
import type { StepContext } from './context.ts';
import { addKey } from './idempotency.ts';
import type { Position } from './position.ts';
import { admit, type Subject, scopeOf } from './scope.ts';
import { runPagingScript } from './scripting.ts';
import { readSince, sinceKey } from './since.ts';
import { grantFor } from './tokens/index.ts';

interface Preparing {
  context: StepContext;
  attempt: Attempt;
  reach: Reach;
  now: number;
}

const isFresh = ({ page, retries, polls }: Position): boolean => page === 1 && retries === 0 && !polls;

const subjectOf = ({ position: { record, ancestors }, since }: Attempt): Subject => ({ record, ancestors, since });

/** A child with a rate of its own has slots of its own. */
const defaultRateKey = ({ name, levelsUp }: Job, { ancestors = [] }: Position): string =>
  name + '/then'.repeat(ancestors.length - levelsUp.rate);

const unpaged = ({ context, attempt, reach }: Preparing): Eventual<HttpRequest> =>
  buildRequest(context.job, { ...attempt.scope, page: 1, cursor: null }, reach);

/** Reads `since` and the job's secrets. Gives whether the record passes `when`. */
async function lookUp({ context, attempt, reach }: Preparing): Promise<boolean> {
  const { job } = context;
  if (job.incremental && attempt.since === undefined)
    attempt.since = await readSince(context.state, sinceKey(context, attempt.position.record), job.incremental);
  if (job.when && isFresh(attempt.position)) {
    const { isAdmitted, matched } = await admit(context, subjectOf(attempt));
    if (!isAdmitted) return false;
    attempt.matched = matched;
  }
  for (const path of job.secretPaths) await reach.vault.open(path);
  return true;
}

function signIn({ context, attempt, reach }: Preparing, scope: Scope): Eventual<void> {
  const { auth } = context.job;
  if (auth.type !== 'oauth2' && auth.type !== 'session') return;
  return grantFor(context, auth, scope).then(({ grant, expire }) => {
    attempt.expireGrant = expire;
    return reach.vault.hold(grant);
  });
}

function pickPager(preparing: Preparing): Eventual<Pager> {
  const { context, attempt } = preparing;
  return pagerOf(context.job.paging, attempt.scope, async (...script) =>
    runPagingScript(attempt, attempt.request ?? (await unpaged(preparing)), ...script),
  );
}

function cursorOf(preparing: Preparing, { paginator }: Pager): Eventual<Json | undefined> {
  const { redactor, position } = preparing.attempt;
  const { cursor } = position;
  if (!cursor) return paginator?.start();
  // The cursor may echo something that a template makes from a secret, so have the templates make it again.
  return after<unknown, Json>(redactor.canReveal(cursor) || unpaged(preparing), () =>
    parseOwnJson(redactor.reveal(cursor)),
  );
}

function buildPage(preparing: Preparing, pager: Pager, cursor: Json): Eventual<void> {
  const { context, attempt, reach, now } = preparing;
  const { job } = context;
  const { scope, position, redactor } = attempt;
  attempt.cursor = cursor;
  if (cursor === false && pager.model.type === 'script') return;
  scope.page = position.page;
  scope.cursor = cursorInTemplates(pager, job.request, cursor);
  return after(buildRequest(job, scope, reach, aimOf(pager, position.page, cursor)), (request) => {
    attempt.jar = new Jar(request.accumulate, redactor, now, position.cookies);
    if (reach.vault.grant?.cookies) attempt.jar.share(reach.vault.grant.cookies);
    const hasExtras = request.cookieLines.length > 0 || job.request.idempotencyKey || job.rate;
    return after(hasExtras && addExtras(preparing, request), () => {
      attempt.request = request;
    });
  });
}

async function addExtras({ context, attempt, now }: Preparing, request: HttpRequest): Promise<void> {
  const { job } = context;
  if (isFresh(attempt.position) && request.cookieLines.length > 0) await attempt.jar?.addInput(request);
  if (job.request.idempotencyKey) await addKey(context, attempt, request, now);
  if (job.rate)
    attempt.rateKey =
      (await settle(job.rate.key, { scope: scopeAbove(attempt.scope, job.levelsUp.rate) })) ??
      defaultRateKey(job, attempt.position);
}

function prepareIn(preparing: Preparing, scope: Scope): Eventual<void> {
  const { attempt, now } = preparing;
  scope.timestamp = Math.floor(now / 1000);
  attempt.scope = scope;
  const picking = after(signIn(preparing, scope), () => pickPager(preparing));
  return after(picking, (pager) => {
    attempt.pager = pager;
    return after(cursorOf(preparing, pager), (cursor) => buildPage(preparing, pager, cursor ?? null));
  });
}

/**
 * Fills in `attempt` as it goes, so that a failure is reported with all that is known by then.
 * A record that is to be skipped gets no request.
 */
export function prepare(context: StepContext, attempt: Attempt, reach: Reach, now: number): Eventual<void> {
  const { incremental, when, secretPaths } = context.job;
  if (attempt.position.problem) throw new RecordError('input', attempt.position.problem);
  const preparing = { context, attempt, reach, now };
  return after(incremental || when || secretPaths.length > 0 ? lookUp(preparing) : true, (isAdmitted) =>
    isAdmitted ? after(scopeOf(context, subjectOf(attempt)), (scope) => prepareIn(preparing, scope)) : undefined,
  );
}
