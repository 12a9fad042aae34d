import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { senderOf } from '../emulators/watch-workers.ts';
import { serve } from '../engine/serve.ts';
import { deployJobs } from './deploy-jobs.ts';

const jobFor = (url: string) => ({ request: { url: `${url}/{{ record.name }}` }, output: { row: 'body' } });

test('a record that kills its worker every time stops its run, and its batch-mates recover', async () => {
  const api = await serve(async ({ path, socket }) => {
    const sender = senderOf(socket, rig.lambda);
    if (path === '/poison') return void (await rig.lambda.kill(sender));
    // A batch-mate is still waiting for its answer when the worker dies, unless that worker has turned the poison away.
    if (rig.lambda.busyPids('poison').includes(sender)) await sleep(2000);
    return { json: { path } };
  });
  const rig = await deployJobs({ fetch: jobFor(api.url) }, { skipDelays: true, patienceMs: 100_000 });
  const mates = ['mate-1', 'mate-2'];
  await rig.sendTogether(['poison', ...mates].map((name) => ({ job: 'fetch', id: name, record: { name } })));

  const stopped = await rig.result('poison');
  await rig.idle();
  expect(stopped).toMatchObject({
    status: 'stopped',
    records: { total: 1, unfinished: 1 },
    error: { message: expect.stringContaining('failed again and again') },
  });
  expect(stopped).toMatchObject(
    JSON.parse(String(await rig.read(`s3://${rig.bucket}/runs/fetch/poison/summary.json`))),
  );
  for (const name of mates) {
    expect(await rig.result(name)).toMatchObject({ status: 'succeeded', inline: { rows: [{ path: `/${name}` }] } });
  }
  expect(await rig.notices()).toHaveLength(3);
  // Up to three times in the batch, then whenever it comes alone, and then three strikes. On the fourth it isn't sent.
  expect(api.urls().filter((url) => url === '/poison').length).toBeLessThanOrEqual(13);
  for (const name of mates) expect(api.urls().filter((url) => url === `/${name}`).length).toBeLessThanOrEqual(4);
  expect(rig.deadLetterCounts.deliveries).toBe(rig.deadLetterCounts.invocations);
  const counted = rig.logs.map((line) => JSON.parse(line)).filter((line) => line.DeadLettersHandled === 1);
  expect(counted.filter(({ run }) => run === 'poison')).toHaveLength(4);
}, 120_000);

test('a message whose run can never be created gets a failed summary, and can be sent again', async () => {
  const api = await serve(() => ({ json: {} }));
  const rig = await deployJobs({ fetch: jobFor(api.url) }, { skipDelays: true });
  // Too large for the ledger item, so it must be in S3 before there is one.
  const message = { job: 'fetch', id: 'unborn', record: { name: 'a', padding: 'x'.repeat(20_000) } };
  rig.services.s3Refusals.add('/unborn/');
  const messageId = await rig.send(message);
  await rig.idle();

  const error = { message: expect.stringContaining(messageId) };
  expect(await rig.notices()).toMatchObject([{ run: 'unborn', job: 'fetch', status: 'failed', error }]);
  expect(rig.logs.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ run: 'unborn', job: 'fetch', messageId, error: expect.stringContaining('AccessDenied') }),
  );
  expect(rig.logs.join()).not.toContain("the queue's own time");

  rig.services.s3Refusals.clear();
  await rig.send(message);
  await rig.idle();
  expect(await rig.notices()).toMatchObject([{ status: 'failed' }, { status: 'succeeded' }]);
});

test('a run that exists is left to the engine, however often its message has failed', async () => {
  const api = await serve(() => ({ json: {} }));
  const rig = await deployJobs({ fetch: jobFor(api.url) }, { skipDelays: true });
  rig.services.s3Refusals.add('/unwritable/');
  await rig.send({ job: 'fetch', id: 'unwritable', record: { name: 'a' } });
  await rig.idle();
  expect(await rig.notices()).toMatchObject([{ run: 'unwritable', status: 'stopped' }]);
});
