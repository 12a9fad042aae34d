import { expect, test, vi } from 'vitest';
import { jsonLines, serve, workspace } from './workspace.ts';

/** `answer` is asked first. Otherwise there are two shops, with an order each. */
async function shop(answer, { shops = {}, orders = {} } = {}) {
  const api = await serve((request) => {
    const url = new URL(request.url!, 'http://api');
    const reply = answer(url);
    if (reply !== undefined) return reply || undefined;
    return { json: url.pathname === '/shops' ? [{ id: 1 }, { id: 2 }] : [{ of: url.pathname }] };
  });
  const space = workspace();
  space.write('shop.json', {
    request: { baseUrl: api.url },
    response: { items: 'body' },
    streams: {
      shops: { request: { url: 'shops' }, ...shops },
      orders: { input: { stream: 'shops' }, request: { url: 'orders/{{ record.id }}' }, ...orders },
    },
  });
  const orderRows = (out) => jsonLines(space.read(`${out}/orders/rows.jsonl`)).map(({ of }) => of);
  return { api, ...space, orderRows, summary: (out) => JSON.parse(space.read(`${out}/summary.json`)) };
}

const RUN = ['run', 'shop.json', '--out', 'a'];

test('a killed run resumes without its finished parent, whose format may be any', async () => {
  let hangs = true;
  const it = await shop(({ pathname }) => (hangs && pathname === '/orders/2' ? false : undefined), {
    shops: { output: { format: 'parquet' } },
  });
  const first = it.start(RUN);
  await vi.waitFor(() => expect(it.api.urls).toContain('/orders/2'), 20_000);
  first.child.kill('SIGKILL');
  await first.ended;
  expect(JSON.parse((await it.fetchline(['status', 'a', '--json'])).stdout)).toMatchObject({
    status: 'interrupted',
    streams: { shops: { status: 'succeeded' }, orders: { status: 'interrupted' } },
  });
  hangs = false;
  expect(await it.fetchline(RUN)).toMatchObject({ code: 0 });
  expect(it.orderRows('a')).toEqual(['/orders/1', '/orders/2']);
  expect(it.api.urls.filter((url) => url === '/shops')).toHaveLength(1);
});

test("a rerun takes a child's failed records and its parent's new rows", async () => {
  let isBroken = true;
  const it = await shop(
    ({ pathname }) => {
      if (isBroken && ['/shops/b', '/orders/a2'].includes(pathname)) return { status: 404 };
      if (pathname.startsWith('/shops/')) return { json: [1, 2].map((n) => ({ id: pathname.at(-1)! + n })) };
    },
    { shops: { input: [{ r: 'a' }, { r: 'b' }], request: { url: 'shops/{{ record.r }}' } } },
  );
  expect(await it.fetchline(RUN)).toMatchObject({ code: 1 });
  expect(it.orderRows('a')).toEqual(['/orders/a1']);
  await it.fetchline(['report', 'a']);
  expect(it.read('a/report.html')).toMatch(/shop\.shops.*shop\.orders.*fetchline rerun a /s);
  expect((await it.fetchline(['status', 'a/shops'])).stdout).toContain('left: fetchline rerun a --out');
  await it.fetchline(['report', 'a/shops']);
  expect(it.read('a/shops/report.html')).toContain('fetchline rerun a --out a-rerun');
  isBroken = false;
  expect(await it.fetchline(['rerun', 'a', '--out', 'b'])).toMatchObject({ code: 0 });
  expect(it.orderRows('b')).toEqual(['/orders/a2', '/orders/b1', '/orders/b2']);
});

test('stop ends the whole, and a rerun starts the streams that had not begun', async () => {
  let isBusy = true;
  const it = await shop(() => (isBusy ? { status: 500 } : undefined), { shops: { retry: { max: 'unlimited' } } });
  const first = it.start(RUN);
  await vi.waitFor(() => expect(it.api.urls).not.toEqual([]), 20_000);
  expect(await it.fetchline(['stop', 'a'])).toMatchObject({ code: 0 });
  expect(await first.ended).toMatchObject({ code: 1 });
  expect(it.summary('a')).toMatchObject({ status: 'stopped', streams: { orders: { status: 'stopped' } } });
  isBusy = false;
  expect(await it.fetchline(['rerun', 'a', '--out', 'b'])).toMatchObject({ code: 0 });
  expect(it.orderRows('b')).toEqual(['/orders/1', '/orders/2']);
});

test('an incremental parent feeds its unchanged rows too, and a changed one keeps its place', async () => {
  const all = [1, 2].map((id) => ({ id, at: id }));
  const incremental = { value: 'item.at', start: 0 };
  const it = await shop(
    ({ pathname, searchParams }) => ({
      json: pathname === '/shops' ? all.filter(({ at }) => at > Number(searchParams.get('since'))) : [{ at: 7 }],
    }),
    {
      shops: { incremental, request: { url: 'shops?since={{ since }}' } },
      orders: { incremental, request: { url: 'orders/{{ record.id }}?since={{ since }}' } },
    },
  );
  await it.fetchline(RUN);
  all[0]!.at = 3;
  it.api.urls.length = 0;
  await it.fetchline(['run', 'shop.json', '--out', 'b']);
  expect(it.api.urls.sort()).toEqual(['/orders/1?since=7', '/orders/2?since=7', '/shops?since=2']);
  expect(it.summary('b').streams.shops.rows).toBe(1);
});

