// An incremental job whose `then` posts each row: what its runs and reruns send between them.
import { rmSync, utimesSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { folderLedger } from '../../shared/adapters/fs/ledger.ts';
import { run } from '../../shared/index.ts';
import { loadDefinition } from '../../shared/job/load.ts';
import { recordStates } from '../../shared/pipeline/incremental/record-states.ts';
import { dryRunLocally } from '../../shared/runner/dry-run.ts';
import { rerunSpec } from '../../shared/runner/rerun.ts';
import { runLocally } from '../../shared/runner/run.ts';
import { stopLocally } from '../../shared/runner/stop.ts';
import { workspace } from '../cli/workspace.ts';
import { memoryStack } from '../functions/memory-stack.ts';
import { hangUp, redirect, serve } from './serve.ts';

const REFUSED = { status: 400 };
const post = (url) => ({ request: { url, method: 'POST' } });

/** `/` lists the rows after `since`. `answers` has the replies, by path, that take the place of the usual ones. */
async function syncing(keysOf = (_url): object => ({})) {
  const it = { rows: [1, 2, 3].map((id) => ({ id, at: id })), answers: {} as any, posted: [] as string[] };
  const api = await serve(async (request, response) => {
    const { method, path, query, text } = request;
    const own = it.answers[path];
    if (own === hangUp) return hangUp(request, response);
    const reply = typeof own === 'function' ? await own() : own;
    if (reply) return reply;
    if (method === 'POST') it.posted.push(text || path);
    return { json: path === '/' ? it.rows.filter(({ at }) => at > Number(query.get('since'))) : {} };
  });
  const job: any = {
    name: 'sync',
    request: { url: api.url, query: { since: '{{ since }}' } },
    response: { items: 'body' },
    incremental: { value: 'item.at', start: 0 },
    concurrency: 1,
    then: post(`${api.url}/{{ record.id }}`),
    ...keysOf(api.url),
  };
  /** Resolves once a request for `path` has come, with a function that lets it be answered. */
  const hold = (path) =>
    new Promise<() => void>((held) => {
      const answered = async () => {
        await new Promise<void>((answer) => held(answer));
        it.answers = {};
      };
      it.answers = { [path]: answered };
    });
  const sinces = () => api.requests.flatMap(({ query }) => query.get('since') ?? []);
  return Object.assign(it, { job, hold, sinces, take: () => it.posted.splice(0).sort() });
}

function locally(job) {
  const { dir } = workspace();
  const state = `${dir}/state`;
  const start = async (id, { of, signal, ...choices }: any = {}) =>
    (await run(job, { out: `${dir}/${id}`, state, signal, rerun: of && { folder: `${dir}/${of}`, ...choices } }))
      .summary;
  return { dir, state, start, ledger: folderLedger(state) };
}

function onStack(job) {
  const stack = memoryStack(job);
  const send = (id, { of, ...choices }: any = {}, delivery = {}) =>
    stack.deliver({ id, ...(of ? { rerun: { run: of, ...choices } } : { job: job.name }) }, delivery);
  async function start(id, options?) {
    await send(id, options);
    await stack.drain();
    return stack.notices.at(-1);
  }
  return { ...stack, send, start, ledger: stack.runtime.ledger };
}

describe.each(Object.entries({ locally, 'on a stack': onStack }))('%s', (_, runtimeFor) => {
  async function rig(keysOf?) {
    const it = await syncing(keysOf);
    const { start, ledger } = runtimeFor(it.job);
    const own = { summary: undefined as any };
    return Object.assign(it, {
      own,
      /** Gives the POSTs that succeeded in one run. */
      async posts(id, { answers = {}, ...options }: any = {}) {
        it.answers = answers;
        own.summary = await start(id, options);
        return it.take();
      },
      change: (asked) =>
        recordStates({ name: 'sync', job: loadDefinition(it.job) as any, state: ledger, keys: () => [] }, asked),
    });
  }

  test.each([{}, { unique: 'item.id' }])(
    'with the output %j, a late rerun leaves out what the next run sent',
    async (output) => {
      const { posts, own } = await rig(() => ({ output }));
      expect(await posts('a', { answers: { '/2': REFUSED } })).toEqual(['/1', '/3']);
      expect(await posts('next')).toEqual(['/2']);
      expect(await posts('late', { of: 'a' })).toEqual([]);
      expect(own.summary).toMatchObject({
        records: { skipped: 1 },
        warnings: [expect.stringMatching(/next\) has taken over/)],
      });
      expect(await posts('again', { of: 'a', again: true })).toEqual(['/2']);
    },
  );

  test('a POST whose result could not be fetched is sent by no later run, and its rerun fetches that', async () => {
    const { posts, own, sinces } = await rig(() => ({ retry: false }));
    await posts('a', { answers: { '/2': redirect('/result', 303), '/result': hangUp } });
    expect(await posts('b')).toEqual([]);
    expect(await posts('c', { of: 'a' })).toEqual([]);
    expect(own.summary).toMatchObject({ records: { succeeded: 1 }, requests: 1 });
    expect([await posts('d'), await posts('e')]).toEqual([[], []]);
    expect(sinces().at(-1)).toBe('3');
  });

  test('what the next run left too is for its own rerun', async () => {
    const { posts, sinces } = await rig();
    await posts('a', { answers: { '/2': REFUSED, '/3': REFUSED } });
    expect(await posts('b', { of: 'a', answers: { '/3': REFUSED } })).toEqual(['/2']);
    expect(await posts('c', { answers: { '/3': REFUSED } })).toEqual([]);
    expect([await posts('d', { of: 'b' }), await posts('e', { of: 'c' })]).toEqual([[], ['/3']]);
    expect([await posts('f'), await posts('g')]).toEqual([[], []]);
    expect(sinces()).toEqual(['0', '0', '0', '3']);
  });

  test("a late rerun of the parent's own request posts nothing, even after a reset", async () => {
    const { posts, change } = await rig();
    await posts('a', { answers: { '/': REFUSED } });
    expect(await posts('b')).toEqual(['/1', '/2', '/3']);
    await change({ reset: true });
    expect([await posts('c', { of: 'a' }), await posts('d')]).toEqual([[], ['/1', '/2', '/3']]);
  });

  test.each([
    ['a', 'b'],
    ['b', 'a'],
  ])('a POST in doubt keeps since, and is sent once by asking %s and then %s', async (first, second) => {
    const { posts, sinces, own } = await rig();
    await posts('a', { answers: { '/2': hangUp } });
    expect(await posts('b')).toEqual([]);
    expect(own.summary.warnings.join()).toMatch(/in doubt or partly done, so since stays/);
    expect(await posts('c', { of: first, inDoubt: true })).toEqual(['/2']);
    expect([await posts('d', { of: second, inDoubt: true }), await posts('e'), await posts('f')]).toEqual([[], [], []]);
    expect(sinces()).toEqual(['0', '0', '0', '3']);
  });

  test('a POST that the next run left in doubt is not sent by a rerun of the one before', async () => {
    const { posts } = await rig();
    await posts('a', { answers: { '/2': REFUSED } });
    await posts('b', { answers: { '/2': hangUp } });
    expect(await posts('c', { of: 'a' })).toEqual([]);
  });

  test('setting since past a POST in doubt repeats none of those after it', async () => {
    const { posts, change, sinces } = await rig();
    await posts('a', { answers: { '/2': hangUp } });
    await change({ set: 2 });
    expect([await posts('b'), await posts('c')]).toEqual([[], []]);
    expect(sinces()).toEqual(['0', '2', '3']);
  });

  test('a row that is partly done is left to a rerun, also after the next run', async () => {
    const { posts, sinces } = await rig((url) => ({
      then: { ...post(`${url}/{{ record.id }}`), then: post(`${url}/{{ parent.id }}/confirm`) },
    }));
    await posts('a', { answers: { '/2/confirm': REFUSED, '/3': REFUSED } });
    expect(await posts('b')).toEqual(['/3', '/3/confirm']);
    expect([await posts('c', { of: 'a' }), await posts('d'), await posts('e')]).toEqual([['/2/confirm'], [], []]);
    expect(sinces()).toEqual(['0', '0', '0', '3']);
  });

  test('a row that has changed is posted again, though output.row hides the change', async () => {
    const { posts, rows, own } = await rig(() => ({ output: { row: { id: 'item.id' }, emit: true } }));
    await posts('a', { answers: { '/2': REFUSED } });
    rows[0].at = 4;
    expect(await posts('b')).toEqual(['/1', '/2']);
    expect(own.summary.rows).toBe(5);
  });

  test.each([
    ['the top job', () => ({})],
    ['a job between', (url) => ({ then: { request: { url }, response: { items: 'body' }, then: post(`${url}/1`) } })],
  ])('rows of %s that are the same are each posted once', async (_, keysOf) => {
    const { posts, rows } = await rig(keysOf);
    rows.splice(0, 3, { id: 1, at: 1 }, { id: 1, at: 1 });
    let count = 0;
    await posts('a', { answers: { '/1': () => ++count === 2 && REFUSED } });
    expect([await posts('b'), await posts('c')]).toEqual([['/1'], []]);
  });

  test.each([
    ['moves if they were only to be read', () => ({}), '3'],
    ['stays if they were to be posted', (url) => ({ then: post(`${url}/part`) }), '0'],
  ])('when a paging limit drops rows under a POST, since %s', async (_, keysOf, since) => {
    const paged = { response: { items: 'body' }, paging: { type: 'page', maxPages: 1 } };
    const { posts, sinces } = await rig((url) => ({
      then: { ...post(`${url}/{{ record.id }}`), then: { request: { url: `${url}/parts` }, ...paged, ...keysOf(url) } },
    }));
    await posts('a', { answers: { '/parts': { json: [{}] } } });
    expect([await posts('b'), await posts('c'), sinces()]).toEqual([[], [], ['0', '0', since]]);
  });

  test('a batch leaves out the rows that were posted', async () => {
    const request = (url) => ({ url: `${url}/all`, method: 'POST', body: { json: '{{ [records.id] }}' } });
    const { posts, rows } = await rig((url) => ({ then: { request: request(url), batch: { size: 2 } } }));
    let count = 0;
    expect(await posts('a', { answers: { '/all': () => ++count > 1 && REFUSED } })).toEqual(['[1,2]']);
    rows.unshift({ id: 4, at: 4 });
    expect([await posts('b'), await posts('c', { of: 'a' })]).toEqual([['[3]', '[4]'], []]);
  });

  test('a window that comes again posts only what it had not', async () => {
    const windows = { from: '{{ since }}', to: '2024-01-03', step: '1d' };
    const { posts, own } = await rig((url) => ({
      request: { url: `${url}/{{ $substring(window.from, 0, 10) }}` },
      windows,
      incremental: { start: '2024-01-01' },
    }));
    const days = { '/2024-01-01': { json: [{ id: 1 }, { id: 2 }] }, '/2024-01-02': { json: [{ id: 3 }] } };
    expect(await posts('a', { answers: { ...days, '/2': REFUSED } })).toEqual(['/1', '/3']);
    expect(await posts('b', { answers: days })).toEqual(['/2']);
    expect([await posts('c', { of: 'a' }), own.summary.records.skipped]).toEqual([[], 1]);
  });

  test("a POST with a key made from its row is the API's to recognise", async () => {
    const idempotencyKey = { header: 'Key', value: '{{ record.id }}' };
    const { posts } = await rig((url) => ({
      then: { request: { url: `${url}/{{ record.id }}`, method: 'POST', idempotencyKey } },
    }));
    await posts('a', { answers: { '/2': REFUSED } });
    expect(await posts('b')).toEqual(['/1', '/2', '/3']);
  });
});

