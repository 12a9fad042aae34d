// Limits that count a batch's records.
import { expect, test } from 'vitest';
import { randomFrom } from '../../simulation/random.ts';
import { bucket } from '../pace-model.ts';
import { numbered, runVirtually } from './virtual-run.ts';

/** The URL says how many records the batch has. */
function runBatches(records: number, size: number, takes: (now: number) => boolean, latencyMs: number, keys = {}) {
  const job = {
    request: { url: 'https://api.example.com/{{ $count(records) }}', method: 'POST' },
    batch: { size, results: 'body', retryIf: 'item.status = 429' },
    ...keys,
  };
  async function answer({ id: count, now, sleep }) {
    const json = Array.from({ length: count }, () => ({ status: takes(now) ? 201 : 429 }));
    await sleep(latencyMs);
    return { json };
  }
  return runVirtually(job, { answer, records: numbered(records) });
}

function perSecond(rate: number) {
  const api = bucket(rate, 100);
  return (now: number) => api(now, now, 0) === true;
}

test.each([
  [3000, 100],
  [1000, 50],
])('%d records that are taken at %d a second all get through', async (records, rate) => {
  const { summary, requests } = await runBatches(records, 100, perSecond(rate), 80);
  expect(summary.records.succeeded).toBe(records);
  expect(requests.at(-1)!.at).toBeLessThan((1250 * records) / rate);
});

test('retry.max counts every try, even one that got some through', async () => {
  const { requests } = await runBatches(300, 100, perSecond(10), 80, { retry: { max: 1 } });
  expect(requests).toHaveLength(5);
});

test('a record in a hundred that is turned away by chance does not slow the run', async () => {
  const { between } = randomFrom(1, 'locks');
  const { requests } = await runBatches(20_000, 50, () => between(1, 100) > 1, 500);
  expect(requests.at(-1)!.at).toBeLessThan(1.25 * (requests.length / 16) * 500);
});
