import { getEventListeners, once } from 'node:events';
import { expect, test } from 'vitest';
import { dialerOf } from '../../shared/transport/undici/connector.ts';
import { runJob } from '../engine/run-job.ts';
import { inTurn, LOOPBACK, ok, redirect } from '../engine/serve.ts';

test('a 100 Continue that was not asked for is passed over', async () => {
  const api = await inTurn((_, response) => {
    response.writeContinue();
    return { headers: { 'content-type': 'text/plain' }, body: 'HTTP/1.1 100 Continue' };
  });
  const job = { request: { url: api.url, method: 'POST', headers: { Expect: '100-continue' } }, concurrency: 1 };
  const run = await runJob(job, { records: [{}, {}] });
  expect(run.rows.map(({ body }) => body)).toEqual(Array(2).fill('HTTP/1.1 100 Continue'));
});

test('a redirect is followed though its body never ends', async () => {
  const api = await inTurn((_, response) => void response.writeHead(302, { location: '/there' }).write('x'), ok);
  expect((await runJob({ request: { url: api.url }, retry: false })).rows).toMatchObject([{ body: ok.json }]);
});

test('any 3xx that is handed back is an error for a POST', async () => {
  const api = await inTurn({ status: 300 });
  expect((await runJob({ request: { url: api.url, method: 'POST' } })).kinds).toEqual({ 0: 'redirect' });
});

test('a username in a presigned URL is left alone', async () => {
  const other = await inTurn(ok);
  const api = await inTurn(redirect(`${other.url}/acme/f?name=acme.csv&pw=Tr0ub4dor`));
  const auth = { type: 'basic', username: '{{ secret.id.user }}', password: '{{ secret.id.password }}' };
  await runJob(
    { request: { url: api.url }, auth },
    { secrets: { id: { user: 'acme', password: 'Tr0ub4dor' } }, networks: LOOPBACK },
  );
  expect(other.urls()).toEqual(['/acme/f?name=acme.csv']);
});

test('a Proxy-Authorization header goes with the CONNECT', async () => {
  const proxy = await inTurn(ok);
  const asked = once(proxy.server, 'connect').then(([{ headers }, socket]) => {
    socket.end('HTTP/1.1 403 No\r\n\r\n');
    return headers['proxy-authorization'];
  });
  await runJob({
    request: { url: 'https://127.0.0.1:9', headers: { 'Proxy-Authorization': 'Bearer a' } },
    connection: { proxy: proxy.url },
  });
  expect(await asked).toBe('Bearer a');
});

test('a server that takes each Digest nonce once lets every record in', async () => {
  const unused = new Set<string>();
  const api = await inTurn(({ n, headers }) => {
    if (unused.delete(headers.authorization?.match(/\bnonce="(\w+)"/)[1])) return ok;
    unused.add(`n${n}`);
    return { status: 401, headers: { 'www-authenticate': `Digest realm="r", qop="auth", nonce="n${n}"` } };
  });
  const run = await runJob(
    { request: { url: api.url }, auth: { type: 'digest', username: 'ada' } },
    { records: Array(200).fill({}) },
  );
  expect(run.summary.records.succeeded).toBe(200);
});

test('sockets to origins that are no longer called are closed', async () => {
  let [open, most] = [0, 0];
  const servers = await Promise.all(Array.from({ length: 12 }, () => inTurn(ok)));
  for (const { server } of servers) {
    server.on('connection', (socket) => {
      most = Math.max(most, ++open);
      socket.on('close', () => open--);
    });
  }
  const records = servers.flatMap(({ url }) => Array(64).fill({ url }));
  const run = await runJob({ request: { url: '{{ record.url }}' }, concurrency: 64 }, { records, networks: LOOPBACK });
  expect(run.summary.records.succeeded).toBe(768);
  expect(most).toBeLessThan(400);
});

test.each([
  [50, 4],
  [2, 200],
])('%i origins that are called in turn, %i at once, keep their sockets', async (length, concurrency) => {
  let opened = 0;
  const servers = await Promise.all(Array.from({ length }, () => inTurn(ok)));
  for (const { server } of servers) server.on('connection', () => opened++);
  const records = Array.from({ length: 2000 }, (_, at) => ({ url: servers[at % length]!.url }));
  const job = { request: { url: '{{ record.url }}' }, concurrency };
  const run = await runJob(job, { records, networks: LOOPBACK, sizes: { lane: concurrency } });
  expect(run.summary.records.succeeded).toBe(2000);
  expect(opened).toBeLessThan(500);
});

test('a socket that has closed is not kept until the run ends', async () => {
  const { url } = await inTurn(ok);
  const ended = new AbortController();
  const allowed = { origins: [], networks: LOOPBACK, howToAllow: '' };
  const dial = dialerOf(new URL(url), { allowed, connectTimeout: 30_000, tls: undefined, signal: ended.signal });
  const [closed, open] = [await dial(), await dial()];
  await once(closed.destroy(), 'close');
  expect(getEventListeners(ended.signal, 'abort')).toHaveLength(1);
  ended.abort();
  expect(open.destroyed).toBe(true);
});
