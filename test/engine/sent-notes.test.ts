// Several reruns of one run, in memory.
import { expect, test } from 'vitest';
import { rerunRequest } from '../../functions/rerun.ts';
import { startRun, wakeRun } from '../../shared/engine/index.ts';
import { parseJob } from '../../shared/job/index.ts';
import { isAlwaysIdempotent } from '../../shared/pipeline/idempotency.ts';
import { memoryRuntime } from './memory-runtime.ts';
import { serve } from './serve.ts';

/** Runs records a, b and c as `first`, against an API that refuses all but its list until it is mended. */
async function failedRun(jobAt: (url: string) => object, status = 400) {
  const health = { status };
  const api = await serve(({ path }, response) => {
    if (path === '/list') return { json: [{ id: 'child' }] };
    return health.status ? { status: health.status, json: {} } : void response.destroy();
  });
  const { runtime, sent, notices, skip } = memoryRuntime();
  async function start(request) {
    const delivery = { id: request.id, endsAt: Number.POSITIVE_INFINITY, leaseUntil: 8e15 };
    await startRun(runtime, request, delivery);
    for (let next = sent.shift(); next; next = sent.shift()) await wakeRun(runtime, next.wakeUp, delivery);
    return notices.find(({ run }) => run === request.id);
  }
  const records = ['a', 'b', 'c'].map((id) => ({ id, method: id === 'a' ? 'POST' : 'GET' }));
  const job = parseJob({ retry: false, ...jobAt(api.url) });
  await start({ id: 'first', job, source: { records }, folder: 'first/' });
  api.requests.length = 0;
  health.status = 200;
  async function rerun(earlier: string, run: string, keys = {}) {
    const asked = { caller: { run, job: '' }, earlier, inDoubt: false, ...keys };
    return start(await rerunRequest(runtime, { bucket: 'b', jobs: new Map() }, asked));
  }
  return { api, health, rerun, skip, sent: () => api.urls().sort().join(' ') };
}

const calling =
  (request = {}, rest = {}) =>
  (url: string) => ({ request: { url: `${url}/{{ record.id }}`, method: 'POST', ...request }, ...rest });

test('reruns share out the records, and one that is left nothing is refused', async () => {
  const { rerun, sent } = await failedRun(calling());
  await rerun('first', 'middle', { offset: 1, limit: 1 });
  expect((await rerun('first', 'same', { offset: 1, limit: 1 })).error.message).toContain('(middle)');
  expect(await rerun('first', 'rest')).toMatchObject({
    records: { succeeded: 2, skipped: 1 },
    warnings: [expect.stringContaining('(middle)')],
  });
  expect(sent()).toBe('/a /b /c');
  expect((await rerun('first', 'forced', { again: true })).records.succeeded).toBe(3);
});

test('two reruns at once send each record once', async () => {
  const { rerun, sent } = await failedRun(calling());
  await Promise.all([rerun('first', 'left'), rerun('first', 'right')]);
  expect(sent()).toBe('/a /b /c');
});

test('a rerun of a rerun sends what that one failed, and not what a cousin has sent', async () => {
  const { rerun, sent, health } = await failedRun(calling({}, { concurrency: 1, maxFailures: 0 }));
  health.status = 400;
  await rerun('first', 'second');
  health.status = 200;
  expect((await rerun('first', 'cousin')).records).toMatchObject({ succeeded: 2, skipped: 1 });
  expect((await rerun('second', 'third')).records).toMatchObject({ succeeded: 1, skipped: 2 });
  expect((await rerun('second', 'fourth')).error.kind).toBe('input');
  expect(sent()).toBe('/a /a /b /c');
});

test.each([
  ['GET', { method: 'GET' }, '/a /a /b /b /c /c'],
  ['a POST that is idempotent', { idempotent: true }, '/a /a /b /b /c /c'],
  ['a PUT that is not', { method: 'PUT', idempotent: false }, '/a /b /c'],
  ["each record's own method", { method: '{{ record.method }}' }, '/a /b /b /c /c'],
])('a second rerun goes by %s', async (_, request, expected) => {
  const { rerun, sent } = await failedRun(calling(request));
  for (const id of ['second', 'third']) await rerun('first', id);
  expect(sent()).toBe(expected);
});