describe('runs that overlap on a stack', () => {
  test.each([
    ['a rerun', undefined, { of: 'a' }],
    ['the next run', { of: 'a' }, undefined],
  ])('%s waits for the other to end', async (_, first, second) => {
    const it = await syncing();
    const stack = onStack(it.job);
    it.answers = { '/2': REFUSED };
    await stack.start('a');
    const held = it.hold('/2');
    const going = stack.send('b', first);
    const answer = await held;
    stack.skip(1000);
    // Its worker may stay for one short wait.
    await stack.send('c', second);
    expect([stack.sent.length, stack.notices.length]).toEqual([1, 1]);
    answer();
    await going;
    await stack.drain();
    expect(it.take()).toEqual(['/1', '/2', '/3']);
    expect(stack.notices.map(({ status }) => status)).toEqual(['failed', 'succeeded', 'succeeded']);
  });

  test('a run skips a record that a later one has, so that neither waits for the other', async () => {
    const it = await syncing();
    const stack = onStack(it.job);
    await stack.send('a', {}, { handOverAt: 0 });
    stack.skip(1000);
    const held = it.hold('/2');
    const going = stack.send('b');
    const answer = await held;
    await stack.drain();
    expect(stack.notices).toMatchObject([{ run: 'a', records: { skipped: 1 } }]);
    answer();
    await going;
    expect(it.take()).toEqual(['/1', '/2', '/3']);
  });

  test('a job whose children only read takes no turn', async () => {
    const it = await syncing((url) => ({ then: { request: { url: `${url}/{{ record.id }}` } } }));
    const stack = onStack(it.job);
    expect((await stack.start('a')).requests).toBe(4);
    expect([...stack.ledger.items.keys()].filter((key) => key.startsWith('#turn/'))).toEqual([]);
  });
});

