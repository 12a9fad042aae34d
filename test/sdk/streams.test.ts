import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderLedger } from '../../shared/adapters/fs/ledger.ts';
import { run } from '../../shared/index.ts';
import { loadDefinition } from '../../shared/job/load.ts';
import { recordStates } from '../../shared/pipeline/incremental/record-states.ts';
import { rerunSpec } from '../../shared/runner/rerun.ts';
import { stopLocally } from '../../shared/runner/stop.ts';
import { streamsRerunSpec, streamsStatus } from '../../shared/runner/streams/existing.ts';
import { runStreams } from '../../shared/runner/streams/run.ts';
import { stopStreams } from '../../shared/runner/streams/stop.ts';
import { serve, workspace } from '../cli/workspace.ts';

test('each stream has its own rows, and the records given go to those with no input', async () => {
  const api = await serve(({ url }) => ({ json: [{ url }] }));
  const finished = await run(
    {
      request: { baseUrl: api.url, url: 'x/{{ record.id }}' },
      response: { items: 'body' },
      rate: '50/s',
      streams: { given: {}, own: { input: [{ id: 'own' }] } },
    },
    { records: [{ id: 'given' }], state: workspace().dir },
  );
  expect(await Array.fromAsync(finished.streams!.given!.rows())).toEqual([{ url: '/x/given' }]);
  expect(await Array.fromAsync(finished.streams!.own!.rows())).toEqual([{ url: '/x/own' }]);
  expect(() => finished.rows()).toThrow(/for one stream/);
  await finished.close();
});

test('a job with its own input takes no other', async () => {
  const api = await serve(() => ({}));
  const job = { input: [{ id: 1 }, { id: 2 }], request: { url: `${api.url}/{{ record.id }}` } };
  await expect(run(job, { record: { id: 3 } })).rejects.toThrow(/its own input/);
  await (await run(job)).close();
  expect(api.urls.sort()).toEqual(['/1', '/2']);
});

test("a child that writes is given each of an incremental parent's rows once, with no folder too", async () => {
  const api = await serve(({ url }) => ({ json: url === '/list?since=0' ? [{ id: 1 }] : [] }));
  const job = {
    request: { baseUrl: api.url },
    streams: {
      list: {
        request: { url: 'list?since={{ since }}' },
        response: { items: 'body' },
        incremental: { value: 'item.id', start: 0 },
      },
      write: { input: { stream: 'list' }, request: { url: 'write/{{ record.id }}', method: 'POST' } },
    },
  };
  const state = join(workspace().dir, 'state');
  for (const _ of [1, 2]) await (await run(job, { state })).close();
  expect(api.urls).toEqual(['/list?since=0', '/write/1', '/list?since=1']);
});

/** `list` gives the rows after `since`, one a page, and `write` posts each. `refuse` gives the status of a request that fails. */
async function syncing(rows, output = {}) {
  const it = { refuse: (_url): number | string | undefined => undefined, written: [] as number[] };
  const api = await serve(({ url, socket }) => {
    const { pathname, searchParams } = new URL(url!, 'http://api');
    const status = it.refuse(url);
    if (status === 'hang') return undefined;
    if (status === 'cut') return void socket.destroy();
    if (status) return { status: Number(status) };
    if (pathname !== '/list') return { json: it.written.push(Number(pathname.split('/').at(-1))) };
    const page = Number(searchParams.get('page'));
    return { json: rows.filter(({ id }) => id > Number(searchParams.get('since'))).slice(page - 1, page) };
  });
  const list = {
    request: { url: 'list?since={{ since }}' },
    response: { items: 'body' },
    paging: { type: 'page' },
    incremental: { value: 'item.id', start: 0 },
    output,
  };
  const write = { input: { stream: 'list' }, request: { url: 'write/{{ record.id }}', method: 'POST' } };
  const job = { request: { baseUrl: api.url }, concurrency: 1, streams: { list, write } };
  const { dir } = workspace();
  const options = (out) => ({ state: join(dir, 'state'), out: out && join(dir, out) });
  return Object.assign(it, {
    dir,
    urls: api.urls,
    job,
    run: async (out?) => (await run(job, options(out))).close(),
    start: (out, more = {}) => runStreams({ streams: loadDefinition(job) as any, ...options(out), ...more }),
    /** Starts a run, and holds up its first request. Gives a function that lets it end. */
    async hold(start) {
      it.refuse = () => 'hang';
      const running = start();
      const [, held] = await once(api.server, 'request');
      it.refuse = () => undefined;
      return () => {
        held.setHeader('content-type', 'application/json').end('[{"id":1}]');
        return running;
      };
    },
    /** Resolves once the run waits for its turn. */
    async waiter(start) {
      const waiting = Promise.withResolvers();
      const ended = start({ log: (_, message) => message.includes('Waiting for another run') && waiting.resolve(0) });
      await waiting.promise;
      return { ended };
    },
    /** Interrupts a run while it waits for an answer from `part`. */
    async cutShort(out, part) {
      const interruption = new AbortController();
      it.refuse = (url) => {
        if (!url.includes(part)) return undefined;
        interruption.abort(new Error('cut short'));
        // A write is never called back, so the run waits for its answer.
        return part.startsWith('write') ? 200 : 'hang';
      };
      await expect(run(job, { ...options(out), signal: interruption.signal })).rejects.toThrow('cut short');
      it.refuse = () => undefined;
    },
    rerun: async (earlier, out, more = {}) =>
      runStreams({ ...(await streamsRerunSpec(join(dir, earlier), {}, {})), out: join(dir, out), ...more }),
  });
}

