// An emulated stack named `acme`, and its API, for one test file.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { serve } from '../../emulator/loopback.ts';
import { startRig } from '../emulators/rig.ts';
import { LOOPBACK } from '../engine/serve.ts';
import { startCloudFormation } from './cloudformation.ts';

export async function startStack() {
  /** The status to answer an id with, in place of 200. */
  const statuses = new Map<string, number>();
  const api = await serve((request, response) => {
    const id = request.url!.slice(1);
    const status = statuses.get(id) ?? 200;
    const wait = status === 503 && { 'retry-after': '600' };
    response.writeHead(status, { 'content-type': 'application/json', ...wait }).end(`{"id":${id}}`);
  });
  const request = { url: `${api.url}/{{ record.id }}` };
  const jobs = {
    feeds: {
      request,
      incremental: { value: 'body.id', start: 0 },
      streams: { a: { input: [{ id: 1, more: 0 }] }, b: { input: [{ id: 2 }] } },
    },
    feed: { request, incremental: { value: 'body.id', start: 0 }, output: { row: { since: 'since' } } },
    family: { request, streams: { parent: { input: [{ id: 410 }] }, child: { input: { stream: 'parent' } } } },
    echo: { request, output: { row: 'body' } },
    files: { request, response: { as: 'file' } },
  };
  const folder = await mkdtemp(join(tmpdir(), 'fetchline-jobs-'));
  const pathOf = (name: string) => join(folder, `${name}.json`);
  for (const [name, job] of Object.entries(jobs)) await writeFile(pathOf(name), JSON.stringify(job));
  const allowNetworks = { feed: LOOPBACK, feeds: LOOPBACK, family: LOOPBACK, echo: LOOPBACK, files: LOOPBACK };
  const rig = await startRig({
    stack: {
      jobs: Object.keys(jobs).map(pathOf),
      allowNetworks,
      inlineJobs: true,
      outputBuckets: ['exports'],
      grants: ['grantSubmit', 'grantReadResults', 'grantOperate'],
    },
  });

  const outputs = (start: string, hash = '') => ({
    [`${start}RequestQueueUrl${hash}`]: rig.requestQueueUrl,
    [`${start}BucketName${hash}`]: rig.bucket,
    [`${start}TableName${hash}`]: rig.table,
  });
  const cloudFormation = await startCloudFormation({
    acme: { WebsiteBucketName: 'other', ...outputs('Line') },
    hashed: outputs('Line', '0A1B2C3D'),
    two: { ...outputs('One'), ...outputs('Two') },
    website: { WebsiteBucketName: 'other' },
  });
  afterAll(async () => {
    await Promise.all([rig.stop(), api.stop(), cloudFormation.stop(), rm(folder, { recursive: true })]);
  });
  return { rig, statuses, pathOf, cloudFormationEndpoint: cloudFormation.url };
}
