// Where a record goes after a page: on to the next one, or to its end, which may move `since`.

import { hash } from 'node:crypto';
import type { Scope } from '../../expression/expression.ts';
import type { Job } from '../../job/index.ts';
import { nextPage, type PageDecision } from '../../paging/next-page/index.ts';
import type { Page } from '../../paging/paginator.ts';
import { Items } from '../../response/items.ts';
import { isStreamed } from '../../response/streamed-rows.ts';
import type { Concealed } from '../../secrets/redactor.ts';
import { valueAfter } from '../incremental/since.ts';
import { watermarkOf } from '../incremental/watermark.ts';
import type { Ending, PagesToCome } from '../outcome.ts';
import type { RunFacts } from '../scope.ts';
import { type Answered, isSuccess, type PreparedRequest } from '../stages.ts';
import type { Task } from '../task.ts';

/** What a task hands on to the next of its record. */
export const carriedOver = ({ task, jar, since, matched, scripts }: PreparedRequest): Partial<Task> => ({
  cookies: jar.save(),
  lacksOwnCookies: undefined,
  firstRun: task.firstRun,
  rowVersion: task.rowVersion,
  twins: task.twins,
  since,
  window: task.window,
  matched,
  scriptState: scripts.state,
});

/** What a task hands on to the next attempt at its page. Its cursor is kept, so that a script's setup runs only once. */
export const samePage = (attempt: PreparedRequest): Task => ({
  ...attempt.savedTask,
  ...carriedOver(attempt),
  cursor: attempt.cursor === null ? undefined : attempt.redactor.conceal(JSON.stringify(attempt.cursor)),
});

function pageOf(exchange: Answered, items: Items | undefined, scope: Scope): Page {
  const { reply, content, url } = exchange;
  const { task, cursor, pager, request, redactor, scripts } = exchange.attempt;
  // Paging alone sees the headers unmasked, since a next link may carry a key.
  const { headers } = reply;
  return {
    number: task.page,
    cursor,
    url,
    request,
    headers,
    bytes: content.bytes.length,
    items,
    size: pager.size,
    scope: {
      ...scope,
      headers,
      request: { method: request.method, url: request.url.href },
      cursor,
      items: items?.values,
    },
    content: () => (items?.values.length ? items.digest : (content.file?.sha256 ?? hash('sha256', content.bytes))),
    isSecret: (text) => redactor.findsKey(text),
    runScript: (...script) => scripts.changeRequest(request, exchange, ...script),
  };
}

/** A page that is read ahead may never be used, so it must be harmless to ask for, and fit in memory. */
function pagesToCome(
  job: Job,
  { request, isKeyed, redactor }: PreparedRequest,
  { ahead, hasShifted = false, overlaps = false }: PageDecision,
): PagesToCome | undefined {
  if (!ahead || !request.idempotent || isKeyed || job.poll || job.response.as === 'file' || isStreamed(job))
    return undefined;
  const cursorAt = (pages: number): Concealed => redactor.conceal(JSON.stringify(ahead.cursorAt(pages)));
  return { count: ahead.count, most: ahead.most, cursorAt, hasShifted, overlaps };
}

export interface AfterPage {
  ending: Extract<Ending, { kind: 'continued' | 'succeeded' }>;
  /** Those that have not been output before. */
  items: Items | undefined;
  /** The whole page has been. */
  isRepeat?: boolean;
  warning?: string;
}

export async function afterPage(
  facts: RunFacts,
  exchange: Answered,
  scope: Scope,
  picked: Items | undefined,
): Promise<AfterPage> {
  const { incremental, response } = facts.job;
  const { attempt } = exchange;
  const { task, savedTask } = attempt;
  const { paginator, model } = attempt.pager;
  const hasData = isSuccess(exchange.reply.status);
  const isStructured = ['auto', 'json'].includes(response.as) && typeof scope.body === 'object' && scope.body !== null;
  const before = task.learned ?? { received: 0, firstCount: 0, isStructured };
  // A script is shown every answer that isn't an error.
  const isPage = paginator && (hasData || model.type === 'script');
  const paged: PageDecision = isPage
    ? await nextPage(model, paginator, pageOf(exchange, picked, scope), before, task.seen)
    : {};
  const { next, skip = 0, isRepeat, isTruncated, mayLackRows } = paged;
  const items = picked && skip > 0 ? new Items(picked.values.slice(skip)) : picked;

  // A spooled body's items have been counted already.
  const reached =
    incremental && hasData && !exchange.content.spool
      ? await valueAfter(incremental, attempt, scope, items?.values)
      : task.reached;
  const warning =
    incremental?.value && items?.values.length && reached === undefined
      ? `incremental.value, ${incremental.value.source}, gave nothing, so since did not move.`
      : paged.warning;
  if (next) {
    const { index, record, concealed, path, ancestors, concealedAncestors, page } = savedTask;
    const { seen, learned } = next;
    const cursor = attempt.redactor.conceal(JSON.stringify(next.cursor));
    const following = {
      index,
      record,
      concealed,
      path,
      ancestors,
      concealedAncestors,
      page: page + 1,
      retries: 0,
      cursor,
      seen,
      learned,
      reached,
      ...carriedOver(attempt),
    };
    return {
      ending: { kind: 'continued', next: following, ahead: pagesToCome(facts.job, attempt, paged) },
      items,
      warning,
    };
  }
  // A rerun sees only a part of a record.
  const watermark =
    incremental && reached !== undefined && !task.firstRun && !mayLackRows
      ? watermarkOf(facts, task.record, reached)
      : undefined;
  return { ending: { kind: 'succeeded', watermark, isTruncated, mayLackRows }, items, warning, isRepeat };
}
