import { expect, test } from 'vitest';
import { folderBlobs } from '../../shared/adapters/fs/blobs.ts';
import { emptyLane } from '../../shared/engine/lane/lane-state.ts';
import { WriteBuffer } from '../../shared/engine/lane/write-buffer.ts';
import { entriesOf } from '../../shared/engine/merge/entries.ts';
import { withEntries } from '../../shared/engine/merge/parts.ts';
import { SavedRows } from '../../shared/engine/merge/saved-rows.ts';
import { WorkFiles } from '../../shared/engine/work-files.ts';
import { parseJob } from '../../shared/job/index.ts';
import { tagOf } from '../../shared/pipeline/rows/tag.ts';
import { firstTask } from '../../shared/pipeline/task.ts';
import { workspace } from '../cli/workspace.ts';

test.each([1, 2, 3, 4, 5, 6])(
  'every row before the first open task is given once, in order (seed %i)',
  async (seed) => {
    const random = (below: number) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % below;
    };
    const sizes = { inlineBytes: 100, partsInItem: 2, mergeBlock: 16 };
    const work = new WorkFiles({ blobs: folderBlobs(workspace().dir), sizes }, '', 'lane');
    const rows = new SavedRows(parseJob({ name: 'job', request: { url: 'https://example.com' } }), work);
    const lane = { ...emptyLane(), positions: Array.from({ length: 60 }, (_, index) => firstTask(index, {})) };
    const buffer = new WriteBuffer();
    let given = '';
    while (lane.positions.length > 0) {
      const [task] = lane.positions.splice(random(Math.min(6, lane.positions.length)), 1);
      const output = { rows: [`${task!.index}`], errors: random(4) ? [] : ['{}'] };
      for (const entry of entriesOf(task!, output)) buffer.add(entry);
      lane.output = await withEntries(work, lane.output, buffer);
      // A reader may miss commits.
      if (lane.positions.length > 0 && random(seed % 2 ? 2 : 12) > 0) continue;
      for await (const piece of rows.addedBy(lane)) given += Buffer.from(piece);
      expect(given).toBe(Array.from({ length: lane.positions[0]?.index ?? 60 }, (_, index) => `${index}\n`).join(''));
    }
  },
);

test('with output.unique, early rows have no duplicate, and stop before their keys take too much memory', async () => {
  const work = new WorkFiles({ blobs: folderBlobs(workspace().dir), sizes: { uniqueKeys: 8 } }, '', 'lane');
  const job = parseJob({ request: { url: 'https://example.com' }, output: { unique: 'body' } });
  const [rows, lane, buffer] = [new SavedRows(job, work), emptyLane(), new WriteBuffer()];
  let given = '';
  for (const [index, key] of [1, 1, 2, 1, 3, 4, 5].entries()) {
    const output = { rows: [tagOf(key, undefined, null) + key], errors: [] };
    for (const entry of entriesOf(firstTask(index, {}), output)) buffer.add(entry);
    lane.output = await withEntries(work, lane.output, buffer);
    for await (const piece of rows.addedBy(lane)) given += Buffer.from(piece);
  }
  expect(given).toBe('1\n2\n3\n');
});
