// A POST that is redirected to its result: only the GET is sent again.
import { describe, expect, test } from 'vitest';
import { rerunRequest } from '../../functions/rerun.ts';
import { startRun, wakeRun } from '../../shared/engine/index.ts';
import { parseJob } from '../../shared/job/index.ts';
import { memoryRuntime } from '../engine/memory-runtime.ts';
import { runJob } from '../engine/run-job.ts';
import { hangUp, inTurn, LOOPBACK, ok, redirect, serve } from '../engine/serve.ts';

const KEY = 'k3y-Zq81+x/7Lm0pW';
const SEE_RESULT = redirect('/result', 303);
const BUSY = { status: 503 };
const SIGN_IN = { json: { signIn: true } };
const WITH_COOKIE = { status: 303, headers: { location: '/result', 'set-cookie': 'sid=new' } };

const posting = (url: string, keys = {}, request = {}) => ({
  request: { url, method: 'POST', body: { json: { n: 1 } }, ...request },
  retry: { delay: 0 },
  ...keys,
});
const sent = ({ requests }) => requests.map(({ method, url }) => `${method} ${url}`).join(', ');
const ONE_RETRY = 'POST /, GET /result, GET /result';

test.each([
  ['a 429', { status: 429 }, {}],
  ['a 503', BUSY, {}],
  ['no answer', hangUp, {}],
  ['an answer that retry.if names', { json: { busy: true } }, { retry: { delay: 0, if: 'body.busy' } }],
  ['an answer that poll waits on', { json: {} }, { poll: { until: 'body.ok', every: '1m' } }],
])('after %s, the GET goes again with the cookies and without the body', async (_, reply, keys) => {
  const api = await inTurn(WITH_COOKIE, reply, ok);
  const run = await runJob(posting(api.url, keys), { hop: true });
  expect(run.rows).toMatchObject([{ body: ok.json, request: { method: 'POST' } }]);
  expect(sent(api)).toBe(ONE_RETRY);
  expect(api.requests[2].headers).toEqual(api.requests[1].headers);
  expect(api.requests[2]).toMatchObject({ text: '', headers: { cookie: 'sid=new' } });
});

test('a POST with an idempotency key starts over, with the same key', async () => {
  const api = await inTurn(SEE_RESULT, BUSY, SEE_RESULT, ok);
  await runJob(posting(api.url, {}, { idempotencyKey: 'Key' }));
  expect(sent(api)).toBe('POST /, GET /result, POST /, GET /result');
  expect(api.requests[2].headers.key).toBe(api.requests[0].headers.key);
});

test('a GET that is not idempotent is not sent again after its 303', async () => {
  const api = await inTurn(SEE_RESULT, redirect('/a', 303), { status: 429 }, ok);
  await runJob({ request: { url: api.url, idempotent: false }, retry: { delay: 0 } });
  expect(sent(api)).toBe('GET /, GET /result, GET /a, GET /result');
});

const stopsWhileWaiting = { retry: { delay: '1h', maxDelay: '1h' }, deadline: '1m' };

test.each([
  ['a 503', BUSY, { retry: { max: 0 } }],
  ['no answer', hangUp, { retry: { max: 0 } }],
  ['a stop', BUSY, stopsWhileWaiting],
  ["a batch's 503", BUSY, { batch: { size: 2 }, retry: { max: 0 } }],
  ["a batch's stop", BUSY, { batch: { size: 2 }, ...stopsWhileWaiting }],
])('after %s, the error does not invite a caller to submit the record anew', async (_, reply, keys) => {
  const api = await inTurn(SEE_RESULT, reply);
  const { errors } = await runJob(posting(api.url, keys));
  expect([sent(api), errors]).toMatchObject(['POST /, GET /result', [{ error: { retryable: false } }]]);
});

test('a retry starts at the first GET, and the redirects before it still count', async () => {
  const api = await inTurn(SEE_RESULT, redirect('/a'), BUSY, redirect('/b'), redirect('/c'), ok);
  const run = await runJob(posting(api.url, { connection: { redirects: 2 } }));
  expect([sent(api), run.kinds[0]]).toEqual(['POST /, GET /result, GET /a, GET /result, GET /b', 'redirect']);
});

test('the next page is a POST of its own', async () => {
  const api = await inTurn(SEE_RESULT, BUSY, { json: { items: [1], next: 'b' } }, { json: { items: [2] } });
  const paging = { type: 'cursor', next: 'body.next', param: 'at', in: 'query' };
  const run = await runJob(posting(api.url, { paging, response: { items: 'body.items' } }), { hop: true });
  expect([sent(api), run.rows]).toEqual([`${ONE_RETRY}, POST /?at=b`, [1, 2]]);
});

