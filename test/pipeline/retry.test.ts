import { expect, test } from 'vitest';
import { askedWait } from '../../shared/response/rate-limit/index.ts';
import { runJob } from '../engine/run-job.ts';
import { hangUp, inTurn, ok, redirect } from '../engine/serve.ts';

const cutShort = (_, response) =>
  void response.writeHead(200, { 'content-length': 9 }).write('cut', () => response.destroy());

test('waits double, and go through the queue', async () => {
  const api = await inTurn({ status: 503 });
  const run = await runJob({ request: { url: api.url }, retry: { delay: '1m', jitter: 0, maxDelay: '3m' } });
  expect(run.delays.map((ms) => Math.round(ms / 60_000))).toEqual([1, 2, 3]);
  expect(run.errors).toMatchObject([{ retries: 3, error: { kind: 'status', retryable: true } }]);
  expect(run.summary).toMatchObject({ requests: 4, retries: 3, statuses: { 503: 4 } });
});

const NOW = Date.UTC(2030, 0, 6, 12);
test.each([
  [503, { 'retry-after': '7' }, 7000],
  [503, { 'retry-after': 'Sun, 06 Jan 2030 12:00:09 GMT' }, 9000],
  [503, { 'retry-after': 'Sun Jan  6 12:00:09 2030' }, 9000],
  [503, { 'retry-after': 'in 2040' }, 0],
  [429, { 'x-ratelimit-reset': String(NOW / 1000 + 5) }, 5000],
  [429, { 'x-ratelimit-reset': '5' }, 5000],
  [503, { 'x-ratelimit-reset': '5', 'x-ratelimit-remaining': '9' }, 0],
  [429, { 'retry-after': '1', 'x-ratelimit-remaining': '4200', 'x-ratelimit-reset': '3000' }, 1000],
  [429, { 'retry-after': '1', 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '3000' }, 3_000_000],
  [429, { 'x-ratelimit-remaining': '4200', 'x-ratelimit-reset': '3000' }, 0],
  [429, { 'x-ratelimit-remaining': '1950', 'x-ratelimit-reset': '30' }, 0],
  [429, { 'x-ratelimit-remaining': '1950', 'x-ratelimit-reset': '5' }, 5000],
  [429, { 'x-ratelimit-remaining': '3', 'x-ratelimit-reset': '30' }, 30_000],
  [429, { 'x-ratelimit-limit': '2000', 'x-ratelimit-remaining': '150', 'x-ratelimit-reset': '30' }, 30_000],
  [429, { 'x-rate-limit-reset': String(NOW + 5000) }, 5000],
  [429, { 'ratelimit-reset': '5' }, 5000],
  [429, { ratelimit: 'limit=9, remaining=0, reset=5' }, 5000],
  [429, { ratelimit: '"day";r=70;t=9000, "minute";r=0;t=5' }, 5000],
  [429, { 'x-ratelimit-reset-after': '1.5', 'x-ratelimit-reset': String(NOW / 1000 + 9) }, 1500],
  [
    429,
    { 'x-ratelimit-remaining-tokens': '0', 'x-ratelimit-reset-tokens': '1m30s', 'x-ratelimit-reset-requests': '1h' },
    90_000,
  ],
  [429, { 'x-ratelimit-reset': '2030-01-06T12:01Z' }, 60_000],
  [429, { 'retry-after-ms': '250' }, 250],
])('%d with %j asks for %d ms', (status, headers, wait) => {
  expect(askedWait(status, headers, NOW)).toBe(wait);
});

test.each([
  ['a 429', [{ status: 429 }, ok], 2, undefined],
  ['a 503', [{ status: 503 }, ok], 1, 'status'],
  ['no answer', [hangUp, ok], 1, 'inDoubt'],
  ['half an answer', [cutShort, ok], 1, 'inDoubt'],
  ['a 303, then a 429', [redirect('/done', 303), { status: 429 }, ok], 1, undefined],
  ['a 303, then no answer', [redirect('/done', 303), hangUp, ok], 1, undefined],
])('a POST that gets %s', async (_, replies, posts, kind) => {
  const api = await inTurn(...replies);
  const run = await runJob({ request: { url: api.url, method: 'POST' }, retry: { delay: 0 } });
  expect([api.requests.filter(({ method }) => method === 'POST').length, run.kinds[0]]).toEqual([posts, kind]);
});

test('a POST is retried if it could not connect, or if the job lists network', async () => {
  const closed = await inTurn(ok);
  closed.server.close();
  const refused = await runJob({ request: { url: closed.url, method: 'POST' }, retry: { delay: 0 } });
  expect(refused.errors).toMatchObject([{ retries: 3, error: { kind: 'network' } }]);
  const api = await inTurn(hangUp, ok);
  const listed = await runJob({ request: { url: api.url, method: 'POST' }, retry: { delay: 0, on: ['network'] } });
  expect(listed.rows).toMatchObject([{ retries: 1 }]);
});

test('a GET whose body is cut short is retried', async () => {
  const api = await inTurn(cutShort, ok);
  expect((await runJob({ request: { url: api.url }, retry: { delay: 0 } })).rows).toMatchObject([{ body: ok.json }]);
});

const throttled = { errors: [{ extensions: { code: 'THROTTLED' } }] };
test.each([
  [{ status: 403, headers: { 'retry-after': '0' } }, 2],
  [{ status: 403, headers: { 'x-ratelimit-remaining': '0' } }, 2],
  [{ status: 403, json: { error: { errors: [{ reason: 'userRateLimitExceeded' }] } } }, 2],
  [{ status: 400, json: { __type: 'ThrottlingException' } }, 2],
  [{ json: throttled }, 2],
  [{ json: { ...throttled, data: { created: 1 } } }, 1],
  [{ status: 403, headers: { 'x-ratelimit-remaining': '41' } }, 1],
  [{ status: 400, json: { message: 'rate_limit must be a number' } }, 1],
])('a POST that is answered %j is sent %d times', async (reply, posts) => {
  const api = await inTurn(reply, ok);
  await runJob({ request: { url: api.url, method: 'POST' }, retry: { delay: 0 } });
  expect(api.requests.length).toBe(posts);
});

test('a rate limit in a 200 that outlasts the retries is no success', async () => {
  const api = await inTurn({ json: throttled });
  expect((await runJob({ request: { url: api.url }, retry: { delay: 0 } })).kinds).toEqual({ 0: 'rule' });
});

const inUse = { status: 409, json: { error: { code: 'idempotency_key_in_use' } } };
test.each([
  [[inUse, ok], 2, undefined],
  [[hangUp, { status: 409 }, ok], 3, undefined],
  [[inUse], 4, 'inDoubt'],
  [[{ status: 409, json: { error: 'That name is taken.' } }], 1, 'status'],
])('a 409 is retried only if the idempotency key is in use (%#)', async (replies, posts, kind) => {
  const api = await inTurn(...replies);
  const request = { url: api.url, method: 'POST', idempotencyKey: { header: 'Idempotency-Key' } };
  const run = await runJob({ request, retry: { delay: 0 } });
  expect([api.requests.length, run.kinds[0]]).toEqual([posts, kind]);
});
