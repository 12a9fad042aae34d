// Scripts in whole runs, with every position saved and restored between pages.
import { expect, test } from 'vitest';
import { runJob } from '../engine/run-job.ts';
import { inTurn, LOOPBACK, ok, serve } from '../engine/serve.ts';
import { python } from './call.ts';
import { book, PAGERS } from './pagers.ts';

const run = (url: string, job: object, options?: object) =>
  runJob({ request: { url: `${url}/{{ record.name }}` }, ...job }, { networks: LOOPBACK, hop: true, ...options });

test.each(Object.entries(PAGERS))('%s pages each record with its own state', async (_, script) => {
  const api = await serve(book);
  const records = [
    { name: 'long', last: 3 },
    { name: 'empty', last: 9 },
    { name: 'short', last: 1 },
  ];
  const job = { response: { items: 'body.lines' }, paging: { type: 'script', script } };
  const { rows, errors, delays } = await run(api.url, job, { records });
  expect(rows.map(({ line }) => line)).toEqual(['/long 1', '/long 2', '/long 3', '/short 1']);
  expect(errors).toMatchObject([{ error: { kind: 'paging', message: expect.stringContaining('/empty?leaf=1') } }]);
  expect(delays.length).toBeGreaterThanOrEqual(2);
});

test.each([
  ['request.retry = response.status === 409', 'response.error = !response.json.ok'],
  [python('request.retry = response.status == 409'), python("response.error = not response.json['ok']")],
])('retry and error scripts decide: %j', async (retry, error) => {
  const api = await inTurn({ status: 409, ...ok }, { json: { ok: false } });
  const job = { retry: { script: retry, delay: '1m' }, error: { script: error } };
  const { kinds } = await run(api.url, job, { records: [{ name: 'a' }] });
  expect([kinds, api.urls()]).toEqual([{ a: 'rule' }, ['/a', '/a']]);
});

test('a script that never ends fails its own record', async () => {
  const api = await serve(() => ok);
  const records = ['before', 'endless', 'after'].map((name) => ({ name }));
  const job = { error: { script: python("while record['name'] == 'endless': pass") } };
  const { rows, kinds } = await run(api.url, job, { records });
  expect([rows.length, kinds]).toEqual([2, { endless: 'script' }]);
});

test('a body that a script edits keeps its Content-Type, which a blank contentType leaves to the body', async () => {
  const api = await serve(({ n }) => ({ json: { n } }));
  const request = { url: api.url, method: 'POST', body: { json: { page: 1 } }, contentType: '{{ record.type }}' };
  const paging = { type: 'script', script: { next: 'request.json.page++' }, maxPages: 2 };
  await runJob({ request, paging, concurrency: 1 }, { records: [{ type: '' }, { type: null }] });
  const pages = [1, 2, 1, 2].map((page) => ['application/json', `{"page":${page}}`]);
  expect(api.requests.map(({ headers, text }) => [headers['content-type'], text])).toEqual(pages);
});

test("a parent's key that a child's script remembers is sent back, and is not stored", async () => {
  const key = 'Zr81Qw-x9Lm-Tz64';
  const api = await inTurn({ json: [{}] }, { json: [`is ${key}`] }, { status: 503 }, { json: [2] }, { json: [3] });
  const next = `
    state.first ??= JSON.parse(response.body)[0];
    state.pages = (state.pages ?? 0) + 1;
    if (state.pages === 2) request.headers['x-first'] = [state.first];
    if (state.pages === 3) request = null;`;
  const paging = { type: 'script', script: { next } };
  const response = { items: 'body' };
  const then = { request: { url: api.url }, response, paging, retry: { delay: '1m' } };
  const request = { url: api.url, query: { key: '{{ secret.key }}' } };
  const { rows, everything } = await run(api.url, { request, response, then }, { secrets: { key } });
  expect([rows, api.requests[4].headers['x-first']]).toEqual([['is ***', 2, 3], `is ${key}`]);
  expect(everything).not.toContain('Zr81');
});
