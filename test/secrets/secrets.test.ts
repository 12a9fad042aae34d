import { randomUUID } from 'node:crypto';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Redactor } from '../../shared/secrets/redactor.ts';
import { runJob } from '../engine/run-job.ts';
import { inTurn, LOOPBACK, ok, redirect } from '../engine/serve.ts';

const key = 'Kq93/x+Ts é"9';
const secrets = { key };

test('a secret is masked however it was spelled, and restored from JSON', async () => {
  const spellings = [
    (text: string) => text,
    encodeURIComponent,
    (text: string) => encodeURIComponent(encodeURIComponent(text)),
    (text: string) => new URLSearchParams({ text }).toString().slice(5),
    (text: string) => JSON.stringify(text).slice(1, -1),
  ];
  await fc.assert(
    fc.property(fc.string({ unit: 'grapheme', maxLength: 20 }), (middle) => {
      const secret = `ab${middle}yz`;
      const redactor = new Redactor();
      redactor.add('it', secret);
      for (const spell of spellings) {
        // The first search for a secret goes another way than the later ones.
        const unused = new Redactor();
        unused.add(randomUUID(), secret);
        for (const each of [unused, redactor]) expect(each.mask(`<${spell(secret)}>`)).toBe('<***>');
      }
      const json = JSON.stringify([secret, encodeURIComponent(secret)]);
      expect(redactor.conceal(json).filter((piece) => typeof piece === 'string')).toEqual(['["', '","', '"]']);
      expect(redactor.reveal(redactor.conceal(json))).toBe(json);
    }),
    { seed: 1 },
  );
});

test('a secret echoed in a next link is stored nowhere, and sent again by another worker', async () => {
  const link = ({ query }) => ({
    headers: { link: `</?${new URLSearchParams([...query, ['p', '2']])}>; rel=next` },
    json: [1],
  });
  const api = await inTurn(link, { json: [2] });
  const request = { url: api.url, query: { key: '{{ secret.key }}', loud: '{{ $uppercase(secret.key) }}' } };
  const run = await runJob({ request, paging: { type: 'link' } }, { secrets, hop: true });
  expect([run.rows.length, run.delays.length]).toEqual([2, 1]);
  expect(Object.fromEntries(api.requests[1].query)).toEqual({ key, loud: key.toUpperCase(), p: '2' });
  expect(run.everything).not.toMatch(/Kq93/i);
});

test('an error body is masked before it is cut, whatever its type', async () => {
  const basic = Buffer.from(`ada:${key}`).toString('base64');
  for (const [type, body] of [
    ['text/plain', `${'x'.repeat(64 * 1024 - 4)}${key}`],
    ['application/json', JSON.stringify({ [key]: basic })],
    ['application/json', `{"broken": ${key}`],
  ]) {
    const api = await inTurn({ status: 403, headers: { 'content-type': type, 'x-echo': basic }, body });
    const auth = { type: 'basic', username: 'ada', password: '{{ secret.key }}' };
    const run = await runJob({ request: { url: api.url }, auth }, { secrets });
    expect(run.kinds).toEqual({ 0: 'status' });
    expect(run.everything).not.toMatch(new RegExp(`Kq93|${basic.slice(0, 12)}`));
  }
});

test('a key that a redirect copies to another origin is dropped, and a body with one is blocked', async () => {
  const other = await inTurn(ok);
  const api = await inTurn(({ url }) => redirect(other.url + url, 307));
  const options = { secrets, networks: LOOPBACK };
  await runJob(
    { request: { url: `${api.url}/?a=1` }, auth: { type: 'apiKey', query: 'k', value: '{{ secret.key }}' } },
    options,
  );
  const posted = await runJob(
    { request: { url: api.url, method: 'POST', body: { json: ['{{ secret.key }}'] } } },
    options,
  );
  expect(posted.kinds).toEqual({ 0: 'blocked' });
  expect(other.urls()).toEqual(['/?a=1']);
});

test('an origin is spelled out through vars, and not through a record', async () => {
  const api = await inTurn(ok);
  const job = (base: string) => ({
    vars: { base },
    request: { url: '{{ vars.base }}/a' },
    auth: { type: 'bearer', token: '{{ secret.key }}' },
  });
  const options = { secrets: { key: 'plain-key' }, networks: LOOPBACK, records: [{ url: api.url }] };
  expect((await runJob(job('{{ record.url }}'), options)).kinds).toEqual({ 0: 'blocked' });
  expect((await runJob(job('https://example.com'), { ...options, vars: { base: `${api.url}/` } })).kinds).toEqual({});
  expect(api.urls()).toEqual(['/a']);
});

test('after a 401, a secret that was rotated is tried once more', async () => {
  const rotating = { key: 'old-key' };
  const api = await inTurn(() => {
    rotating.key += '!';
    return { status: 401 };
  });
  const run = await runJob(
    { request: { url: api.url }, auth: { type: 'bearer', token: '{{ secret.key }}' } },
    { secrets: rotating },
  );
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer old-key', 'Bearer old-key!']);
  expect(run.kinds).toEqual({ 0: 'status' });
});

test.each([
  ['a URL', (api: string) => `${api}?token=Sk93xQ1z`, { url: '{{ secret.key }}' }],
  ['a URL with a path', (api: string) => `${api}/hooks/Sk93xQ1z`, { url: '{{ secret.key }}' }],
  ['a whole header', () => 'Bearer Sk93xQ1z', { headers: { Authorization: '{{ secret.key }}' } }],
  ['quoted lines', () => 'a"b\\\nSk93xQ1z', { method: 'PUT', body: { json: ['{{ secret.key }}'] } }],
  ['a field named like hosts', () => ({ hostsKey: 'Sk93xQ1z' }), { query: { k: '{{ secret.key.hostsKey }}' } }],
])('a secret that is %s stays masked when a part of it is echoed', async (_, secret, request) => {
  const api = await inTurn(({ text }) => ({ status: 404, json: { text, problem: 'Sk93xQ1z is unknown' } }));
  const run = await runJob({ request: { url: api.url, ...request } }, { secrets: { key: secret(api.url) } });
  expect(run.errors).toMatchObject([{ body: { problem: '*** is unknown' } }]);
  expect(run.everything).not.toContain('Sk93');
});

test('credentials do not come back after a redirect through another origin, unless it is trusted', async () => {
  const other = await inTurn(({ query }) => redirect(query.get('back')));
  const api = await inTurn(({ path }) => (path === '/' ? redirect(`${other.url}?back=${api.url}/admin`) : ok));
  const job = { request: { url: api.url }, auth: { type: 'bearer', token: '{{ secret.key }}' } };
  for (const forwardAuthTo of [[], [other.url]])
    await runJob({ ...job, connection: { forwardAuthTo } }, { secrets: { key: 'plain-key' }, networks: LOOPBACK });
  const had = ({ requests }) => requests.map(({ headers }) => 'authorization' in headers);
  expect([had(api), had(other)]).toEqual([
    [true, false, true, true],
    [false, true],
  ]);
});
