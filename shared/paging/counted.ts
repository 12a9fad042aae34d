// `offset` and `page` paging: the cursor is a number that we work out.
import type { PagingModel } from '../job/paging-models.ts';
import { valueSent } from '../request/patch.ts';
import { lastValueOf } from './link.ts';
import { type CountedNext, numberIn, type Paginator } from './paginator.ts';

const countedBy =
  (by: CountedNext['by'], usualStart: number) =>
  ({ param: name = by, start, in: place }: PagingModel): Paginator => ({
    start: () => (start as number | undefined) ?? usualStart,
    // Without a `start`, one in the job's own request is where paging begins.
    patch: (value, page) => ({ parameters: [{ name, value, isDefault: page === 1 && start === undefined }] }),
    read: async (page) => ({
      by,
      asked: (page.number === 1 ? numberIn(valueSent(page.request, name, place)) : undefined) ?? Number(page.cursor),
      last: lastValueOf(name, page),
    }),
  });

export const offsetPaginator = countedBy('offset', 0);
export const pagePaginator = countedBy('page', 1);
