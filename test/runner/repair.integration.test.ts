import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { hangUp, inTurn, redirect, serve } from '../engine/serve.ts';
import { all, fetchline } from '../sdk/library.ts';

function place() {
  const dir = mkdtempSync(join(tmpdir(), 'repair-'));
  const har = join(dir, 'calls.har');
  async function run(job: any, options: any = {}) {
    const finished = await fetchline.run(job, { state: join(dir, 'state'), ...options });
    return { ...finished.summary, rows: await all<any>(finished.rows()), errors: await all(finished.errors()) };
  }
  const text = () => readFileSync(har, 'utf8');
  return { dir, har, run, text, entries: () => JSON.parse(text()).log.entries };
}

const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
const PASSWORD = 'p@ss/Wq81 zzTop';

test.each([
  ['basic', () => ({ type: 'basic', username: 'ada', password: '{{ secret.app.password }}' })],
  ['a key in the query', () => ({ type: 'apiKey', query: 'k', value: '{{ secret.app.password }}' })],
  [
    'oauth2',
    (url) => ({ type: 'oauth2', tokenUrl: `${url}/token`, clientId: 'app', clientSecret: '{{ secret.app.password }}' }),
  ],
  [
    'a JWT',
    (url) => ({
      type: 'oauth2',
      grant: 'jwtBearer',
      tokenUrl: `${url}/token`,
      privateKey: '{{ secret.key }}',
      claims: { sub: 'a' },
    }),
  ],
  [
    'a login',
    (url) => ({
      type: 'session',
      login: { url: `${url}/token`, method: 'POST', body: { json: { p: '{{ secret.app.password }}' } } },
      token: 'body.odd',
    }),
  ],
  ['sigv4', () => ({ type: 'sigv4', service: 's3', region: 'eu-west-1', credentials: '{{ secret.aws }}' })],
] as [string, (url: string) => object][])(
  'with %s, a trace holds no credential and replays without any',
  async (_, auth) => {
    const api = await serve(({ path, url, headers, query }) => {
      if (path === '/token') return { json: { access_token: 'tokenAb12Cd34', odd: 'oddZx98Yw76' } };
      if (path === '/old') return { status: 302, headers: { location: '/new', 'set-cookie': 'sid=cookieQ1w2e3' } };
      const body = gzipSync(JSON.stringify({ id: query.get('page') ?? '1', url, headers }));
      const link = query.has('page') ? {} : { link: `<${url}${url.includes('?') ? '&' : '?'}page=2>; rel=next` };
      return { body, headers: { 'content-type': 'application/json', 'content-encoding': 'gzip', ...link } };
    });
    const { har, run, text, entries } = place();
    const job = {
      request: { url: `${api.url}/old` },
      auth: auth(api.url),
      paging: { type: 'link' },
      output: { row: { id: 'body.id' } },
    };
    const secrets = {
      app: { password: PASSWORD },
      key,
      aws: { accessKeyId: 'AKIDUMMY12345', secretAccessKey: 'dummyS3cret99' },
    };
    expect((await run(job, { secrets, trace: har })).rows).toEqual([{ id: '1' }, { id: '2' }]);
    const sent = api.requests.length;
    expect(entries()).toHaveLength(sent);
    expect(text()).not.toMatch(/Wq81|tokenAb12|oddZx98|cookieQ1|AKIDUMMY|YWRhOn|eyJ|Signature=\w/);
    expect(await run(job, { replay: har })).toMatchObject({ errors: [], rows: [{ id: '1' }, { id: '2' }] });
    expect(api.requests).toHaveLength(sent);
  },
);

test('a URL that is a secret is masked, and replays', async () => {
  const api = await inTurn({ json: [{ pin: 48151623 }] });
  const { har, run, text } = place();
  const job = {
    request: { url: '{{ secret.hook }}', query: { pin: '{{ secret.pin }}' } },
    output: { row: { n: '$count(body)' } },
  };
  await run(job, { secrets: { hook: `${api.url}/T01/abcDEF123`, pin: '48151623' }, trace: har });
  expect(text()).not.toMatch(/abcDEF123|48151623/);
  expect(await run(job, { replay: har })).toMatchObject({ errors: [], rows: [{ n: 1 }] });
});

test("a parent's key that is echoed to a child is masked, and replays", async () => {
  const api = await inTurn({ json: { id: 1 } }, { json: { note: 'asked with Zr81Qw-x9Lm-Tz64' } });
  const { har, run, text } = place();
  const [output, request] = [{ row: 'body' }, { url: api.url, query: { k: '{{ secret.key }}' } }];
  const job = { request, output, then: { request: { url: `${api.url}/{{ record.id }}` }, output } };
  const { rows } = await run(job, { secrets: { key: 'Zr81Qw-x9Lm-Tz64' }, trace: har });
  expect(rows).toEqual([{ note: 'asked with ***' }]);
  expect(text()).not.toContain('Zr81');
  expect((await run(job, { replay: har })).rows).toEqual(rows);
});