test.each([
  ['page=1', {}],
  ['page=2', {}],
  ['page=2', { unique: 'item.id' }],
])('a late rerun of a parent that failed at %s, with the output %j, repeats no write', async (page, output) => {
  const rows = [{ id: 1 }, { id: 2 }];
  const it = await syncing(rows, output);
  it.refuse = (url) => (url.includes(page) ? 404 : undefined);
  await it.run('failed');
  it.refuse = () => undefined;
  await it.run('caught-up');
  await it.run('nothing-new');
  rows.push({ id: 3 });
  await it.rerun('failed', 'late');
  await it.run('next');
  expect(it.written).toEqual([1, 2, 3]);
});

test('a late rerun of a parent repeats no write after since was set by hand', async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  it.refuse = (url) => (url.includes('page=1') ? 404 : undefined);
  await it.run('failed');
  it.refuse = () => undefined;
  await it.run('caught-up');
  const job = (loadDefinition(it.job) as any).jobs.get('list');
  await recordStates({ name: job.name, job, state: folderLedger(join(it.dir, 'state')), keys: () => [] }, { set: 5 });
  await it.rerun('failed', 'late');
  expect(it.written).toEqual([1, 2]);
});

test("a stream's own then posts each row once, with no folder too", async () => {
  const it = await syncing([{ id: 1 }]);
  const { list, write } = it.job.streams;
  const read = { input: write.input, request: { url: 'list?since=9' } };
  const job: any = { ...it.job, streams: { list: { ...list, then: { request: write.request } }, read } };
  const options = { streams: loadDefinition(job) as any, state: join(it.dir, 'state'), isTemporary: true };
  for (const out of ['a', 'b']) {
    await runStreams({ ...options, out: join(it.dir, out) });
    rmSync(join(it.dir, out), { recursive: true });
  }
  expect(it.written).toEqual([1]);
});

test("a prompt rerun of a parent gives a child that writes the rest, and the next run doesn't", async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  it.refuse = (url) => (url.includes('page=2') ? 404 : undefined);
  await it.run('failed');
  it.refuse = () => undefined;
  await it.rerun('failed', 'prompt');
  expect(it.written).toEqual([1, 2]);
  await it.run('next');
  expect(it.written).toEqual([1, 2]);
});

test.each([
  ['has written some rows is not sent them again', '/write/2', 400, [1]],
  ['may have written some rows is not sent them again', '/write', 502, []],
  ['has had no answer is not sent its rows again', '/write', 'cut', []],
  ['has written nothing is sent every row again', '/write', 400, [1, 2]],
])('with no folder, a child that fails and %s', async (_, refused, status, written) => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  it.refuse = (url) => (url.startsWith(refused) ? status : undefined);
  await it.run();
  it.refuse = () => undefined;
  await it.run();
  expect(it.written).toEqual(written);
});

