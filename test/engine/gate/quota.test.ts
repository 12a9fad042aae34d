import { expect, test } from 'vitest';
import { askedWait, quotasIn } from '../../../shared/response/rate-limit.ts';
import { type Api, bucket, runModel } from '../pace-model.ts';
import { runAgainst } from './run-against.ts';
import { numbered, runVirtually } from './virtual-run.ts';

const NOW = Date.UTC(2030, 0, 6, 12);
const dateAt = (ms: number) => new Date(NOW + ms).toUTCString();

test.each([
  [{ 'x-hubspot-ratelimit-remaining': '7', 'x-hubspot-ratelimit-interval-milliseconds': '10000' }, 10_000],
  [{ 'x-ratelimit-remaining-minute': '7' }, 60_000],
  [{ 'x-rate-limit-remaining': '7', 'x-rate-limit-interval': '2s' }, 2000],
  [{ ratelimit: '"a";r=7', 'ratelimit-policy': '"a";q=10;w=5' }, 5000],
  [{ 'ratelimit-remaining': '7', 'ratelimit-limit': '10, 10;w=5' }, 5000],
  [{ 'ratelimit-remaining': '7', 'ratelimit-policy': '10;w=5, 99;w=60' }, undefined],
  [{ 'x-ratelimit-remaining-hour': '7' }, undefined],
  [{ 'x-ratelimit-remaining-minute': '7', 'ratelimit-remaining': '7', 'ratelimit-reset': '3' }, undefined],
])('%j gives a window of %s ms', (headers, windowMs) => {
  expect(quotasIn(headers, NOW)[0]).toEqual({ remaining: 7, windowMs });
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
