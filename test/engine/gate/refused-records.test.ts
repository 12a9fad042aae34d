// Records that the API always refuses, against an API that has a limit too.
import { expect, test } from 'vitest';
import { randomFrom } from '../../simulation/random.ts';
import { type Api, atOnce, bucket } from '../pace-model.ts';
import { runAgainst } from './run-against.ts';
import { runWithRefusedShare } from './scattered-records.ts';

const GOOD = 1000;

async function secondsWith(limit: Api, from: number, count: number, concurrency: number) {
  const api: Api = (now, endsAt, id) => (id < from || id >= from + count) && limit(now, endsAt, id);
  const { ms, failed } = await runAgainst({ api, records: GOOD + count, concurrency, mostMs: 300_000 });
  expect(failed).toBe(count);
  return ms / 1000;
}

test.each([
  ['a count', () => atOnce(8), 80],
  ['a rate', () => bucket(50, 10), 50],
])('a stretch at the start does not lower the pace that %s allows', async (_, limit, perSecond) => {
  expect(await secondsWith(limit(), 0, 200, 64)).toBeLessThan(GOOD / perSecond + 10);
});

test('a stretch in mid-run is waited out as a window of a minute, and then the pace comes back', async () => {
  expect(await secondsWith(bucket(50, 10), 300, 60, 16)).toBeLessThan(GOOD / 50 + 80);
});

test.each([200, 300])(
  'a stretch of %i, longer than a lane looks ahead, is given up on after 2 minutes',
  async (count) => {
    expect(await secondsWith(atOnce(4), 300, count, 8)).toBeLessThan(GOOD / 40 + 150);
  },
);

// Here a good record may get through in mid-wait, which starts the wait over.
test('a stretch that ends about where a lane stops looking ahead costs at most two waits', async () => {
  expect(await secondsWith(atOnce(4), 300, 150, 8)).toBeLessThan(GOOD / 40 + 240);
});

test('the retries of one record in five do not pass for a far lower limit', async () => {
  const runs = [];
  for (let seed = 1; seed <= 5; seed++) runs.push(await runWithRefusedShare(0.2, seed));
  expect(runs.map(({ lost }) => lost)).toEqual([0, 0, 0, 0, 0]);
  expect(runs.map(({ ratio }) => ratio).sort((a, b) => a - b)[2]).toBeLessThan(3);
});

test('nor do those of one record in three', async () => {
  for (let seed = 1; seed <= 4; seed++) {
    const { lost, ratio } = await runWithRefusedShare(0.33, seed);
    expect([lost, ratio]).toEqual([0, expect.toSatisfy((times) => times < 8)]);
  }
});

test('with refusals by chance too, the pace still falls once only repeats are left', async () => {
  for (let seed = 1; seed <= 5; seed++) {
    const [{ chance }, limit] = [randomFrom(seed, 'n'), bucket(5, 5)];
    const api: Api = (...request) => !chance(0.15) && limit(...request);
    expect((await runAgainst({ api, records: 100, concurrency: 64, seed })).failed).toBe(0);
  }
});
