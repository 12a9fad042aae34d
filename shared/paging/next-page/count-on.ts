// Where offset and page paging goes next, in a list that may hide items, or change while it is read.

import { RecordError } from '../../core/errors.ts';
import { hasId } from '../../response/identity.ts';
import { Items } from '../../response/items.ts';
import type { CountedNext, Learned, Page, PagesAhead, Search } from '../paginator.ts';
import { lostPlace, mayHaveLostPlace, newSearch } from './lost-place.ts';
import { areDistinct, pack, unpack } from './overlap.ts';
import { Tail } from './tail.ts';

export interface Totals {
  total?: number;
  totalPages?: number;
}

export interface Counted {
  /** Undefined at the end. */
  next: number | undefined;
  /** How many of the page's first items are not to be output. */
  skip: number;
  /** Whether a total says that more remains. Undefined if there is none. */
  remains: boolean | undefined;
  /** The items of a total that lie before the place where paging began, or were added behind it. */
  uncounted: number;
  /** A change to the list explains why its items have come before, so it is no repeat. */
  isRevisit: boolean;
  warning?: string;
  learned: Partial<Learned>;
  ahead?: PagesAhead;
}

/** Enough to go back by two pages. */
const PAGES_IN_TAIL = 3;
const LEAST_IN_TAIL = 32;
const EQUAL_ITEMS =
  'A page began with items equal to those that ended the page before, and they were output once. If the list can hold equal items, set paging.total.';

export const slidPast = ({ number }: Page): RecordError =>
  new RecordError(
    'paging',
    `The total fell by page ${number}, so items slid back onto pages that had been read, and they could not be found again. Page by a cursor, or run it when the list isn't changing. If the total is only an estimate, set paging.estimate: true.`,
  );

/** Offsets and page numbers as counts of items. An API may count either from 0 or from 1. */
function scaleOf(by: CountedNext['by'], first: number, pageSize: number) {
  const [origin, unit] = by === 'offset' ? [Number(first === 1), 1] : [Math.min(first, 1), pageSize];
  return {
    origin,
    itemsBefore: (cursor: number): number => (cursor - origin) * unit,
    cursorAt: (item: number): number => Math.floor(item / unit) + origin,
  };
}

/** Some APIs give it on page 1 only. One that is less than what has come means nothing. */
function believed(given: number | undefined, earlier: number | undefined, least: number): number | undefined {
  return [given, earlier].find((total) => total !== undefined && total >= least);
}

/** How many of a page's items there are up to the last one that is known. */
function upToLastKnown(known: number[], checksums: number[]): number {
  const set = new Set(known);
  return checksums.findLastIndex((checksum) => set.has(checksum)) + 1;
}

/** While paging goes back, the known items must come before every new one. */
function knownItems(page: Page, { identities: checksums, ids }: Items, rewind: NonNullable<Learned['rewind']>): number {
  const known = unpack(rewind.known);
  const count = upToLastKnown(known, checksums);
  const isInOrder = checksums.slice(0, count).every((checksum) => known.includes(checksum));
  if (!isInOrder || (count === 0 && (rewind.needsKnownItem || (ids && ids.all === rewind.ids)))) throw slidPast(page);
  return count;
}

