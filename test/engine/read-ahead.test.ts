import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { runVirtually } from './gate/virtual-run.ts';
import { runJob } from './run-job.ts';
import { serve } from './serve.ts';

const range = (count: number) => [...Array(count).keys()];
const itemsOf = (ids: number[]) => ids.map((id) => ({ id }));

/** Answers come out of order, and it knows the most that it had open. After the first, it answers none until `least` have been. */
async function slow(answer: (request: any) => any, least = 1) {
  const load = { open: 0, most: 0 };
  const enough = Promise.withResolvers<void>();
  const api = await serve(async (request) => {
    load.most = Math.max(load.most, ++load.open);
    const reply = answer(request);
    if (load.most >= least) enough.resolve();
    if (request !== api.requests[0]) await enough.promise;
    await sleep(15 + (request.n % 3) * 5);
    load.open--;
    return reply;
  });
  return { ...api, load };
}

const offsets =
  (list: number[]) =>
  ({ query }) => ({ json: { total: list.length, data: itemsOf(list.slice(Number(query.get('offset'))).slice(0, 5)) } });

async function idsOf({ url }, paging: object, rest = {}) {
  const { rows, errors } = await runJob({ request: { url }, response: { items: 'body.data' }, paging, ...rest });
  expect(errors).toEqual([]);
  return rows.map(({ id }) => id);
}

const WITH_TOTAL = { type: 'offset', total: 'body.total' };

test.each([
  [{}, {}, 4, 16],
  [{ ahead: 2 }, {}, 3, 3],
  [{ ahead: 0 }, {}, 1, 1],
  [{}, { concurrency: 1 }, 1, 1],
  [{ while: 'page < 99' }, {}, 1, 1],
])('with a total, %j and %j ask for each page once', async (keys, rest, least, most) => {
  const api = await slow(offsets(range(58)), least);
  expect(await idsOf(api, { ...WITH_TOTAL, ...keys }, rest)).toEqual(range(58));
  expect(api.requests).toHaveLength(12);
  expect(api.load.most).toBeLessThanOrEqual(most);
});

test('a POST is not read ahead', async () => {
  const api = await slow(offsets(range(20)));
  await idsOf(api, { ...WITH_TOTAL, ahead: 4 }, { request: { url: api.url, method: 'POST' } });
  expect(api.load.most).toBe(1);
});

test('nothing is asked for past maxPages', async () => {
  const api = await slow(offsets(range(100)));
  expect(await idsOf(api, { ...WITH_TOTAL, maxPages: 4 })).toEqual(range(20));
  expect(api.requests).toHaveLength(4);
});

test('rel="last" gives the pages away', async () => {
  const api = await slow(({ query }) => {
    const page = Number(query.get('page') ?? 1);
    const link = `<?page=${page + 1}&size=1>; rel="next", <?page=12&size=1>; rel="last"`;
    return { headers: page < 12 ? { link } : {}, json: { data: itemsOf([page - 1]) } };
  }, 4);
  expect(await idsOf(api, { type: 'link' })).toEqual(range(12));
  expect([api.requests.length, api.load.most > 3]).toEqual([12, true]);
});

test.each([2, 5, 9])('an item that is deleted or added at request %i loses and doubles none', async (at) => {
  for (const change of [(list: number[]) => list.shift(), (list: number[]) => list.unshift(-1)]) {
    const list = range(60);
    const api = await slow((request) => {
      if (request.n === at) change(list);
      return offsets(list)(request);
    });
    expect(await idsOf(api, WITH_TOTAL)).toEqual(range(60));
  }
});

test.each([
  [{ type: 'link' }, itemsOf],
  [{ type: 'link' }, (ids) => ids.map((n) => ({ n }))],
  [{ type: 'page', total: '20' }, itemsOf],
])('%j loses no item to a new one that comes after the later pages were read (%#)', async (paging, rowsOf) => {
  const list = range(18);
  const laterCame = Promise.withResolvers<void>();
  const api = await serve(async ({ query, n }) => {
    const page = Number(query.get('page') ?? 1);
    if (n === 3) laterCame.resolve();
    if (page === 2) await laterCame.promise.then(() => list.unshift(-1));
    const link = `<?page=${page + 1}>; rel="next", <?page=4>; rel="last"`;
    return { headers: page < 4 ? { link } : {}, json: { data: rowsOf(list.slice(5 * page - 5, 5 * page)) } };
  });
  const { rows } = await runJob({ request: { url: api.url }, response: { items: 'body.data' }, paging });
  expect(rows).toEqual(expect.arrayContaining(rowsOf(range(18))));
});

test('pages that were read ahead and not used count as requests', async () => {
  // The failure waits for all eight requests, or it could cut one off before the server has seen it.
  const allCame = Promise.withResolvers<void>();
  const api = await serve((request) => {
    if (request.n === 7) allCame.resolve();
    if (request.query.get('offset') === '10') return allCame.promise.then(() => ({ status: 404 }));
    return offsets(range(40))(request);
  });
  const { summary, rows } = await runJob({
    request: { url: api.url },
    response: { items: 'body.data' },
    paging: WITH_TOTAL,
  });
  expect([rows.length, summary.requests, api.requests.length]).toEqual([10, 8, 8]);
});

test("a parent's next page is fetched before its children are done, and children use all of concurrency", async () => {
  const parent = await serve(({ query }) => ({
    json: { data: itemsOf(range(50)), next: query.has('after') ? null : 'b', at: query.get('after') },
  }));
  const allCame = Promise.withResolvers<void>();
  const child = await serve(({ n }) => {
    if (n === 99) allCame.resolve();
    return allCame.promise.then(() => ({ json: {} }));
  });
  const { summary } = await runJob({
    request: { url: parent.url },
    response: { items: 'body.data.{ "id": id & $$.body.at }' },
    paging: { type: 'cursor', next: 'body.next', param: 'after' },
    concurrency: 100,
    then: { request: { url: child.url } },
  });
  expect(summary.rows).toBe(100);
});

