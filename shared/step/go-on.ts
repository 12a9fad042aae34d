// Where a record goes after a page: on to the next one, or to its end, which may move `since`.
import { hash } from 'node:crypto';
import type { Scope } from '../job/expression.ts';
import type { Learned, Paginator } from '../paging/paginator.ts';
import { type Turn, turnPage } from '../paging/turn-page.ts';
import { type Attempt, isSuccess } from './attempt.ts';
import type { Step } from './position.ts';
import type { Items } from './rows.ts';
import type { RunFacts } from './scope.ts';
import { sinceKey, valueAfter } from './since.ts';

function turn(
  attempt: Required<Attempt>,
  paginator: Paginator,
  picked: Items | undefined,
  learned: Learned,
  scope: Scope,
): Promise<Turn> {
  const { position, reply, content, url, cursor, pager } = attempt;
  const items = picked?.values;
  // Paging alone sees the headers unmasked, since a next link may carry a key.
  const { headers } = reply;
  const request = { method: attempt.request.method, url: attempt.request.url.href };
  const page = {
    number: position.page,
    cursor,
    url,
    request: attempt.request,
    headers,
    items,
    learned,
    scope: { ...scope, headers, request, cursor, items },
  };
  return turnPage(
    pager.model,
    paginator,
    page,
    () => (picked && items?.length ? picked.digest : (content.file?.sha256 ?? hash('sha256', content.bytes))),
    position.seen,
  );
}

/** What a step comes to, apart from its rows. */
export type Sequel = Pick<Step, 'next' | 'ending' | 'mark' | 'warnings' | 'isTruncated'> & Pick<Turn, 'isRepeat'>;

export async function goOn(
  facts: RunFacts,
  attempt: Required<Attempt>,
  scope: Scope,
  picked: Items | undefined,
): Promise<Sequel> {
  const { response, incremental } = facts.job;
  const { index, record, path, ancestors, page, firstRun, learned: before } = attempt.position;
  const hasData = isSuccess(attempt.reply.status);
  const count = picked?.values.length ?? 0;
  const isStructured = response.as === 'auto' && typeof scope.body === 'object' && scope.body !== null;
  const learned = before
    ? { ...before, received: before.received + count }
    : { received: count, firstCount: count, isStructured };
  const { paginator } = attempt.pager;
  const { next, isRepeat, isTruncated, warning }: Turn =
    paginator && hasData ? await turn(attempt, paginator, picked, learned, scope) : {};
  let warnings = warning ? [warning] : undefined;

  const reached = incremental && hasData ? await valueAfter(incremental, attempt, scope, picked?.values) : undefined;
  if (incremental && count > 0 && reached === undefined)
    warnings = [`incremental.value, ${incremental.value.source}, gave nothing, so since did not move.`];
  if (next) {
    const cursor = attempt.redactor.conceal(JSON.stringify(next.cursor));
    const { seen } = next;
    return {
      warnings,
      next: { index, record, path, ancestors, page: page + 1, retries: 0, cursor, seen, learned, reached },
    };
  }
  // A rerun sees only a part of a record, and a warning from paging means that rows may be missing.
  const mark =
    incremental && reached !== undefined && !firstRun && !warning
      ? { key: sinceKey(facts, record), value: reached, keep: incremental.keep }
      : undefined;
  return { warnings, ending: 'succeeded', mark, isTruncated, isRepeat };
}
