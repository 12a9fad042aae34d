// What `offset` and `page` paging share: the cursor is a number that we work out.
import { type Parameter, valueSent } from '../http/aim.ts';
import type { Json } from '../job/json.ts';
import type { Page, Paginator } from './paginator.ts';
import { numberIn } from './total.ts';

/** Without a `start`, one in the job's own request is where paging begins. */
export const countsFrom = (
  name: string,
  start: Json | undefined,
  usual: number,
): Pick<Paginator, 'followsServer' | 'start' | 'aim'> => ({
  followsServer: () => false,
  start: () => start ?? usual,
  aim: (value, page) => ({ parameters: [{ name, value, isDefault: page === 1 && start === undefined }] }),
});

/** The number that asked for this page. */
export function askedFor(name: string, place: Parameter['in'] | undefined, { number, cursor, request }: Page): number {
  return (number === 1 ? numberIn(valueSent(request, name, place)) : undefined) ?? Number(cursor);
}
