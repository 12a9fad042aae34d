import { expect, test } from 'vitest';
import { firstTask } from '../../shared/pipeline/task.ts';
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

test.each([
  ['in one lease', {}, undefined],
  ['over many leases', {}, 4500],
  ['in batches', { batch: { size: 3 } }, 4500],
])('children that left memory are each sent once, and their rows are in order, %s', async (_, child, invocationMs) => {
  const [parents, items] = [numbered(20), numbered(90)];
  const id = 'batch' in child ? 'records[0].id' : 'record.id';
  const job = {
    request: { url: `https://api.example.com/{{ ${LIST} + record.id }}` },
    response: { items: 'body' },
    connection: { timeout: '1s' },
    then: {
      request: { method: 'POST', url: `https://api.example.com/{{ ${id} }}` },
      output: { row: 'record.id' },
      ...child,
    },
  };
  const idsOf = (parent: number) => items.map(({ id }) => 100 * parent + id);
  // Later parents answer sooner.
  const answer = ({ id, sleep }) =>
    id < LIST
      ? sleep(200).then(() => ({}))
      : sleep(100 - (id - LIST)).then(() => ({ json: idsOf(id - LIST).map((id) => ({ id })) }));
  const options = { answer, invocationMs, records: parents, blobMs: 20, sizes: { commitBytes: 10_000 } };
  const run = await runVirtually(job, options);
  const ids = parents.flatMap(({ id }) => idsOf(id));
  expect(run.rows).toEqual(ids);
  expect(run.summary.records).toMatchObject({ total: 20, succeeded: 20 });
  const sent = run.requests.flatMap(({ id }) => (id < LIST ? id : [])).sort((a, b) => a - b);
  expect(sent).toEqual(ids.filter((_, at) => !('batch' in child) || at % 3 === 0));
});

/** One page of parents, each with two pages, and a POST for the one item of each of those. */
async function postUnderEach(parents: number) {
  const job = {
    request: { url: `https://api.example.com/${LIST}` },
    response: { items: 'body' },
    then: {
      request: { url: 'https://api.example.com/{{ record.id }}' },
      response: { items: 'body.data' },
      paging: { type: 'cursor', next: 'body.next', param: 'after', in: 'query' },
      then: { request: { method: 'POST', url: 'https://api.example.com/-1' }, output: { row: 'record.id' } },
    },
  };
  const pageOf = (id: number, isLast: boolean) => ({
    data: [{ id: 2 * id + Number(isLast) }],
    next: isLast ? null : 1,
  });
  const answer = ({ id, url, sleep }) =>
    sleep(100).then(() => ({ json: id === LIST ? numbered(parents) : pageOf(id, url.searchParams.has('after')) }));
  const run = await runVirtually(job, { answer, sizes: { spillTasks: 50 } });
  expect(run.rows).toEqual([...Array(2 * parents).keys()]);
  return run;
}

test('what is written grows in step with the children that have pages and children of their own', async () => {
  const [few, many] = [await postUnderEach(250), await postUnderEach(1000)];
  expect(many.bytesWritten / few.bytesWritten).toBeLessThan(7);
});

test("in a rerun, many of a record's children may wait to be retried at once", async () => {
  const job = {
    request: { url: `https://api.example.com/${LIST}` },
    retry: { delay: '10s', jitter: 0 },
    then: { request: { url: 'https://api.example.com/{{ record.id }}' }, output: { row: 'record.id' } },
  };
  const text = 'x'.repeat(50_000);
  const rerunTasks = numbered(200).map(({ id }) => ({ ...firstTask(0, { id, text }), path: [1, id], ancestors: [{}] }));
  const answer = ({ id, tries, sleep }) => sleep(100).then(() => (id % 20 === 0 && tries === 1 ? { status: 500 } : {}));
  const run = await runVirtually(job, { answer, rerunTasks });
  expect(run.rows).toEqual([...Array(200).keys()]);
  expect(run.requests.at(-1)?.at).toBeLessThan(20_000);
});

/** Every POST is refused. Each key comes twice, the second time after all the others. */
async function failEach(keys: number, invocationMs?: number) {
  const job = {
    request: { method: 'POST', url: 'https://api.example.com/{{ record.id }}' },
    connection: { timeout: '1s' },
    order: `'${'account-'.repeat(9)}' & record.id % ${keys}`,
  };
  const answer = ({ sleep }) => sleep(100).then(() => ({ status: 400 }));
  const options = { answer, invocationMs, records: numbered(2 * keys), sizes: { spillTasks: 50 } };
  const run = await runVirtually(job, options);
  expect(run.requests.map(({ id }) => id)).toEqual([...Array(keys).keys()]);
  expect(run.errors.filter(({ error }) => error.kind === 'stopped')).toHaveLength(keys);
  return run;
}

test('what is written grows in step with the keys of order that have failed', async () => {
  const [few, many] = [await failEach(500), await failEach(2000)];
  expect(many.bytesWritten / few.bytesWritten).toBeLessThan(5);
});

test('later leases know the keys that have failed', async () => {
  expect((await failEach(1000, 4500)).deliveries).toBeGreaterThan(2);
});

/** A POST for each page, whose cursor leads back to page 3 after the last. */
async function pageInCircle(pages: number, invocationMs?: number) {
  const job = {
    request: { method: 'POST', url: 'https://api.example.com/search' },
    response: { items: 'body.data' },
    paging: { type: 'cursor', next: 'body.next', param: 'after', in: 'query' },
    connection: { timeout: '1s' },
  };
  async function answer({ url, sleep }) {
    const id = Number(url.searchParams.get('after'));
    await sleep(100);
    return { json: { data: [{ id }], next: id + 1 < pages ? id + 1 : 2 } };
  }
  const run = await runVirtually(job, { answer, invocationMs });
  expect(run.rows).toEqual(numbered(pages));
  expect(run.errors).toMatchObject([{ error: { message: expect.stringContaining('an earlier page again') } }]);
  return run;
}

test('what is written grows in step with the pages that are asked for by POST', async () => {
  const [few, many] = [await pageInCircle(500), await pageInCircle(2000)];
  expect(many.bytesWritten / few.bytesWritten).toBeLessThan(5);
});

test('later leases know every earlier page', async () => {
  expect((await pageInCircle(1000, 20_000)).deliveries).toBeGreaterThan(4);
});
