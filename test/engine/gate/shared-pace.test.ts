import { expect, test } from 'vitest';
import { Limiter } from '../../../shared/engine/gate/limiter/limiter.ts';
import { SharedPace } from '../../../shared/engine/gate/pace/shared-pace.ts';
import { randomFrom } from '../../simulation/random.ts';
import { type Api, atOnce, bucket, fixedWindow, slidingWindow } from '../pace-model.ts';
import { runAgainst } from './run-against.ts';

test.each([
  ['so many at once', () => atOnce(10)],
  ['a token bucket', () => bucket(100, 10)],
  ['so many in a window', () => fixedWindow(200, 2000)],
])('lanes share a limit of %s', async (_, api) => {
  const runs = [];
  for (const seed of [1, 2, 3]) runs.push(await runAgainst({ api: api(), records: 3000, concurrency: 192, seed }));
  const mean = (key: string) => runs.reduce((sum, run) => sum + run[key], 0) / runs.length;
  expect(mean('failed')).toBe(0);
  expect(mean('ms') / 30_000).toBeLessThan(1.25);
  expect(mean('shareRefused')).toBeLessThan(0.1);
});

test('lanes do not send all of concurrency before the first refusals are back', async () => {
  const { shareRefused } = await runAgainst({ api: atOnce(5), records: 1000, concurrency: 256, refusalMs: 30 });
  expect(shareRefused).toBeLessThan(0.15);
});

test('lanes with no limit lose under half a second by starting gradually', async () => {
  const { ms } = await runAgainst({ api: () => true, records: 2560, concurrency: 128 });
  // Twenty rounds of requests, and the lanes start up to 400 ms apart.
  expect(ms).toBeLessThan(20 * 103 + 400 + 500);
});

test('lanes go back to their pace if requests are refused at any pace', async () => {
  const { chance } = randomFrom(1, 'noise');
  const records = 6000;
  const { ms } = await runAgainst({ api: () => !chance(0.2), records, concurrency: 128 });
  // At one request in flight for each lane, it would take 300 s.
  expect(ms).toBeLessThan(20_000);
});

test.each([
  [0.05, 100, 1],
  [0.05, 10, 4],
  [0.1, 1, 1],
])('lanes keep their pace if %f of requests get a 503 and answers take %i ms', async (share, latencyMs, seed) => {
  const { chance } = randomFrom(seed, 'noise');
  const work = { records: 12_000, concurrency: 256, latencyMs, seed };
  const { ms } = await runAgainst({ api: () => !chance(share), ...work, refusal: { status: 503 } });
  expect(ms).toBeLessThan(15_000);
});

test('lanes speed up once a limit is lifted, though one request in 100 is still refused', async () => {
  const [{ chance }, limit] = [randomFrom(1, 'noise'), atOnce(6)];
  const api: Api = (now, endsAt, id) => (now > 2000 || limit(now, endsAt, id)) && !chance(0.01);
  const { ms } = await runAgainst({ api, records: 8000, concurrency: 256, latencyMs: 10, refusal: { status: 503 } });
  expect(ms).toBeLessThan(15_000);
});

const WITH_WAIT = { status: 429, headers: { 'retry-after': '1' } };

test('lanes slow down together when refusals name a wait', async () => {
  const { ms, failed } = await runAgainst({ api: atOnce(10), records: 2000, concurrency: 256, refusal: WITH_WAIT });
  expect(failed).toBe(0);
  expect(ms / 20_000).toBeLessThan(1.7);
});

test.each([
  ['sliding', slidingWindow],
  ['fixed', fixedWindow],
])('no record fails when lanes are told to wait less than a %s window needs', async (_, window) => {
  const work = { records: 1500, concurrency: 256, latencyMs: 33, seed: 2 };
  const { failed } = await runAgainst({ api: window(60, 5000), ...work, refusal: WITH_WAIT });
  expect(failed).toBe(0);
});

test('lanes go back to their pace if some requests are told to wait at any pace', async () => {
  const { chance } = randomFrom(1, 'noise');
  const { ms } = await runAgainst({ api: () => !chance(0.05), records: 1500, concurrency: 128, refusal: WITH_WAIT });
  // At one request in flight for each lane, it would take 140 s.
  expect(ms).toBeLessThan(60_000);
});

test('a lane takes up the share of one that has ended', () => {
  const limiter = new Limiter({ atOnce: 6 }, SharedPace);
  for (const lanes of [3, 2]) limiter.hear({ lanes, heldUntil: 0 }, 0);
  expect(limiter.limit).toBe(9);
});

test('the 503s that began an outage are not taken for a limit', async () => {
  const api = (now: number) => now < 40 || now >= 2540;
  const { ms, failed } = await runAgainst({
    api,
    records: 600,
    concurrency: 16,
    latencyMs: 10,
    refusal: { status: 503 },
  });
  expect(failed).toBe(0);
  expect(ms / (2500 + (600 / 16) * 13)).toBeLessThan(1.25);
});
