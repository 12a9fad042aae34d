// Failures that don't say "too many requests" lower the pace only if that makes them rare.
import { expect, test } from 'vitest';
import { HttpFailure } from '../../../shared/transport/failure.ts';
import { randomFrom } from '../../simulation/random.ts';
import { atOnce, bucket } from '../pace-model.ts';
import { runAgainst } from './run-against.ts';
import { numbered, runVirtually } from './virtual-run.ts';

const broken = new HttpFailure('network', 'The server reset the connection.', { sent: true });

test.each([
  { sign: 'a 500', refusal: { status: 500 } },
  { sign: 'a 502', refusal: { status: 502 } },
  { sign: 'a broken connection', refusal: { breaksWith: broken } },
  { sign: 'a status in retry.on', refusal: { status: 529 }, keys: { retry: { on: [529] } } },
  { sign: 'a body that meets retry.if', refusal: { json: { busy: true } }, keys: { retry: { if: 'body.busy' } } },
])('a limit that shows as $sign is found', async ({ refusal, keys }) => {
  for (const api of [atOnce(4), bucket(40, 20)]) {
    const { ms, failed, shareRefused } = await runAgainst({ api, records: 800, concurrency: 16, refusal, keys });
    expect(failed).toBe(0);
    expect(shareRefused).toBeLessThan(0.1);
    expect(ms).toBeLessThan(1.25 * 20_000);
  }
});

test('most POSTs are spared, though each such failure is final', async () => {
  const keys = { request: { url: 'https://api.example.com/{{ record.id }}', method: 'POST' } };
  const { failed } = await runAgainst({
    api: atOnce(4),
    records: 800,
    concurrency: 16,
    refusal: { status: 500 },
    keys,
  });
  expect(failed).toBeLessThan(80);
});

test('records that always fail get their four tries and no more, and cost the others only a few seconds', async () => {
  const api = (_now: number, _endsAt: number, id: number) => id % 2 === 0;
  const { ms, requests } = await runAgainst({ api, records: 2000, concurrency: 16, refusal: { status: 500 } });
  expect(requests).toHaveLength(1000 + 4 * 1000);
  // With no trial, it takes 23 s, because only so many records may wait for a retry.
  expect(ms).toBeLessThan(23_000 + 5000);
});

test.each([
  { isCold: false, invocationMs: 890_000, times: 1.25 },
  { isCold: true, invocationMs: 60_000, times: 2 },
])('nor do stretches of them keep the pace low, with isCold $isCold', async ({ times, ...workers }) => {
  const { between } = randomFrom(1, 'stretches');
  async function answer({ id, sleep }) {
    await sleep(between(400, 600));
    return { status: id % 300 < 20 ? 500 : 200 };
  }
  const job = { request: { url: 'https://api.example.com/{{ record.id }}' }, concurrency: 64 };
  const { requests } = await runVirtually(job, { answer, records: numbered(9600), ...workers });
  // 11,520 requests, 64 at once.
  expect(requests.find(({ id }) => id === 9599)!.at).toBeLessThan(times * 90_000);
});

test('a server that fails by chance is soon called at full pace again', async () => {
  const { chance } = randomFrom(1, 'flaky');
  const { requests } = await runAgainst({
    api: () => !chance(0.3),
    records: 3000,
    concurrency: 16,
    refusal: { status: 500 },
  });
  expect(requests.filter(({ at }) => at >= 12_000 && at < 14_000).length).toBeGreaterThan(400);
});

test("a limit on a batch's items is found from batch.retryIf", async () => {
  const limit = bucket(200, 200);
  const job = {
    request: { url: 'https://api.example.com/1?count={{ $count(records) }}', method: 'POST' },
    batch: { size: 10, results: 'body', retryIf: 'item = 429' },
    output: { row: 'item' },
  };
  async function answer({ url, now, sleep }) {
    const json = Array.from({ length: url.searchParams.get('count') }, () => (limit(now, now, 0) ? 200 : 429));
    await sleep(100);
    return { json };
  }
  const { summary, requests } = await runVirtually(job, { answer, records: numbered(6000) });
  expect(summary.records.failed).toBe(0);
  expect(requests.at(-1)!.at).toBeLessThan(1.25 * 30_000);
});

test('a lower pace gets no credit for the end of a bad spell, so bad records do not keep it low', async () => {
  const api = (now: number, _endsAt: number, id: number) => id % 10 > 0 && (now < 3000 || now > 4500);
  const { ms } = await runAgainst({ api, records: 4000, concurrency: 16, refusal: { status: 500 } });
  expect(ms).toBeLessThan(1.25 * 25_000);
});

test('a limit that sets in after a good start is found too', async () => {
  const api = atOnce((now) => (now < 3000 ? 16 : 4));
  const { ms, failed } = await runAgainst({ api, records: 1300, concurrency: 16, refusal: { status: 500 } });
  expect([failed, ms < 1.25 * 23_500]).toEqual([0, true]);
});

test('a few failures long before do not keep a limit from being found', async () => {
  const limit = atOnce((now) => (now < 30_000 ? 16 : 4));
  let failures = 0;
  const api = (now: number, endsAt: number, id: number) => (id < 200 || ++failures > 10) && limit(now, endsAt, id);
  const { failed } = await runAgainst({ api, records: 5800, concurrency: 16, refusal: { status: 500 } });
  expect(failed).toBe(0);
});
