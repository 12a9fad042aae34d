import { describe, expect, test } from 'vitest';
import type { Answer } from '../../shared/engine/gate/limiter/answer.ts';
import { Limiter } from '../../shared/engine/gate/limiter/limiter.ts';
import { randomFrom } from '../simulation/random.ts';
import { windowFromFirst } from './pace-cases.ts';
import { type Api, atOnce, bucket, fixedWindow, type Model, runModel, slidingWindow } from './pace-model.ts';

const answer = (kind: Answer['kind'], rest?: Partial<Answer>): Answer => ({
  kind,
  record: '',
  waitMs: 0,
  quotas: [],
  ...rest,
});

function expectNearIdeal(model: Model, idealMs: number) {
  const { ms, sent, refused, failed } = runModel(model);
  expect(failed).toBe(0);
  expect(ms / idealMs).toBeLessThan(1.25);
  expect(refused / sent).toBeLessThan(0.1);
}

describe.each([
  { concurrency: 16, jitter: 0, isRefusalSlow: false },
  { concurrency: 64, jitter: 0.5, isRefusalSlow: true },
])('with %o', (lane) => {
  test.each([1, 4, 15])('finds a limit of %i at once', (most) => {
    const [records, waves] = [1000 + 200 * most, 1000 / most + 200];
    for (const [latencyMs, waitMs] of [
      [25, 0],
      [100, 1000],
      [2000, 0],
    ] as const)
      expectNearIdeal({ ...lane, api: atOnce(most), records, latencyMs, waitMs }, waves * latencyMs);
  });

  test.each([
    ['a token bucket', () => bucket(100, 10)],
    ['a large token bucket', () => bucket(100, 100)],
    ['a fixed window', () => fixedWindow(100, 1000)],
    ['a sliding window', () => slidingWindow(100, 1000)],
  ])('finds the rate of %s', (_, api) => {
    for (const waitMs of [0, 1000]) expectNearIdeal({ ...lane, api: api(), records: 6000, waitMs }, 60_000);
  });

  test('waits out a window of a minute', () => {
    const { failed, ms, refused, sent } = runModel({ ...lane, api: slidingWindow(600, 60_000), records: 3000 });
    expect(failed).toBe(0);
    expect(ms).toBeLessThan(1.25 * 300_000);
    // Each window's end is found by trying.
    expect(refused / sent).toBeLessThan(0.12);
  });

  test.each([
    [4, 12],
    [12, 4],
  ])('follows a limit that goes from %i to %i', (first, then) => {
    const limit = (now: number) => (now < 20_000 ? first : then);
    expectNearIdeal({ ...lane, api: atOnce(limit), records: 3200 }, 40_000);
    expectNearIdeal({ ...lane, api: bucket((now) => 10 * limit(now), 10), records: 3200 }, 40_000);
  });

  test.each([0.02, 0.1, 0.2])('keeps its pace when %f of requests are refused by chance', (share) => {
    const random = randomFrom(1, 'refusals');
    const records = 150 * lane.concurrency;
    const { ms, failed } = runModel({ ...lane, api: () => !random.chance(share), records });
    expect(failed).toBe(0);
    expect(ms).toBeLessThan((1.25 * 15_000) / (1 - share));
  });

  test('learns nothing from records that are always refused, which fail after their usual tries', () => {
    const limiter = new Limiter();
    const result = runModel({ ...lane, limiter, api: (_now, _end, record) => record % 100 !== 50, records: 2000 });
    expect(result).toMatchObject({ failed: 20, refused: 80 });
    expect(limiter.save()).toBeUndefined();
  });
});

describe('in a short run, with requests that overtake each other', () => {
  const lane = { jitter: 0.2, networkMs: 2 };

  test.each([
    ['8 at once', () => atOnce(8), 80],
    ['a token bucket', () => bucket(50, 10), 50],
    ['a fixed window', () => fixedWindow(60, 1000), 60],
    ['a sliding window', () => slidingWindow(20, 1000), 20],
    ['a bucket with no burst', () => bucket(5, 1), 5],
  ])('finds the limit of %s, when each refusal names a wait of a second', (_, api, perSecond) => {
    const records = Math.max(400, 20 * perSecond);
    expectNearIdeal({ ...lane, api: api(), records, waitMs: 1000 }, (1000 * records) / perSecond);
  });

  test.each([2, 5, 20])('few are refused by a limit of %i a second', (perSecond) => {
    for (const api of [bucket(perSecond, 1), bucket(perSecond, perSecond), fixedWindow(perSecond, 1000)])
      expectNearIdeal({ ...lane, api, records: 500 }, 500_000 / perSecond);
  });
});

test.each([false, true])('a stretch of records that are always refused holds the rest up only briefly', (isFlaky) => {
  let isToBeRefused = isFlaky;
  const api: Api = (_now, _endsAt, record) => {
    if (record !== 3 || !isToBeRefused) return record < 400 || record >= 412;
    isToBeRefused = false;
    return false;
  };
  expect(runModel({ api, records: 1012 }).ms).toBeLessThan(20_000);
});

