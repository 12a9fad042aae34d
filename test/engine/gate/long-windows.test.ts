// A window that outlasts a record's retries, with no header to say when it ends.
import { expect, test } from 'vitest';
import { fixedWindow } from '../pace-model.ts';
import { runAgainstWindow } from './long-windows.ts';
import { runAgainst } from './run-against.ts';
import { numbered, runVirtually } from './virtual-run.ts';

test.each([false, true])('no record of a short run fails (on a new worker after each wait: %s)', async (isCold) => {
  for (let seed = 1; seed <= 12; seed++)
    expect({ seed, ...(await runAgainstWindow(seed, isCold)) }).toMatchObject({ seed, failed: 0 });
});

test.each([429, 503])('once a window has ended, even two records wait for the next (%i)', async (status) => {
  const run = await runAgainst({ api: fixedWindow(30, 60_000, 0), records: 62, concurrency: 16, refusal: { status } });
  expect(run.failed).toBe(0);
  expect(run.ms).toBeLessThan(140_000);
});

test.each([false, true])('lanes wait too, and draw few refusals (on new workers: %s)', async (isCold) => {
  const run = await runAgainst({ api: fixedWindow(1000, 60_000, 0), records: 1100, concurrency: 128, isCold });
  expect(run.failed).toBe(0);
  expect(run.shareRefused).toBeLessThan(0.2);
});

test('records that are always refused do not take every try from the others', async () => {
  const window = fixedWindow(20, 10_000, 0);
  const api = (now: number, endsAt: number, id: number) => id > 2 && window(now, endsAt, id);
  const run = await runAgainst({ api, records: 40, concurrency: 64 });
  expect(run.failed).toBe(3);
  expect(run.ms).toBeLessThan(30_000);
});

async function withLastRefused(count: number, retry: object = {}) {
  const answer = async ({ id, sleep }) => {
    await sleep(20);
    return { status: id < 50 ? 200 : 429 };
  };
  const job = { request: { url: 'https://api.example.com/{{ record.id }}' }, retry };
  const { summary, requests } = await runVirtually(job, { answer, records: numbered(50 + count) });
  expect(summary.records).toMatchObject({ succeeded: 50, failed: count });
  return { seconds: requests.at(-1)!.at / 1000, refusals: requests.length - 50 };
}

test('the last records fail after a minute if they are always refused', async () => {
  const { seconds, refusals } = await withLastRefused(20);
  expect(seconds).toBeGreaterThan(60);
  expect(seconds).toBeLessThan(140);
  expect(refusals).toBeLessThan(20 * 15);
});

test('fewer than 8 records only get their retries', async () => {
  expect(await withLastRefused(7)).toEqual({ seconds: expect.toSatisfy((seconds) => seconds < 10), refusals: 7 * 4 });
});

test('a job that writes retry.max gets exactly those tries', async () => {
  expect((await withLastRefused(20, { max: 2 })).refusals).toBe(20 * 3);
});

test.each([{ delay: '10ms' }, { timeout: '3s' }])('a job with retry %o gives up sooner', async (retry) => {
  expect((await withLastRefused(20, retry)).seconds).toBeLessThan(10);
});

test('a few seconds of refusals do not make a later bad record wait for a window', async () => {
  const api = (now: number, _: number, id: number) => id !== 999 && (now < 500 || now > 3500);
  const run = await runAgainst({ api, records: 1000, concurrency: 16 });
  expect([run.failed, run.endMs < 30_000]).toEqual([1, true]);
});

test('records wait for one of a few exports to end, though its polls are answered', async () => {
  const startedAt = new Map<number, number>();
  async function answer({ id, url, now, sleep }) {
    await sleep(2);
    const isRunning = (at = 0) => now - at < 15_000;
    if (url.pathname.startsWith('/start')) {
      if ([...startedAt.values()].filter(isRunning).length >= 5) return { status: 429 };
      startedAt.set(id, now);
    }
    await sleep(50);
    return { json: { id, done: !isRunning(startedAt.get(id)) } };
  }
  const job = {
    request: { url: 'https://api.example.com/start/{{ record.id }}', method: 'POST' },
    output: { row: 'body' },
    then: { request: { url: 'https://api.example.com/poll/{{ record.id }}' }, poll: { until: 'body.done' } },
  };
  expect((await runVirtually(job, { answer, records: numbered(20) })).summary.records.succeeded).toBe(20);
});
