import { expect, test } from 'vitest';
import { memoryLedger } from '../engine/memory-runtime.ts';
import { runJob } from '../engine/run-job.ts';
import { serve } from '../engine/serve.ts';
import { readParquet } from './read-parquet.ts';

const range = (length: number) => Array.from({ length }, (_, at) => at);
const idsOf = (record: number) => range(40).map((at) => (record * 31 + at * 17) % 701);

test.each(['jsonl', 'parquet'])(
  '%s keeps the first of each key across lanes, shares and invocations',
  async (format) => {
    const api = await serve(({ path }) => ({ json: idsOf(Number(path.slice(1))).map((id) => ({ id })) }));
    const output = { format, unique: 'item.id', row: { id: 'item.id', from: 'record.n' } };
    const job = { request: { url: `${api.url}/{{ record.n }}` }, response: { items: 'body' }, concurrency: 6, output };
    const sizes = { uniqueKeys: 500, lane: 2, commitBytes: 4000, mergeBlock: 2000, inlineBytes: 500 };
    const run = await runJob(job, { records: range(30).map((n) => ({ n })), hop: true, sizes });

    const all = range(30).flatMap((from) => idsOf(from).map((id) => [id, from]));
    const first = all.filter(([id], at) => all.findIndex(([other]) => other === id) === at);
    const rows =
      format === 'jsonl'
        ? run.rows.map(Object.values)
        : (await readParquet(run.files.get('rows.parquet') as Buffer)).rows;
    expect(rows.map((row) => row.map(Number))).toEqual(first);
    expect(run.summary).toMatchObject({ rows: first.length, duplicates: all.length - first.length });
    expect(run.delays.length).toBeGreaterThan(30);
  },
);

test('rows with no key are all kept, 1 is "1", and an echoed credential is still masked', async () => {
  const api = await serve(() => ({
    json: [{ id: 1, note: 'tokenLm29xQ7fKd83hZp41Vb' }, { id: '1' }, { id: null }, {}],
  }));
  const auth = { type: 'bearer', token: '{{ secret.key }}' };
  const job = { request: { url: api.url }, auth, response: { items: 'body' }, output: { unique: 'item.id' } };
  expect((await runJob(job, { secrets: { key: 'tokenLm29xQ7fKd83hZp41Vb' } })).rows).toEqual([
    { id: 1, note: '***' },
    { id: null },
    {},
  ]);
});

test.each([false, true])("a parent's duplicate takes its children's rows with it (emit: %s)", async (emit) => {
  const api = await serve(({ path }) => ({ json: path === '/' ? [{ id: 1 }, { id: 1 }, { id: 2 }] : { path } }));
  const then = { request: { url: `${api.url}/{{ record.id }}` }, output: { row: 'body' } };
  const run = await runJob({
    request: { url: api.url },
    response: { items: 'body' },
    output: { unique: 'item.id', emit },
    then,
  });
  const rows = [{ id: 1 }, { path: '/1' }, { id: 2 }, { path: '/2' }].filter(({ id }) => emit || !id);
  expect(run.rows).toEqual(rows);
  expect(run.summary).toMatchObject({ rows: rows.length, duplicates: 1 });
});

test('with lookback, each change of a row is given once, even if two records bring it', async () => {
  const at = (day: number) => `2024-03-${day}T08:00:00Z`;
  const all = [
    { id: 1, at: at(10) },
    { id: 2, at: at(19) },
    { id: 3, at: at(20) },
  ];
  const api = await serve(({ query }) => ({ json: all.filter((row) => row.at >= String(query.get('since'))) }));
  const job = {
    request: { url: api.url, query: { since: '{{ since }}' } },
    response: { items: 'body' },
    incremental: { value: 'item.at', start: '2024-01-01T00:00:00Z', lookback: '2d' },
    output: { unique: 'item.id' },
  };
  const state = memoryLedger();
  const next = async () => (await runJob(job, { state, records: [{ n: 1 }, { n: 2 }] })).rows.map(({ id }) => id);
  expect(await next()).toEqual([1, 2, 3]);
  expect([...state.items.values()].map(({ text }) => JSON.parse(text).given.digests.length)).toEqual([2, 2]);
  all.push({ id: 4, at: at(18) });
  expect(await next()).toEqual([4]);
  expect(await next()).toEqual([]);
  all[1] = { id: 2, at: at(21) };
  expect(await next()).toEqual([2]);
  expect(await next()).toEqual([]);
});

/** `answer` gives a page's rows, or nothing for a 404. Each call of the result is a night's run. */
async function nightly(answer, more = {}) {
  const api = await serve(({ query }) => {
    const json = answer(Number(query.get('page')), query);
    return json ? { json } : { status: 404 };
  });
  const job = {
    request: { url: api.url, query: { since: '{{ since }}' } },
    response: { items: 'body' },
    paging: { type: 'page' },
    incremental: { value: 'item.at', start: 0 },
    output: { unique: 'item.id' },
    ...more,
  };
  const state = memoryLedger();
  return { state, next: async (options = {}) => (await runJob(job, { state, ...options })).rows.map(({ id }) => id) };
}