test('a run waits for one that is going, and then fetches only what that one left', async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  const endFirst = await it.hold(() => it.start('first'));
  const { ended } = await it.waiter((more) => it.start('second', more));
  expect(await streamsStatus(join(it.dir, 'second'))).toMatchObject({ status: 'running', isWaitingForTurn: true });
  expect(await Promise.all([endFirst(), ended])).toMatchObject([{ rows: 4 }, { rows: 0, status: 'succeeded' }]);
  expect(it.written).toEqual([1, 2]);
});

test.each(['is stopped', 'has waited for all its deadlines'])('a waiting run that %s ends by itself', async (how) => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  const endFirst = await it.hold(() => it.start('first'));
  const streams = loadDefinition({ ...it.job, deadline: how === 'is stopped' ? '1h' : '1ms' });
  const { ended } = await it.waiter((more) => it.start('second', { ...more, streams }));
  if (how === 'is stopped') expect((await stopStreams(join(it.dir, 'second'))).summary.status).toBe('stopped');
  const summary = await ended;
  expect(summary).toMatchObject({ status: 'stopped', requests: 0 });
  expect(summary.streams.list.error.message).toContain('waited for the same stream of another run');
  expect(await endFirst()).toMatchObject({ status: 'succeeded', streams: { list: { warnings: [] } } });
  expect(it.written).toEqual([1, 2]);
});

test('a run that is interrupted while it waits can be resumed', async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  const endFirst = await it.hold(() => it.start('first'));
  const interruption = new AbortController();
  const { ended } = await it.waiter((more) => it.start('second', { ...more, signal: interruption.signal }));
  interruption.abort();
  expect(await ended).toBeUndefined();
  const { status, isWaitingForTurn } = (await streamsStatus(join(it.dir, 'second'))) as any;
  expect([status, isWaitingForTurn]).toEqual(['interrupted', undefined]);
  await endFirst();
  expect(await it.start('second')).toMatchObject({ status: 'succeeded', rows: 0 });
});

test('a rerun that is stopped while it waits has still taken up the streams that had not begun', async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  await it.cutShort('first', 'page=2');
  await stopStreams(join(it.dir, 'first'));
  const endNext = await it.hold(() => it.start('next'));
  const { ended } = await it.waiter((more) => it.rerun('first', 'one', more));
  await Promise.all([stopStreams(join(it.dir, 'one')), ended]);
  await endNext();
  await expect(it.rerun('first', 'two')).rejects.toThrow(/earlier rerun .*one/);
});

test('a rerun that is refused its turn does not stand in the way of the next', async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }, { id: 3 }]);
  await it.cutShort('first', 'page=2');
  await stopStreams(join(it.dir, 'first'));
  await it.cutShort(undefined, 'write/2');
  const { message } = await it.rerun('first', 'one').catch((error) => error);
  const folder = message.match(/The run in (\S+) was cut short/)[1];
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  await stopStreams(folder);
  expect(await it.rerun('first', 'two')).toMatchObject({ status: 'succeeded' });
});

test.each(['resumed', 'stopped and rerun'])('a run that is %s after another has run repeats no write', async (how) => {
  const rows = [{ id: 1 }, { id: 2 }];
  const it = await syncing(rows);
  await it.cutShort('first', 'page=2');
  await it.run('second');
  rows.push({ id: 3 });
  const summary = how === 'resumed' ? await it.start('first') : (await stopStreams(join(it.dir, 'first'))).summary;
  expect(summary?.streams?.list?.warnings[0]).toContain('Another run began');
  await it.rerun('first', 'rerun');
  expect(it.written).toEqual([1, 2]);
  await it.run('third');
  expect(it.written).toEqual([1, 2, 3]);
});

test('of two runs that were cut short, the later keeps its rows, whichever is resumed first', async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  for (const out of ['first', 'second']) await it.cutShort(out, 'page=2');
  await it.run('first');
  expect(it.written).toEqual([]);
  for (const out of ['second', 'third']) await it.run(out);
  expect(it.written).toEqual([1, 2]);
});