test("a refusal that reading ahead caused is not the page's to pay for", async () => {
  let open = 0;
  const api = await serve(async (request) => {
    if (open >= 2) return { status: 429 };
    open++;
    await sleep(10);
    open--;
    return offsets(range(100))(request);
  });
  expect(await idsOf(api, WITH_TOTAL, { retry: false })).toEqual(range(100));
});

test('the awaited page is asked for again by itself, if later pages crowded it out', async () => {
  const laterPageCame = Promise.withResolvers<void>();
  let tries = 0;
  const api = await serve(async (request) => {
    const offset = Number(request.query.get('offset'));
    if (offset > 5) laterPageCame.resolve();
    if (offset === 5 && ++tries === 1) return laterPageCame.promise.then(() => ({ status: 429 }));
    return offsets(range(20))(request);
  });
  expect(await idsOf(api, WITH_TOTAL, { retry: false })).toEqual(range(20));
  expect(tries).toBe(2);
});

test('a page that is refused by itself too fails its record', async () => {
  const api = await serve((request) =>
    request.query.get('offset') === '5' ? { status: 429 } : offsets(range(20))(request),
  );
  const job = { request: { url: api.url }, response: { items: 'body.data' }, paging: WITH_TOTAL, retry: false };
  expect(await runJob(job)).toMatchObject({ rows: itemsOf(range(5)), errors: [{ page: 2, status: 429 }] });
});

test.each([
  ['page', (at: number) => 5 * (at - 1), 12],
  ['offset', (at: number) => at, 55],
])("%s paging reads ahead as far as a Link's last", async (type, firstAt, last) => {
  const api = await slow(({ query }) => {
    const data = itemsOf(
      range(58)
        .slice(firstAt(Number(query.get(type))))
        .slice(0, 5),
    );
    return { headers: { link: `</?${type}=${last}>; rel="last"` }, json: { data } };
  }, 4);
  expect(await idsOf(api, { type })).toEqual(range(58));
  expect(api.requests).toHaveLength(13);
});

const listAt = (url: string, paging: object = WITH_TOTAL) => ({
  request: { url },
  response: { items: 'body.data' },
  paging,
});
const LIST = listAt('https://api.example.com/1');

test.each([
  [400, 1],
  [403, 5],
  [409, 10],
])('a %i above %i at once fails no record', async (status, most) => {
  let open = 0;
  async function answer({ url, sleep }) {
    if (open >= most) return { status };
    open++;
    await sleep(100);
    open--;
    return offsets(range(300))({ query: url.searchParams });
  }
  const { rows, requests } = await runVirtually(LIST, { answer });
  expect(rows).toEqual(itemsOf(range(300)));
  expect(requests.length).toBeLessThan(80);
});

test.each([
  [{}, 2],
  [{ retry: false }, 1],
])('a page that always gets a 403 fails its record, and with %j is asked for %i times', async (keys, count) => {
  let tries = 0;
  async function answer({ url: { searchParams: query }, sleep }) {
    await sleep(100);
    return query.get('offset') === '20' && ++tries ? { status: 403 } : offsets(range(50))({ query });
  }
  const { rows, errors } = await runVirtually({ ...LIST, ...keys }, { answer });
  expect([rows.length, errors.length, tries]).toEqual([20, 1, count]);
});

test('a page that was read before an item was deleted is not joined to those read after', async () => {
  const list = range(100);
  async function answer({ url, sleep }) {
    const page = Number(url.searchParams.get('page') ?? 1);
    if (page === 3) await sleep(100).then(() => list.length === 100 && list.splice(10, 1));
    const json = { data: itemsOf(list.slice(5 * page - 5, 5 * page)) };
    await sleep(10);
    return { json, headers: page < 20 ? { link: `<?page=${page + 1}>; rel="next", <?page=20>; rel="last"` } : {} };
  }
  const { rows } = await runVirtually(listAt(LIST.request.url, { type: 'link' }), { answer });
  expect(rows).toEqual(itemsOf(list));
});

test("pages that were read ahead are kept through another's second retry", async () => {
  let tries = 0;
  async function answer({ url: { searchParams: query }, sleep }) {
    await sleep(100);
    return query.get('offset') === '20' && ++tries <= 2 ? { status: 500 } : offsets(range(200))({ query });
  }
  expect((await runVirtually(LIST, { answer })).requests).toHaveLength(42);
});

test('a list takes all of concurrency once another origin has no work left', async () => {
  async function answer({ url, sleep }) {
    await sleep(url.searchParams.get('offset') === '0' ? 10 : 2000);
    return offsets(range(url.host === 'long.example.com' ? 485 : 1))({ query: url.searchParams });
  }
  const records = [{ url: 'https://long.example.com/1' }, { url: 'https://short.example.com/1' }];
  const { requests } = await runVirtually(listAt('{{ record.url }}'), { answer, records });
  expect(requests.at(-1)!.at).toBeLessThan(12_500);
});

test('a page that always gets a 400 is not repeated for as long as later pages take', async () => {
  let tries = 0;
  async function answer({ url: { searchParams: query }, sleep }) {
    const offset = Number(query.get('offset'));
    await sleep(offset > 10 ? 60_000 : 10);
    return offset === 10 && ++tries ? { status: 400 } : offsets(range(50))({ query });
  }
  expect([(await runVirtually(LIST, { answer })).errors.length, tries]).toEqual([1, 5]);
});