test('a child goes to standard output, a preview follows the parent, and check takes several files', async () => {
  const it = await shop(() => undefined, { orders: { rate: '100/s' } });
  expect(jsonLines((await it.fetchline(['run', 'shop.json', '--stream', 'orders'])).stdout)).toHaveLength(2);
  expect((await it.fetchline(['preview', 'shop.json'])).stdout).toMatch(/Stream orders.*\/orders\/1/s);
  expect(jsonLines((await it.fetchline([...RUN, '--dry-run'])).stdout)).toMatchObject([{ stream: 'shops' }]);
  expect(await it.fetchline(['check', 'none.yaml', 'shop.json'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/none\.yaml can't be read.*shops, orders/s),
  });
});

test.each([{}, { unique: 'item.id' }])(
  'a child that writes gets no row twice when its parent, with the output %j, fails midway',
  async (output) => {
    const pages = [[{ id: 1, at: 1 }], undefined, []];
    const it = await shop(
      ({ pathname, searchParams }) => {
        const page = pages[Number(searchParams.get('page')) - 1];
        const json = page?.filter(({ at }) => at > Number(searchParams.get('since')));
        if (pathname === '/shops') return json ? { json } : { status: 404 };
      },
      {
        shops: {
          incremental: { value: 'item.at', start: 0 },
          paging: { type: 'page' },
          request: { url: 'shops?since={{ since }}' },
          output,
        },
        orders: { request: { method: 'POST', url: 'orders/{{ record.id }}' } },
      },
    );
    const posted = async (out, ...command) => {
      await it.fetchline([...(command.length > 0 ? command : ['run', 'shop.json']), '--out', out]);
      return it.orderRows(out);
    };
    expect(await posted('a')).toEqual(['/orders/1']);
    pages[1] = [{ id: 2, at: 2 }];
    expect(await posted('b')).toEqual(['/orders/2']);
    expect(await posted('c', 'rerun', 'a')).toEqual([]);
    pages[0] = [{ id: 1, at: 3 }];
    expect(await posted('d')).toEqual(['/orders/1']);
  },
);

test('with no --out, the rows that a child failed to write are left to a rerun', async () => {
  let isRefusing = true;
  const it = await shop(
    ({ pathname, search }) => {
      if (pathname === '/shops' && search !== '?since=0') return { json: [] };
      if (pathname === '/orders/2' && isRefusing) return { status: 400 };
    },
    {
      shops: { incremental: { value: 'item.id', start: 0 }, request: { url: 'shops?since={{ since }}' } },
      orders: { request: { method: 'POST', url: 'orders/{{ record.id }}' } },
    },
  );
  const { stderr } = await it.fetchline(['run', 'shop.json', '--stream', 'orders']);
  isRefusing = false;
  await it.fetchline(['rerun', stderr.match(/fetchline rerun (\S+) --out/)![1]!, '--out', 'b']);
  expect(it.orderRows('b')).toEqual(['/orders/2']);
  await it.fetchline(RUN);
  expect(it.orderRows('a')).toEqual([]);
});

test("a preview takes an incremental parent's kept rows, and a replay those of its trace", async () => {
  const it = await shop(
    ({ pathname, search }) => (pathname === '/shops' && search !== '?since=0' ? { json: [] } : undefined),
    { shops: { incremental: { value: 'item.id', start: 0 }, request: { url: 'shops?since={{ since }}' } } },
  );
  await it.fetchline(RUN);
  expect((await it.fetchline(['preview', 'shop.json'])).stdout).toMatch(/Stream orders.*\/orders\/1/s);
  await it.fetchline(['run', 'shop.json', '--out', 'b', '--trace', 'b.har']);
  await it.fetchline(['run', 'shop.json', '--out', 'c', '--replay', 'b.har', '--state', 'elsewhere']);
  expect(it.orderRows('c')).toEqual(['/orders/1', '/orders/2']);
});

test('status and the report count windows, batches and duplicates', async () => {
  const it = await shop(() => undefined, {
    shops: {
      windows: { from: '2024-01-01', to: '2024-01-04', step: '1d' },
      request: { url: 'shops?from={{ window.from }}' },
      output: { unique: 'item.id' },
    },
    orders: { batch: { size: 5 }, request: { url: 'orders?ids={{ $string([records.id]) }}' } },
  });
  await it.fetchline(RUN);
  expect((await it.fetchline(['status', 'a'])).stdout).toMatch(
    /3 windows, 2 rows \(4 duplicates dropped\).*2 records, 1 batch,/s,
  );
  await it.fetchline(['report', 'a']);
  expect(it.read('a/report.html')).toMatch(
    /Duplicates<.dt><dd[^>]*>4<.*Windows<.dt><dd[^>]*>3<.*Batches<.dt><dd[^>]*>1</s,
  );
});
