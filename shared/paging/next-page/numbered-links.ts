// Next links that differ only in a page number or offset. The list behind them shifts as it does under `page` and
// `offset` paging, so a change in its total is met in the same way.
import type { Json } from '../../core/json.ts';
import { type CountedNext, numberIn } from '../paginator.ts';
import { PAGE_NUMBER, positionsIn, withPosition } from '../url.ts';
import { countOn } from './count-on.ts';
import { checkRevisit } from './counted-move.ts';
import type { Evidence, Move } from './evidence.ts';

/** Page 1's link may add settings that the job left out, such as the size of a page. Any other change may be a cursor. */
function differsOnlyIn(name: string, url: URL, next: URL, isFirst: boolean): boolean {
  const isSame = ([key, value]: [string, string]): boolean =>
    key === name ||
    url.searchParams.getAll(key).includes(value) ||
    (isFirst && !url.searchParams.has(key) && /^\d{1,4}$/.test(value));
  return next.pathname === url.pathname && [...next.searchParams].every(isSame);
}

function countingOf({ page, before }: Evidence, next: URL | undefined): (CountedNext & { name: string }) | undefined {
  const isFirst = page.number === 1;
  const [position] = isFirst || before.first !== undefined ? positionsIn(next ?? page.url) : [];
  if (!position || (next && !differsOnlyIn(position.name, page.url, next, isFirst))) return undefined;
  const { name, at } = position;
  const by = PAGE_NUMBER.test(name) ? 'page' : 'offset';
  const asked = numberIn(page.url.searchParams.get(name)) ?? (isFirst ? (by === 'page' ? at - 1 : 0) : undefined);
  return asked === undefined ? undefined : { name, by, asked };
}

/** Undefined for any other links, or with no total. With `isRevisit`, paging is looking for its place, and `next` replaces the link. */
export function countedLinks(
  evidence: Evidence,
  link: Json | undefined,
): (Omit<Move, 'seen'> & { isRevisit?: true }) | undefined {
  const { model, page, before, totals } = evidence;
  if (!(totals.total || before.total) || model.estimate || !['link', 'url'].includes(model.type)) return undefined;
  const next = typeof link === 'string' ? new URL(link) : undefined;
  const counting = countingOf(evidence, next);
  if (!counting) return undefined;
  const counted = countOn(page, counting, totals, before, false);
  const { skip, learned, uncounted, isRevisit } = counted;
  if (!isRevisit) return { next: undefined, skip, learned, uncounted };
  checkRevisit(evidence, counted);
  const at = counted.next;
  const own = at === undefined ? undefined : withPosition(next ?? page.url, { name: counting.name, at }).href;
  return { next: own, skip, learned, uncounted, isRevisit };
}