export function countOn(
  page: Page,
  { by, asked, size, saysMore }: CountedNext,
  given: Totals,
  before: Learned,
  isEstimate: boolean,
): Counted {
  const { items = new Items([]), bytes } = page;
  const [count, tail] = [items.values.length, Tail.from(before.tail)];
  const first = before.first ?? asked - (by === 'offset' ? before.received : page.number - 1);
  const pageSize = Math.max(before.firstCount, count) || size || page.size || 1;
  const { origin, itemsBefore, cursorAt } = scaleOf(by, first, pageSize);
  const [begin, start] = [itemsBefore(first), itemsBefore(asked)];
  // An offset moves by the items received, so a server that lowers the page size loses us none.
  const following = by === 'page' ? asked + 1 : asked + (count || pageSize);

  // An empty page past the end may say 0, whatever the list holds.
  const leastTotal = count > 0 ? Math.min(start + count, begin + before.received + 1) : Math.min(1, before.received);
  const total = believed(given.total, before.total, leastTotal);
  const totalPages = believed(given.totalPages, before.totalPages, count > 0 ? asked - origin + 1 : leastTotal);
  const change =
    total === undefined
      ? ((totalPages ?? 0) - (before.totalPages ?? 0)) * pageSize * Number(totalPages !== undefined)
      : total - (before.total ?? total);
  const totals = { first, total, totalPages };

  // A search goes by the items, and a page that it reads again may only be giving its old total again.
  if (change < 0 && start > begin && !isEstimate && !before.search) {
    if (!areDistinct(tail.checksums)) throw slidPast(page);
    // One item further than the fall, so that the page must hold an item that is known.
    const next = Math.max(first, cursorAt(start + change - 1));
    const isTailWhole = before.rewind ? !before.rewind.needsKnownItem : tail.length >= start - begin;
    const known = pack([...unpack(before.rewind?.known), ...tail.checksums]);
    const rewind = { known, needsKnownItem: next > first || !isTailWhole, ids: before.ids?.all };
    const learned = { ...totals, tail: undefined, rewind };
    return { next, skip: count, remains: true, uncounted: begin, isRevisit: true, learned };
  }

  const risen = (before.risen ?? 0) + (before.first === undefined ? 0 : Math.max(0, change));
  const isIdentified = hasId(items.values[0]);
  let { added = 0, search, searched, hidesItems } = before;
  let skip = 0;

  /** Drops the page. `added` follows the move, since it counts the places that were passed and gave no item. */
  function searchFrom(next: number, search: Search): Counted {
    const passed = { added: added + itemsBefore(next) - start, searched: (searched ?? 0) + 1 };
    // With no `ahead` at all, reading ahead would start afresh afterwards, at its widest.
    const ahead = { cursorAt: () => next, count: 0 };
    const learned = { ...totals, ...passed, risen, search };
    return { next, skip: count, remains: true, ahead, uncounted: begin, isRevisit: true, learned };
  }

  if (before.rewind) skip = knownItems(page, items, before.rewind);
  else if (search && (!search.found || change < 0)) {
    // Ids are known even if the items have a field that changes with each read.
    const hasSameIds = search.ids !== undefined && items.ids?.all === search.ids;
    skip = upToLastKnown(tail.checksums, items.identities) || (hasSameIds ? count : 0);
    if (skip === 0) {
      const hasFallen = change < 0 && start > begin;
      if (!hasFallen && start + count >= (total ?? (totalPages ?? 0) * pageSize)) throw lostPlace(page);
      const next = hasFallen ? Math.max(first, cursorAt(start + change - pageSize)) : following;
      return searchFrom(next, { ...search, found: undefined });
    }
    const isAtEnd = hasSameIds || items.identities.at(-1) === tail.checksums.at(-1);
    search = { ...search, found: isAtEnd && before.barren === 1 ? 'unmoved' : 'moved' };
    [added, searched] = [added + skip, (searched ?? 0) + Number(skip === count)];
  } else if (isIdentified || (areDistinct(tail.checksums) && areDistinct(items.identities))) {
    // A page that the server left items out of moves the offset by too little.
    const wasShort = by === 'offset' && (before.lastCount ?? 0) < Math.max(pageSize, (isIdentified && page.size) || 0);
    // A count of pages rises by up to a page less than the items do.
    const slack = total === undefined && risen > 0 ? pageSize - 1 : 0;
    const mostPushed = search ? count : risen + slack - added;
    const pushedBack = mostPushed > 0 ? upToLastKnown(tail.checksums, items.identities) : 0;
    if (pushedBack === 0 && change > 0 && !isEstimate && mayHaveLostPlace(change + slack, count, tail.length, before)) {
      const pagesBack = 1 + (before.lastCount ? 0 : (before.barren ?? 0));
      const itemsBack = (by === 'offset' && before.lastCount) || pagesBack * pageSize;
      return searchFrom(Math.max(first, cursorAt(start - itemsBack)), newSearch(before, change / pageSize, pagesBack));
    }
    if (pushedBack > 0 && pushedBack <= mostPushed) [skip, added] = [pushedBack, added + pushedBack];
    else if (total === undefined || risen > 0 || wasShort || hidesItems || isEstimate) skip = tail.overlapWith(items);
    if (wasShort && skip > 0 && isIdentified) hidesItems = true;
  }

  const uncounted = begin + added;
  const end = by === 'page' && count > 0 ? start + count : itemsBefore(following);
  const isShort = total !== undefined && count > 0 && uncounted + before.received + count - skip < total;
  const remains =
    total === undefined && totalPages === undefined
      ? undefined
      : (total === undefined || end < total || isShort) && following - origin < (totalPages ?? Infinity);
  const step = by === 'page' ? 1 : pageSize;
  const pagesLeft = Math.min(
    Math.ceil(((total ?? Infinity) - itemsBefore(following)) / pageSize),
    (totalPages ?? Infinity) - (following - origin),
  );
  const isRewinding = before.rewind !== undefined && skip === count;
  return {
    next: saysMore || (isEstimate ? count > 0 || remains : (remains ?? count > 0)) ? following : undefined,
    skip,
    remains,
    ahead: before.rewind
      ? undefined
      : {
          cursorAt: (pages) => following + pages * step,
          count: Number.isFinite(pagesLeft) && !isEstimate ? pagesLeft - 1 : undefined,
        },
    uncounted,
    isRevisit: before.rewind !== undefined || (skip === count && added > (before.added ?? 0)),
    warning: skip > 0 && !before.rewind && !search && !isIdentified && total === undefined ? EQUAL_ITEMS : undefined,
    learned: {
      ...totals,
      risen: risen || undefined,
      added: added || undefined,
      search: skip === count ? search : undefined,
      searched,
      hidesItems,
      tail: tail.with(
        { items, start: before.rewind ? 0 : skip, bytes },
        // New items may be scattered among the known ones, and must not push those out.
        Math.max(LEAST_IN_TAIL, PAGES_IN_TAIL * pageSize) + Math.max(0, risen - added),
      ),
      rewind: isRewinding && before.rewind ? { known: before.rewind.known, needsKnownItem: false } : undefined,
    },
  };
}