test.each([
  [true, { type: 'link' }],
  [false, { type: 'url', next: 'body.next', request: { method: 'POST' } }],
  [false, { type: 'script', script: { next: { python: 'request.method = HttpMethod.POST' } } }],
])('it is %s that a GET with the paging %j is idempotent', async (expected, paging) => {
  expect(await isAlwaysIdempotent(parseJob({ request: { url: 'https://a.example' }, paging }))).toBe(expected);
});

test('a POST with an idempotency key is sent again only while the server would know the key', async () => {
  const { rerun, skip } = await failedRun(calling({ idempotencyKey: { header: 'Key', ttl: '1h' } }));
  await rerun('first', 'second');
  expect((await rerun('first', 'third')).requests).toBe(3);
  skip(3_600_000);
  expect((await rerun('first', 'fourth')).requests).toBe(0);
});

test.each([
  ['is still to be made', '{{ record.id }}'],
  ['failed', 'list'],
])('a POST by a child that %s counts', async (_, path) => {
  const { rerun, api } = await failedRun((url) => ({
    request: { url: `${url}/${path}` },
    then: { request: { url: `${url}/post`, method: 'POST' } },
  }));
  await rerun('first', 'second', { limit: 1 });
  expect((await rerun('first', 'third')).records).toMatchObject({ succeeded: 2, skipped: 1 });
  expect(api.requests.filter(({ method }) => method === 'POST')).toHaveLength(3);
});

test('a rerun that could not connect holds no record back', async () => {
  const closed = await serve(() => ({}));
  closed.server.close();
  const { rerun, sent } = await failedRun((url) => calling({}, { vars: { base: url } })('{{ vars.base }}'));
  expect((await rerun('first', 'second', { vars: { base: closed.url } })).records.failed).toBe(3);
  await rerun('first', 'third');
  expect(sent()).toBe('/a /b /c');
});

test('records in doubt are passed on, and then sent by one rerun only', async () => {
  const { rerun, sent } = await failedRun(calling(), 0);
  expect((await rerun('first', 'second')).records.skipped).toBe(3);
  await rerun('second', 'third', { inDoubt: true });
  expect((await rerun('first', 'fourth', { inDoubt: true })).error.message).toContain('(third)');
  expect(sent()).toBe('/a /b /c');
});

const ORDERED = { order: "'one'" };
const asChild = (url: string) => ({
  request: { url: `${url}/list` },
  response: { items: 'body' },
  then: { request: { url: `${url}/{{ parent.id }}`, method: 'POST' } },
  ...ORDERED,
});
const inBatches = (url: string) => ({
  request: { url: `${url}/{{ records[0].id }}`, method: 'POST' },
  batch: { size: 2 },
  ...ORDERED,
});

test.each([calling({}, ORDERED), inBatches, asChild])(
  'under order, nothing passes a record that another rerun failed (%#)',
  async (job) => {
    const { rerun, sent, health } = await failedRun(job);
    health.status = 400;
    await rerun('first', 'failing');
    health.status = 200;
    expect((await rerun('first', 'second')).records).toMatchObject({ skipped: 1, failed: 2 });
    expect((await rerun('second', 'third')).records).toMatchObject({ skipped: 1, failed: 2 });
    expect(sent()).toBe('/a');
    expect((await rerun('failing', 'mended')).records.succeeded).toBe(3);
  },
);

test.each([calling({}, ORDERED), inBatches, asChild])(
  'under order, the rest follow a record that another rerun delivered (%#)',
  async (job) => {
    const { rerun, api } = await failedRun(job);
    await rerun('first', 'trial', { limit: 1 });
    await rerun('first', 'rest');
    expect(api.urls().filter((url) => url !== '/list')).toEqual(['/a', '/b', '/c']);
  },
);
