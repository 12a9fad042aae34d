// Fills in the job's request for one task.

import { authenticate } from '../../auth/index.ts';
import { asRecordError, isFromOutside, RecordError } from '../../core/errors.ts';
import { type Json, parseOwnJson } from '../../core/json.ts';
import { type Scope, scopeAbove } from '../../expression/expression.ts';
import { settle } from '../../expression/setting.ts';
import type { Job } from '../../job/index.ts';
import { cursorInTemplates, type Pager, pagerOf, patchOf } from '../../paging/index.ts';
import type { RequestContext } from '../../request/context.ts';
import { buildRequest, type HttpRequest } from '../../request/request.ts';
import { originOf } from '../../request/url.ts';
import { Jar } from '../../transport/cookies.ts';
import type { TaskContext } from '../context.ts';
import { withKey } from '../idempotency.ts';
import { readSince } from '../incremental/since.ts';
import { keptLink } from '../result-link.ts';
import { admit, orderKeyOf, recordFor, scopeOf } from '../scope.ts';
import { RecordScripts } from '../scripts.ts';
import type { PreparedRequest, Skipped, Subject, Unprepared, Unsent } from '../stages.ts';
import type { Task } from '../task.ts';
import { isFresh, needsOwnCookies } from '../task.ts';
import { asksWhen, cutWindows } from '../windows/cut.ts';

/** A child with a rate of its own has slots of its own. */
async function rateOf(
  { name, levelsUp, rate }: Job,
  { ancestors = [] }: Task,
  scope: Scope,
): Promise<PreparedRequest['rate']> {
  if (!rate) return undefined;
  const key = await settle(rate.key, { scope: scopeAbove(scope, levelsUp.rate) });
  return {
    key: key ?? name + '/then'.repeat(ancestors.length - levelsUp.rate),
    intervalMs: rate.limit ?? 0,
    inFlight: rate.inFlight,
  };
}

function checkSize({ body }: HttpRequest, maxBytes = Number.POSITIVE_INFINITY): void {
  if (body && body.size > maxBytes)
    throw new RecordError(
      'size',
      `With only this record, the body is ${body.size} bytes, and batch.maxBytes is ${maxBytes}.`,
    );
}

export const unprepared = (subject: Subject): Unprepared => ({
  ...subject,
  kind: 'unprepared',
  scope: {},
  since: subject.task.since,
  matched: subject.task.matched,
  warning: undefined,
  pager: undefined,
});

/** A record's own fault becomes the reason why nothing is sent. */
export function unsent(attempt: Unprepared, error: unknown): Unsent {
  if (isFromOutside(error)) throw error;
  return { kind: 'unsent', attempt, failure: asRecordError(error, 'input'), attempted: false };
}

export async function build(
  context: TaskContext,
  subject: Subject,
  requestContext: RequestContext,
): Promise<PreparedRequest | Skipped | Unsent> {
  const { job } = context;
  const { task, savedTask, inherited, redactor } = subject;
  const { secretScope } = requestContext;
  const { problem, record, ancestors, page, cookies, window } = task;
  const now = context.clock.now();
  const isFirstLook = isFresh(task) && !task.members;
  let { since, matched } = task;
  let scope: Scope = {};
  let warning: string | undefined;
  let pager: Pager | undefined;
  // A failure is reported with all that is known by then.
  const soFar = (): Unprepared => ({ ...subject, kind: 'unprepared', scope, since, matched, warning, pager });
  try {
    if (problem) throw new RecordError('input', problem);
    if (job.incremental && since === undefined) ({ since, warning } = await readSince(context, record));
    if (job.when && isFirstLook && asksWhen(job, task)) {
      const admission = await admit(context, { record, ancestors, since, window });
      if (!admission.isAdmitted) return { ...soFar(), kind: 'skipped' };
      matched = admission.matched;
    }

    if (task.followsFailure)
      throw new RecordError(
        'stopped',
        'It was not sent, because an earlier record with the same value of order failed.',
      );
    // The lane has the value already, unless it can't be worked out. That fails the record here.
    if (job.order && isFirstLook) await orderKeyOf(context, job.order, record);
    if (job.batch && isFirstLook && (window || !job.windows)) return { ...soFar(), kind: 'skipped', isAdmitted: true };

    for (const path of job.secretPaths) await secretScope.open(path);
    scope = await scopeOf(context, { record, ancestors, since, window });
    if (job.windows && !window) {
      const cut = await cutWindows(context, job.windows, { ...savedTask, since, matched }, scope);
      return { ...soFar(), kind: 'skipped', cut };
    }
    scope.timestamp = Math.floor(now / 1000);
    if (job.batch) scope.records = (task.members ?? [task]).map((each) => recordFor(context, each.record));
    const authentication = await authenticate(context, scope, requestContext);

    pager = await pagerOf(job.paging, scope);
    const scripts = new RecordScripts(task, scope, pager.size, redactor);
    const unpaged = async (): Promise<HttpRequest> =>
      buildRequest(job, { ...scope, page: 1, cursor: null }, requestContext, authentication);
    // The cursor may echo something that a template makes from a secret, so have the templates make it again.
    if (task.cursor && !redactor.canReveal(task.cursor)) await unpaged();
    const cursor = task.cursor
      ? parseOwnJson<Json>(redactor.reveal(task.cursor))
      : ((pager.paginator &&
          (await pager.paginator.start(async (...script) =>
            scripts.changeRequest(await unpaged(), undefined, ...script),
          ))) ??
        null);
    if (cursor === false && pager.model.type === 'script') return { ...soFar(), kind: 'skipped' };

    scope.page = page;
    scope.cursor = cursorInTemplates(pager, job.request, cursor);
    const built = await buildRequest(job, scope, requestContext, authentication, patchOf(pager, page, cursor));
    if (task.members) checkSize(built, job.batch?.maxBytes);
    const jar = new Jar(built.accumulate, redactor, now, cookies);
    if (authentication.cookies) jar.share(authentication.cookies);
    if (built.cookieLines.length > 0 && needsOwnCookies(task)) await jar.addInput(built);
    const request = job.request.idempotencyKey ? await withKey(context, task, scope, built, now) : built;
    const isKeyed = request !== built && !built.idempotent;
    const rate = job.rate && (await rateOf(job, task, scope));
    const holdKey = `${originOf(request.url)} ${rate?.key ?? ''}`;
    // Naming each is several times quicker than a spread.
    return {
      kind: 'prepared',
      task,
      savedTask,
      inherited,
      redactor,
      scope,
      since,
      matched,
      warning,
      request,
      resultLink: keptLink(task, redactor),
      jar,
      pager,
      cursor,
      scripts,
      isKeyed,
      rate,
      holdKey,
      secretScope,
      expireToken: authentication.expire,
    };
  } catch (error) {
    return unsent(soFar(), error);
  }
}
