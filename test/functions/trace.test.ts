import { expect, test } from 'vitest';
import { run } from '../../shared/index.ts';
import { serve, workspace } from '../cli/workspace.ts';
import { memoryStack } from './memory-stack.ts';

const SECRET = 'tokenLm29xQ7fKd83hZp41Vb';
const numbered = (length) => Array.from({ length }, (_, n) => ({ n }));

/** The API echoes its credential, and pads its answers with `padding` characters. */
async function traced(more = {}, padding = 0) {
  const pad = 'x'.repeat(padding);
  const api = await serve(({ url, headers }) => ({ json: [{ url, at: 5, echo: headers.authorization, pad }] }));
  const job = {
    name: 'echo',
    request: { url: `${api.url}/{{ record.n }}` },
    auth: { type: 'bearer', token: '{{ secret.key }}' },
    response: { items: 'body' },
    output: { row: 'item.url' },
    ...more,
  };
  if ('incremental' in more) job.request.url += '?since={{ since }}';
  const stack = memoryStack(job, { secrets: { key: SECRET } });
  const file = (name) => String(stack.runtime.blobs.files.get(`s3://data/runs/echo/r/${name}`));
  const entries = () => JSON.parse(file('trace.har')).log.entries;
  async function replay(records) {
    const { dir, write } = workspace();
    const finished = await run(job, { records, replay: `${dir}/${write('r.har', file('trace.har'))}`, state: dir });
    return Array.fromAsync(finished.rows()).finally(finished.close);
  }
  const message = (records) => ({ job: 'echo', id: 'r', records, trace: true });
  return { ...stack, urls: api.urls, file, entries, replay, message };
}

test("several lanes make one masked file, which replays to the run's rows", async () => {
  const it = await traced({ concurrency: 6 });
  Object.assign(it.runtime, { sizes: { lane: 2 } });
  await it.deliver(it.message(numbered(30)));
  expect(it.sent).toHaveLength(3);
  await it.drain();
  expect(it.notices[0].output.trace).toBe('memory:s3://data/runs/echo/r/trace.har');
  expect(it.entries()).toHaveLength(30);
  expect(it.file('trace.har')).not.toContain(SECRET);
  expect([...it.runtime.blobs.files.keys()].filter((name) => name.includes('/parts/'))).toEqual([]);
  expect(await it.replay(numbered(30))).toEqual(numbered(30).map(({ n }) => `/${n}`));
  expect(it.urls).toHaveLength(30);
});

test('a replay has the since that was read before a commit, or by an earlier worker', async () => {
  const it = await traced({ incremental: { value: 'item.at', start: 0 }, rate: '1/h', deadline: '24h' });
  for (const message of [{ ...it.message(numbered(2)), id: 'before', trace: false }, it.message(numbered(2))]) {
    await it.deliver(message);
    await it.drain();
  }
  expect(it.notices[0].output.trace).toBeUndefined();
  expect(await it.replay(numbered(2))).toEqual(['/0?since=5', '/1?since=5']);
});

test('what a worker saved and could not commit is kept, and a part whose reply was lost is there once', async () => {
  const it = await traced();
  const { blobs } = it.runtime;
  const { create } = blobs;
  blobs.create = async (...given) => {
    await create(...given);
    throw new Error('no reply');
  };
  await expect(it.deliver(it.message(numbered(2)))).rejects.toThrow('no reply');
  blobs.create = async (location, body) => (await create(location, body)) && !location.includes('trace-');
  await it.deliver(it.message(numbered(2)));
  expect(it.urls).toHaveLength(4);
  expect(it.entries()).toHaveLength(4);
});

test.each([{ traceEntries: 5 }, { traceMiB: 0.5 }])(
  'lanes share the limit of %j, and the summary tells',
  async (limit) => {
    const it = await traced({ concurrency: 2 }, 100_000);
    Object.assign(it.runtime, { sizes: { lane: 1, ...limit } });
    await it.deliver(it.message(numbered(8)));
    await it.drain();
    expect(it.notices).toMatchObject([{ rows: 8, warnings: [expect.stringContaining('lacks the later requests')] }]);
    expect(it.entries()).toHaveLength(4);
  },
);

test("the whole's trace has each stream's entries, and none for a stream that sent nothing", async () => {
  const api = await serve(({ url }) => ({ json: url === '/list' ? [{ n: 1 }, { n: 2 }] : [] }));
  const childOf = (stream) => ({ input: { stream }, request: { url: '{{ record.n }}' } });
  const streams = { list: { request: { url: 'list' } }, each: childOf('list'), none: childOf('each') };
  const shared = { name: 'all', request: { baseUrl: api.url }, response: { items: 'body' }, concurrency: 1 };
  const { runtime, deliver, drain } = memoryStack({ ...shared, streams });
  await deliver({ job: 'all', id: 'r', trace: true });
  await drain();
  const pathsIn = (folder) =>
    JSON.parse(String(runtime.blobs.files.get(`s3://data/runs/all/r/${folder}trace.har`))).log.entries.map(
      ({ request }) => new URL(request.url).pathname,
    );
  expect(['', 'each/', 'none/'].map(pathsIn)).toEqual([['/list', '/1', '/2'], ['/1', '/2'], []]);
});

test('a job that writes no files does if it is traced, and a message may not ask for both', async () => {
  const it = await traced({ output: { files: false } });
  await it.deliver(it.message(numbered(1)));
  expect(it.entries()).toHaveLength(1);
  await it.deliver({ ...it.message(numbered(1)), id: 'both', output: false });
  expect(it.notices[1].error.message).toContain('"trace" is written to S3');
});
