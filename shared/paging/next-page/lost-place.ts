// A list that gains many items at its head pushes the latest ones that were read out of sight, and the next page holds
// older ones. One that gains them at its end looks the same. So paging steps back, and drops pages until it meets a known item.
import { RecordError } from '../../core/errors.ts';
import type { Learned, Page, Search } from '../paginator.ts';

/** The list may go on growing during a search, so that may take this many times the pages that were added. */
const SEARCH_MARGIN = 10;

export const lostPlace = ({ number }: Page): RecordError =>
  new RecordError(
    'paging',
    `The total rose by page ${number}, which may have pushed items that had been read onto later pages, and the place to go on from could not be found. Page by a cursor, or run it when the list isn't changing. If the total is only an estimate, set paging.estimate: true.`,
  );

/** Whether a rise of `most` items, or fewer, could have left a page of `count` with none of the `known` latest ones. */
export function mayHaveLostPlace(most: number, count: number, known: number, before: Learned): boolean {
  // After a page that held only known items, it may be as far behind as those reach.
  const isBehind = Boolean(before.barren && before.added);
  // A list that has just been seen to grow at its end is believed for a page, or paging might never get on.
  return before.search?.found !== 'unmoved' && known > 0 && most >= Math.max(count, 1) + (isBehind ? 0 : known);
}

export const isSearching = ({ search }: Partial<Learned>): boolean => search !== undefined && !search.found;

/** It steps back by `pagesBack`. An earlier one that has led to nothing new keeps its bound. */
export const newSearch = (before: Learned, pagesAdded: number, pagesBack: number): Search => ({
  pages: before.search?.pages ?? SEARCH_MARGIN * Math.ceil(pagesAdded) + pagesBack,
  ids: before.ids?.all,
});
