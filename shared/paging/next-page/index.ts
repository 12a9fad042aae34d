// The one place that decides whether a page is new, whether another follows, and whether a record's pages are complete.

import { RecordError } from '../../core/errors.ts';
import type { Json } from '../../core/json.ts';
import type { PagingModel } from '../../job/paging-models.ts';
import { checkIsPage } from '../missing-page.ts';
import type { Learned, Page, PagesAhead, Paginator } from '../paginator.ts';
import type { SeenPages } from '../seen-pages.ts';
import { countedMove } from './counted-move.ts';
import { type Evidence, mayGoOn, moreFlagIn, totalsOf } from './evidence.ts';
import { isSearching } from './lost-place.ts';
import { namedMove } from './named-move.ts';
import { learnIds } from './same-ids.ts';
import { shortfallOf } from './shortfall.ts';

const MAX_PAGES = 100_000;

export interface PageDecision {
  /** How many of the page's first items have been output already. */
  skip?: number;
  /** All of it has been. */
  isRepeat?: boolean;
  next?: { cursor: Json; seen: SeenPages | undefined; learned: Learned };
  /** What may be asked for before the next page has come. `most` is `paging.ahead`. */
  ahead?: PagesAhead & { count: number; most: number | undefined };
  /** The list has changed, so pages that were read ahead may not join up with this one. */
  hasShifted?: boolean;
  /** It holds an item of the page before, and no total says why. If it was read first, it may be the one that is out of date. */
  overlaps?: boolean;
  /** `maxPages` ended it, and more remained. */
  isTruncated?: true;
  warning?: string;
  /** It ended a little short of its total. */
  mayLackRows?: true;
}

function mayReadAhead(
  { model, page, saysMore }: Evidence,
  ahead: PagesAhead | undefined,
  pagesLeft: number,
): PageDecision['ahead'] {
  // A `while` of the job's own may end the paging well before the total.
  const isKnown = ahead?.count !== undefined && (!model.while || saysMore !== undefined);
  // After an empty page, the total is in doubt.
  if (!ahead || !(model.ahead ?? isKnown) || page.items?.values.length === 0) return undefined;
  const count = Math.min(ahead.count ?? Infinity, pagesLeft - 1);
  return { cursorAt: ahead.cursorAt, count, most: model.ahead };
}

export async function nextPage(
  model: PagingModel,
  paginator: Paginator,
  page: Page,
  before: Learned,
  seen: SeenPages | undefined,
): Promise<PageDecision> {
  seen?.catchUp?.();
  checkIsPage(before, page);
  const isAllowed = model.while && (await mayGoOn(model.while, page));
  const totals = model.total || model.totalPages ? await totalsOf(model, page) : {};
  const found = await paginator.read(page, before);
  const saysMore = isAllowed === false ? undefined : (found.saysMore ?? moreFlagIn(model, page));
  const evidence = { model, page, before, seen, totals, isAllowed, saysMore };
  const move = 'asked' in found ? countedMove(evidence, found) : namedMove(evidence, found);

  const { next, skip, warning, isRepeat } = move;
  const count = page.items?.values.length ?? 0;
  const learned: Learned = {
    ...before,
    ...move.learned,
    received: before.received + count - skip,
    firstCount: Math.max(before.firstCount, count),
    lastCount: count,
    isList: before.isList || (page.number === 1 && before.isStructured && Array.isArray(page.scope.body)) || undefined,
    barren: count === skip && page.items ? (before.barren ?? 0) + 1 : undefined,
    isPromised: move.isPromised || undefined,
  };
  const isCalledOff = isAllowed === false || ('isLast' in found && found.isLast);
  if (isCalledOff && !learned.rewind && !isSearching(learned)) return { skip, warning, isRepeat };
  if (next === undefined) {
    const hasTotal = (learned.total ?? learned.totalPages) !== undefined && found.by !== 'server';
    if (saysMore && found.by !== 'script' && !hasTotal)
      throw new RecordError(
        'paging',
        `Page ${page.number} says that more remains (${saysMore}), but gives no way to it.`,
      );
    return { skip, warning, isRepeat, ...shortfallOf(evidence, learned, move.uncounted) };
  }
  const pagesLeft = (model.maxPages ?? MAX_PAGES) - page.number + (learned.searched ?? 0);
  if (pagesLeft <= 0) {
    if (model.maxPages) return { skip, warning, isTruncated: true };
    throw new RecordError('paging', `There are more than ${MAX_PAGES} pages. To allow more, set paging.maxPages.`);
  }
  learnIds(learned, page, skip < count);
  const ahead = mayReadAhead(evidence, move.ahead, pagesLeft);
  // A new item pushes old ones onto the next page, which lacks them if it was read before that. No total need show it.
  const keys = ahead && !learned.reusesIds ? page.items?.keys : undefined;
  learned.lastKey = keys?.at(-1);
  const hasNewTotal =
    learned.total !== before.total || learned.totalPages !== before.totalPages || learned.last?.at !== before.last?.at;
  const overlaps = !hasNewTotal && (skip > 0 || keys?.some((key) => key === before.lastKey));
  const hasShifted = hasNewTotal || overlaps;
  return { skip, warning, next: { cursor: next, seen: move.seen, learned }, ahead, hasShifted, overlaps };
}