test.each([
  ['no limit', () => () => true, 160],
  ['a count', () => atOnce(8), 80],
  ['a rate', () => bucket(50, 10), 50],
])(
  'with %s, 40 records in a row that are always refused fail, and the rest keep their pace',
  (_, limitOf, perSecond) => {
    const limit = limitOf();
    const api: Api = (now, endsAt, record) => (record < 1000 || record >= 1040) && limit(now, endsAt, record);
    const { ms, failed } = runModel({ api, records: 2040, jitter: 0.2, networkMs: 1 });
    expect(failed).toBe(40);
    expect(ms).toBeLessThan((1.25 * 2_000_000) / perSecond);
  },
);

test('no record fails while a window outlasts the wait that its refusals name', () => {
  const lane = { concurrency: 32, latencyMs: 29, jitter: 0.1, networkMs: 0.5, waitMs: 1000 };
  expect(runModel({ ...lane, api: slidingWindow(200, 10_000), records: 1000 }).failed).toBe(0);
});

test('the requests that a count refused at the start are not suspected when they are refused again', () => {
  const lane = { concurrency: 64, latencyMs: 18, jitter: 0.1, networkMs: 2, waitMs: 1000 };
  expectNearIdeal({ ...lane, api: atOnce(5), records: 5200 }, 20_000);
});

test('finds a rate beside a count, and hands both on', () => {
  for (const waitMs of [0, 1000]) {
    const [limits, limiter] = [[atOnce(2), bucket(20, 20)], new Limiter()] as const;
    const api: Api = (...request) => limits.every((limit) => limit(...request));
    expectNearIdeal({ api, limiter, records: 1200, latencyMs: 20, jitter: 0.1, networkMs: 1, waitMs }, 60_000);
    // The run may end while it tries a faster pace.
    expect(limiter.save()).toMatchObject({ atOnce: 2, perSecond: expect.toSatisfy((rate) => rate > 15 && rate < 30) });
  }
});

test('a saved rate that no longer holds is left behind, and so is the count beside it', () => {
  const limiter = new Limiter({ atOnce: 2, perSecond: 5 });
  expect(runModel({ api: () => true, records: 3200, limiter }).ms).toBeLessThan(40_000);
});

test('a very slow pace that no longer holds is left behind within minutes', () => {
  const api = bucket((now) => (now < 600_000 ? 0.15 : 100), 2);
  expect(runModel({ api, records: 1000, concurrency: 8 }).ms).toBeLessThan(600_000 + 360_000);
});

test('finds the length of a window that starts with a request', () => {
  expectNearIdeal({ api: windowFromFirst(108, 6000), records: 1500, jitter: 0.1, networkMs: 1 }, 1_500_000 / 18);
});

test('records that are always refused do not pass for a lower limit', () => {
  const limit = atOnce(8);
  const api: Api = (now, endsAt, record) => record % 100 !== 50 && limit(now, endsAt, record);
  const { ms, failed } = runModel({ api, records: 3000, jitter: 0.2, networkMs: 1 });
  expect(failed).toBe(30);
  // The last of them waits 7 seconds for its retries.
  expect(ms).toBeLessThan(1.25 * (37_500 + 7000));
});

test.each([
  ['a count', () => atOnce(8), 80],
  ['a rate', () => bucket(40, 10), 40],
])('finds %s although some requests are refused by chance, or one record in 20 always is', (_, limitOf, perSecond) => {
  const random = randomFrom(1, 'refusals');
  for (const isRefused of [() => random.chance(0.05), (record) => record % 20 === 10]) {
    const limit = limitOf();
    const api: Api = (now, endsAt, record) => !isRefused(record) && limit(now, endsAt, record);
    expect(runModel({ api, records: 30 * perSecond, jitter: 0.2, networkMs: 1 }).ms).toBeLessThan(1.25 * 37_000);
  }
});

test.each([
  { most: 4, roundTripMs: 0, networkMs: 60 },
  { most: 10, roundTripMs: 40, networkMs: 40 },
])('finds a limit of $most at once, though requests overtake each other on a long way', ({ most, ...way }) => {
  const idealMs = (1000 * (100 + way.roundTripMs + way.networkMs / 2)) / most;
  const runs = Array.from({ length: 10 }, (_, seed) =>
    runModel({ ...way, api: atOnce(most), records: 1000, concurrency: 32, jitter: 0.3, seed }),
  );
  expect(runs.filter(({ ms, failed }) => failed > 0 || ms > 1.25 * idealMs)).toEqual([]);
  // A few runs in a hundred draw more refusals than the target allows, so this is their mean.
  expect(runs.reduce((sum, { refused, sent }) => sum + refused / sent, 0) / runs.length).toBeLessThan(0.1);
});