test('a batch gets its results, and the records that those turn away are posted again', async () => {
  const api = await inTurn(SEE_RESULT, BUSY, { json: ['a', 'busy'] }, { json: ['b'] });
  const batch = { size: 2, results: 'body', retryIf: "item = 'busy'" };
  const job = posting(api.url, { batch }, { body: { json: '{{ records }}' } });
  const run = await runJob(job, { records: [{ id: 1 }, { id: 2 }], hop: true });
  expect([sent(api), api.requests[3].text, run.rows]).toEqual([`${ONE_RETRY}, POST /`, '[{"id":2}]', ['a', 'b']]);
});

describe('credentials', () => {
  const withKey = (url: string) => posting(url, {}, { headers: { 'X-Key': '{{ secret.key }}' } });
  const options = { secrets: { key: KEY }, networks: LOOPBACK, hop: true };
  const echo = `/result?key=${encodeURIComponent(KEY)}`;

  test('one in the link is sent back to its origin, and is not stored', async () => {
    const api = await inTurn(redirect(echo, 303), BUSY, ok);
    const { everything } = await runJob({ ...withKey(api.url), retry: { delay: '1m' } }, options);
    expect(api.requests[2]).toMatchObject({ url: echo, headers: { 'x-key': KEY } });
    expect(everything).toContain('/result?key=');
    expect(everything).not.toContain('Zq81');
  });

  test("a parent's in a child's link is not stored either", async () => {
    const api = await inTurn({ json: [{}] }, redirect(echo, 303), BUSY, ok);
    const then = posting(api.url, { retry: { delay: '1m' } });
    const { everything } = await runJob({ ...withKey(api.url), response: { items: 'body' }, then }, options);
    expect(sent(api)).toBe(`POST /, POST /, GET ${echo}, GET ${echo}`);
    expect(everything).toContain('/result?key=');
    expect(everything).not.toContain('Zq81');
  });

  test('none goes to another origin', async () => {
    const other = await inTurn(BUSY, ok);
    const api = await inTurn(redirect(other.url + echo, 303));
    await runJob(withKey(api.url), options);
    expect(sent(other)).toBe('GET /result, GET /result');
    expect(other.requests[1].headers['x-key']).toBeUndefined();
  });

  test('none goes to a link that another origin chose', async () => {
    const other = await serve(() => redirect(`${api.url}/result`, 303));
    const api = await inTurn(redirect(other.url, 307), BUSY, ok);
    await runJob(withKey(api.url), options);
    expect(sent(api)).toBe(ONE_RETRY);
    expect(api.requests.map(({ headers }) => headers['x-key'])).toEqual([KEY, undefined, undefined]);
  });

  async function withToken(replies, keys = {}) {
    const issuer = await serve(({ n }) => ({ json: { access_token: `t0ken-number-${n}` } }));
    const api = await inTurn(SEE_RESULT, ...replies, ok);
    const auth = { type: 'oauth2', tokenUrl: issuer.url, clientId: 'a', clientSecret: 'b', expiredIf: 'body.signIn' };
    return { api, run: await runJob(posting(api.url, { auth, ...keys }), options) };
  }

  test('a token is renewed for the GET alone', async () => {
    const { api } = await withToken([{ status: 401 }]);
    expect([sent(api), api.requests[2].headers.authorization]).toEqual([ONE_RETRY, 'Bearer t0ken-number-1']);
  });

  test('a sign-in page is not asked for again, as it could pass for the result', async () => {
    const { api, run } = await withToken([SIGN_IN]);
    expect([sent(api), run.kinds[0]]).toEqual(['POST /, GET /result', 'auth']);
  });

  test('nor is one that was busy at first', async () => {
    const { api, run } = await withToken([BUSY, SIGN_IN]);
    expect([sent(api), run.kinds[0]]).toEqual([ONE_RETRY, 'auth']);
  });

  test('a token that expires between polls is renewed', async () => {
    const { api, run } = await withToken([{ json: {} }, SIGN_IN], { poll: { until: 'body.ok', every: '1m' } });
    expect([sent(api), run.errors]).toEqual([`${ONE_RETRY}, GET /result`, []]);
  });
});

