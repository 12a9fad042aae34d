import { hash, randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { run as runLocally } from '../../shared/index.ts';
import { workspace } from '../cli/workspace.ts';
import { runJob } from '../engine/run-job.ts';
import { inTurn, serve } from '../engine/serve.ts';

const FILE = randomBytes(3000);
const ETAG = { etag: '"v1"' };

/** Serves `file` from where it is asked to, and hangs up after `step` bytes. */
const breaking =
  (file, step, given: any = ETAG, back = 0) =>
  ({ headers }, response) => {
    const from = headers.range ? Number(headers.range.match(/\d+/)[0]) - back : 0;
    const range = headers.range && { 'content-range': `bytes ${from}-${file.length - 1}/${file.length}` };
    response.writeHead(range ? 206 : 200, { 'content-length': file.length - from, ...given, ...range });
    if (file.length - from <= step) response.end(file.subarray(from));
    else response.write(file.subarray(from, from + step), () => setTimeout(() => response.destroy(), 20));
  };

const download = (api, job: any = {}, options = {}) =>
  runJob(
    {
      retry: { max: 1, delay: '1ms' },
      ...job,
      request: { url: api.url, ...job.request },
      response: { as: 'file', file: 'f', ...job.response },
    },
    options,
  );
const ranges = (api) => api.requests.map(({ headers }) => headers.range);

test.each([
  ['an ETag', FILE, 700, ETAG, 0],
  ['a date', FILE, 700, { etag: 'W/"v1"', 'last-modified': 'Mon, 01 Jan 2024 00:00:00 GMT' }, 0],
  ['ranges that start early', FILE, 700, ETAG, 100],
  ['several parts', randomBytes(12e6), 3.5e6, ETAG, 0],
])('a download with %s goes on across invocations, and looks like one reply', async (_, file, step, headers, back) => {
  const api = await serve(breaking(file, step, headers, back));
  const run = await download(api, {}, { hop: true });
  const sha256 = hash('sha256', file);
  expect(run.rows).toMatchObject([{ status: 200, retries: 0, file: { size: file.length, sha256 } }]);
  expect(run.rows[0].headers['content-length']).toBe(String(file.length));
  expect(run.rows[0].headers['content-range']).toBeUndefined();
  expect(hash('sha256', run.files.get('files/f')!)).toBe(sha256);
  expect(api.requests[1].headers['if-range']).toBe(headers['last-modified'] ?? '"v1"');
});

test.each([
  ['a 416', { status: 416 }],
  ['a 412', { status: 412 }],
  ['a 204', { status: 204 }],
  ['an empty 200', { headers: ETAG, body: '' }],
  [
    'a 200 of unknown length with only the rest',
    (_, response) => void response.writeHead(200, ETAG).end(FILE.subarray(700)),
  ],
  [
    'a 206 that is longer than its range',
    { status: 206, headers: { 'content-range': 'bytes 700-2999/3000', 'content-length': '3000' }, body: FILE },
  ],
  ['a 202', { status: 202, body: 'Wait.' }],
  ['a 200 as long as the rest', { headers: { 'content-length': '2300' }, body: FILE.subarray(700) }],
  ['a gap', { status: 206, headers: { 'content-range': 'bytes 2000-2999/3000' }, body: FILE.subarray(2000) }],
  ['another size', { status: 206, headers: { 'content-range': 'bytes 700-700/701' }, body: 'x' }],
  ['another ETag', { status: 206, headers: { etag: '"v2"', 'content-range': 'bytes 700-2999/3000' }, body: 'x' }],
])('after %s it starts again, as a retry', async (_, reply) => {
  const api = await inTurn(breaking(FILE, 700), reply, { body: FILE });
  const run = await download(api);
  expect(ranges(api)).toEqual([undefined, 'bytes=700-', undefined]);
  expect(run.rows).toMatchObject([{ retries: 1, file: { sha256: hash('sha256', FILE) } }]);
});

const rest = (status, headers, body = FILE.subarray(700)) => ({
  status,
  headers: { 'content-range': 'bytes 700-2999/3000', ...headers },
  body,
});

test('a 200 that names its range is taken as the rest', async () => {
  const run = await download(await inTurn(breaking(FILE, 700), rest(200, ETAG)));
  expect(run.rows).toMatchObject([{ retries: 0, file: { sha256: hash('sha256', FILE) } }]);
});

test('it starts again if a weak ETag changes under the same date', async () => {
  const dated = (etag) => ({ etag, 'last-modified': 'Mon, 01 Jan 2024 00:00:00 GMT' });
  const changed = rest(206, dated('W/"v2"'), randomBytes(2300));
  const run = await download(await inTurn(breaking(FILE, 700, dated('W/"v1"')), changed, { body: FILE }));
  expect(run.rows).toMatchObject([{ retries: 1, file: { sha256: hash('sha256', FILE) } }]);
});

test('it starts again if a body is longer than its range, in a file of unknown size', async () => {
  const unsized = (_, response) =>
    void response.writeHead(200, ETAG).write(FILE.subarray(0, 700), () => setTimeout(() => response.destroy(), 20));
  const tooLong = rest(206, { 'content-range': 'bytes 700-2999/*' }, FILE);
  const run = await download(await inTurn(unsized, tooLong, { body: FILE }));
  expect(run.rows).toMatchObject([{ retries: 1, file: { sha256: hash('sha256', FILE) } }]);
});

test('a part is no file, unless the job asked for it', async () => {
  const api = await serve(() => rest(206, ETAG));
  expect((await download(api)).kinds).toEqual({ 0: 'network' });
  const asked = await download(api, { request: { headers: { 'x-ms-range': 'bytes=700-' } } });
  expect(asked.rows).toMatchObject([{ file: { size: 2300 } }]);
});

test.each([
  ['no validator', {}, {}],
  ['a weak ETag', { etag: 'W/"v1"' }, {}],
  ['a POST', ETAG, { method: 'POST', idempotent: true }],
  ['a Range of its own', ETAG, { headers: { Range: 'bytes=5-' } }],
])('with %s no bytes are kept', async (_, headers, request: any) => {
  const api = await serve(breaking(FILE, 700, headers));
  const run = await download(api, { request });
  expect(run.kinds).toEqual({ 0: 'network' });
  expect(ranges(api)).toEqual([request.headers?.Range, request.headers?.Range]);
  expect(run.files.has('files/f')).toBe(false);
});

test('a server that ignores Range uses up the retries, and a rerun starts afresh', async () => {
  const api = await serve((_, response) => breaking(FILE, 700)({ headers: {} }, response));
  const run = await download(api);
  expect(run.kinds).toEqual({ 0: 'network' });
  expect(api.requests).toHaveLength(3);
  expect([...run.files.values()].join()).not.toContain('partBytes');
});

test('maxSize counts the whole file', async () => {
  const run = await download(await serve(breaking(FILE, 700)), { response: { maxSize: 2000 } });
  expect(run.kinds).toEqual({ 0: 'size' });
});

test('a finished folder keeps no part of a download that failed', async () => {
  const api = await inTurn(breaking(Buffer.alloc(20e6), 16e6), { status: 404 });
  const out = `${workspace().dir}/out`;
  const { summary } = await runLocally({ request: { url: api.url }, response: { as: 'file' } }, { out });
  expect(summary.records.failed).toBe(1);
  const sizes = readdirSync(out, { recursive: true }).map((name) => statSync(`${out}/${name}`).size);
  expect(Math.max(...sizes)).toBeLessThan(1e6);
});

test.each([
  ['any number of refusals if it gets further between them', { delay: '1ms' }, undefined],
  ['only the refusals that retry.max allows', { delay: '1ms', max: 3 }, 'status'],
])('a download outlasts %s', async (_, retry, kind) => {
  const part = breaking(FILE, 500);
  let count = 0;
  const api = await serve((request, response) => (++count % 2 ? part(request, response) : { status: 429 }));
  const run = await download(api, { retry });
  expect(run.kinds[0]).toBe(kind);
  expect(run.files.get('files/f')?.length).toBe(kind ? undefined : FILE.length);
});

test('a download that keeps having to start again runs out of retries', async () => {
  const part = breaking(FILE, 500);
  const api = await serve((request, response) => (request.headers.range ? { status: 416 } : part(request, response)));
  const run = await download(api, { retry: { delay: '1ms' } });
  expect([run.errors.length, api.requests.length]).toEqual([1, 8]);
});

test('a 200 of unknown length that begins with the saved bytes is the file', async () => {
  const whole = (_, response) => void response.writeHead(200, ETAG).end(FILE);
  const run = await download(await inTurn(breaking(FILE, 700), whole));
  expect(run.rows).toMatchObject([{ retries: 0, file: { sha256: hash('sha256', FILE) } }]);
});

test.each([{ 'content-range': 'bytes */3000' }, {}])(
  'a file of unknown size is whole only after a 416, with %j',
  async (atEnd) => {
    const api = await serve(({ headers }, response) => {
      if (!headers.range)
        return void response
          .writeHead(200, ETAG)
          .write(FILE.subarray(0, 700), () => setTimeout(() => response.destroy(), 20));
      const from = Number(headers.range.match(/\d+/)[0]);
      const body = FILE.subarray(from, from + 1000);
      if (body.length === 0) return { status: 416, headers: atEnd };
      return { status: 206, headers: { 'content-range': `bytes ${from}-${from + body.length - 1}/*` }, body };
    });
    expect((await download(api)).rows).toMatchObject([{ retries: 0, file: { sha256: hash('sha256', FILE) } }]);
  },
);

test("paging follows the first response's Link, which a 206 may leave out", async () => {
  const api = await inTurn(breaking(FILE, 700, { ...ETAG, link: '</next>; rel="next"' }), rest(206, ETAG), {
    body: 'x',
  });
  const run = await download(api, { paging: { type: 'link' }, response: { file: 'f{{ page }}' } });
  expect(run.rows.map(({ file }) => file.size)).toEqual([3000, 1]);
});

test.each(['csv', 'text'])('a part that nobody asked for is retried with as: %s too', async (as) => {
  const part = { status: 206, headers: { 'content-range': 'bytes 0-4/7' }, body: 'id\n1\n' };
  const api = await inTurn(part, { body: 'id\n1\n2\n' });
  const { rows } = await runJob({ request: { url: api.url }, response: { as }, retry: { delay: 0 } });
  expect(rows).toMatchObject([{ status: 200, retries: 1 }]);
});

test('a bare 416 does not end a file whose last range broke', async () => {
  const cut = (status: number, headers: object, from: number) => (_, response) =>
    void response
      .writeHead(status, headers)
      .write(FILE.subarray(from, from + 700), () => setTimeout(() => response.destroy(), 20));
  const api = await inTurn(
    cut(200, ETAG, 0),
    cut(206, { 'content-range': 'bytes 700-2999/*' }, 700),
    { status: 416 },
    { body: FILE },
  );
  expect((await download(api)).rows).toMatchObject([{ file: { sha256: hash('sha256', FILE) } }]);
});
