import { expect, test } from 'vitest';
import { ok, serve } from '../engine/serve.ts';
import { deployJobs, runOn } from './deploy-jobs.ts';

test('a plain JSON job loads at most 1.51 MB of the bundle, and an XML job loads its parser', async () => {
  const api = await serve(({ path }) => (path === '/xml' ? { body: '<a/>' } : ok));
  const rig = await deployJobs({
    json: { request: { url: `${api.url}/{{ record.id }}` }, output: { row: 'body' } },
    xml: { request: { url: `${api.url}/xml` }, response: { as: 'xml' } },
  });
  const loadedBy = async (job: string) => {
    expect(await runOn(rig, { id: job, job, records: [{ id: 1 }, { id: 2 }] })).toMatchObject({ rows: 2 });
    await rig.idle();
    return rig.lambda.loadedBytes;
  };
  const plain = await loadedBy('json');
  console.log(`A plain JSON job loaded ${plain} bytes.`);
  expect(plain).toBeLessThanOrEqual(1.5e6);
  expect(await loadedBy('xml')).toBeGreaterThan(plain);
});