describe('other workers and runs', () => {
  function stack() {
    const { runtime, sent: queue, notices, skip } = memoryRuntime();
    const delivery = () => ({ id: 'message', endsAt: Infinity, leaseUntil: runtime.clock.now() + 900_000 });
    const begin = (request) => startRun(runtime, request, delivery());
    async function drain() {
      for (let next = queue.shift(); next; next = queue.shift()) {
        skip(next.delayMs && next.delayMs + 1000);
        await wakeRun(runtime, next.wakeUp, delivery());
      }
      return notices.at(-1);
    }
    const start = (job, records = [{}]) =>
      begin({ id: 'first', job: parseJob(job), source: { records }, folder: 'first/' });
    async function rerun(earlier: string, run: string, inDoubt = false, mended?: object) {
      const asked = { caller: { run, job: '' }, earlier, inDoubt };
      const request = await rerunRequest(runtime, { bucket: 'b', jobs: new Map() }, asked);
      await begin(mended ? { ...request, job: parseJob(mended) } : request);
      return (await drain()).records;
    }
    return { runtime, queue, skip, start, drain, rerun };
  }

  test('a worker that takes over from one that died in the GET sends the GET', async () => {
    const { runtime, queue, skip, start, drain } = stack();
    const { ledger, blobs } = runtime;
    let atDeath: any;
    const api = await inTurn(SEE_RESULT, { status: 429, headers: { 'retry-after': '600' } }, () => {
      atDeath ??= { items: [...ledger.items], files: [...blobs.files] };
      return ok;
    });
    await start(posting(api.url));
    const [wakeUp] = queue;
    expect(wakeUp.delayMs).toBeGreaterThan(500_000);
    await drain();

    ledger.items.clear();
    blobs.files.clear();
    for (const [key, item] of atDeath.items) ledger.items.set(key, item);
    for (const [name, bytes] of atDeath.files) blobs.files.set(name, bytes);
    skip(1_000_000);
    queue.push(wakeUp);
    expect((await drain()).records).toMatchObject({ succeeded: 1 });
    expect(sent(api)).toBe(`${ONE_RETRY}, GET /result`);
  });

  test.each([
    ['a 503', BUSY, false, undefined],
    ['no answer, even with --in-doubt', hangUp, true, undefined],
    ['a 503, even if the job has gained batch', BUSY, false, { batch: { size: 2 } }],
  ])('a rerun goes on from the GET after %s', async (_, reply, inDoubt, mended) => {
    const { start, drain, rerun } = stack();
    const api = await inTurn(WITH_COOKIE, reply, ok);
    await start(posting(api.url, { retry: { max: 0 } }, { headers: { Cookie: 'sid=old' } }));
    expect((await drain()).records.failed).toBe(1);
    expect(await rerun('first', 'second', inDoubt, mended && posting(api.url, mended))).toMatchObject({ succeeded: 1 });
    expect([sent(api), api.requests[2].headers.cookie]).toEqual([ONE_RETRY, 'sid=new']);
  });

  test('the address guard refuses the link in a rerun too', async () => {
    const { start, drain, rerun } = stack();
    const other = await inTurn(ok);
    const api = await inTurn(redirect(other.url, 303));
    await start(posting(api.url));
    await drain();
    expect(await rerun('first', 'second')).toMatchObject({ failed: 1 });
    expect([sent(api), sent(other)]).toEqual(['POST /', '']);
  });

  test('two reruns do not both give the row, even if the job has gained batch', async () => {
    const { start, drain, rerun } = stack();
    const api = await inTurn(SEE_RESULT, BUSY, ok);
    await start(posting(api.url, { retry: { max: 0 } }));
    await drain();
    const mended = posting(api.url, { batch: { size: 2 } });
    await rerun('first', 'second', false, mended);
    await rerun('first', 'third', false, mended).catch(() => {});
    expect(sent(api)).toBe(ONE_RETRY);
  });

  test('a rerun goes on from the GET that a stopped run was waiting to send', async () => {
    const { start, drain, rerun } = stack();
    const api = await inTurn(SEE_RESULT, BUSY, ok);
    await start(posting(api.url, stopsWhileWaiting));
    expect((await drain()).records.unfinished).toBe(1);
    expect([await rerun('first', 'second'), sent(api)]).toMatchObject([{ succeeded: 1 }, ONE_RETRY]);
  });

  test.each([
    ['a link that is gone', { status: 404 }, {}],
    ['a batch that failed', BUSY, { batch: { size: 2 }, retry: { max: 0 } }],
    ['a batch that was stopped', BUSY, { batch: { size: 2 }, ...stopsWhileWaiting }],
  ])('%s is in doubt, and can be started over', async (_, reply, keys) => {
    const { start, drain, rerun } = stack();
    const api = await inTurn(SEE_RESULT, reply, ok);
    await start(posting(api.url, keys));
    await drain();
    expect(await rerun('first', 'second')).toMatchObject({ skipped: 1 });
    expect(await rerun('second', 'third', true)).toMatchObject({ succeeded: 1 });
    expect(sent(api)).toBe('POST /, GET /result, POST /');
  });
});
