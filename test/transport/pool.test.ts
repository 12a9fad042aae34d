import { expect, test } from 'vitest';
import { runJob } from '../engine/run-job.ts';
import { hangUp, ok, redirect, serve } from '../engine/serve.ts';

const records = Array.from({ length: 40 }, (_, id) => ({ id }));

const socketsOfLast = ({ requests }: any, count: number) =>
  new Set(requests.slice(-count).map(({ socket }: any) => socket)).size;

test.each([
  ['GET', 1],
  ['POST', 2],
])('once its sockets are proven, a %s that is redirected again and again takes %i of them', async (method, sockets) => {
  const api = await serve(({ n }) => (n < 60 ? redirect('/', 307) : ok));
  await runJob({ request: { url: api.url, method }, connection: { redirects: 60 } });
  expect([api.requests.length, socketsOfLast(api, 10)]).toEqual([61, sockets]);
});

test('sockets go on resting once the server has closed one unannounced', async () => {
  const api = await serve(({ n, socket }, response) => (n === 0 ? void response.end('done', () => socket.end()) : ok));
  await runJob({ request: { url: api.url }, concurrency: 1 }, { records: [...records, ...records] });
  expect(socketsOfLast(api, 10)).toBe(2);
});

test.each([1, 3])('no request fails because a server closes after %i answers without saying so', async (most) => {
  const answers = new Map();
  const api = await serve(({ socket }, response) => {
    answers.set(socket, (answers.get(socket) ?? 0) + 1);
    response.end('done', () => answers.get(socket) === most && socket.end());
  });
  const { summary } = await runJob({ request: { url: api.url }, retry: false, concurrency: 1 }, { records });
  expect([summary.records.succeeded, api.requests.length]).toEqual([40, 40]);
});

test('a socket that breaks, or is closed in good order, costs no other request', async () => {
  const api = await serve((request, response) => {
    const id = Number(request.path.slice(1));
    return id % 10 === 9 ? hangUp(request, response) : { ...ok, headers: id % 10 === 4 && { connection: 'close' } };
  });
  const job = { request: { url: `${api.url}/{{ record.id }}`, method: 'POST' }, concurrency: 3 };
  const { kinds } = await runJob(job, { records });
  expect(kinds).toEqual({ 9: 'inDoubt', 19: 'inDoubt', 29: 'inDoubt', 39: 'inDoubt' });
  expect(api.requests.length).toBe(40);
});