test('a run that was cut short while it wrote keeps its rows, and the next one says so', async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }, { id: 3 }]);
  await it.cutShort('first', 'write/1');
  const logs: string[] = [];
  await it.start('second', { log: (_, message) => logs.push(message) });
  expect(logs).toEqual([expect.stringContaining(`--out ${join(it.dir, 'first')}`)]);
  await it.run('first');
  expect(it.urls.filter((url) => url.startsWith('/write'))).toEqual(['/write/1', '/write/2', '/write/3']);
});

test('with no folder, such a run is kept, and others are refused until it is resumed', async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  await it.cutShort(undefined, 'write/1');
  const { message } = await it.run('next').catch((error) => error);
  const [, folder] = message.match(/would send them again.* --out (\S+),/);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  await it.start(undefined, { out: folder });
  await it.run('next');
  expect(it.urls.filter((url) => url.startsWith('/write'))).toEqual(['/write/1', '/write/2']);
});

test('only one rerun starts a child that writes and had not begun', async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  await it.cutShort('first', 'page=2');
  await stopStreams(join(it.dir, 'first'));
  await it.rerun('first', 'one');
  await expect(it.rerun('first', 'two')).rejects.toThrow(/earlier rerun .*one.* took up the stream write/);
  await it.run('next');
  expect(it.written).toEqual([1, 2]);
});

test("a second rerun is refused if the first may have brought a parent's rows to a child that writes", async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }, { id: 3 }]);
  it.refuse = (url) => (url.includes('page=2') ? 400 : undefined);
  await it.run('first');
  it.refuse = (url) => (url.includes('page=3') ? 400 : undefined);
  await it.rerun('first', 'one');
  it.refuse = () => undefined;
  const refusal = await it.rerun('first', 'two').catch((error) => error);
  await it.run('next');
  expect(it.written).toEqual([1, 2, 3]);
  expect(refusal.message).toMatch(/earlier rerun .*one.* took up the stream write/);
});

test("a parent can't be rerun alone, which would keep its rows from its children", async () => {
  const it = await syncing([{ id: 1 }, { id: 2 }]);
  it.refuse = (url) => (url.includes('page=2') ? 400 : undefined);
  await it.run('first');
  const folder = join(it.dir, 'first');
  await expect(rerunSpec(join(folder, 'list'), {}, {})).rejects.toThrow(`Rerun the whole, ${folder}.`);
  expect(await rerunSpec(join(folder, 'write'), {}, {})).toMatchObject({ records: [] });
});

test.each([
  ['one job', (job) => job, stopLocally],
  ['streams', (job) => ({ streams: { job } }), stopStreams],
])('stopping a replay of %s moves no since', async (_, wrap, stop) => {
  const api = await serve(() => ({ json: { at: 7 } }));
  const request = { url: `${api.url}/{{ record.n }}?since={{ since }}` };
  const job = wrap({ request, incremental: { value: 'body.at', start: 0 }, concurrency: 1 });
  const records = Array.from({ length: 5 }, (_, n) => ({ n }));
  const { dir } = workspace();
  const [har, out, state] = [join(dir, 'calls.har'), join(dir, 'replayed'), join(dir, 'state')];
  await run(job, { records, trace: har, out: join(dir, 'traced'), state: join(dir, 'elsewhere') });
  const interruption = new AbortController();
  const onProgress = ({ succeeded }) => succeeded > 0 && interruption.abort(new Error('cut short'));
  const replaying = run(job, { records, replay: har, out, state, onProgress, signal: interruption.signal });
  await expect(replaying).rejects.toThrow('cut short');
  expect((await stop(out)).summary.records.succeeded).toBeGreaterThan(0);
  await run(job, { records, out: join(dir, 'real'), state });
  expect(api.urls.slice(5)).toEqual(api.urls.slice(0, 5));
});

test("the summary adds up its streams' duplicates", async () => {
  const api = await serve(() => ({ json: [{ id: 1 }, { id: 1 }] }));
  const unique = { output: { unique: 'item.id' } };
  const streams = { first: unique, second: unique, plain: {} };
  const finished = await run({ request: { url: api.url }, response: { items: 'body' }, streams });
  await finished.close();
  expect(finished.summary).toMatchObject({ rows: 4, duplicates: 2 });
});
