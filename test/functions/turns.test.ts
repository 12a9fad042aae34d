import { expect, test } from 'vitest';
import { stopStreamsRun } from '../../shared/engine/streams/item.ts';
import { serve } from '../cli/workspace.ts';
import { memoryStack } from './memory-stack.ts';

/** `list` gives the rows after `since`, and `write` posts each. */
async function syncing() {
  const api = await serve(({ url }) => ({ json: url === '/list?since=0' ? [{ id: 1 }, { id: 2 }] : [] }));
  const list = { request: { url: 'list?since={{ since }}' }, incremental: { value: 'item.id', start: 0 } };
  const write = { input: { stream: 'list' }, request: { url: 'write/{{ record.id }}', method: 'POST' } };
  const shared = { name: 'sync', request: { baseUrl: api.url }, response: { items: 'body' }, concurrency: 1 };
  const stack = memoryStack({ ...shared, streams: { list, write } });
  /** Gives the wake-up that starts its parent. */
  async function begin(id, more = {}) {
    await stack.deliver({ job: 'sync', id, ...more });
    return stack.sent.pop()!.wakeUp;
  }
  /** Starts a parent whose worker leaves before it has sent anything. */
  async function beginAndLeave(id) {
    await stack.deliver(await begin(id), { handOverAt: 0 });
    return stack.sent.pop()!;
  }
  return { ...stack, urls: api.urls, begin, beginAndLeave };
}
const ONCE = ['/list?since=0', '/list?since=2', '/write/1', '/write/2'];

test('of runs that start together, one fetches the new rows, and the other waits for its since', async () => {
  const rig = await syncing();
  const wakeUps = [await rig.begin('a'), await rig.begin('b')];
  await Promise.all(wakeUps.map((wakeUp) => rig.deliver(wakeUp)));
  await rig.drain();
  expect(rig.urls.toSorted()).toEqual(ONCE);
  expect(rig.notices).toMatchObject([{ status: 'succeeded' }, { status: 'succeeded' }]);
});

test("copies of a waiting stream's wake-up don't multiply, and one that is delivered again is not lost", async () => {
  const rig = await syncing();
  const first = await rig.beginAndLeave('a');
  const wakeUp = await rig.begin('b');
  for (const id of ['one', 'copy', 'one']) await rig.deliver(wakeUp, { id });
  expect(rig.sent.map((each) => each.wakeUp.generation)).toEqual([1, 1]);
  for (const each of rig.sent.splice(0)) await rig.deliver(each.wakeUp);
  expect(rig.sent).toMatchObject([{ wakeUp: { generation: 2 } }]);
  expect(rig.urls).toEqual([]);
  rig.sent.push(first);
  await rig.drain();
  expect(rig.urls.toSorted()).toEqual(ONCE);
});

test('a run with other vars has its own since, and does not wait', async () => {
  const rig = await syncing();
  await rig.beginAndLeave('a');
  await rig.deliver(await rig.begin('b', { vars: { region: 'eu' } }));
  expect(rig.urls).toEqual(['/list?since=0']);
});

test.each(['is stopped', 'has waited for all its deadlines'])('a waiting run that %s ends', async (how) => {
  const rig = await syncing();
  await rig.beginAndLeave('a');
  await rig.deliver(await rig.begin('b'));
  if (how === 'is stopped') await stopStreamsRun(rig.runtime, 'b');
  else rig.skip(365 * 86_400_000);
  await rig.drain();
  expect(rig.notices).toMatchObject([{ run: 'b', status: 'stopped', requests: 0 }]);
  expect(rig.notices[0].streams.list.error.message).toContain('waited for the same stream of run "a"');
});

test('if a parent gives up on storing its since, the next run stores it first', async () => {
  const rig = await syncing();
  const { ledger } = rig.runtime;
  const { write } = ledger;
  ledger.write = (key, ...rest) => (key.startsWith('#since') ? Promise.reject(new Error('down')) : write(key, ...rest));
  const wakeUp = await rig.begin('a');
  await expect(rig.deliver(wakeUp)).rejects.toThrow('down');
  for (const _ of [1, 2, 3]) await expect(rig.deliver(wakeUp, { isDeadLetter: true })).rejects.toThrow('down');
  await rig.deliver(wakeUp, { isDeadLetter: true });
  ledger.write = write;
  await rig.deliver(await rig.begin('b'));
  await rig.drain();
  expect(rig.urls.toSorted()).toEqual(ONCE);
});

test('only one rerun starts a child that writes and had not begun', async () => {
  const rig = await syncing();
  await rig.deliver(await rig.begin('a'));
  await stopStreamsRun(rig.runtime, 'a');
  await rig.drain();
  for (const id of ['one', 'two']) {
    await rig.deliver({ id, rerun: { run: 'a' } });
    await rig.drain();
  }
  expect(rig.notices.at(-1).error.message).toContain('An earlier rerun (one)');
  expect(rig.urls).toEqual(['/list?since=0', '/write/1', '/write/2']);
});