test('repeats that are refused while earlier ones are in flight leave the limit standing', () => {
  const limiter = new Limiter({ perSecond: 100 });
  const refuse = (record: number, now: number, isRepeat: boolean) =>
    limiter.answer(limiter.send(now, isRepeat), now + 1, answer('refused', { record: `${record}` }));
  const records = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
  const first = limiter.send(0, false);
  for (const record of records) refuse(record, 0, false);
  limiter.answer(first, 100, answer('accepted'));
  for (let now = 100; now < 500; now += 100) limiter.answer(limiter.send(now, false), now + 100, answer('accepted'));

  for (const _ of records.splice(0, 4)) limiter.send(500, true);
  for (const record of records) refuse(record, 510, true);
  expect(limiter.save()).toBeDefined();
});

test('an API that refuses everything gets the usual tries and few more', () => {
  const { failed, sent } = runModel({ api: () => false, records: 100 });
  expect(failed).toBe(100);
  expect(sent).toBeLessThan(420);
});

test('load shows at the eighth record, and not from a few failures', () => {
  const limiter = new Limiter();
  const stamps = Array.from({ length: 30 }, () => limiter.send(0, false));
  limiter.answer(limiter.send(0, false), 1, answer('accepted'));
  for (const stamp of stamps.slice(23)) expect(limiter.answer(stamp, 1, answer('failed'))).toBe(false);
  for (const stamp of stamps.slice(20, 23)) limiter.cancel(stamp);
  expect(limiter.limit).toBe(Infinity);
  const isLoad = stamps
    .slice(12, 20)
    .map((stamp, at) => limiter.answer(stamp, 1, answer('refused', { record: `${at}` })));
  expect(isLoad).toEqual([...Array(7).fill(false), true]);
  expect(limiter.limit).toBe(12);
  expect(limiter.readyAt(1)).toBe(Infinity);
  limiter.cancel(stamps[0]!);
  expect(limiter.readyAt(1)).toBeLessThanOrEqual(1);
});

test('says what it has found while that holds the run back, and hands it on', () => {
  const limiter = new Limiter();
  const { ms } = runModel({ api: atOnce(4), records: 120, limiter });
  expect(limiter.describe(ms)).toMatch(/^allows about [45] at once$/);
  expect(limiter.describe(ms + 5000)).toBeUndefined();
  const next = new Limiter(JSON.parse(JSON.stringify(limiter.save())));
  expect(runModel({ api: atOnce(4), records: 100, limiter: next, concurrency: 256 }).refused).toBeLessThan(15);
});

describe('quotas', () => {
  /** Windows of `ms` that each allow `most`, with resets rounded to seconds. */
  function counted(windows: [most: number, ms: number][], round = Math.ceil): Api {
    const used = new Map<string, number>();
    return (now) => {
      const quotas = windows.map(([most, ms]) => {
        const window = Math.floor((now + 300) / ms);
        const key = `${ms}/${window}`;
        used.set(key, (used.get(key) ?? 0) + 1);
        return { remaining: most - used.get(key)!, resetMs: round(((window + 1) * ms - now - 300) / 1000) * 1000 };
      });
      const isAccepted = quotas.every(({ remaining }) => remaining >= 0);
      return { isAccepted, quotas: quotas.map((quota) => ({ ...quota, remaining: Math.max(0, quota.remaining) })) };
    };
  }

  test.each([
    ['a second', () => counted([[40, 1000]]), 25_000],
    ['a minute, rounded down', () => counted([[200, 60_000]], Math.floor), 250_000],
    [
      'a second and a minute',
      () =>
        counted([
          [40, 1000],
          [400, 60_000],
        ]),
      125_000,
    ],
  ])('is never refused by a quota for %s', (_, api, idealMs) => {
    for (const jitter of [0, 0.5]) {
      const { refused, ms } = runModel({ api: api(), records: 1000, jitter });
      expect(refused).toBe(0);
      expect(ms / idealMs).toBeLessThan(1.25);
    }
  });

  test('a quota smaller than the concurrency refuses only requests that went before any answer', () => {
    expect(runModel({ api: counted([[5, 1000]]), records: 100, jitter: 0.5 })).toMatchObject({
      refused: 11,
      failed: 0,
    });
  });

  test.each([
    ['has plenty left', counted([[5000, 60_000]])],
    ['never falls', () => ({ isAccepted: true, quotas: [{ remaining: 3, resetMs: 60_000 }] })],
  ])('does not slow down for one that %s', (_, api) => {
    expect(runModel({ api, records: 1600 }).ms).toBe(10_000);
  });

  test('the next lease waits for the reset too', () => {
    const limiter = new Limiter();
    limiter.answer(limiter.send(0, false), 0, answer('accepted', { quotas: [{ remaining: 0, resetMs: 5000 }] }));
    const next = new Limiter(limiter.save());
    expect(next.readyAt(1)).toBe(5000);
    expect(next.describe(1)).toBe('has no requests left until 00:00:05 UTC');
  });
});
