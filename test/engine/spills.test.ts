import { expect, test } from 'vitest';
import { numbered, runVirtually } from './gate/virtual-run.ts';

const LIST = 1_000_000;

/** One page, with a POST for each of its items. */
async function postEach(items: number, invocationMs?: number) {
  const job = {
    request: { url: `https://api.example.com/${LIST}` },
    response: { items: 'body' },
    connection: { timeout: '1s' },
    then: { request: { method: 'POST', url: 'https://api.example.com/{{ record.id }}' }, output: { row: 'record.id' } },
  };
  const answer = ({ id, sleep }) => sleep(100).then(() => (id === LIST ? { json: numbered(items) } : {}));
  const run = await runVirtually(job, { answer, invocationMs });
  const ids = [...Array(items).keys()];
  expect(run.rows).toEqual(ids);
  expect(run.requests.map(({ id }) => id)).toEqual([LIST, ...ids]);
  return run;
}

test('what is written grows in step with the children of one page', async () => {
  const [few, many] = [await postEach(1000), await postEach(4000)];
  expect(many.bytesWritten / few.bytesWritten).toBeLessThan(5);
});

test('later leases take up the children that wait, and do not write them again', async () => {
  const [whole, cut] = [await postEach(2000), await postEach(2000, 4500)];
  expect(cut.deliveries).toBeGreaterThan(4);
  expect(cut.bytesWritten / whole.bytesWritten).toBeLessThan(1.2);
});
