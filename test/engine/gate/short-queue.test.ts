// At a slow pace, a request is made up and logged only shortly before it goes.
import { expect, test } from 'vitest';
import { bucket } from '../pace-model.ts';
import { numbered, runVirtually } from './virtual-run.ts';

/** 600 POSTs, 64 at once, against 5 a second. Gives the most of each figure from when the pace has been found. */
async function runSlowly(headers = {}, msOf = (_id: number) => 100) {
  const limit = bucket(5, 10);
  const most = { ageMs: 0, idleMs: 0, logged: 0, stored: 0 };
  let [startedAt, elapsedMs] = [0, 0];
  const note = (name: keyof typeof most, value: number) => {
    if (elapsedMs > 25_000) most[name] = Math.max(most[name], value);
  };
  async function answer({ id, url, now, sleep }) {
    startedAt ||= now;
    note('idleMs', now - startedAt - elapsedMs);
    elapsedMs = now - startedAt;
    note('ageMs', now - 1000 * Number(url.searchParams.get('at')));
    const isAccepted = limit(elapsedMs, 0, id);
    await sleep(isAccepted ? msOf(id) : 2);
    return isAccepted ? {} : { status: 429, headers };
  }
  function writeMs(text: string) {
    note('logged', text.split('"listed":').length - 1);
    note('stored', text.split('"notBefore":').length - 1);
    return 6;
  }
  const request = { url: 'https://api.example.com/{{ record.id }}?at={{ timestamp }}', method: 'POST' };
  const job = { request, concurrency: 64, output: { row: 'status' } };
  const { rows } = await runVirtually(job, { answer, writeMs, records: numbered(600) });
  expect(rows).toHaveLength(600);
  return { ...most, elapsedMs };
}

test('its timestamp is fresh, and a crash would leave few in doubt', async () => {
  const { ageMs, logged, elapsedMs } = await runSlowly();
  // A timestamp is rounded down to seconds.
  expect(ageMs).toBeLessThan(4000);
  expect(logged).toBeLessThan(16);
  expect(elapsedMs).toBeLessThan(1.1 * 118_000);
});

test('the pace is kept up while answers are slow to come', async () => {
  const { idleMs } = await runSlowly({}, (id) => (id >= 300 && id < 320 ? 10_000 : 100));
  expect(idleMs).toBeLessThan(3000);
});

test("polls don't keep new records from starting", async () => {
  const limit = bucket(5, 10);
  const readyAt = new Map();
  async function answer({ id, now, sleep }) {
    const isAccepted = limit(now, 0, id);
    await sleep(isAccepted ? 100 : 2);
    if (isAccepted && !readyAt.has(id)) readyAt.set(id, now + 60_000);
    return isAccepted ? { json: { done: now >= readyAt.get(id) } } : { status: 429 };
  }
  const poll = { until: 'body.done', every: '1s', timeout: '1h' };
  const job = { request: { url: 'https://api.example.com/{{ record.id }}' }, concurrency: 64, poll };
  const { rows, requests } = await runVirtually(job, { answer, records: numbered(300) });
  expect(rows).toHaveLength(300);
  expect(requests.length).toBeLessThan(5 * 300);
});

test("a hold on the parents doesn't keep their children on another origin waiting", async () => {
  const job = {
    request: { url: 'https://api.example.com/{{ record.id }}' },
    response: { items: 'body' },
    then: { request: { url: 'https://files.example.com/{{ record.id }}' } },
  };
  async function answer({ id, tries, sleep }) {
    await sleep(id === 1 ? 2 : 100);
    return id === 1 && tries === 1 ? { status: 429, headers: { 'retry-after': '600' } } : { json: [{ id: 7 }] };
  }
  const { requests } = await runVirtually(job, { answer, records: numbered(2) });
  expect(requests.find(({ id }) => id === 7)!.at).toBeLessThan(1000);
});

test('no more records are read during a wait that holds them all back', async () => {
  const { stored } = await runSlowly({ 'retry-after': '1' });
  expect(stored).toBeLessThan(2 * 64);
});
