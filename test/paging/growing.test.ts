// Lists that gain many items while they are read.
import { expect, test } from 'vitest';
import { runVirtually } from '../engine/gate/virtual-run.ts';
import { runJob } from '../engine/run-job.ts';
import { serve } from '../engine/serve.ts';
import { randomFrom } from '../simulation/random.ts';

const SIZE = 10;
const range = (count: number) => [...Array(count).keys()];
const PAGINGS = [
  { type: 'offset', total: 'body.total' },
  { type: 'page', total: 'body.total' },
  { type: 'page', totalPages: 'body.pages', ahead: 0 },
  { type: 'offset', total: 'body.total', while: 'body.more' },
];

function pageOf(list: number[], query: URLSearchParams, itemOf = (id: number): object => ({ id })) {
  const from = query.has('page') ? (Number(query.get('page')) - 1) * SIZE : Number(query.get('offset'));
  const [total, data] = [list.length, list.slice(from, from + SIZE).map(itemOf)];
  return { json: { data, total, pages: Math.ceil(total / SIZE), more: from + SIZE < total } };
}

const jobOf = (url: string, paging: object) => ({ request: { url }, response: { items: 'body.data' }, paging });

/** `change` gets the list before each request. New items have ids below 0. */
async function read(paging: object, change: (list: number[], n: number) => void, itemOf?) {
  const list = range(120);
  async function answer({ n, url, sleep }) {
    change(list, n);
    const page = pageOf(list, url.searchParams, itemOf);
    await sleep(10 + (n % 3));
    return page;
  }
  const { rows, errors, requests } = await runVirtually(jobOf('https://api.example.com/1', paging), { answer });
  const ids = rows.map(({ id }) => id);
  expect(new Set(ids).size).toBe(ids.length);
  return { ids, old: ids.filter((id) => id >= 0), errors, requests };
}

test.each(PAGINGS)('%j gives each item once, wherever new ones are added', async (paging) => {
  for (const seed of range(45)) {
    const { between } = randomFrom(seed, 'growth');
    const [at, count] = [between(1, 9), between(1, 400)];
    const { old, errors } = await read(paging, (list, n) => {
      for (const id of range(n === at ? count : 0))
        list.splice([0, list.length, between(0, list.length)][seed % 3]!, 0, -1 - id);
    });
    expect({ seed, errors, old }).toEqual({ seed, errors: [], old: range(120) });
  }
});

test('items that are added at the end cost two more requests, and are output', async () => {
  const add = (list: number[], n: number) => n === 5 && list.push(...range(200).map((id) => -1 - id));
  const { ids, requests } = await read({ ...PAGINGS[0], ahead: 0 }, add);
  expect([ids.length, requests.length]).toEqual([320, 34]);
});

test('paging keeps up with a list that gains an item for each request', async () => {
  expect((await read(PAGINGS[0]!, (list, n) => list.unshift(-1 - n))).old).toEqual(range(120));
});

test('the record fails if the list grows faster than it is read', async () => {
  const grow = (list: number[], n: number) => n > 3 && list.unshift(...range(15).map((id) => -1 - id - 15 * n));
  const { errors } = await read(PAGINGS[0]!, grow);
  expect(errors).toMatchObject([{ error: { kind: 'paging', message: expect.stringContaining('total rose') } }]);
});

test('the record fails if no item can be known again', async () => {
  let reads = 0;
  const grow = (list: number[], n: number) => n === 5 && list.unshift(...range(105).map((id) => -1 - id));
  const { errors } = await read({ ...PAGINGS[0], ahead: 0 }, grow, (id) => ({ id, stamp: reads++ }));
  expect(errors).toMatchObject([{ error: { kind: 'paging', message: expect.stringContaining('paging.estimate') } }]);
});

test('a list that grows at its end is read, though its items change with each read', async () => {
  let reads = 0;
  const add = (list: number[], n: number) => n === 5 && list.push(...range(100).map((id) => -1 - id));
  expect((await read(PAGINGS[0]!, add, (id) => ({ id, stamp: reads++ }))).ids).toHaveLength(220);
});

test('a list that grows at its end faster than it is read gives maxPages pages', async () => {
  const add = (list: number[], n: number) => list.push(...range(200).map((id) => -1 - id - 200 * n));
  expect((await read({ ...PAGINGS[0], maxPages: 12 }, add)).ids).toEqual(range(120));
});

test.each([10, 50])('a total that is lower on the pages before item %d is no change to the list', async (from) => {
  const answer = ({ url: { searchParams: query } }) => {
    const { json } = pageOf(range(200), query);
    return { json: { ...json, total: Number(query.get('offset')) < from ? 60 : 200 } };
  };
  const { rows, errors } = await runVirtually(jobOf('https://api.example.com/1', PAGINGS[0]!), { answer });
  expect([errors, rows.map(({ id }) => id)]).toEqual([[], range(200)]);
});

test.each([6, 7, 8, 9])('items that are deleted at request %d, during a search, lose and double none', async (at) => {
  const { old, errors } = await read({ ...PAGINGS[0], ahead: 0 }, (list, n) => {
    if (n === 5) list.unshift(...range(63).map((id) => -1 - id));
    if (n === at) list.splice(0, 12);
  });
  expect([errors, old]).toEqual([[], range(120)]);
});

test('page 1 is not output again if its items change with each read, and the total counts what remains', async () => {
  const answer = ({ n, url: { searchParams: query } }) => {
    const { json } = pageOf(range(100), query, (id) => ({ id, stamp: n }));
    return { json: { ...json, total: 100 - Number(query.get('offset')) } };
  };
  const { rows, errors } = await runVirtually(jobOf('https://api.example.com/1', PAGINGS[0]!), { answer });
  expect([rows.length, errors.length]).toEqual([10, 1]);
});

test('the search goes on across invocations', async () => {
  const list = range(120);
  const api = await serve(({ n, query }) => {
    if (n === 5) list.unshift(...range(100).map((id) => -1 - id));
    return pageOf(list, query);
  });
  const { rows } = await runJob(jobOf(api.url, { ...PAGINGS[0], ahead: 0 }), { hop: true });
  expect(rows.map(({ id }) => id)).toEqual(range(120));
});
