// What the next incremental run sends, once a rerun has taken up the children that failed.
import { describe, expect, test } from 'vitest';
import { run } from '../../shared/index.ts';
import { workspace } from '../cli/workspace.ts';
import { serve } from '../engine/serve.ts';
import { memoryStack } from '../functions/memory-stack.ts';

/** Each gives a function that runs the job as `id`, or reruns an earlier run. */
const RUNTIMES = {
  locally(job) {
    const { dir } = workspace();
    return async (id, earlier, limit) => {
      const rerun = earlier && { folder: `${dir}/${earlier}` };
      await run(job, { out: `${dir}/${id}`, state: `${dir}/state`, rerun, limit });
    };
  },
  'on a stack'(job) {
    const { runtime, deliver, drain } = memoryStack(job);
    // So that the merge takes several passes.
    Object.assign(runtime, { sizes: { uniqueKeys: 2 } });
    return async (id, earlier, limit) => {
      await deliver({ id, limit, ...(earlier ? { rerun: { run: earlier } } : { job: job.name }) });
      await drain();
    };
  },
};

describe.each(Object.entries(RUNTIMES))('%s', (_, runtimeFor) => {
  /** Each record lists its `ids`. Each call of the result is a run, and gives the POSTs that succeeded in it. */
  async function syncing(childOf, input = [{ ids: '1,2,3' }]) {
    let failing = {};
    const posted: string[] = [];
    const api = await serve(({ method, url, path, query, text }) => {
      if (url in failing) return failing[url];
      if (method === 'POST') return { json: posted.push(text || path) };
      if (path !== '/')
        return { json: Number(query.get('page')) > 2 ? [] : [{ id: `${path.slice(1)}.${query.get('page')}` }] };
      return {
        json: query
          .get('ids')
          .split(',')
          .map(Number)
          .filter((id) => id > Number(query.get('since')))
          .map((id) => ({ id })),
      };
    });
    const start = runtimeFor({
      name: 'sync',
      request: { url: api.url, query: { since: '{{ since }}', ids: '{{ record.ids }}' } },
      input,
      response: { items: 'body' },
      incremental: { value: 'item.id', start: 0 },
      output: { unique: 'item.id' },
      then: childOf(`${api.url}/{{ record.id }}`),
    });
    return async (id, { of, limit, refused = [], answers }: any = {}) => {
      failing = { ...Object.fromEntries(refused.map((url) => [url, { status: 400 }])), ...answers };
      await start(id, of, limit);
      return posted.splice(0).sort();
    };
  }
  const post = (url) => ({ request: { url, method: 'POST' } });
  const pagesThenPost = (url) => ({
    request: { url },
    response: { items: 'body' },
    paging: { type: 'page' },
    then: post(url),
  });

  test('only the row that the rerun left comes again', async () => {
    const posts = await syncing(post);
    expect(await posts('a', { refused: ['/2', '/3'] })).toEqual(['/1']);
    expect(await posts('b', { of: 'a', refused: ['/3'] })).toEqual(['/2']);
    expect([await posts('c'), await posts('d')]).toEqual([['/3'], []]);
  });

  test('a row is remembered once a series of reruns has done all that is below it', async () => {
    const posts = await syncing(pagesThenPost);
    expect(await posts('a', { refused: ['/2?page=1', '/3.1', '/3.2'] })).toEqual(['/1.1', '/1.2']);
    expect(await posts('b', { of: 'a', refused: ['/2.2', '/3.2'] })).toEqual(['/2.1', '/3.1']);
    expect(await posts('c', { of: 'b' })).toEqual(['/2.2', '/3.2']);
    expect(await posts('d')).toEqual([]);
  });

  test('a row that still has a failed child comes again, with only that POST', async () => {
    const posts = await syncing(pagesThenPost);
    await posts('a', { refused: ['/3.1', '/3.2'] });
    expect(await posts('b', { of: 'a', refused: ['/3.2'] })).toEqual(['/3.1']);
    expect(await posts('c')).toEqual(['/3.2']);
  });

  test('a row is not remembered by a rerun that skips it, since another had sent it', async () => {
    const posts = await syncing(post, [{ ids: '1' }, { ids: '2' }]);
    await posts('a', { refused: ['/1', '/2'] });
    await posts('b', { of: 'a', limit: 1, refused: ['/1'] });
    expect([await posts('c', { of: 'a' }), await posts('d')]).toEqual([['/2'], ['/1']]);
  });

  test('a row in doubt is not sent again, and nor are the others', async () => {
    const posts = await syncing(post);
    const unreadable = { headers: { 'content-type': 'application/json' }, body: '{' };
    await posts('a', { refused: ['/2'], answers: { '/3': unreadable } });
    expect(await posts('b', { of: 'a' })).toEqual(['/2']);
    expect(await posts('c')).toEqual([]);
  });

  test('the rows of a batch are remembered too', async () => {
    const request = (url) => ({
      url: url.replace(/{{.*/, 'all'),
      method: 'POST',
      body: { json: '{{ [records.id] }}' },
    });
    const posts = await syncing((url) => ({ request: request(url), batch: { size: 3 } }));
    await posts('a', { refused: ['/all'] });
    expect([await posts('b', { of: 'a' }), await posts('c')]).toEqual([['[1,2,3]'], []]);
  });
});

describe("a rerun drops the rows of a duplicate's children", () => {
  const child = (url) => ({ request: { url: `${url}/child/{{ record.copy }}` }, output: { row: 'body' } });
  const list = (url) => ({ request: { url }, response: { items: 'body' }, output: { unique: 'item.id' } });
  test.each([
    ['in the top job', (url) => ({ ...list(url), then: child(url) })],
    ['with incremental', (url) => ({ ...list(url), incremental: { value: 'item.id' }, then: child(url) })],
    ['in a child', (url) => ({ request: { url }, output: { row: '{}' }, then: { ...list(url), then: child(url) } })],
  ])('%s', async (_, jobFor) => {
    let refused: string[] = [];
    const items = [1, 1, 2, 2, 3].map((id, at) => ({ id, copy: 'abcde'[at] }));
    const api = await serve(({ path }) => {
      const copy = path.slice('/child/'.length);
      return refused.includes(copy) ? { status: 400 } : { json: copy ? { copy } : items };
    });
    const { dir } = workspace();
    const rowsOf = async (id, earlier, copies) => {
      refused = [...copies];
      const rerun = earlier && { folder: `${dir}/${earlier}` };
      const { rows, summary } = await run<any>(jobFor(api.url), { out: `${dir}/${id}`, state: `${dir}/state`, rerun });
      return [(await Array.fromAsync(rows())).map(({ copy }) => copy).join(''), summary.rows, summary.status];
    };
    expect(await rowsOf('1', undefined, 'abde')).toEqual(['c', 1, 'failed']);
    expect(await rowsOf('2', '1', 'd')).toEqual(['ae', 2, 'failed']);
    expect(await rowsOf('3', '2', '')).toEqual(['', 0, 'succeeded']);
  });
});
