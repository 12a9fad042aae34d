import { expect, test } from 'vitest';
import { digestOf } from '../../../shared/engine/gate/key-item.ts';
import { mergeHolds } from '../../../shared/engine/gate/pacer.ts';
import { recordsChooseOrigin } from '../../../shared/engine/gate/record-origins.ts';
import { parseJob } from '../../../shared/job/index.ts';
import { checkRate } from '../../simulation/checks/check-requests.ts';
import { numbered, runVirtually } from './virtual-run.ts';

/** `answer` gives a request's `ms` and `headers`. */
async function run(job, records, { answer, ...options }: any) {
  const { summary, requests } = await runVirtually(job, {
    ...options,
    records,
    answer({ id, sleep }) {
      const { ms, headers } = answer(id);
      return sleep(ms).then(() => ({ headers }));
    },
  });
  expect(summary.records.succeeded).toBe(records.length);
  return requests;
}

const url = 'https://api.example.com/{{ record.id }}';

test('requests that have waited for the API still keep to the rate, with those of the next slots', async () => {
  // The first answer leaves no requests for a while, so the second's slot passes.
  for (const resetMs of [380, 580, 780]) {
    const spent = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset-ms': `${resetMs}` };
    const answer = (id: number) => ({ ms: 5, headers: id === 0 ? spent : {} });
    checkRate(await run({ request: { url }, rate: '5/s', concurrency: 1 }, numbered(6), { answer }), 200);
  }
});

test('a POST whose commit took nearly all of the invocation is left to the next', async () => {
  let isSlow = true;
  const writeMs = (text: string) => {
    if (!isSlow || !text.includes('"listed"')) return 0;
    isSlow = false;
    return 19_900;
  };
  const job = { request: { url, method: 'POST' }, connection: { timeout: '2s' }, concurrency: 1 };
  const requests = await run(job, numbered(2), { answer: () => ({ ms: 500 }), invocationMs: 20_000, writeMs });
  expect(isSlow).toBe(false);
  expect(requests.map(({ leftMs }) => leftMs >= 2000)).toEqual([true, true]);
});

test('an invocation that is always shorter than the timeout still sends', async () => {
  const job = { request: { url, method: 'POST' }, connection: { timeout: '1m' }, concurrency: 1 };
  expect(await run(job, numbered(3), { answer: () => ({ ms: 500 }), invocationMs: 20_000 })).toHaveLength(3);
});

test('commits that always take most of the invocation do not keep a POST back for ever', async () => {
  const writeMs = (text: string) => (text.includes('"listed"') ? 16_000 : 0);
  const job = { request: { url, method: 'POST' }, connection: { timeout: '10s' }, concurrency: 1 };
  expect(await run(job, numbered(2), { answer: () => ({ ms: 500 }), invocationMs: 20_000, writeMs })).toHaveLength(2);
});

const byHost = { request: { url: 'https://{{ record.host }}.example.com/{{ record.id }}' } };

test('a slow origin that has all the first records keeps to its share until the other is done', async () => {
  const records = numbered(300).map(({ id }) => ({ id, host: id < 100 ? 'slow' : 'quick' }));
  const requests = await run(byHost, records, { answer: (id) => ({ ms: id < 100 ? 6000 : 10 }) });
  const quick = requests.filter(({ id }) => id >= 100);
  expect(quick.at(-1)!.at).toBeLessThan(1000);
  expect(requests.filter(({ id, at }) => id < 100 && at < quick.at(-16)!.at)).toHaveLength(8);
});

test('a slow origin that has all the records gets all of concurrency', async () => {
  const records = numbered(480).map(({ id }) => ({ id, host: 'slow' }));
  const requests = await run(byHost, records, { answer: () => ({ ms: 2000 }) });
  expect(requests.at(-1)!.at).toBeLessThan(1.15 * 58_000);
});

test.each([
  ['{{ record.url }}', {}, true],
  ['https://{{ record.shop }}.example.com/orders', {}, true],
  ['{{ vars.base }}/orders', { base: 'https://{{ record.shop }}.example.com' }, true],
  ['{{ vars.base }}/orders/{{ record.id }}', { base: 'https://example.com' }, false],
  ['https://example.com?id={{ record.id }}', {}, false],
])('whether records choose the origin of %s, with %o', (url, vars, expected) => {
  expect(recordsChooseOrigin(parseJob({ request: { url }, vars }))).toBe(expected);
});

test('a hold that format 1 stored under its origin still counts, and loses that name', () => {
  const key = 'https://api.example.com tenant 7';
  expect(mergeHolds(0, { [key]: 9000 }, { [digestOf(key)]: 5000 })).toEqual({ [digestOf(key)]: 9000 });
});

test('POSTs keep to a slow rate when every worker is new and late, and a commit outlasts a slot', async () => {
  const job = { request: { method: 'POST', url: 'https://api.example.com/{{ record.id }}' }, rate: '1/10s' };
  const { summary, requests } = await runVirtually(job, {
    answer: () => ({ status: 200 }),
    records: numbered(6),
    isCold: true,
    queueMs: () => 3000,
    writeMs: () => 300,
  });
  expect(summary.records.succeeded).toBe(6);
  const gaps = requests.slice(1).map(({ at }, n) => at - requests[n].at);
  expect(Math.min(...gaps)).toBeGreaterThanOrEqual(10_000);
  expect(Math.max(...gaps)).toBeLessThan(15_000);
});
