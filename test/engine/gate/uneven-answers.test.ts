import { expect, test } from 'vitest';
import { runUneven } from './uneven-answers.ts';
import { numbered, runVirtually } from './virtual-run.ts';

const usual = { place: 'aws', concurrency: 8, requests: 800, meanMs: 200 } as const;

test('POSTs do not wait for the slowest of those in flight', async () => {
  const { ratio, summary } = await runUneven({ ...usual, work: 'POSTs', spread: 'wide' });
  expect([summary.requests, summary.rows]).toEqual([800, 800]);
  expect(ratio).toBeLessThan(1.25);
});

test.each([
  ['none', 30],
  ['wide', 100],
] as const)('64 POSTs at once with a spread of "%s" take under %i writes for 1,000', async (spread, most) => {
  const { writes } = await runUneven({ ...usual, work: 'POSTs', spread, concurrency: 64, requests: 2000 });
  expect(writes / 2).toBeLessThan(most);
});

test.each(['large POSTs', 'large POSTs as children'] as const)(
  '%s do not write their records with each commit',
  async (work) => {
    const { ratio, bytesWritten, rows } = await runUneven({ ...usual, work, spread: 'wide' });
    expect(rows).toHaveLength(800);
    expect(bytesWritten / 800).toBeLessThan(15_000);
    expect(ratio).toBeLessThan(1.25);
  },
);

test('batches do not wait for each slice of the input to be read', async () => {
  const size = { concurrency: 64, requests: 640, meanMs: 100 };
  const { ratio, summary } = await runUneven({ ...usual, ...size, work: 'batches', spread: 'none' });
  expect(summary.rows).toBe(64_000);
  expect(ratio).toBeLessThan(1.45);
});

test.each([
  ['long tail', undefined],
  ['long tail', 429],
  ['none', 500],
] as const)('pages are read on past a slow one, with a spread of "%s" and faults of %s', async (spread, fault) => {
  const { ratio, rows, summary } = await runUneven({ ...usual, work: 'pages', spread, fault });
  expect(rows).toEqual(numbered(8000));
  expect(summary.requests).toBeLessThan(820);
  expect(ratio).toBeLessThan(1.25);
});

/** Page 2 of 1,000 is answered by `second`. Gives how often each page was asked for. */
async function pagesAround(second: (tries: number, sleep) => any) {
  const asked = new Map<number, number>();
  const job = {
    request: { url: 'https://api.example.com/list' },
    response: { items: 'body.data' },
    paging: { type: 'offset', total: 'body.total' },
    concurrency: 3,
  };
  const { summary } = await runVirtually(job, {
    async answer({ url, sleep }) {
      const id = Number(url.searchParams.get('offset'));
      asked.set(id, (asked.get(id) ?? 0) + 1);
      await sleep(10);
      return (id === 1 && (await second(asked.get(id)!, sleep))) || { json: { total: 1000, data: [{ id }] } };
    },
  });
  return { summary, asked: [...asked.values()] };
}

test('at most 32 pages for each in flight are read past one that hangs', async () => {
  const { summary, asked } = await pagesAround((_, sleep) => sleep(20_000).then(() => ({ status: 404 })));
  expect([summary.rows, asked.length]).toEqual([1, 2 + 32 * 2]);
});

test('pages that were read ahead are kept while an earlier one waits for its retry', async () => {
  const { summary, asked } = await pagesAround((tries) => tries === 1 && { status: 500 });
  expect([summary.rows, asked.filter((count) => count > 1)]).toEqual([1000, [2]]);
});
