// stored-events.json is what the released worker left in its table, queue and bucket after one message for each of
// seven POSTs. The message of the run "id" had the id "m-id" on the queue.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { handleMessage } from '../../functions/handle-message.ts';
import { readMessage } from '../../functions/read-message.ts';
import { ledgerPace } from '../../shared/adapters/fs/pace.ts';
import { MINUTE } from '../../shared/core/units.ts';
import { parseJob } from '../../shared/job/index.ts';
import { memoryRuntime } from '../engine/memory-runtime.ts';
import { stubApi } from '../engine/stub-api.ts';

const { now, jobs, messages, wakeUps, items, rates, files } = JSON.parse(
  readFileSync(new URL('stored-events.json', import.meta.url), 'utf8'),
);

async function upgraded() {
  const { runtime, sent, notices, skip } = memoryRuntime({ networks: ['127.0.0.0/8'] });
  const { ledger, blobs, clock } = runtime;
  const posts: number[] = [];
  const sendHop = stubApi((id) => void posts.push(id));
  Object.assign(runtime, { sendHop, pace: ledgerPace(ledger, clock), savesWrites: true, retentionMs: 86_400_000 });
  skip(now - Date.now());
  for (const [key, text] of Object.entries<string>({ ...items, ...rates })) await ledger.write(key, text, 0);
  for (const [location, text] of Object.entries<string>(files)) await blobs.put(location, Buffer.from(text));
  const deployed = new Map(jobs.map((job) => [job.name, { job: parseJob(job) }]));
  const stack: any = { bucket: 'data', inputBuckets: [], outputBuckets: [], jobs: deployed };
  let count = 0;
  function deliver(body: string | object, id = `new-${++count}`) {
    const message = readMessage(typeof body === 'string' ? body : JSON.stringify(body), id, stack);
    const endsAt = clock.now() + 15 * MINUTE;
    return handleMessage(runtime, stack, message, { id, endsAt, leaseUntil: endsAt, leaseMs: 45_000 }, 2);
  }
  async function drain() {
    for (let next = sent.shift(); next; next = sent.shift()) {
      skip(next.delayMs + 1000);
      await deliver(next.wakeUp);
    }
  }
  return { deliver, drain, posts, notices, skip, runtime };
}

test.each([
  ['waiting', 1],
  ['paced', 6],
])('the %s POST is sent once, at its time, though its message and wake-up both come', async (run, id) => {
  const { deliver, drain, posts, notices } = await upgraded();
  await deliver(messages[run], `m-${run}`);
  await deliver(wakeUps[run]);
  expect(posts).toEqual([]);
  await drain();
  expect(posts).toEqual([id]);
  expect(notices).toMatchObject([{ run, status: 'succeeded' }]);
});

test('a logged POST keeps its long lease, and then is in doubt and not sent again', async () => {
  const { deliver, drain, posts, notices, skip } = await upgraded();
  skip(14 * MINUTE);
  expect(await deliver(messages.sending, 'm-sending')).toMatchObject({ acknowledge: false });
  skip(2 * MINUTE);
  expect(await deliver(messages.sending, 'm-sending')).toEqual({ acknowledge: true });
  await drain();
  expect(notices).toMatchObject([{ status: 'failed', result: { error: { kind: 'inDoubt' } } }]);
  await deliver({ rerun: { run: 'sending' } });
  expect(posts).toEqual([]);
});

test('a failed POST is sent by the first of two reruns', async () => {
  const { deliver, posts, notices } = await upgraded();
  for (const id of ['a', 'b']) await deliver({ id, rerun: { run: 'failed' } });
  expect([posts, notices.map(({ status }) => status)]).toEqual([[3], ['succeeded', 'failed']]);
});

test('a failed run that kept no records says so when it is rerun', async () => {
  const { deliver, posts, notices } = await upgraded();
  await deliver({ rerun: { run: 'failed-no-files' } });
  expect([posts, notices[0].error.message]).toEqual([[], expect.stringContaining('its records were not kept')]);
});

test.each(['succeeded', 'failed', 'failed-no-files'])('a late copy of the %s message sends nothing', async (run) => {
  const { deliver, posts, notices } = await upgraded();
  for (const id of [`m-${run}`, 'copy']) expect(await deliver(messages[run], id)).toEqual({ acknowledge: true });
  expect([posts, notices]).toEqual([[], []]);
});

test('the id of a refused message is still free', async () => {
  const { deliver, posts } = await upgraded();
  await deliver({ ...JSON.parse(messages.refused), job: 'hook' });
  expect(posts).toEqual([7]);
});

test('a run of a later format is left alone, with an error that says so', async () => {
  const { deliver, runtime } = await upgraded();
  await runtime.ledger.write('waiting/run', '{"format":3}', 1);
  await expect(deliver(wakeUps.waiting)).rejects.toThrow('has format 3, which needs a later Fetchline');
});
