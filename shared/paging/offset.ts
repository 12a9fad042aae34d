import type { PagingModel } from '../job/paging-models.ts';
import { askedFor, countsFrom } from './counting.ts';
import type { Page, Paginator } from './paginator.ts';
import { totalOf } from './total.ts';

/** Moves by the items received, so a server that lowers the page size loses us none. */
export function offsetPaginator({ param = 'offset', start, total, in: place }: PagingModel): Paginator {
  const after = (page: Page): number => askedFor(param, place, page) + (page.items?.length ?? 0);
  return {
    ...countsFrom(param, start, 0),
    next: async (page) => (page.items?.length ? after(page) : undefined),
    async remains(page) {
      const all = await totalOf('total', total, page);
      // A start of 1 is how an API that counts from 1 begins. Any other skips that many.
      const countsFromOne = after(page) - page.learned.received === 1;
      return all === undefined ? undefined : after(page) - Number(countsFromOne) < all;
    },
  };
}
