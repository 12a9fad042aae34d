// The link to a POST's result goes through the ledger and the queue, to another invocation of the built worker.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startRig } from '../../emulators/rig.ts';
import { inTurn, LOOPBACK, ok, redirect } from '../../engine/serve.ts';

test('a deployed job waits out the Retry-After of the GET that its POST led to, and posts once', async () => {
  const api = await inTurn(redirect('/result', 303), { status: 429, headers: { 'retry-after': '3' } }, ok);
  const folder = await mkdtemp(join(tmpdir(), 'fetchline-result-link-'));
  const file = join(folder, 'order.json');
  await writeFile(file, JSON.stringify({ request: { url: api.url, method: 'POST', body: { json: { n: 1 } } } }));
  const stack = { jobs: [file], allowNetworks: { order: LOOPBACK } };
  const rig = await startRig({ stack }).finally(() => rm(folder, { recursive: true }));
  onTestFinished(rig.stop);

  await rig.send({ job: 'order', id: 'order-1', record: {} });
  const { inline } = await rig.result('order-1');

  expect(inline).toMatchObject({ rows: [{ body: ok.json }], errors: [] });
  expect(api.requests.map(({ method, url }) => `${method} ${url}`)).toEqual(['POST /', 'GET /result', 'GET /result']);
});
