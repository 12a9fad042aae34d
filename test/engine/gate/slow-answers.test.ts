// A server that queues requests, and never refuses one.
import { expect, test } from 'vitest';
import { QueueLimit } from '../../../shared/engine/gate/limiter/queue-limit.ts';
import { HttpFailure } from '../../../shared/transport/failure.ts';
import { randomFrom } from '../../simulation/random.ts';
import { numbered, runVirtually } from './virtual-run.ts';

const TIMEOUT_MS = 2000;

/** `msOf` gives how long the server takes over a request. */
function runWithTimeout(
  concurrency: number,
  records: number,
  msOf: (now: number, id: number) => number,
  isCold = false,
) {
  async function answer({ now, id, sleep }) {
    const ms = msOf(now, id);
    await sleep(Math.min(ms, TIMEOUT_MS));
    if (ms > TIMEOUT_MS) throw new HttpFailure('timeout', 'It sent no answer in time.', { sent: true });
  }
  const job = { request: { url: 'https://api.example.com/{{ record.id }}' }, concurrency };
  return runVirtually(job, { answer, records: numbered(records), isCold });
}

/** It also works through the requests that were given up on. */
function queue(workers: number, ms: number) {
  const freeAt = Array(workers).fill(0);
  return (now: number) => {
    const worker = freeAt.indexOf(Math.min(...freeAt));
    freeAt[worker] = Math.max(freeAt[worker], now) + ms;
    return freeAt[worker] - now;
  };
}

test.each([
  { workers: 4, ms: 200, concurrency: 64 },
  { workers: 1, ms: 200, concurrency: 16 },
  { workers: 1, ms: 400, concurrency: 32 },
  { workers: 2, ms: 100, concurrency: 64, isCold: true },
])(
  'no record fails at $concurrency at once, with $workers workers of $ms ms',
  async ({ workers, ms, concurrency, isCold }) => {
    const records = (120_000 * workers) / ms;
    const { summary, requests } = await runWithTimeout(concurrency, records, queue(workers, ms), isCold);
    expect(summary.records.failed).toBe(0);
    expect(requests.at(-1)!.at).toBeLessThan(1.25 * 120_000);
  },
);

test('answers that are slow at any pace do not lower it', async () => {
  const { between } = randomFrom(1, 'slow answers');
  const { requests } = await runWithTimeout(64, 3000, () => between(100, 2300));
  // About 3,500 requests of 1.2 s.
  expect(requests.find(({ id }) => id === 2999)!.at).toBeLessThan(1.25 * 65_000);
});

test('nor does a stretch of records that take about as long as the timeout', async () => {
  const { between } = randomFrom(1, 'heavy records');
  const { requests } = await runWithTimeout(64, 4000, (_, id) => (id >= 200 && id < 500 ? between(1200, 2300) : 70));
  // About 400 requests of 1.7 s, and 3,700 of 70 ms.
  expect(requests.find(({ id }) => id === 3999)!.at).toBeLessThan(1.25 * 15_000);
});

test('a limit rises if answers are just as slow with more in flight, and not if they get slower', () => {
  const limitAfter = (msAt: (inFlight: number) => number) => {
    const limit = new QueueLimit({ atOnce: 4, timeoutMs: TIMEOUT_MS });
    for (let sentAt = 0; sentAt < 300; sentAt++) {
      const endedAt = sentAt + msAt(limit.atOnce);
      limit.noteAccepted({ sentAt, endedAt, isRepeat: false, endpoint: '', refusal: undefined }, limit.atOnce - 1);
    }
    return limit.atOnce;
  };
  expect(limitAfter(() => 1200)).toBeGreaterThan(64);
  expect(limitAfter((inFlight) => 300 * inFlight)).toBeLessThan(7);
});
