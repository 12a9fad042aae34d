// A record succeeds only with every row once. Otherwise it fails, and says why.
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { runJob } from '../engine/run-job.ts';
import { inTurn, serve } from '../engine/serve.ts';

const range = (length: number, from = 0) => Array.from({ length }, (_, at) => from + at);
const items = (...ids: number[]) => ids.map((id) => ({ id }));
const idsOf = (run) => run.rows.map(({ id }) => id);
const messageOf = (run) => run.errors[0]?.error.message;
const read = ({ url }, paging, rest = {}, options = {}) =>
  runJob({ request: { url }, response: { items: 'body.data' }, paging, retry: { delay: 0 }, ...rest }, options);
const startOf = (query, size) => (query.has('page') ? (query.get('page') - 1) * size : Number(query.get('offset')));
const listOf = (ids: number[], total: number, size = 10) =>
  serve(({ query }) => ({ json: { total, data: items(...ids.slice(startOf(query, size)).slice(0, size)) } }));

test.each(['offset', 'page'])('%s paging holds what came against the total', async (type) => {
  const paging = { type, total: 'body.total' };
  expect(messageOf(await read(await listOf(range(2), 100), paging))).toMatch(/declared 100 items and gave 2.*estimate/);
  const near = await read(await listOf(range(95), 100), paging);
  expect([near.errors, near.rows.length, near.summary.warnings]).toEqual([[], 95, [expect.stringMatching(/100.*95/)]]);
  for (const total of [20, 1e9]) {
    const guessed = await read(await listOf(range(35), total), { ...paging, estimate: true });
    expect([idsOf(guessed), guessed.errors, guessed.summary.warnings]).toEqual([range(35), [], []]);
  }
  for (const end of [{ maxPages: 2 }, { while: 'page < 2' }, { start: type === 'page' ? 9 : 80 }]) {
    const part = await read(await listOf(range(100), 100), { ...paging, ...end });
    expect([part.rows.length, part.errors, part.summary.warnings]).toEqual([20, [], []]);
  }
  const none = await listOf([], 0);
  expect([(await read(none, paging)).errors, none.requests.length]).toEqual([[], 1]);
});

test('a wild total is given up on after a few empty pages', async () => {
  const api = await listOf(range(20), 1e9);
  expect((await read(api, { type: 'offset', total: 'body.total' })).kinds).toEqual({ 0: 'paging' });
  // Some were read ahead before the first empty one came.
  expect(api.requests.length).toBeLessThan(30 + 20);
});

test('a total is held against cursor paging too', async () => {
  const api = await inTurn({ json: { total: 9, data: items(1), next: 'a' } }, { json: { data: items(2) } });
  const paging = { type: 'cursor', param: 'after', next: 'body.next', total: 'body.total' };
  expect(messageOf(await read(api, paging))).toMatch(/declared 9 items and gave 2/);
});

test.each([
  { type: 'offset', total: 'body.total' },
  { type: 'page', total: 'body.total' },
  { type: 'page', totalPages: 'body.pages' },
  { type: 'page', while: 'body.more' },
  { type: 'link' },
])('an empty page in the middle does not end %j', async (paging) => {
  const api = await serve(({ query }) => {
    const start = startOf(query, 2);
    const data = start === 4 ? [] : items(...range(40).slice(start, start + 2));
    return { headers: { link: '<?page=20>; rel="last"' }, json: { total: 40, pages: 20, more: start < 38, data } };
  });
  const run = await read(api, paging);
  expect([idsOf(run), run.errors]).toEqual([[0, 1, 2, 3, ...range(34, 6)], []]);
});

test.each(['offset', 'page'])(
  '%s paging of a list that changes gives each lasting item once, or fails',
  async (type) => {
    let answer: any;
    let successes = 0;
    const api = await serve((request) => answer(request));
    const changes = fc.array(
      fc.record({ at: fc.integer({ min: 1, max: 8 }), places: fc.array(fc.nat(40), { maxLength: 6 }) }),
      { maxLength: 3 },
    );
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: 2, max: 6 }), changes, fc.boolean(), async (size, steps, isGrowing) => {
        const list = range(40);
        let [requests, newId] = [0, 100];
        answer = ({ query }) => {
          for (const place of steps.filter(({ at }) => at === requests).flatMap(({ places }) => places)) {
            if (isGrowing) list.splice(place, 0, newId++);
            else list.splice(place, 1);
          }
          requests++;
          return { json: { total: list.length, data: items(...list.slice(startOf(query, size)).slice(0, size)) } };
        };
        const run = await read(api, { type, total: 'body.total' }, {}, { hop: true });
        const ids = idsOf(run);
        if (run.errors.length > 0) return void expect(run.kinds).toEqual({ 0: 'paging' });
        successes++;
        expect(ids).toEqual([...new Set(ids)]);
        expect(ids).toEqual(expect.arrayContaining(list.filter((id) => id < 100)));
      }),
      { seed: 3, numRuns: 25 },
    );

    expect(successes).toBeGreaterThan(18);
  },
);

