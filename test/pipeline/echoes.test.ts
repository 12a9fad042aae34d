import { expect, test } from 'vitest';
import { Redactor } from '../../shared/secrets/redactor.ts';
import { runJob } from '../engine/run-job.ts';
import { inTurn, LOOPBACK, ok, redirect, serve } from '../engine/serve.ts';

const key = 'Zr81Qw/x9+2Lm"Tz64';
const secrets = { key };
const query = { key: '{{ secret.key }}' };
const response = { items: 'body' };
const base64 = (text: string) => Buffer.from(text).toString('base64');

test('an echo is masked in rows however it is spelled, and the summary says so', async () => {
  const pin = '123456789012';
  const echoes = [key, encodeURIComponent(key), JSON.stringify([key]), { [key]: 1 }, Number(pin), 'short'];
  const api = await inTurn(
    { json: echoes, headers: { link: '</2>; rel=next' } },
    { json: ['', 'a', 'ab'].map((start) => base64(start + key + start)) },
  );
  const request = { url: api.url, query: { ...query, pin: '{{ secret.pin }}', word: '{{ secret.word }}' } };
  const run = await runJob({ request, response, paging: { type: 'link' } }, { secrets: { key, pin, word: 'short' } });
  expect(run.rows.slice(0, 6)).toEqual(['***', '***', '["***"]', { '***': 1 }, '***', 'short']);
  for (const row of run.rows.slice(6)) expect(row).toMatch(/^.{0,3}\*\*\*.{0,6}$/);
  expect(run.summary.warnings).toEqual([expect.stringMatching(/^8 rows held a credential/)]);
});

test('user names, ids, hosts and URLs stay in rows', async () => {
  const data = {
    who: 'integration_user',
    mail: 'ada@example.com',
    at: 'eu1.example.com',
    site: 'https://example.com/A1b2C3d4E5f6G7',
    tenantId: 'A1b2C3d4E5f6G7h8',
  };
  const password = 'my.secret.pass';
  const api = await serve(({ headers }) => ({ json: { ...data, password, basic: headers.authorization } }));
  const job = {
    request: {
      url: api.url,
      query: Object.fromEntries(Object.keys(data).map((name) => [name, `{{ secret.api.${name} }}`])),
    },
    auth: { type: 'basic', username: '{{ secret.api.who }}', password: '{{ secret.other }}' },
    output: { row: 'body' },
  };
  const run = await runJob(job, { secrets: { api: JSON.stringify(data), other: password } });
  expect(run.rows).toEqual([{ ...data, password: '***', basic: expect.stringMatching(/^Basic \*\*\*=*$/) }]);
});

test('the pages of a combined record that fails hold no key', async () => {
  const api = await inTurn(({ url }) => ({ json: [url], headers: { link: '</2>; rel=next' } }), { status: 404 });
  const job = { request: { url: api.url, query }, response, paging: { type: 'link', combine: true } };
  const run = await runJob(job, { secrets, hop: true });
  expect(run.text('errors.jsonl')).toContain('"/?key=***"');
  expect(run.everything).not.toContain('Zr81Qw');
});

test.each([false, true])('children and their children get the real key, and none is stored (hop: %s)', async (hop) => {
  const api = await serve(({ path, url }) =>
    path === '/end' ? { status: 404 } : { json: [{ href: api.url + url.replace('/', '/more'), key }] },
  );
  const last = { request: { url: `${api.url}/end`, query: { key: '{{ parent.key }}' } } };
  const child = { request: { url: '{{ record.href }}' }, response, output: { emit: true }, then: last };
  const run = await runJob({ request: { url: api.url, query }, response, then: child }, { secrets, hop });
  expect(api.requests.map((each) => [each.path, each.query.get('key')])).toEqual([
    ['/', key],
    ['/more', key],
    ['/end', key],
  ]);
  expect([run.rows[0].key, run.errors[0].record.key, run.errors[0].parent.key]).toEqual(['***', '***', '***']);
  expect(run.everything).not.toContain('Zr81Qw');
});

test("a child with no auth of its own gets the parent's token in another invocation", async () => {
  const token = 'tok3nRb07XcQ2w9';
  const api = await serve(({ path }) => ({ json: path === '/login' ? { token } : [{ link: `/file?t=${token}` }] }));
  const auth = { type: 'session', login: { url: `${api.url}/login`, query }, token: 'body.token' };
  const then = { auth: { type: 'none' }, request: { url: `${api.url}{{ $raw(record.link) }}` }, response };
  const run = await runJob({ request: { url: api.url }, auth, response, then }, { secrets, hop: true });
  expect([api.urls().at(-1), run.rows]).toEqual([`/file?t=${token}`, [{ link: '/file?t=***' }]]);
  expect(run.everything).not.toContain(token);
});

test("a key in a child's record goes only to the secret's hosts", async () => {
  const other = await inTurn(ok);
  const api = await serve(({ path }) =>
    path === '/moved' ? redirect(other.url) : { json: [other.url, `${api.url}/moved`].map((to) => ({ to, key })) },
  );
  const run = (request: object) =>
    runJob({ request: { url: api.url, query }, response, then: { request } }, { secrets, networks: LOOPBACK });
  const sent = await run({ url: '{{ record.to }}', headers: { 'X-Thing': '{{ record.key }}' } });
  expect(sent.errors.map(({ error }) => error.kind)).toEqual(['blocked']);
  expect(other.requests.map(({ headers }) => headers['x-thing'])).toEqual([undefined]);
  expect((await run({ url: '{{ record.to }}' })).errors).toEqual([]);
});

