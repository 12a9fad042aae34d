import { expect, test } from 'vitest';
import { shownTime } from '../../../shared/core/units.ts';
import { askedWait, isRateLimited } from '../../../shared/response/rate-limit/index.ts';
import { quotasIn } from '../../../shared/response/rate-limit/quota-headers.ts';
import { type Api, atOnce, bucket, fixedWindow, runModel } from '../pace-model.ts';
import { runAgainst } from './run-against.ts';
import { numbered, runVirtually } from './virtual-run.ts';

const NOW = Date.UTC(2030, 0, 6, 12);
const dateAt = (ms: number) => new Date(NOW + ms).toUTCString();

test.each([
  [{ 'x-hubspot-ratelimit-remaining': '7', 'x-hubspot-ratelimit-interval-milliseconds': '10000' }, 10_000],
  [{ 'x-rate-limit-api-token-remaining': '7', 'x-rate-limit-api-token-interval-ms': '10000' }, 10_000],
  [{ 'x-ratelimit-remaining-minute': '7' }, 60_000],
  [{ 'x-minlimit-remaining': '7' }, 60_000],
  [{ 'x-rate-limit-remaining': '7', 'x-rate-limit-interval': '2s' }, 2000],
  [{ ratelimit: '"a";r=7', 'ratelimit-policy': '"a";q=10;w=5' }, 5000],
  [{ 'ratelimit-remaining': '7', 'ratelimit-limit': '10, 10;w=5' }, 5000],
  [{ 'ratelimit-remaining': '7', 'ratelimit-policy': '10;w=5, 99;w=60' }, undefined],
  [{ 'x-ratelimit-remaining-hour': '7' }, undefined],
  [{ 'x-ratelimit-remaining-minute': '7', 'ratelimit-remaining': '7', 'ratelimit-reset': '3' }, undefined],
])('%j gives a window of %s ms', (headers, windowMs) => {
  expect(quotasIn(headers, NOW)[0]).toEqual({ remaining: 7, windowMs });
});

test.each([
  { 'x-rate-limit-requests-left': '7', 'x-rate-limit-time-reset-ms': '5000' },
  { 'zendesk-ratelimit-tickets-index': 'total=100; remaining=7; resets=5' },
  { 'x-ratelimit-remaining': '7, 1900', 'x-ratelimit-reset': '5, 86400' },
  {
    'x-ratelimit-remaining': '7',
    'x-ratelimit-reset': 'Sun Jan 06 2030 13:00:05 GMT+0100 (Central European Standard Time)',
  },
  { 'x-ratelimit-remaining': '7', 'x-ratelimit-reset': 'Sun, 06 Jan 2030 07:00:05 EST' },
  { 'x-ratelimit-remaining': '7', 'x-ratelimit-reset': '2030-01-06 12:00:05' },
])('%j leaves 7 requests for 5 s', (headers) => {
  expect(quotasIn(headers, NOW)[0]).toEqual({ remaining: 7, resetMs: 5000 });
});

test("Shopify's bucket is a quota", () => {
  expect(quotasIn({ 'x-shopify-shop-api-call-limit': '32/40' }, NOW)).toEqual([{ remaining: 8, resetMs: 1000 }]);
});

test.each([-3_600_000, 30_000])('a reset goes by the clock of a server that is %d ms ahead', (ahead) => {
  const date = dateAt(ahead);
  const spent = { date, 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String((NOW + ahead) / 1000 + 5) };
  expect(quotasIn(spent, NOW)).toEqual([{ remaining: 0, resetMs: 5000 }]);
  expect(askedWait(429, { date, 'retry-after': dateAt(ahead + 5000) }, NOW)).toBe(5000);
});

test('a Date that is far behind does not lengthen a wait that makes sense by our clock', () => {
  const date = dateAt(-3_600_000);
  expect(quotasIn({ date, 'x-ratelimit-reset': String(NOW / 1000 + 5) }, NOW)).toEqual([{ resetMs: 5000 }]);
  expect(askedWait(429, { date, 'retry-after': dateAt(5000) }, NOW)).toBe(5000);
});

test('a Date that is old because of a slow body or a cache says nothing of the clock', () => {
  const headers = { date: dateAt(-20_000), 'x-ratelimit-reset': String(NOW / 1000 + 5) };
  expect(quotasIn(headers, NOW, NOW - 20_000)).toEqual([{ resetMs: 5000 }]);
  expect(quotasIn({ ...headers, age: '20' }, NOW)).toEqual([{ resetMs: 5000 }]);
});

