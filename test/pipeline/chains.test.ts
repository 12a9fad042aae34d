import { expect, test } from 'vitest';
import { runVirtually } from '../engine/gate/virtual-run.ts';
import { runJob } from '../engine/run-job.ts';
import { inTurn, ok, serve } from '../engine/serve.ts';

/** `/a` lists `a1` and `a2` on page 1, and `a3` on page 2. */
const tree = (missing = '') =>
  serve(({ path, query }) => {
    const name = path.slice(1);
    if (name === missing) return { status: 404 };
    const ids = query.has('more') ? [3] : [1, 2];
    return {
      headers: query.has('more') ? {} : { link: '<?more>; rel=next' },
      json: ids.map((id) => ({ id: name + id })),
    };
  });
const listing = (url: string, rest = {}) => ({
  request: { url: `${url}/{{ record.id }}` },
  response: { items: 'body' },
  paging: { type: 'link' },
  ...rest,
});

test.each([false, true])('each row comes just before its children, with hop: %s', async (hop) => {
  const { url } = await tree();
  const emit = { output: { emit: true } };
  const run = await runJob(listing(url, { ...emit, then: listing(url, { ...emit, then: listing(url) }) }), {
    records: [{ id: 'a' }, { id: 'b' }],
    hop,
  });
  const below = (id: string): string[] =>
    id.length > 3 ? [] : [1, 2, 3].flatMap((at) => [id + at, ...below(id + at)]);
  expect(run.rows.map(({ id }) => id)).toEqual([...below('a'), ...below('b')]);
  expect(run.summary.records).toMatchObject({ total: 2, succeeded: 2 });
});

test('a failed child fails its record once, and its siblings go on', async () => {
  const { url } = await tree('a2');
  const run = await runJob(listing(url, { then: listing(url) }), { records: [{ id: 'a' }, { id: 'b' }], hop: true });
  expect([run.rows.length, run.summary.records]).toMatchObject([15, { succeeded: 1, failed: 1 }]);
  expect(run.errors).toMatchObject([{ index: 0, record: { id: 'a2' }, parent: { id: 'a' }, status: 404 }]);
});

test("inherited templates read the parent's record, and the child's own read its row", async () => {
  const api = await inTurn({ json: { id: 'row' } });
  const then = {
    vars: { own: '{{ record.id }}' },
    request: { url: `${api.url}/{{ vars.top }}/{{ vars.own }}/{{ parent.id }}` },
  };
  const job = {
    vars: { top: '{{ record.id }}' },
    auth: { type: 'bearer', token: '{{ $secret(record.id) }}' },
    request: { url: api.url },
    output: { row: 'body' },
    then,
  };
  await runJob(job, { records: [{ id: 'acme' }], secrets: { acme: 'key-1234' } });
  expect(api.requests[1]).toMatchObject({ url: '/acme/row/acme', headers: { authorization: 'Bearer key-1234' } });
});

test("a parent's next page waits for its children, so a long list is never held whole", async () => {
  const url = 'https://api.example.com';
  const then = { request: { url: `${url}/1` }, retry: { max: 1, delay: '1m', jitter: 0 }, error: { on: [] } };
  const job = {
    request: { url: `${url}/0` },
    response: { items: 'body' },
    paging: { type: 'page' },
    concurrency: 2,
    then,
  };
  function answer({ id: isChild, url }) {
    const page = url.searchParams.get('page');
    return isChild ? { status: 500 } : { json: Number(page) > 30 ? [] : Array(20).fill(page) };
  }
  const { rows, requests } = await runVirtually(job, { answer });
  const pagesAt = requests.flatMap(({ id: isChild }, at) => (isChild ? [] : [at]));
  expect(rows.length).toBe(600);
  expect(pagesAt[20]).toBeGreaterThan(600);
});

test('poll waits through the queue, and fails as a timeout', async () => {
  const poll = { until: 'body.ok', every: '10m', timeout: '25m' };
  const ready = await runJob({ request: { url: (await inTurn({ json: {} }, { status: 202 }, ok)).url }, poll });
  expect([ready.rows.length, ready.delays.length, ready.summary.retries]).toEqual([1, 2, 0]);
  const never = await runJob({ request: { url: (await inTurn({ json: {} })).url }, poll });
  expect([never.kinds, never.summary.requests]).toEqual([{ 0: 'timeout' }, 4]);
});

test('every poll of a POST has the same idempotency key', async () => {
  const api = await serve(({ n }) => ({ json: { isDone: n === 2 } }));
  const request = { url: api.url, method: 'POST', idempotencyKey: 'Key' };
  await runJob({ request, poll: { until: 'body.isDone' } });
  const keys = api.requests.map(({ headers }) => headers.key);
  expect(keys).toEqual(Array(3).fill(expect.any(String)));
  expect(new Set(keys).size).toBe(1);
});
