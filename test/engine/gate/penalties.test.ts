// APIs that punish a client for passing their limit, or have a bad spell. The pace must not stay far too low after that.
import { expect, test } from 'vitest';
import { randomFrom } from '../../simulation/random.ts';
import { bucket, countingWindow, fixedWindow, withLockOut } from '../pace-model.ts';
import { runAgainst } from './run-against.ts';

test.each([
  { api: 'counts refused requests too', make: () => countingWindow(50, 1000), idealS: 30 },
  { api: 'locks a client out for 5 s', make: () => withLockOut(fixedWindow(50, 1000), 5000), idealS: 35 },
  {
    api: 'allows a tenth as much for 10 s',
    make: () => bucket((now) => (now > 5000 && now < 15_000 ? 5 : 50), 25),
    idealS: 39,
  },
])('a run is near the ideal against an API that $api', async ({ make, idealS }) => {
  const { ms, failed } = await runAgainst({ api: make(), records: 1500, concurrency: 16 });
  expect(failed).toBe(0);
  expect(ms / 1000).toBeLessThan(1.25 * idealS);
});

test('a lock-out of 30 s is met at most three times', async () => {
  const api = withLockOut(fixedWindow(5, 1000), 30_000);
  const { ms, failed } = await runAgainst({ api, records: 600, concurrency: 16 });
  expect(failed).toBe(0);
  expect(ms).toBeLessThan(120_000 + 4 * 30_000);
});

test.each([0.3, 0.7, 0.9])(
  'the pace is soon back after 10 s in which a share of %d is refused by chance',
  async (share) => {
    for (let seed = 1; seed <= 3; seed++) {
      const { chance } = randomFrom(seed, 'bad spell');
      const api = (now: number) => now < 3000 || now > 13_000 || !chance(share);
      const { ms, failed } = await runAgainst({ api, records: 1600, concurrency: 16, latencyMs: 200, seed });
      expect(failed).toBe(0);
      // The work takes 20 s.
      expect(ms).toBeLessThan(20_000 + 10_000 + 10_000);
    }
  },
);

test('30 s of refusals under a limit that has held are not taken for a lock-out', async () => {
  for (let seed = 1; seed <= 6; seed++) {
    const limit = fixedWindow(30, 1000);
    const api = (now: number, endsAt: number, id: number) => (now < 20_000 || now > 50_000) && limit(now, endsAt, id);
    const { ms, failed } = await runAgainst({ api, records: 2400, concurrency: 16, seed });
    expect([failed, ms < 1.25 * 110_000]).toEqual([0, true]);
  }
});
