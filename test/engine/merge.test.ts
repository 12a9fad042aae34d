import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { WriteBuffer } from '../../shared/engine/lane/write-buffer.ts';
import { entriesIn, entriesOf } from '../../shared/engine/merge/entries.ts';
import { Merge } from '../../shared/engine/merge/merge.ts';
import { type PartList, readManifests, withEntries } from '../../shared/engine/merge/parts.ts';
import { WorkFiles } from '../../shared/engine/work-files.ts';
import { firstTask } from '../../shared/pipeline/task.ts';
import { memoryBlobs } from './memory-runtime.ts';
import { runJob } from './run-job.ts';
import { serve } from './serve.ts';

test('entries come out in order, however they were dealt into parts and wherever the merge was stopped', async () => {
  const deals = fc.array(fc.nat(99), { maxLength: 400, size: 'max' });
  await fc.assert(
    fc.asyncProperty(deals, fc.integer({ min: 1, max: 200 }), async (partOf, stopEvery) => {
      const work = new WorkFiles({ blobs: memoryBlobs() }, '', 'owner');
      const entries = partOf.flatMap((_, index) =>
        entriesOf(firstTask(index * 7, {}), { rows: [`"é${'x'.repeat(3000)}"`], errors: [] }),
      );
      let list: PartList = { entries: [], parts: [] };
      const unsaved = new WriteBuffer();
      for (let part = 0; part < 100; part++) {
        for (const entry of entries.filter((_, index) => partOf[index] === part).reverse()) unsaved.add(entry);
        list = await withEntries(work, list, unsaved);
      }

      const parts = [...list.parts];
      for (let unread = list.manifest ? [list.manifest] : []; unread.length > 0; ) {
        const read = await readManifests(work, unread, () => stopEvery % 2 === 0);
        parts.push(...read.parts);
        unread = read.unread;
      }
      let merge = new Merge(work, [{ entries: list.entries }, ...parts.map((part) => ({ ...part, offset: 0 }))]);
      const merged: string[] = [];
      for (let calls = 1, next = await merge.next(); next; next = await merge.next()) {
        merged.push(...entriesIn(next));
        if (calls++ % stopEvery === 0) merge = new Merge(work, JSON.parse(JSON.stringify(merge.cursors())));
      }
      expect(merged.join() === entries.join()).toBe(true);
    }),
    { seed: 1, numRuns: 25 },
  );
});

test('an output of several upload parts is whole when every invocation is short, and the work files go', async () => {
  const api = await serve(({ path }) => ({ json: { id: Number(path.slice(1)), text: 'é'.repeat(400_000) } }));
  const records = Array.from({ length: 40 }, (_, id) => ({ id }));
  const run = await runJob(
    { request: { url: `${api.url}/{{ record.id }}` }, output: { row: 'body' } },
    { records, hop: true },
  );
  expect(run.rows.map(({ id, text }) => [id, text.length])).toEqual(records.map(({ id }) => [id, 400_000]));
  expect([...run.files.keys()].sort()).toEqual(['.work/timeline.json', 'rows.jsonl', 'summary.json']);
  expect(run.summary.inline).toBeUndefined();
});

test('an API that is down is not called for every record before the first retry', async () => {
  const api = await serve(() => ({ status: 503 }));
  const records = Array.from({ length: 300 }, (_, id) => ({ id }));
  await runJob(
    { request: { url: `${api.url}/{{ record.id }}` }, concurrency: 2, retry: { max: 1, delay: '1m', jitter: 0 } },
    { records },
  );
  const urls = api.urls();
  expect(urls.findIndex((url, at) => urls.indexOf(url) < at)).toBeLessThan(40);
  expect(urls.length).toBe(600);
});
