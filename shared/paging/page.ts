import type { PagingModel } from '../job/paging-models.ts';
import { askedFor, countsFrom } from './counting.ts';
import type { Paginator } from './paginator.ts';
import { totalOf } from './total.ts';

const NO_LIMIT = Number.POSITIVE_INFINITY;

/** Counts pages. A total is held against the items received, never against the size that was asked for. */
export function pagePaginator({ param = 'page', start, total, totalPages, in: place }: PagingModel): Paginator {
  return {
    ...countsFrom(param, start, 1),
    next: async (page) => (page.items?.length ? askedFor(param, place, page) + 1 : undefined),
    async remains(page) {
      const [items, pages] = [await totalOf('total', total, page), await totalOf('totalPages', totalPages, page)];
      if (items === undefined && pages === undefined) return undefined;
      const { number, learned } = page;
      const skipped = Math.max(0, askedFor(param, place, page) - number);
      return (
        skipped * learned.firstCount + learned.received < (items ?? NO_LIMIT) && skipped + number < (pages ?? NO_LIMIT)
      );
    },
  };
}