/** `tell` gives what the headers say of the time. */
function counting(most: number, cost: number, countsUntil: (now: number) => number, tell): Api {
  let ends: number[] = [];
  return (now) => {
    ends = ends.filter((end) => end > now);
    const isAccepted = (ends.length + 1) * cost <= most && ends.push(countsUntil(now)) > 0;
    return { isAccepted, quotas: [{ remaining: most - ends.length * cost, ...tell(ends[0]! - now) }] };
  };
}

const fixed = (now: number) => (Math.floor(now / 2000 + 0.3) + 1) * 2000 - 600;
test.each([
  ['a fixed window with no reset', () => counting(50, 1, fixed, () => ({ windowMs: 2000 }))],
  [
    'a sliding window with no reset',
    () =>
      counting(
        50,
        1,
        (now) => now + 2000,
        () => ({ windowMs: 2000 }),
      ),
  ],
  ['points, of which a request takes 5', () => counting(253, 5, fixed, (resetMs) => ({ resetMs }))],
])('a quota is kept to, and used up, with %s', (_, api) => {
  for (const jitter of [0, 0.5]) {
    const { refused, ms } = runModel({ api: api(), records: 1000, jitter });
    expect(refused).toBe(0);
    expect(ms / 38_000).toBeLessThan(1.25);
  }
});

const toSpare = { 'x-ratelimit-limit': '2000', 'x-ratelimit-remaining': '1950', 'x-ratelimit-reset': '30' };

test("a limit on bursts is found, though its refusals name a larger quota's reset", async () => {
  const refusal = { status: 429, headers: toSpare };
  const { ms, failed } = await runAgainst({ api: bucket(20, 10), records: 600, concurrency: 16, refusal });
  expect(failed).toBe(0);
  expect(ms).toBeLessThan(1.25 * 30_000);
});

test("a record's last retry waits for that reset, in case the count is wrong", async () => {
  const refusal = { status: 429, headers: toSpare };
  const { failed, requests } = await runAgainst({ api: (now) => now > 30_000, records: 1, concurrency: 16, refusal });
  expect([failed, requests.length]).toEqual([0, 4]);
});

test('a long wait that a 429 names is given as the reason from its start to its end', async () => {
  let pace: string | undefined;
  const shownDuringWait: unknown[] = [];
  async function answer({ n, sleep }) {
    await sleep(100);
    if (n !== 50) return {};
    for (const ms of [1500, 28_000]) sleep(ms).then(() => shownDuringWait.push(pace));
    return { status: 429, headers: { 'retry-after': '30' } };
  }
  const job = { request: { url: 'https://api.example.com/{{ record.id }}' } };
  await runVirtually(job, { answer, records: numbered(800), onProgress: (progress) => (pace = progress.pace) });
  const reason = expect.stringMatching(/^api.example.com asked for a wait until \d\d:\d\d:\d\d UTC$/);
  expect([...shownDuringWait, pace]).toEqual([reason, reason, undefined]);
});

const told = (limit: number, remaining: number, reset?: number) => ({
  'x-ratelimit-limit': String(limit),
  'x-ratelimit-remaining': String(remaining),
  ...(reset !== undefined && { 'x-ratelimit-reset': String(reset) }),
});

test.each([
  ['so many at once', () => atOnce(10), {}, told(10, 0, 1)],
  ['so many at once, beside a large quota', () => atOnce(10), told(9000, 8000, 3000), told(10, 0, 1)],
  ['so many at once, with a reset that is a guess', () => atOnce(10), told(9000, 8000, 3000), told(0, 0, 40)],
  ['a bucket', () => bucket(100, 10), {}, told(100, 0, 1)],
  ['a window whose count has no reset', () => fixedWindow(100, 1000), told(100, 5), told(100, 0, 1)],
])('a limit is found that only its refusals tell of: %s', async (_, api, accepted, refused) => {
  const headersOf = (isAccepted: boolean) => (isAccepted ? accepted : refused);
  const { ms, failed, shareRefused } = await runAgainst({ api: api(), records: 3000, concurrency: 64, headersOf });
  expect(failed).toBe(0);
  expect(shareRefused).toBeLessThan(0.1);
  expect(ms).toBeLessThan(1.25 * 30_000);
});

