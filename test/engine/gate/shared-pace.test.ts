import { expect, test } from 'vitest';
import { randomFrom } from '../../simulation/random.ts';
import { atOnce, bucket } from '../pace-model.ts';
import { runAgainst } from './run-against.ts';

test.each([
  ['so many at once', () => atOnce(10), 15_000],
  ['a token bucket', () => bucket(100, 10), 15_000],
])('lanes share a limit of %s', async (_, api, idealMs) => {
  const { ms, shareRefused, failed } = await runAgainst({ api: api(), records: 1500, concurrency: 192 });
  expect(failed).toBe(0);
  expect(ms / idealMs).toBeLessThan(1.25);
  expect(shareRefused).toBeLessThan(0.2);
});

test('lanes go back to their pace if requests are refused at any pace', async () => {
  const { chance } = randomFrom(1, 'noise');
  const records = 6000;
  const { ms } = await runAgainst({ api: () => !chance(0.2), records, concurrency: 128 });
  // At one request in flight for each lane, it would take 300 s.
  expect(ms).toBeLessThan(20_000);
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