test('a child that deletes what is listed leaves nothing behind', async () => {
  const left = new Set(range(20));
  const api = await serve(({ method, path, query }) => {
    if (method === 'DELETE') return { status: left.delete(Number(path.slice(1))) ? 204 : 404 };
    return {
      json: {
        total: left.size,
        data: items(...left)
          .slice(startOf(query, 2))
          .slice(0, 2),
      },
    };
  });
  const then = { request: { url: `${api.url}/{{ record.id }}`, method: 'DELETE' }, output: { row: 'record' } };
  const run = await read(api, { type: 'offset', total: 'body.total' }, { then, concurrency: 1 });
  expect([idsOf(run), run.errors, left.size]).toEqual([range(20), [], 0]);
});

test.each([
  [[1], undefined],
  [[1], 9],
  [[1], 8],
  [[0, 4, 7], 9],
  [[6, 7], undefined],
])('offset paging past the hidden items %j, with a total of %s', async (hidden, total) => {
  const shown = (ids) => ids.filter((id) => !hidden.includes(id));
  const api = await serve(({ query }) => ({
    json: { total, data: items(...shown(range(9).slice(startOf(query, 3)).slice(0, 3))) },
  }));
  const run = await read(api, { type: 'offset', size: 3, total: total && 'body.total' });
  expect(idsOf(run)).toEqual(shown(range(9)));
});

test('overlaps are dropped once items are known to be hidden, though no page has been full', async () => {
  const shown = (ids) => ids.filter((id) => id % 7 !== 0);
  const api = await serve(({ query }) => ({
    json: { total: 60, data: items(...shown(range(60).slice(startOf(query, 10)).slice(0, 10))) },
  }));
  expect(idsOf(await read(api, { type: 'offset', total: 'body.total', ahead: 0 }))).toEqual(shown(range(60)));
});

test('equal items on both sides of a page break are kept if a total counts them, or the list is like that', async () => {
  for (const [list, total] of [
    [[1, 2, 2, 3], 'body.total'],
    [[1, 1, 1, 2], undefined],
  ]) {
    const api = await serve(({ query }) => ({ json: { total: 4, data: list.slice(startOf(query, 2)).slice(0, 2) } }));
    expect((await read(api, { type: 'offset', total })).rows).toEqual(list);
  }
});

test.each([
  [[10, 20, 20, 30, 40], undefined],
  [[10, 20, 30, 30, 30, 40], 'paging'],
])('a cursor over the timestamps %j', async (times, kind) => {
  const api = await serve(({ query }) => {
    const rest = times.map((at, id) => ({ id, at })).filter(({ at }) => at >= Number(query.get('from')));
    return { json: { data: rest.slice(0, 2), next: rest[2]?.at } };
  });
  const run = await read(api, { type: 'cursor', next: 'body.next', param: 'from', size: 2 });
  expect([idsOf(run), run.kinds[0]]).toEqual([range(kind ? 4 : times.length), kind]);
});

test('a server that gives new cursors and the same items fails, with no row twice', async () => {
  const api = await serve(({ n }) => ({ json: { data: items(1, 2), next: `c${n}` } }));
  const run = await read(api, { type: 'cursor', next: 'body.next', param: 'after' });
  expect([idsOf(run), run.kinds]).toEqual([[1, 2], { 0: 'paging' }]);
});

test('has_more with no cursor is no ending', async () => {
  const api = await inTurn({ json: { data: items(1), meta: { has_more: true } } });
  expect(messageOf(await read(api, { type: 'cursor', next: 'body.next ?? null', param: 'after' }))).toMatch(/has_more/);
});

const first = { headers: { link: '<?page=2>; rel=next' }, json: { data: items(1) } };
const empty = { headers: { 'content-type': 'application/json' }, body: '' };
test.each([
  ['link', empty, /no body/, 5],
  ['link', { status: 204 }, /no body/, 5],
  ['link', { status: 304 }, /304/, 2],
  ['link', { status: 404 }, /404/, 2],
  ['link', { status: 202, json: { data: [] } }, /202/, 5],
  ['page', empty, /no body/, 5],
  ['page', { status: 500 }, /500/, 5],
  ['page', { status: 401 }, /401/, 2],
  ['page', { status: 404 }, undefined, 2],
  ['page', { status: 204 }, undefined, 2],
])('with error.on [], %s paging whose second page is %j', async (type, second, message, requests) => {
  const api = await inTurn(first, second);
  const run = await read(api, { type }, { error: { on: [] } });
  expect([idsOf(run), messageOf(run), api.requests.length]).toEqual([
    [1],
    message && expect.stringMatching(message),
    requests,
  ]);
});

test('a page that has no body, or is not ready, is asked for again', async () => {
  const api = await inTurn({ status: 202, json: {} }, first, empty, { json: { data: items(2) } });
  expect(idsOf(await read(api, { type: 'link' }))).toEqual([1, 2]);
});

test("a secret in the query goes with a next link to the job's own origin alone", async () => {
  const other = await inTurn({ json: { data: items(3) } });
  const api = await inTurn(first, { headers: { link: `<${other.url}/?page=3>; rel=next` }, json: { data: items(2) } });
  const request = { url: api.url, query: { k: '{{ secret.key }}', sort: 'id' } };
  const run = await read(
    api,
    { type: 'link' },
    { request },
    { secrets: { key: 'key-Hd73pQx9' }, networks: ['127.0.0.1/32'], hop: true },
  );
  expect([api.urls()[1], other.urls(), idsOf(run)]).toEqual(['/?page=2&k=key-Hd73pQx9', ['/?page=3'], [1, 2, 3]]);
  expect(run.everything).not.toContain('Hd73pQx9');
});