test.each([
  ['no size', told(-1, 0, 0)],
  [
    'no size, second in a list',
    { 'x-ratelimit-limit': '900, 0', 'x-ratelimit-remaining': '899, 0', 'x-ratelimit-reset': '1, 9000' },
  ],
  ['a comma that marks thousands', { 'x-ratelimit-remaining': '4,000', 'x-ratelimit-reset': '60' }],
  ['a reset that is long past', told(100, 0, 1_600_000_000)],
  ['a reset that no run would wait for', told(100, 0, 20 * 86_400)],
])('a count of 0 with %s holds nothing back', async (_, headers) => {
  const { ms } = await runAgainst({ api: () => true, records: 160, concurrency: 16, headersOf: () => headers });
  expect(ms).toBeLessThan(1250);
});

test('records fail at once when a quota is used up for weeks', async () => {
  let left = 50;
  const headersOf = () => told(1000, Math.max(0, left), 20 * 86_400);
  const { failed, endMs } = await runAgainst({ api: () => left-- > 0, records: 150, concurrency: 16, headersOf });
  expect(failed).toBe(100);
  expect(endMs).toBeLessThan(2000);
});

test('a count that is rounded to thousands is not taken to cost a thousand a request', async () => {
  let tokens = 16_000;
  const headersOf = () => told(16_000, Math.round(--tokens / 1000) * 1000, 60);
  const { ms } = await runAgainst({ api: () => true, records: 12_800, concurrency: 64, headersOf });
  expect(ms).toBeLessThan(1.25 * 20_000);
});

test.each([60, 200])('a reset that says when a bucket is full is not waited for, with %d records', async (records) => {
  let [tokens, at] = [50, 0];
  function api(now: number) {
    [tokens, at] = [Math.min(50, tokens + (now - at) / 1000), now];
    return tokens >= 1 && tokens-- > 0;
  }
  const headersOf = (_, now: number) => told(50, Math.floor(tokens), Math.ceil(now / 1000 + 50 - tokens));
  const { ms, shareRefused } = await runAgainst({ api, records, concurrency: 16, headersOf });
  expect(shareRefused).toBe(0);
  expect(ms).toBeLessThan(1.25 * 1000 * (records - 50));
});

test.each([
  [403, { ...told(1000, 950, 3000), 'retry-after': '3000' }, false, 0],
  [500, { ...told(1000, 950, 3000), 'retry-after': '2999' }, false, 0],
  [403, { ...told(1000, 950), 'retry-after': '0' }, false, 0],
  [403, { ...told(1000, 950, 3000), 'retry-after': '60' }, true, 60_000],
  [403, { ...told(1000, 1, 3000), 'retry-after': '3000' }, true, 3_000_000],
  [403, { ...told(1000, 0, 3000), 'retry-after': '3000' }, true, 3_000_000],
  [429, { ...told(1000, 950, 3000), 'retry-after': '3000' }, true, 3_000_000],
])('a Retry-After that only repeats the reset asks for nothing: %d %j', (status, headers, isLimited, waitMs) => {
  expect([isRateLimited(status, headers, NOW), askedWait(status, headers, NOW)]).toEqual([isLimited, waitMs]);
});

test("AWS's XML says that a rate limit was passed", () => {
  expect(isRateLimited(400, {}, NOW, '<Error><Code>Throttling</Code></Error>')).toBe(true);
});

test('a wait until another day is shown with its date', () => {
  expect([shownTime(NOW + 5000, NOW), shownTime(NOW + 86_400_000, NOW)]).toEqual([
    '12:00:05 UTC',
    '2030-01-07 12:00:00 UTC',
  ]);
});

test('a quota of one request refuses only those that go before it is seen', async () => {
  let [window, left] = [-1, 0];
  function api(now: number) {
    const isNew = Math.floor(now / 2000) > window;
    [window, left] = [Math.floor(now / 2000), Math.ceil((2000 - (now % 2000)) / 1000)];
    return isNew;
  }
  const headersOf = () => told(1, 0, left);
  const { failed, requests } = await runAgainst({ api, records: 10, concurrency: 16, headersOf });
  expect([failed, requests.length]).toEqual([0, 19]);
});

test("a request's cost is learned, though quicker refusals say 0 first", () => {
  const { refused } = runModel({ api: counting(1000, 100, fixed, (resetMs) => ({ resetMs })), records: 200 });
  expect(refused).toBe(6);
});