test('a concealed echo comes back as it was spelled', () => {
  const redactor = new Redactor();
  redactor.add('it', key);
  const inUrl = encodeURIComponent(key);
  const json = JSON.stringify([
    inUrl.replace('%2F', '/'),
    inUrl.replace('%2F', '%2f').replace('%2B', '%2b'),
    JSON.stringify(key),
    key.replace('"', '&quot;'),
  ]);
  expect(JSON.stringify(redactor.conceal(json))).not.toContain('Zr81Qw');
  expect(redactor.reveal(redactor.conceal(json))).toBe(json);
});

test("a parent's key in a child's cursor is sent back, and is not stored", async () => {
  const page = (data: number[], next?: string) => ({ json: { data, next } });
  const api = await inTurn({ json: [{}] }, page([1], `after ${key}`), { status: 503 }, page([2]));
  const then = {
    request: { url: api.url },
    response: { items: 'body.data' },
    paging: { type: 'cursor', next: 'body.next', param: 'at' },
    retry: { delay: '1m' },
  };
  const run = await runJob(
    { request: { url: api.url, query }, response, then },
    { secrets, networks: LOOPBACK, hop: true },
  );
  expect([run.rows, api.requests[3].query.get('at')]).toEqual([[1, 2], `after ${key}`]);
  expect(run.everything).toContain('after ');
  expect(run.everything).not.toContain('Zr81');
});

test("a parent's key in a child's cookie is sent back, and is not stored", async () => {
  const cookie = `from=${encodeURIComponent(key)}`;
  const api = await inTurn({ json: [{}] }, { status: 503, headers: { 'set-cookie': cookie } }, { json: [1] });
  const then = { request: { url: api.url }, response, retry: { delay: '1m' } };
  const run = await runJob(
    { request: { url: api.url, query }, response, then },
    { secrets, networks: LOOPBACK, hop: true },
  );
  expect([run.rows, api.requests[2].headers.cookie]).toEqual([[1], cookie]);
  expect(run.everything).toContain('from=');
  expect(run.everything).not.toContain('Zr81');
});

test("a parent's key in a child's cookie goes only to the secret's hosts", async () => {
  const other = await inTurn({ status: 503, headers: { 'set-cookie': `from=${encodeURIComponent(key)}` } }, ok);
  const api = await inTurn({ json: [{ to: other.url }] });
  const then = { request: { url: '{{ record.to }}' }, retry: { delay: '1m' } };
  const run = await runJob({ request: { url: api.url, query }, response, then }, { secrets, networks: LOOPBACK });
  expect([run.errors.map(({ error }) => error.kind), other.requests.length]).toEqual([['blocked'], 1]);
});

test('rows whose output.unique differs only in a credential are all kept', async () => {
  const api = await serve(({ query }) => ({ json: [query.get('key')] }));
  const request = { url: api.url, query: { key: "{{ $secret('key' & record.id) }}" } };
  const options = { secrets: { key1: `${key}1`, key2: `${key}2` }, records: [{ id: 1 }, { id: 2 }] };
  const { rows } = await runJob({ request, response, output: { unique: 'item' } }, options);
  expect(rows).toEqual(['***', '***']);
});

test("a parent's key doesn't name a child's file, or show in the part of its error that is kept", async () => {
  const plain = 'Zr81Qw-x9Lm-Tz64';
  const file = { body: 'bytes', headers: { 'content-disposition': `attachment; filename="${plain}.txt"` } };
  const api = await inTurn({ json: [{}, {}] }, file, { status: 400, body: `bad ${plain}` });
  const then = { request: { url: api.url }, response: { as: 'file', file: '{{ file.name }}' }, error: { maxBody: 12 } };
  const job = { request: { url: api.url, query }, response, then, concurrency: 1 };
  const run = await runJob(job, { secrets: { key: plain }, hop: true });
  expect([run.rows.length, run.errors[0].body]).toEqual([1, 'bad ***']);
  expect([run.everything, ...run.files.keys()].join()).not.toContain('Zr81');
});

test('a key is masked in a link that is in base64', async () => {
  const cursors = ['', 'a', 'ab'].map((start) => base64(`${start}/next?key=${encodeURIComponent(key)}&page=2`));
  const api = await inTurn({ json: cursors });
  const { rows } = await runJob({ request: { url: api.url, query }, response }, { secrets });
  expect(rows).toEqual(Array(3).fill(expect.stringContaining('***')));
});

test("children share a cached answer, whatever their parents' credentials", async () => {
  const api = await serve(() => ({ json: [{}] }));
  const request = { url: api.url, query: { key: "{{ $secret('key' & record.id) }}" } };
  const job = { request, response, then: { request: { url: `${api.url}/shared`, cache: true } } };
  const options = { secrets: { key1: `${key}1`, key2: `${key}2` }, records: [{ id: 1 }, { id: 2 }] };
  const { rows } = await runJob(job, options);
  expect([rows.length, api.requests.filter(({ path }) => path === '/shared').length]).toEqual([2, 1]);
});