test('a token in a cursor of base64 is masked, and replays', async () => {
  const next = Buffer.from('{"at":12,"by":"tokenAb12Cd34Ef56"}').toString('base64url');
  const api = await inTurn(
    { json: { access_token: 'tokenAb12Cd34Ef56' } },
    { json: { data: [1], next } },
    { json: { data: [2] } },
  );
  const { har, run, text } = place();
  const job = {
    request: { url: api.url },
    auth: { type: 'oauth2', tokenUrl: `${api.url}/token`, clientId: 'app', clientSecret: '{{ secret.key }}' },
    response: { items: 'body.data' },
    paging: { type: 'cursor', next: 'body.next', param: 'at' },
  };
  expect((await run(job, { secrets: { key: PASSWORD }, trace: har })).rows).toEqual([1, 2]);
  expect(text()).not.toContain(next.slice(22, 40));
  expect((await run(job, { replay: har })).rows).toEqual([1, 2]);
});

test('a replay gives failures and polls in turn, with no waits', async () => {
  const api = await inTurn(hangUp, { status: 500 }, { json: { done: false } }, { json: { done: true } });
  const { har, run } = place();
  const job = (wait: string, until = 'body.done') => ({
    request: { url: api.url },
    retry: { delay: wait },
    rate: { limit: wait === '1h' ? '1/h' : '1000/s' },
    poll: { until, every: wait, timeout: '5h' },
    output: { row: 'body' },
  });
  await run(job('1ms'), { trace: har });
  expect(await run(job('1h'), { replay: har })).toMatchObject({ rows: [{ done: true }], requests: 4 });
  expect((await run(job('1h', 'false'), { replay: har })).errors).toMatchObject([{ error: { kind: 'timeout' } }]);
});

test("a replay starts from the traced run's since, and moves none", async () => {
  const api = await serve(({ query }) => ({ json: [{ at: Number(query.get('since')) + 1 }] }));
  const { dir, har, run } = place();
  const job = {
    name: 'feed',
    request: { url: api.url, query: { since: '{{ since }}' } },
    response: { items: 'body' },
    incremental: { value: 'item.at', start: 0 },
  };
  await run(job);
  await run(job, { trace: har });
  expect((await run(job, { replay: har })).rows).toEqual([{ at: 2 }]);
  const state = join(dir, 'other');
  await run(job, { replay: har, state });
  expect((await run(job, { state })).rows).toEqual([{ at: 1 }]);
});

test('a large body, and records that differ only in a header, replay rightly', async () => {
  const api = await serve(({ headers }) => ({ json: { who: headers['x-who'], pad: 'é'.repeat(400_000) } }));
  const { har, run } = place();
  const job = {
    request: { url: api.url, headers: { 'X-Who': '{{ record.who }}' } },
    output: { row: { who: 'body.who', n: '$length(body.pad)' } },
  };
  const { rows } = await run(job, { records: [{ who: 'a' }, { who: 'b' }], trace: har });
  writeFileSync(har, JSON.stringify(JSON.parse(readFileSync(har, 'utf8')), null, 2));
  expect((await run(job, { records: [{ who: 'b' }, { who: 'a' }], replay: har })).rows).toEqual(rows.reverse());
});

test.each([
  ['', 'not valid JSON'],
  ['{"log":{"entries":[{"request":', 'cut short'],
  ['{"log":{}}', 'no list at log.entries'],
  ['{"log":{"entries":[{"request":{"method":"GET","url":"x"}}]}}', 'entry 1 has no valid response'],
])('a damaged HAR file is refused: %s', async (content, problem) => {
  const { har, run } = place();
  writeFileSync(har, content);
  await expect(run({ request: { url: 'http://127.0.0.1:1' } }, { replay: har })).rejects.toThrow(problem);
});

test('a trace does not replace a file of another kind', async () => {
  const api = await inTurn(redirect('/'));
  const { dir, run } = place();
  const trace = join(dir, 'people.csv');
  writeFileSync(trace, 'id\n1\n');
  await expect(run({ request: { url: api.url } }, { trace })).rejects.toThrow('is not a HAR file');
  expect(api.requests).toEqual([]);
});

test('an error shows the masked, cut body, and a mended job takes up its record', async () => {
  const api = await serve(({ text }) => ({ status: text.includes('bad') ? 422 : 200, json: {} }));
  const { dir, run } = place();
  const job = (text: string) => ({
    request: { url: api.url, method: 'POST', body: { text } },
    error: { maxBody: 9 },
    output: { row: 'record' },
  });
  const [folder, secrets] = [join(dir, 'first'), { key: PASSWORD }];
  const first = await run(job('{{ secret.key }} {{ record.v }}'), {
    records: [{ v: 'ok' }, { v: 'bad value' }],
    out: folder,
    secrets,
  });
  expect(first.errors).toMatchObject([{ request: { body: '*** bad v' } }]);
  expect((await run(job('mended'), { rerun: { folder } })).rows).toEqual([{ v: 'bad value' }]);
});

