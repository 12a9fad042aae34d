// Next links that only count, in front of a list that changes.
import { expect, test } from 'vitest';
import { runJob } from '../engine/run-job.ts';
import { serve } from '../engine/serve.ts';

const range = (count: number) => [...Array(count).keys()];
const STYLES = {
  'page from 1': { name: 'page', at: (from: number) => from / 10 + 1, from: (at: number) => 10 * (at - 1) },
  'page from 0': { name: 'page', at: (from: number) => from / 10, from: (at: number) => 10 * at },
  offset: { name: 'offset', at: (from: number) => from, from: (at: number) => at },
};
const CHANGES = {
  'deletes 3': (list: number[]) => list.splice(5, 3),
  'deletes 25': (list: number[]) => list.splice(5, 25),
  'adds 3': (list: number[]) => list.unshift(-1, -2, -3),
  'adds 75': (list: number[]) => list.unshift(...range(75).map((id) => -1 - id)),
};
const read = ({ url }, hop = false) =>
  runJob(
    {
      request: { url },
      response: { items: 'body.data' },
      paging: { type: 'url', next: 'body.next', total: 'body.total' },
    },
    { hop },
  );

test.each(Object.keys(STYLES).flatMap((style) => Object.keys(CHANGES).map((change) => [style, change])))(
  'links by %s give every item once, though the API %s',
  async (style, change) => {
    const { name, at, from: fromOf } = STYLES[style];
    for (const when of [4, 9]) {
      const list = range(100);
      const api = await serve(({ n, query }) => {
        if (n === when) CHANGES[change](list);
        const from = query.has(name) ? fromOf(Number(query.get(name))) : 0;
        const next = from + 10 < list.length ? `?${name}=${at(from + 10)}&size=10` : null;
        return { json: { total: list.length, next, data: list.slice(from, from + 10).map((id) => ({ id })) } };
      });
      const { rows, errors } = await read(api, when === 9);
      expect([errors, rows.map(({ id }) => id)]).toEqual([[], range(100)]);
    }
  },
);

test('a link that also has a cursor is followed as it is, whatever the total does', async () => {
  const api = await serve(({ n, query }) => {
    const from = Number(query.get('after')?.slice(2) ?? 0);
    const next = from < 40 ? `?page=${n + 2}&after=id${from + 10}` : null;
    return { json: { total: 50 - n, next, data: range(10).map((at) => ({ id: from + at })) } };
  });
  expect([(await read(api)).rows.length, api.requests.length]).toEqual([50, 5]);
});
