// Next links that count pages, in front of a list that loses items.
import { expect, test } from 'vitest';
import { runJob } from '../engine/run-job.ts';
import { serve } from '../engine/serve.ts';

/** `deleted` items of the first page go before the fifth request. */
async function read(deleted: number, extra = '', totalOf = (length: number, _from: number) => length) {
  const list = Array.from({ length: 100 }, (_, id) => ({ id }));
  const api = await serve(({ n, query }) => {
    if (n === 4) list.splice(0, deleted);
    const page = Number(query.get('page') ?? 1);
    const [from, next] = [10 * (page - 1), 10 * page < list.length ? `?page=${page + 1}${extra}` : null];
    return { json: { total: totalOf(list.length, from), next, data: list.slice(from, from + 10) } };
  });
  const paging = { type: 'url', next: 'body.next', total: 'body.total' };
  const { errors, summary } = await runJob({ request: { url: api.url }, response: { items: 'body.data' }, paging });
  return [...errors.map(({ error }) => error.kind), ...summary.warnings];
}

test('items that slid past are a shortfall', async () => {
  expect(await read(3)).toEqual([expect.stringContaining('declared 100 items and gave 97')]);
  expect(await read(25)).toEqual(['paging']);
});

test('a link that also has a cursor lets none slide', async () => {
  expect(await read(3, '&after=abc')).toEqual([]);
});

test('a total that counts what remains is no sign', async () => {
  expect(await read(0, '', (length, from) => length - from)).toEqual([]);
});