describe('on one machine', () => {
  /** Interrupts a run while its second POST is on its way. */
  async function cutShort(it, start) {
    const interruption = new AbortController();
    it.answers = { '/2': () => interruption.abort(new Error('cut short')) };
    await expect(start(interruption.signal)).rejects.toThrow('cut short');
    it.answers = {};
  }

  test('the next run waits for a rerun that is going', async () => {
    const it = await syncing();
    const { dir, state, start } = locally(it.job);
    it.answers = { '/2': REFUSED };
    await start('a');
    const held = it.hold('/2');
    const going = start('b', { of: 'a' });
    const answer = await held;
    const log = (_, message) => message.includes('Waiting for another run') && answer();
    await runLocally({ job: loadDefinition(it.job) as any, out: `${dir}/c`, state, log });
    await going;
    expect(it.take()).toEqual(['/1', '/2', '/3']);
  });

  test.each(['resumed', 'stopped'])('a run that was cut short keeps its record until it is %s', async (how) => {
    const it = await syncing();
    const { dir, start } = locally(it.job);
    await cutShort(it, (signal) => start('a', { signal }));
    expect(await start('b')).toMatchObject({ status: 'failed', requests: 0 });
    await (how === 'resumed' ? start('a') : stopLocally(`${dir}/a`));
    await start('c', { of: 'b' });
    await start('d', { of: 'a' });
    await start('e');
    expect(it.take()).toEqual(['/1', '/2', '/3']);
  });

  test("the library keeps such a run's temporary folder, and the next run names it", async () => {
    const it = await syncing();
    const { state } = locally(it.job);
    await cutShort(it, (signal) => run(it.job, { state, signal }));
    const next = await run(it.job, { state });
    const [{ error }] = await Array.fromAsync(next.errors());
    await next.close();
    const [, folder] = /--out (\S+),/.exec(error!.message)!;
    onTestFinished(() => rmSync(folder, { recursive: true }));
    await run(it.job, { state, out: folder });
    expect(it.take()).toEqual(['/1', '/2', '/3']);
  });

  test('a library run whose child writes with a GET ends its turn, though its rows are not read', async () => {
    const it = await syncing((url) => ({ then: { request: { url: `${url}/{{ record.id }}`, idempotent: false } } }));
    const { state } = locally(it.job);
    await (await run(it.job, { state })).close();
    await (await run(it.job, { state })).close();
    expect(it.sinces()).toEqual(['0', '3']);
  });

  test('stop ends the turn of a run that has ended with its rows not taken', async () => {
    const it = await syncing();
    const { dir, state, start } = locally(it.job);
    await runLocally({ job: loadDefinition(it.job) as any, out: `${dir}/a`, state, isTemporary: true });
    utimesSync(`${dir}/a/summary.json`, 0, 0);
    expect((await start('b')).status).toBe('failed');
    await stopLocally(`${dir}/a`);
    expect((await start('c')).status).toBe('succeeded');
    expect(it.take()).toEqual(['/1', '/2', '/3']);
  });

  test("a late rerun's dry run shows no request", async () => {
    const it = await syncing();
    const { dir, start } = locally(it.job);
    const shown = async () => Array.fromAsync(dryRunLocally(await rerunSpec(`${dir}/a`, {}, {})));
    it.answers = { '/2': REFUSED };
    await start('a');
    expect(JSON.stringify(await shown())).toContain('POST');
    await start('b');
    expect(JSON.stringify(await shown())).not.toContain('POST');
  });
});
