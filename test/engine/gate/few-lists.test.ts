// A few long lists can take all that an API allows, with too few records refused for load to show.
import { expect, test } from 'vitest';
import { type Api, atOnce, bucket, slidingWindow } from '../pace-model.ts';
import { numbered, runVirtually } from './virtual-run.ts';

function runLists(lists: number, api: Api, { headers = {}, latencyMs = 100, pages = 100 } = {}) {
  const job = {
    request: { url: 'https://api.example.com/{{ record.id }}' },
    response: { items: 'body.data' },
    paging: { type: 'cursor', next: 'body.next', param: 'after' },
  };
  async function answer({ id, url, now, sleep }) {
    const isAccepted = api(now, now + latencyMs, id);
    await sleep(isAccepted ? latencyMs + 1 : 3);
    if (!isAccepted) return { status: 429, headers };
    const page = Number(url.searchParams.get('after'));
    return { json: { data: [{ id: `${id}/${page}` }], next: page + 1 < pages ? page + 1 : null } };
  }
  return runVirtually(job, { answer, records: numbered(lists) });
}

test.each([
  { limit: '1 at once', lists: 3, api: () => atOnce(1) },
  { limit: '2 at once', lists: 6, api: () => atOnce(2) },
  { limit: '1 at once', lists: 12, api: () => atOnce(1) },
  { limit: '10 a second', lists: 6, api: () => bucket(10, 2) },
  { limit: '2 at once, with Retry-After', lists: 3, api: () => atOnce(2), headers: { 'retry-after': '1' } },
  {
    limit: '3 a second, with Retry-After',
    lists: 6,
    api: () => slidingWindow(3, 1000),
    headers: { 'retry-after': '1' },
  },
])('$lists lists all end, against $limit', async ({ lists, api, headers }) => {
  const { rows, errors } = await runLists(lists, api(), { headers });
  expect([errors, rows.length]).toEqual([[], lists * 100]);
});

test('a last try waits for room, if answers take longer than all the retries', async () => {
  const { rows, errors } = await runLists(6, atOnce(2), { latencyMs: 10_000, pages: 1 });
  expect([errors, rows.length]).toEqual([[], 6]);
});

test('a list that is always refused has its four tries, and hardly slows the others', async () => {
  const { requests, summary } = await runLists(4, (_now, _endsAt, id) => id > 0);
  expect(requests.filter(({ id }) => id === 0)).toHaveLength(4);
  expect(summary.records).toMatchObject({ succeeded: 3, failed: 1 });
  expect(requests.at(-1)!.at).toBeLessThan(1.05 * 100 * 101);
});

test.each([{ deadline: '15s' }, { retry: { timeout: '10s' } }])(
  'a wait for room leaves time for every try, with %j',
  async (keys) => {
    async function answer({ id, tries, sleep }) {
      await sleep(id === 0 ? 14_000 : 3);
      return id === 1 && tries < 4 ? { status: 429 } : {};
    }
    const job = { request: { url: 'https://api.example.com/{{ record.id }}' }, ...keys };
    const { summary } = await runVirtually(job, { answer, records: numbered(2) });
    expect(summary.records.succeeded).toBe(2);
  },
);

test('repeats that wait for room do not keep a worker through a hold', async () => {
  async function answer({ id, tries, sleep }) {
    const isHolder = id === 0 && tries === 1;
    await sleep(isHolder ? 10_000 : 3);
    if (isHolder) return { status: 429, headers: { 'retry-after': '5' } };
    return id > 0 && tries < 4 ? { status: 429 } : {};
  }
  const job = { request: { url: 'https://api.example.com/{{ record.id }}' } };
  const { summary, deliveries } = await runVirtually(job, { answer, records: numbered(4) });
  expect([summary.records.succeeded, deliveries]).toEqual([4, 2]);
});
