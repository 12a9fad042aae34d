import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonLines, serve, workspace } from '../workspace.ts';

const ARGS = ['run', 'job.json', '--input', 'in.csv', '--out', 'out'];
const csvOf = (count: number) => `id\n${Array.from({ length: count }, (_, id) => id).join('\n')}\n`;
const statusIn = async (space: ReturnType<typeof workspace>) =>
  JSON.parse((await space.fetchline(['status', 'out', '--json'])).stdout || '{}');

test.each([
  ['one lane', 4],
  ['several lanes', 200],
])('stop ends a live run of %s that is waiting for an hour', async (_, concurrency) => {
  const space = workspace();
  // Not 503, which may be taken for load and tried again sooner.
  const api = await serve(({ url }) => ({ status: url!.endsWith('0') ? 500 : 200 }));
  space.write('job.json', { request: { url: `${api.url}/{{ record.id }}` }, retry: { delay: '1h' }, concurrency });
  space.write('in.csv', csvOf(200));
  const { ended } = space.start(ARGS);
  await expect
    .poll(() => statusIn(space), { timeout: 60_000 })
    .toMatchObject({ status: 'running', records: { total: 200, succeeded: 180 }, requests: 200 });

  const stopped = await space.fetchline(['stop', 'out']);
  expect(stopped).toMatchObject({ code: 0, stderr: expect.stringContaining('200 records (20 unfinished)') });
  expect([(await ended).code, api.urls.length]).toEqual([1, 200]);
  expect(await statusIn(space)).toEqual(JSON.parse(space.read('out/summary.json')));
  expect((await space.fetchline(['status', 'out'])).stdout).toMatch(/^job stopped: .*\n.*asked to.*\n.*rerun out/);
  expect(await space.fetchline(['stop', 'out'])).toMatchObject({ code: 0, stderr: expect.stringContaining('already') });
});

test('stop succeeds for a run that prints its rows, and removes its folder as it ends', async () => {
  const space = workspace();
  const api = await serve(() => ({ status: 500 }));
  space.write('job.json', { request: { url: api.url }, retry: { delay: '1h' } });
  const { ended } = space.start(['run', 'job.json']);
  await expect.poll(() => api.urls.length, { timeout: 60_000 }).toBe(1);
  const folder = readdirSync(`${space.dir}/tmp`).find((name) => name.startsWith('fetchline-'));
  expect([(await space.fetchline(['stop', `tmp/${folder}`])).code, (await ended).code]).toEqual([0, 1]);
});

test('stop ends a killed run by itself, without its secrets, and keeps a sent POST in doubt', async () => {
  const space = workspace();
  const api = await serve((_, count) => (count === 3 ? void child.kill('SIGKILL') : {}));
  const auth = { type: 'bearer', token: '{{ secret.token }}' };
  space.write('job.json', { request: { method: 'POST', url: `${api.url}/{{ record.id }}` }, auth, concurrency: 1 });
  space.write('in.csv', csvOf(5));
  const { child, ended } = space.start(ARGS, { env: { FETCHLINE_SECRET_TOKEN: 'tok-4711' } });
  await ended;
  const before = space.contents('out');
  expect((await space.fetchline(['status', 'out'])).stdout).toMatch(/^job is interrupted: 2\/5 done, 0 failed, 2 rows/);
  expect(await space.fetchline(['rerun', 'out'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not finished'),
  });
  expect(space.contents('out')).toEqual(before);

  expect((await space.fetchline(['stop', 'out'])).code).toBe(0);
  const kinds = jsonLines(space.read('out/errors.jsonl')).map(({ error }) => error.kind);
  expect([kinds, api.urls.length]).toEqual([['inDoubt', 'stopped', 'stopped'], 3]);
  expect(await statusIn(space)).toMatchObject({ status: 'stopped', rows: 2 });
});

test('status counts what Ctrl-C saved', async () => {
  const space = workspace();
  const api = await serve((_, count) => (count === 4 ? void child.kill('SIGINT') : {}));
  space.write('job.json', { request: { url: api.url }, concurrency: 1 });
  space.write('in.csv', csvOf(9));
  const { child } = space.start(ARGS);
  await once(child, 'close');
  expect(await statusIn(space)).toMatchObject({ status: 'interrupted', records: { total: 9, succeeded: 3 } });
});

test.each(['status', 'stop', 'rerun'])('%s refuses what is not a run', async (command) => {
  const space = workspace();
  for (const folder of ['tmp', 'nowhere', space.write('job.json', {})]) {
    expect(await space.fetchline([command, folder])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no run'),
    });
  }
});
