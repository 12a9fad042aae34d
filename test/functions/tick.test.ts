import { expect, test } from 'vitest';
import { admitTick } from '../../functions/tick.ts';
import { stubApi } from '../engine/stub-api.ts';
import { memoryStack } from './memory-stack.ts';

/** A ledger in which no run is ever created, as when a worker dies just after taking its turn. */
function setUp() {
  const items = new Map<string, { version: number; text: string }>();
  const time = { now: 0 };
  const ledger = {
    read: async (key: string) => items.get(key),
    async write(key: string, text: string, expected: number) {
      return (items.get(key)?.version ?? 0) === expected && Boolean(items.set(key, { version: expected + 1, text }));
    },
  };
  const runtime: any = { ledger, clock: { now: () => time.now } };
  async function starts(id: string, schedule = 0) {
    const request: any = { id, job: { name: 'nightly', enabled: true, definition: {} } };
    return (await admitTick(runtime, request, schedule, { leaseUntil: time.now + 1000 } as any)).job.enabled;
  }
  return { starts, time };
}

test('of ticks that race, one starts, with its duplicate', async () => {
  const { starts } = setUp();
  expect(await Promise.all(['a', 'b', 'a', 'c'].map((id) => starts(id)))).toEqual([true, false, true, false]);
});

test('a tick that never made its run holds the turn only while its worker may be alive', async () => {
  const { starts, time } = setUp();
  await starts('a');
  time.now = 999;
  expect(await starts('b')).toBe(false);
  time.now = 1000;
  expect([await starts('c'), await starts('a')]).toEqual([true, false]);
});

test("a job's schedules don't hold each other up", async () => {
  const { starts } = setUp();
  expect([await starts('a', 0), await starts('b', 1)]).toEqual([true, true]);
});

/** Gives the status of a tick that comes just after the last one's worker has made the call that `isCall` picks. */
async function tickAfter(port, method, isCall, more = {}) {
  const job = { name: 'nightly', request: { url: 'https://api.example.com/1' }, schedule: [{ cron: '0 3 * * *' }] };
  const { runtime, notices, deliver } = memoryStack({ ...job, ...more });
  Object.assign(runtime, { sendHop: stubApi(() => ({})) });
  const tick = (day) => deliver({ job: 'nightly', tick: { schedule: 0, at: `2026-03-0${day}T03:00:00Z` } });
  const real = runtime[port][method];
  runtime[port][method] = async (...given) => {
    const result = await real(...given);
    if (!isCall(given[0])) return result;
    runtime[port][method] = real;
    await tick(2);
    return result;
  };
  await tick(1);
  return notices.find(({ run }) => run.includes('20260302')).status;
}

test("a tick that comes as soon as the last one's summary is out starts", async () => {
  expect(await tickAfter('blobs', 'create', (location) => location.endsWith('summary.json'))).toBe('succeeded');
  expect(await tickAfter('notifier', 'notify', () => true, { output: { files: false } })).toBe('succeeded');
});

test('one that comes while the last is moving its since is skipped', async () => {
  const more = {
    incremental: { value: 'body.id', start: 0 },
    request: { url: 'https://api.example.com/1?since={{ since }}' },
  };
  expect(await tickAfter('ledger', 'write', (key) => key.startsWith('#since'), more)).toBe('skipped');
});
