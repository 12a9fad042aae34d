import type { ChildProcess } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inTurn, redirect } from '../../engine/serve.ts';
import { jsonLines, serve, workspace } from '../workspace.ts';

test("a rerun remembers the job's folder, vars and networks, and can be resumed and rerun", async () => {
  const space = workspace();
  let child: ChildProcess;
  const api = await serve((_, count) =>
    count === 5 ? void child.kill('SIGKILL') : { status: count % 3 === 1 ? 403 : count === 3 ? 403 : 200 },
  );
  space.write('jobs/body.txt', 'hello');
  space.write('jobs/job.json', {
    request: { method: 'PUT', url: '{{ record.origin }}/{{ vars.tag }}/{{ record.id }}', body: { file: 'body.txt' } },
    concurrency: 1,
    output: { row: { id: 'record.id' } },
  });
  space.write(
    'in.json',
    [0, 1, 2].map((id) => ({ id, origin: api.url })),
  );
  const first = ['run', 'jobs/job.json', '--input', 'in.json', '--var', 'tag=a', '--allow-network', '127.0.0.1'];
  expect((await space.fetchline([...first, '--out', 'one'])).code).toBe(1);
  space.write('jobs/job.json', 'edited since');

  const second = ['rerun', 'one', '--out', 'two'];
  const killed = space.start(second);
  child = killed.child;
  expect((await killed.ended).signal).toBe('SIGKILL');
  expect(await space.fetchline([...second, '--in-doubt'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('different --in-doubt'),
  });
  expect(await space.fetchline(second)).toMatchObject({ code: 1, stderr: expect.stringContaining('Resuming') });

  const dry = await space.fetchline(['rerun', 'two', '--dry-run']);
  expect(jsonLines(dry.stdout)).toMatchObject([{ index: 2, url: `${api.url}/a/2`, bodySize: 5 }]);
  const third = await space.fetchline(['rerun', 'two', '--var', 'tag=b']);
  expect([third.code, api.urls.at(-1)]).toEqual([0, '/b/2']);
  const rows = [space.read('one/rows.jsonl'), space.read('two/rows.jsonl'), third.stdout].map(jsonLines);
  expect(rows).toEqual([[{ id: 1 }], [{ id: 0 }], [{ id: 2 }]]);
});

test('a rerun with nothing left says so, and is an empty run', async () => {
  const space = workspace();
  const api = await serve(() => ({}));
  space.write('job.json', { request: { url: api.url }, output: { format: 'json' } });
  await space.fetchline(['run', 'job.json', '--out', 'one']);
  const ended = await space.fetchline(['rerun', 'one', '--out', 'two']);
  expect(ended).toMatchObject({ code: 0, stderr: expect.stringContaining('Nothing is left to do') });
  expect([JSON.parse(space.read('two/rows.json')), api.urls.length]).toEqual([[], 1]);
  expect(JSON.parse(space.read('two/summary.json'))).toMatchObject({ status: 'succeeded', records: { total: 0 } });
});

test("a rerun goes on with the first run's --state", async () => {
  const space = workspace();
  const api = await serve((_, count) => ({ status: count === 1 ? 403 : 200 }));
  space.write('job.json', { request: { url: api.url }, rate: '100/s' });
  await space.fetchline(['run', 'job.json', '--out', 'one', '--state', 'kept']);
  expect((await space.fetchline(['rerun', 'one', '--out', 'two'])).code).toBe(0);
  expect(JSON.parse(space.read('two/.work/run.json')).state).toMatch(/kept$/);
});

test("a rerun's --dry-run shows the since that the rerun sends, which is the first run's", async () => {
  const space = workspace();
  const api = await serve((_, count) => ({ status: count === 2 ? 403 : 200, json: { at: count * 10 } }));
  space.write('job.json', { request: { url: `${api.url}/{{ since }}` }, incremental: { value: 'body.at', start: 1 } });
  for (const out of ['one', 'two', 'three'])
    await space.fetchline(['run', 'job.json', '--out', out, '--state', 'kept']);

  const dry = await space.fetchline(['rerun', 'two', '--dry-run']);
  await space.fetchline(['rerun', 'two']);
  expect(api.urls).toEqual(['/1', '/10', '/10', '/10']);
  expect(jsonLines(dry.stdout)).toMatchObject([{ url: `${api.url}/10` }]);
});

test('what a killed rerun had not reached goes to another, and its resume leaves that alone', async () => {
  const space = workspace();
  let child: ChildProcess;
  const api = await serve((_, count) => (count === 5 ? void child.kill('SIGKILL') : { status: count < 4 ? 400 : 200 }));
  space.write('job.json', { request: { url: `${api.url}/{{ record.id }}`, method: 'POST' }, concurrency: 1 });
  await space.fetchline(['run', 'job.json', '--input', space.write('in.csv', 'id\na\nb\nc\n'), '--out', 'one']);
  const killed = space.start(['rerun', 'one', '--out', 'two']);
  child = killed.child;
  await killed.ended;

  expect(jsonLines((await space.fetchline(['rerun', 'one', '--dry-run'])).stdout)).toMatchObject([{ index: 2 }]);
  expect(await space.fetchline(['rerun', 'one'])).toMatchObject({ code: 0, stderr: expect.stringContaining('two') });
  await space.fetchline(['rerun', 'one', '--out', 'two']);
  expect(await space.fetchline(['rerun', 'one'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--again'),
  });
  expect(api.urls.slice(3)).toEqual(['/a', '/b', '/c']);
});

test('a rerun to standard output that leaves a POST keeps its folder, which can be rerun once', async () => {
  const space = workspace();
  const api = await serve((_, count) => ({ status: count < 3 ? 400 : 200 }));
  await space.fetchline([
    'run',
    space.write('job.json', { request: { url: api.url, method: 'POST' } }),
    '--out',
    'one',
  ]);
  const [, kept] = (await space.fetchline(['rerun', 'one'])).stderr.match(/fetchline rerun (.+)/)!;
  rmSync(join(space.dir, 'one'), { recursive: true });
  const codes = [(await space.fetchline(['rerun', kept!])).code, (await space.fetchline(['rerun', kept!])).code];
  expect([codes, api.urls.length, existsSync(join(space.dir, 'one'))]).toEqual([[0, 2], 3, false]);
});

test('a dry run shows the GET that a rerun would send for a POST that was carried out', async () => {
  const space = workspace();
  const api = await inTurn(redirect('/result', 303), { status: 503 });
  space.write('job.json', { request: { method: 'POST', url: api.url, body: { json: { n: 1 } } }, retry: { max: 0 } });
  await space.fetchline(['run', 'job.json', '--out', 'one']);
  const dry = await space.fetchline(['rerun', 'one', '--dry-run']);
  expect(jsonLines(dry.stdout)).toMatchObject([{ method: 'GET', url: `${api.url}/result`, body: null }]);
});
