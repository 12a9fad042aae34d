// An API may limit a parent's endpoint and its child's separately.
import { expect, test } from 'vitest';
import { Destinations } from '../../../shared/engine/gate/destinations.ts';
import { Endpoints } from '../../../shared/engine/gate/limiter/endpoints.ts';
import { Limiter } from '../../../shared/engine/gate/limiter/limiter.ts';
import { pacingBy } from '../../../shared/engine/gate/limiter/pacing.ts';
import { Redactor } from '../../../shared/secrets/redactor.ts';
import { bucket, fixedWindow } from '../pace-model.ts';
import { numbered, runVirtually } from './virtual-run.ts';

const CHILDREN = 20;

/** `reply` gives what differs from a plain success. */
function runChain(parents: number, reply: (isChild: boolean, now: number) => any, isCold = false) {
  const job = {
    request: { url: 'https://api.example.com/parents/{{ record.id }}' },
    response: { items: 'body' },
    then: { request: { url: 'https://api.example.com/children/{{ record.id }}' }, output: { row: 'status' } },
  };
  async function answer({ url, now, sleep }) {
    const given = reply(url.pathname.startsWith('/children'), now);
    await sleep(given?.status ? 3 : 100);
    return { json: numbered(CHILDREN), ...given };
  }
  return runVirtually(job, { answer, records: numbered(parents), isCold });
}

test.each([{}, { 'retry-after': '1' }])(
  "a low limit on parents fails none, and isn't the children's, with %j",
  async (headers) => {
    const limit = bucket(4, 2);
    const { rows, requests } = await runChain(200, (isChild, now) =>
      isChild || limit(now, now, 0) ? {} : { status: 429, headers },
    );
    expect(rows).toHaveLength(200 * CHILDREN);
    expect(requests.at(-1)!.at).toBeLessThan(1.5 * 50_000);
  },
);

test('one limit on both is found as one', async () => {
  const limit = fixedWindow(100, 5000);
  const { rows, summary, requests } = await runChain(60, (_, now) => (limit(now, now, 0) ? {} : { status: 429 }));
  expect(rows).toHaveLength(60 * CHILDREN);
  expect(summary.retries).toBeLessThan(0.1 * requests.length);
  expect(requests.at(-1)!.at).toBeLessThan(1.25 * 63_000);
});

test.each([false, true])("children don't wait for the parents' quota to be reset, with isCold %s", async (isCold) => {
  const used = new Map<number, number>();
  let [startedAt, childrenAtReset] = [0, 0];
  function reply(isChild: boolean, now: number) {
    startedAt ||= now;
    const window = Math.floor((now - startedAt) / 10_000);
    if (!isChild) used.set(window, (used.get(window) ?? 0) + 1);
    else if (window === 0) childrenAtReset++;
    const [size, left] = isChild ? [5000, 4000] : [20, 20 - used.get(window)!];
    const reset = Math.ceil((startedAt + 10_000 * (window + 1) - now) / 1000);
    const headers = {
      'x-ratelimit-limit': `${size}`,
      'x-ratelimit-remaining': `${left}`,
      'x-ratelimit-reset': `${reset}`,
    };
    return left < 0 ? { status: 429, headers } : { headers };
  }
  const { rows, summary } = await runChain(60, reply, isCold);
  expect([rows.length, summary.retries, childrenAtReset]).toEqual([60 * CHILDREN, 0, 20 * CHILDREN]);
});

test('one quota stays one though its size differs a little by endpoint, so nothing is refused', async () => {
  const used = new Map<number, number>();
  function reply(isChild: boolean, now: number) {
    const window = Math.floor(now / 10_000);
    used.set(window, (used.get(window) ?? 0) + 1);
    const left = 100 - used.get(window)!;
    const headers = {
      'x-ratelimit-limit': isChild ? '101' : '100',
      'x-ratelimit-remaining': `${Math.max(0, left)}`,
      'x-ratelimit-reset': `${Math.ceil(10 - (now % 10_000) / 1000)}`,
    };
    return left < 0 ? { status: 429, headers } : { headers };
  }
  const { rows, summary } = await runChain(30, reply);
  expect([rows.length, summary.retries]).toEqual([30 * CHILDREN, 0]);
});

test("a lane doesn't wait for room while only another run's requests are queued, since none of those would wake it", () => {
  const destinations = new Destinations(16, undefined);
  destinations.shared = new Map([['https://a ', pacingBy(new Limiter({ perSecond: 1 }))]]);
  const [shared] = ['https://a ', 'https://b '].map((holdKey) =>
    destinations.of({ holdKey, redactor: new Redactor() } as any, 'r'),
  );
  shared.queue.push({ ticket: {}, look() {} }, { ticket: {}, look() {} });
  expect(destinations.isFull(shared)).toBe(false);
  destinations.enter(shared);
  expect(destinations.isFull(shared)).toBe(true);
});

test('an endpoint whose records all fail is set apart until one gets through, but not while nothing else gets through', () => {
  const stamp = (endpoint: string, sentAt: number) => ({
    endpoint,
    sentAt,
    isRepeat: false,
    endedAt: sentAt,
    refusal: undefined,
  });
  const endpoints = new Endpoints();
  for (let at = 0; at < 20; at++) endpoints.noteFailure(stamp('bad', at), `${at}`);
  expect(endpoints.sharesLimiter('good')).toBe(true);
  for (let at = 20; at < 26; at += 2) {
    endpoints.noteAccepted(stamp('good', at), { status: 200, statusText: '', headers: {} }, []);
    endpoints.noteFailure(stamp('bad', at + 1), `${at}`);
  }
  expect([endpoints.sharesLimiter('good'), endpoints.sharesLimiter('bad')]).toEqual([false, true]);
  endpoints.noteAccepted(stamp('bad', 30), { status: 200, statusText: '', headers: {} }, []);
  expect([endpoints.sharesLimiter('good'), endpoints.owner]).toEqual([true, undefined]);
});
