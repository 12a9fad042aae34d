// A file's streams through the built worker, with every message delivered twice.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { sendJson, serve } from '../../../emulator/loopback.ts';
import { run } from '../../../shared/index.ts';
import { FetchlineClient } from '../../../shared/sdk/stack/client.ts';
import type { Rig } from '../../emulators/rig.ts';
import { runOn, startRigWith } from '../deploy-jobs.ts';

const asked: string[] = [];
/** In place of 200, by path. 0 leaves the request hanging. */
const statuses = new Map<string, number>();
const api = await serve(({ url }, response) => {
  const { pathname, searchParams } = new URL(url!, 'http://api');
  asked.push(url!);
  const status = statuses.get(pathname) ?? 200;
  const [, kind, key] = pathname.split('/');
  const shops = Number(searchParams.get('since')) > 0 ? [] : [1, 2].map((n) => ({ id: key! + n, at: n }));
  if (status) sendJson(response, status, kind === 'shops' ? shops : [{ of: key, at: 7 }]);
});
const base = { request: { baseUrl: api.url }, response: { items: 'body' } };
const orders = { input: { stream: 'shops' }, request: { url: 'orders/{{ record.id }}' } };
const incremental = { value: 'item.at', start: 0 };
const jobs = {
  shop: {
    ...base,
    retry: { max: 'unlimited' },
    streams: { shops: { request: { url: 'shops/{{ record.region }}' }, output: { format: 'csv' } }, orders },
  },
  listed: {
    ...base,
    secrets: { absent: { optional: true } },
    auth: {
      type: 'choice',
      by: '{{ vars.login }}',
      options: { open: { type: 'none' }, key: { type: 'bearer', token: '{{ secret.absent }}' } },
    },
    streams: {
      shops: { input: { each: { region: 'vars.regions' } }, request: { url: 'shops/{{ record.region }}' } },
      orders,
    },
  },
  sync: {
    ...base,
    streams: {
      shops: { request: { url: 'shops/w?since={{ since }}' }, incremental },
      orders,
      write: { input: { stream: 'shops' }, request: { url: 'write/{{ record.id }}', method: 'POST' } },
    },
  },
  nightly: {
    ...base,
    request: { baseUrl: api.url, query: { since: '{{ since }}' } },
    incremental,
    schedule: [{ cron: '0 3 * * *' }],
    streams: { shops: { input: [{ region: 'n' }], request: { url: 'shops/{{ record.region }}' } }, orders },
  },
};

let rig: Rig;
let client: FetchlineClient;
beforeAll(async () => {
  // A killed worker's message may stay hidden for 50 s, which is all the patience that a rig has by default.
  rig = await startRigWith(jobs, { duplicate: true, patienceMs: 240_000, stack: { maxWorkers: 2 } });
  const { requestQueueUrl, bucket, table } = rig;
  const { AWS_ENDPOINT_URL: url, AWS_ENDPOINT_URL_DYNAMODB: dynamoEndpoint } = rig.services.environment;
  client = new FetchlineClient({ requestQueueUrl, bucket, table, sqsEndpoint: url, s3Endpoint: url, dynamoEndpoint });
  return rig.stop;
});
afterAll(api.stop);

async function ordersIn({ streams }) {
  const keys = [];
  for await (const { of } of client.rows(streams.orders)) keys.push(of);
  return keys;
}
const regions = (...names) => names.map((region) => ({ region }));

