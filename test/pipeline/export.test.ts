import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { startRun } from '../../shared/engine/index.ts';
import { parseJob } from '../../shared/job/index.ts';
import { memoryRuntime } from '../engine/memory-runtime.ts';
import { runJob } from '../engine/run-job.ts';
import { inTurn, serve } from '../engine/serve.ts';

const COUNT = 2200;
const NOTE = 'é'.repeat(1000);
const idsFrom = (first, count = COUNT) => Array.from({ length: count }, (_, at) => first + at);
/** Just over the size at which a body is no longer held in memory. */
const jsonl = (first = 0, count = COUNT) =>
  idsFrom(first, count)
    .map((id) => `${JSON.stringify({ id, note: NOTE })}\n`)
    .join('');

const read = (api, job: any = {}, options = {}) =>
  runJob(
    {
      output: { row: 'item.id' },
      retry: { delay: '1ms' },
      ...job,
      request: { url: api.url, ...job.request },
      response: { as: 'jsonl', items: 'body', ...job.response },
    },
    { sizes: { commitBytes: 2000, partsInItem: 2 }, ...options },
  );

test('rows come once and in order, though the body breaks and other records finish first', async () => {
  let hasBroken = false;
  const api = await serve(({ query }, response) => {
    if (query.get('n') !== '1') return { body: `{"id":"${query.get('n')}"}` };
    if (hasBroken) return { body: gzipSync(jsonl()) };
    hasBroken = true;
    response.write(jsonl(), () => response.destroy());
  });
  const records = [{ n: 0 }, { n: 1 }, { n: 2 }];
  const run = await read(api, { request: { query: { n: '{{ record.n }}' } } }, { records });
  expect(run.rows).toEqual(['0', ...idsFrom(0), '2']);
  expect(run.summary.rows).toBe(COUNT + 2);
});

test('CSV cells may span pieces', async () => {
  const body = `id,note\r\n${idsFrom(0)
    .map((id) => `${id},"${NOTE}\r\n""x"""\r\n`)
    .join('')}`;
  const run = await read(await inTurn({ body }), { response: { as: 'csv' }, output: {} });
  expect(run.rows).toEqual(idsFrom(0).map((id) => ({ id: String(id), note: `${NOTE}\r\n"x"` })));
});

test.each([
  ['a late bad line', `${jsonl()}{oops\n`, {}, 'parse', `Line ${COUNT + 1} `],
  ['a large login page', `<html>${'<p>Log in</p>\n'.repeat(400_000)}`, { as: 'csv' }, 'parse', 'an HTML page'],
  ['an explicit maxSize', jsonl(), { maxSize: 4_300_000 }, 'size', 'over 4300000 bytes'],
])('%s fails the record with no rows', async (_, body, response, kind, words) => {
  const run = await read(await inTurn({ body }), { response });
  expect(run.rows).toEqual([]);
  expect(run.errors).toMatchObject([{ error: { kind, message: expect.stringContaining(words) } }]);
});

test('a credential in a late row is masked', async () => {
  const token = 'a-long-enough-token-1234';
  const api = await inTurn({ body: `${jsonl()}{"id":"${token}"}` });
  const run = await read(api, { auth: { type: 'bearer', token: '{{ secret.t }}' } }, { secrets: { t: token } });
  expect(run.rows.at(-1)).toBe('***');
  expect(run.everything).not.toContain(token);
});

test('paging sees the count and the last row, and drops an overlap', async () => {
  const api = await inTurn({ body: jsonl() }, { body: jsonl(COUNT - 1) }, { body: jsonl(2 * COUNT - 2, 5) });
  const paging = { type: 'cursor', param: 'from', next: 'items[-1].id', while: `$count(items) = ${COUNT}` };
  const run = await read(api, { paging });
  expect(api.urls()).toEqual(['/', `/?from=${COUNT - 1}`, `/?from=${2 * COUNT - 2}`]);
  expect(run.rows).toEqual(idsFrom(0, 2 * COUNT + 3));
});

test('offset paging counts every row', async () => {
  const api = await inTurn({ body: jsonl() }, { body: jsonl(COUNT) }, { body: '' });
  const run = await read(api, { paging: { type: 'offset', param: 'at' } });
  expect(api.requests.at(-1).query.get('at')).toBe(String(2 * COUNT));
  expect(run.rows).toEqual(idsFrom(0, 2 * COUNT));
});

test('since and the search for misspelt paths see every row', async () => {
  const items = new Map();
  const state = {
    read: async (key) => items.get(key),
    write: async (key, text, version) => Boolean(items.set(key, { text, version: version + 1 })),
  };
  const api = await inTurn({ body: `${jsonl()}{"id":9999,"notes":1}\n${jsonl(0, 200)}` });
  const job = {
    incremental: { value: 'item.id', start: 0 },
    output: { row: { n: 'item.notes' }, where: 'item.id > 2000' },
  };
  const run = await read(api, job, { state });
  expect(run.summary).toMatchObject({ status: 'succeeded', rows: 200 });
  expect([...items.values()].map(({ text }) => JSON.parse(text).value)).toEqual([9999]);
});

test('the rows of a large body that is not streamed keep their order', async () => {
  const api = await inTurn({ json: idsFrom(0, 170).map((id) => ({ id, note: 'x'.repeat(100_000) })) });
  const run = await read(api, { response: { as: 'json' }, output: {} });
  expect(run.rows.map(({ id }) => id)).toEqual(idsFrom(0, 170));
  expect(run.summary.rows).toBe(170);
});

test('a job that reads the whole body still sees all of it', async () => {
  const run = await read(await inTurn({ body: jsonl() }), { output: { row: '$count(body)', where: 'item.id = 0' } });
  expect(run.rows).toEqual([COUNT]);
});

test('an incremental value that no row has gives a warning', async () => {
  const run = await read(await inTurn({ body: jsonl() }), { incremental: { value: 'item.at', start: 0 } });
  expect(run.summary.warnings.join()).toContain('gave nothing');
});

test('the work file of a large body holds no credential that it echoes', async () => {
  const key = 'Zr81Qw-x9Lm-Tz64';
  const api = await inTurn({ body: `${jsonl()}{"id":"${key}"}\n` });
  const { runtime } = memoryRuntime({ secrets: { key } });
  const kept: string[] = [];
  const { files } = runtime.blobs;
  const set = files.set.bind(files);
  files.set = (name, bytes) => (kept.push(String(bytes)) ? set(name, bytes) : files);
  const request = { url: api.url, query: { key: '{{ secret.key }}' } };
  const job = parseJob({ request, response: { as: 'jsonl', items: 'body' }, output: { row: 'item.id' } });
  const endsAt = runtime.clock.now() + 900_000;
  const delivery = { id: 'm', endsAt, leaseUntil: endsAt };
  await startRun(runtime, { id: 'r', job, source: { records: [{}] }, folder: '' }, delivery);
  expect(String(files.get('rows.jsonl')).split('\n').slice(-3)).toEqual([`${COUNT - 1}`, '"***"', '']);
  expect(kept.filter((text) => text.length > 1e6).map((text) => text.includes(key))).toEqual([false]);
});