test('more rows come back than one ledger item holds, and none is given twice', async () => {
  let all = range(23_000).map((id) => ({ id, at: 5 }));
  const { state, next } = await nightly((page) => all.slice((page - 1) * 8000, page * 8000));
  const filled = () => [...state.items.values()].filter(({ text }) => text.length > 10_000);
  expect(await next({ hop: true, sizes: { commitBytes: 200_000 } })).toHaveLength(23_000);
  all.unshift({ id: -1, at: 5 });
  expect(await next()).toEqual([-1]);
  expect(filled().map(({ text }) => text.length < 350_000)).toEqual([true, true]);
  all = [{ id: 7, at: 6 }];
  expect(await next()).toEqual([7]);
  expect(filled()).toEqual([]);
}, 60_000);

test('the rows of a record that failed midway are not given again', async () => {
  const pages = [[{ id: 1, at: 1 }], undefined, []];
  const { next } = await nightly((page) => pages[page - 1]);
  expect(await next()).toEqual([1]);
  expect(await next()).toEqual([]);
  pages[1] = [{ id: 2, at: 2 }];
  expect(await next()).toEqual([2]);
});

test('a failed run remembers its new row, though the one before it had a row twice', async () => {
  const ids = [1, 1];
  const { next } = await nightly((page) => (page === 1 ? ids.map((id) => ({ id, at: id })) : undefined));
  expect(await next()).toEqual([1]);
  ids.push(2);
  expect([await next(), await next()]).toEqual([[2], []]);
});

test.each([false, true])('only the row whose child failed comes again, with its copy (hops: %s)', async (hop) => {
  let failing = '/2';
  const api = await serve(({ path, query }) => {
    const ids = [1, 2, 2, 3].filter((id) => id >= Number(query.get('since')));
    if (path === '/') return { json: ids.map((id) => ({ id, at: id })) };
    return path === failing ? { status: 404 } : { json: { path } };
  });
  const job = {
    request: { url: api.url, query: { since: '{{ since }}' } },
    response: { items: 'body' },
    incremental: { value: 'item.at', start: 0 },
    output: { unique: 'item.id' },
    then: { request: { url: `${api.url}/{{ record.id }}`, method: 'POST' }, output: { row: 'body.path' } },
  };
  const options = { state: memoryLedger(), hop, sizes: hop ? { commitBytes: 1, mergeBlock: 200 } : undefined };
  expect((await runJob(job, options)).rows).toEqual(['/1', '/3']);
  failing = '';
  expect((await runJob(job, options)).rows).toEqual(['/2']);
  expect((await runJob(job, options)).rows).toEqual([]);
});

test('a row whose child was cut off at maxPages comes again', async () => {
  const api = await serve(({ path, query }) => {
    const page = Number(query.get('page'));
    return { json: path === '/' ? [{ id: 1, at: 1 }] : page > 2 ? [] : [page] };
  });
  const state = memoryLedger();
  const next = async (maxPages) => {
    const shared = { response: { items: 'body' } };
    const then = { ...shared, request: { url: `${api.url}/{{ record.id }}` }, paging: { type: 'page', maxPages } };
    const request = { url: api.url, query: { since: '{{ since }}' } };
    const own = { incremental: { value: 'item.at', start: 0 }, output: { unique: 'item.id' } };
    return (await runJob({ ...shared, ...own, request, then }, { state })).rows;
  };
  expect([await next(1), await next(5)]).toEqual([[1], [1, 2]]);
});

test("a combined row's items are remembered if it was written, and not if they went into an error", async () => {
  const pages = [[{ id: 1, at: 1 }], undefined, []];
  const api = await serve(({ query }) => {
    const json = pages[Number(query.get('page')) - 1];
    return json ? { json } : { status: 404 };
  });
  const state = memoryLedger();
  const next = async (limit = {}) => {
    const job = {
      request: { url: api.url, query: { since: '{{ since }}' } },
      response: { items: 'body' },
      paging: { type: 'page', combine: true, ...limit },
      incremental: { value: 'item.at', start: 0 },
      output: { unique: 'item.id', row: 'item.id' },
    };
    return (await runJob(job, { state })).rows;
  };
  expect(await next()).toEqual([]);
  pages[1] = [{ id: 2, at: 2 }];
  expect(await next({ maxPages: 1 })).toEqual([[1]]);
  expect(await next()).toEqual([[2]]);
});

test('the rows of the windows after a failed one are not given again', async () => {
  let failing = '2024-01-11';
  const api = await serve(({ path }) =>
    path === `/${failing}` ? { status: 404 } : { json: [{ id: path.slice(-2) }] },
  );
  const job = {
    request: { url: `${api.url}/{{ window.from }}` },
    response: { items: 'body' },
    windows: { from: '{{ since }}', to: '2024-01-31', step: '10d', format: 'date' },
    incremental: { start: '2024-01-01' },
    output: { unique: 'item.id', row: 'item.id' },
  };
  const state = memoryLedger();
  expect(await runJob(job, { state })).toMatchObject({
    rows: ['01', '21'],
    summary: { windows: { succeeded: 2, failed: 1, split: 0 } },
  });
  failing = '';
  expect(await runJob(job, { state })).toMatchObject({ rows: ['11'], summary: { duplicates: 1 } });
});