test('one message gives one summary, and a rerun takes what was left and what follows from it', async () => {
  statuses.set('/shops/b', 404).set('/orders/a2', 404);
  const first = await runOn(rig, { job: 'shop', id: 'first', records: regions('a', 'b') });
  expect(first).toMatchObject({ status: 'failed', requests: 4, streams: { shops: { rows: 2 }, orders: { rows: 1 } } });
  expect(await client.status('first')).toEqual(first);
  expect((await runOn(rig, { id: 'part', rerun: { run: 'first@@shops' } })).error?.message).toContain(
    'Rerun the whole',
  );
  statuses.clear();
  const second = await runOn(rig, { id: 'second', rerun: { run: 'first' } });
  expect(await ordersIn(second)).toEqual(['a2', 'b1', 'b2']);
  expect(asked.filter((url) => url === '/shops/a')).toHaveLength(1);
  expect((await rig.notices()).filter(({ run }) => run.includes('@@'))).toEqual([]);

  const folder = await mkdtemp(join(tmpdir(), 'fetchline-streams-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await client.download('first', folder);
  expect(await readFile(join(folder, 'shops/rows.csv'), 'utf8')).toContain('a1');
});

test("a message's vars give a stream its list and pick its login, and an optional secret needs no grant", async () => {
  const summary = await runOn(rig, { job: 'listed', id: 'listed', vars: { regions: ['x', 'y'], login: 'open' } });
  expect(await ordersIn(summary)).toEqual(['x1', 'x2', 'y1', 'y2']);
  expect((await runOn(rig, { job: 'listed', id: 'unlisted' })).status).toBe('failed');
});

test('a task picks streams and gets the summary, and a wrong name is refused', async () => {
  const taskToken = rig.services.stepFunctions.startTask();
  await rig.send({ job: 'shop', streams: ['shops'], record: { region: 't' }, taskToken });
  const { streams } = JSON.parse((await rig.answer(taskToken)).output);
  expect(Object.keys(streams)).toEqual(['shops']);
  expect((await runOn(rig, { job: 'shop', id: 'slip', streams: ['order'] })).error?.message).toContain('"orders"');
});

test("a schedule runs them all, and an incremental parent's earlier rows still reach its child", async () => {
  for (const day of [1, 2]) {
    asked.length = 0;
    await rig.sendTicks({ job: 'nightly', tick: { schedule: 0, at: `2026-03-0${day}T03:00:00Z` } });
    expect(await rig.result(`nightly@0@2026030${day}T030000Z`)).toMatchObject({ status: 'succeeded' });
  }
  expect(asked.sort()).toEqual(['/orders/n1?since=7', '/orders/n2?since=7', '/shops/n?since=2']);
});

test('of three runs at once, only one passes a new row to a child that writes', async () => {
  const ids = ['one', 'two', 'three'];
  await rig.sendTogether(ids.map((id) => ({ job: 'sync', id })));
  for (const id of ids) expect(await rig.result(id)).toMatchObject({ status: 'succeeded' });
  expect(asked.filter((url) => url.startsWith('/write')).sort()).toEqual(['/write/w1', '/write/w2']);
});

test("one trace has every stream's requests, and replays here with the stack's since and kept rows", async () => {
  const folder = await mkdtemp(join(tmpdir(), 'fetchline-streams-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await runOn(rig, { job: 'sync', id: 'untraced' });
  const summary = await client.download(await client.submit({ job: 'sync', trace: true }), folder);
  const replay = join(folder, 'trace.har');
  expect(summary.output.trace).toBe(pathToFileURL(replay).href);
  expect(JSON.parse(await readFile(replay, 'utf8')).log.entries).toHaveLength(3);
  const options = { replay, out: join(folder, 'again'), state: join(folder, 'state') };
  const { streams } = await run({ name: 'sync', ...jobs.sync } as any, options);
  expect(await Array.fromAsync(streams!.orders!.rows())).toMatchObject([{ of: 'w1' }, { of: 'w2' }]);
});

test('stop ends the whole, and a rerun starts the streams that had not begun', async () => {
  statuses.set('/shops/s', 500);
  await rig.send({ job: 'shop', id: 'stopped', record: { region: 's' } });
  await vi.waitFor(() => expect(asked).toContain('/shops/s'), 240_000);
  expect(await client.status('stopped')).toMatchObject({ status: 'running' });
  expect(await client.stop('stopped')).toBe(true);
  expect(await rig.result('stopped')).toMatchObject({
    streams: { shops: { status: 'stopped' }, orders: { status: 'stopped' } },
  });
  statuses.clear();
  expect(await ordersIn(await runOn(rig, { id: 'after', rerun: { run: 'stopped' } }))).toEqual(['s1', 's2']);
});

test('the whole goes on when the worker of a child is killed', async () => {
  statuses.set('/orders/k2', 0);
  await rig.send({ job: 'shop', id: 'killed', record: { region: 'k' }, trace: true });
  await vi.waitFor(() => expect(asked).toContain('/orders/k2'), 240_000);
  statuses.clear();
  await Promise.all(rig.lambda.busyPids().map((pid) => rig.lambda.kill(pid)));
  await rig.idle();
  const summary = await rig.result('killed');
  expect(await ordersIn(summary)).toEqual(['k1', 'k2']);
  const { entries } = JSON.parse(String(await rig.read(summary.output.trace!))).log;
  const traced = new Set(entries.map(({ request }) => request.url.replace(api.url, '')));
  expect(traced).toEqual(new Set(['/shops/k', '/orders/k1', '/orders/k2']));
  expect(asked.filter((url) => url === '/shops/k')).toHaveLength(1);
});