test('request.cache keeps a 404 but not a 500, tells headers apart, and lasts for one run', async () => {
  let isDown = true;
  const api = await serve(({ path }) => {
    if (path !== '/flaky' || !isDown) return { status: path === '/gone' ? 404 : 200, json: {} };
    isDown = false;
    return { status: 500 };
  });
  const { run } = place();
  const request = { url: `${api.url}/{{ record.to }}`, headers: { 'X-Who': '{{ record.who }}' }, cache: true };
  const kinds = [
    { to: 'a', who: 1 },
    { to: 'a', who: 2 },
    { to: 'gone', who: 1 },
    { to: 'flaky', who: 1 },
  ];
  const [job, records] = [{ request, retry: { delay: '1ms' } }, Array(20).fill(kinds).flat()];
  expect(await run(job, { records })).toMatchObject({
    requests: 5,
    statuses: { 200: 3, 404: 1, 500: 1 },
    records: { succeeded: 60, failed: 20 },
  });
  await run(job, { records });
  expect(api.requests).toHaveLength(9);
});

test('vars take the type of their defaults, and paging.start may be a template', async () => {
  const api = await inTurn({ json: [{}] }, { json: [] });
  const job = {
    vars: { n: 1, on: false, code: 1, name: 'x' },
    request: { url: api.url },
    response: { items: 'body' },
    paging: { type: 'page', start: '{{ vars.n + 1 }}' },
    output: { row: 'vars' },
  };
  const { rows } = await place().run(job, { vars: { n: '5', on: 'true', code: '007', name: '5' } });
  expect(rows).toEqual([{ n: 5, on: true, code: '007', name: '5' }]);
  expect(api.urls()).toEqual(['/?page=6', '/?page=7']);
});

test('a download takes a safe name from Content-Disposition', async () => {
  const offered = [
    'attachment; filename="../../a; b.pdf"',
    `attachment; filename=x; filename*=UTF-8''%E2%82%AC.txt`,
    'inline; filename=".."',
  ];
  const api = await serve(({ path }) => ({ body: 'x', headers: { 'content-disposition': offered[path.slice(1)] } }));
  const { dir, run } = place();
  const job = { request: { url: `${api.url}/{{ record.n }}` }, response: { as: 'file', file: '{{ file.name }}' } };
  await run(job, { records: [{ n: 0 }, { n: 1 }, { n: 2 }], out: join(dir, 'out') });
  expect(readdirSync(join(dir, 'out/files')).sort()).toEqual(['2-1.bin', 'a; b.pdf', '€.txt']);
});

test('streams share one trace, replay with their windows, and rerun mended', async () => {
  const api = await serve(({ path }) =>
    path.startsWith('/wrong') ? { status: 404 } : { json: [{ id: path.length }] },
  );
  const { dir, har } = place();
  const job = (child: string): any => ({
    name: 'shop',
    request: { baseUrl: api.url },
    auth: { type: 'bearer', token: '{{ secret.key }}' },
    response: { items: 'body' },
    streams: {
      shops: {
        request: { url: 'shops', query: { to: '{{ window.to }}' } },
        windows: { from: '2020-01-01', step: '600mo', format: 'epochMs' },
      },
      orders: { input: { stream: 'shops' }, request: { url: `${child}/{{ record.id }}` } },
    },
  });
  const [folder, state, secrets] = [join(dir, 'first'), join(dir, 'state'), { key: PASSWORD }];
  const outcomes = async (child: string, options: object) => {
    const { summary } = await fetchline.run(job(child), { state, ...options });
    return Object.values(summary.streams ?? {}).map(({ status, rows }) => `${status} ${rows}`);
  };
  expect(await outcomes('wrong', { secrets, out: folder, trace: har })).toEqual(['succeeded 1', 'failed 0']);
  expect(await outcomes('wrong', { replay: har })).toEqual(['succeeded 1', 'failed 0']);
  expect(api.requests).toHaveLength(2);
  expect(await outcomes('right', { secrets, rerun: { folder } })).toEqual(['succeeded 0', 'succeeded 1']);
});

test("a replay doesn't wait to send a batch's records again", async () => {
  const api = await inTurn({ json: [201, 429] }, { json: [201] });
  const { har, run } = place();
  const request = { url: api.url, method: 'POST', body: { json: '{{ records }}' } };
  const job = (delay: string) => ({
    request,
    batch: { size: 2, results: 'body', retryIf: 'item = 429' },
    retry: { delay },
    output: { row: 'record' },
  });
  const records = [{ id: 1 }, { id: 2 }];
  await run(job('1ms'), { records, trace: har });
  expect(await run(job('1h'), { records, replay: har })).toMatchObject({ rows: records, requests: 2 });
});

test('a replay does without an optional secret that the traced run lacked', async () => {
  const api = await inTurn({ json: { id: 1 } });
  const { har, run } = place();
  const job = {
    request: { url: api.url, query: { key: '{{ secret.key ?? null }}' } },
    secrets: { key: { optional: true } },
  };
  await run(job, { trace: har });
  expect(await run(job, { replay: har })).toMatchObject({ status: 'succeeded', errors: [] });
});
