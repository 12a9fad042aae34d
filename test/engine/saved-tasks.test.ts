import { expect, test } from 'vitest';
import { SavedTasks } from '../../shared/engine/lane/saved-tasks.ts';
import { writeSlice } from '../../shared/engine/plan/slices.ts';
import { WorkFiles } from '../../shared/engine/work-files.ts';
import { batchOf } from '../../shared/pipeline/batch/members.ts';
import { firstTask } from '../../shared/pipeline/task.ts';
import { memoryRuntime } from './memory-runtime.ts';

const batchWith = (...indexes) => batchOf(indexes.map((index) => firstTask(index, { name: `record ${index}` })));
const stored = (value) => JSON.parse(JSON.stringify(value));

/** Three slices of four records, which one lease has read. */
async function lane() {
  const work = new WorkFiles(memoryRuntime().runtime, 'run/', 'owner');
  const lease = new SavedTasks(work, 0);
  for (const round of [0, 1, 2]) {
    const records = [0, 1, 2, 3].map((at) => JSON.stringify({ name: `record ${4 * round + at}` }));
    await writeSlice(work, round, 0, { firstIndex: 4 * round, lines: records });
    await lease.readSlice(round);
  }
  return { lease, nextLease: () => new SavedTasks(work, 0) };
}

test('batches of records in a row are saved without them, lease after lease', async () => {
  const { lease, nextLease } = await lane();
  const batches = [batchWith(0, 1), batchWith(3, 4, 5, 6, 7, 8), batchWith(10, 11)];
  const saved = stored(lease.save(batches, 3));
  expect(JSON.stringify(saved)).not.toContain('record ');

  const next = nextLease();
  const restored = await next.restore(saved);
  expect(restored).toEqual(batches);
  expect(stored(next.save(restored, 3))).toEqual(saved);
});

test.each([
  ['with a gap', batchWith(1, 3)],
  ['that no slice holds', batchWith(12, 13)],
  ['whose records were admitted', batchOf([{ ...firstTask(0, { id: 1 }), admitted: {}, since: 5 }])],
])('a batch %s keeps its records', async (_, batch) => {
  const { lease, nextLease } = await lane();
  const saved = stored(lease.save([batch], 3));
  expect(saved.positions[0].members).toHaveLength(batch.members.length);
  expect(await nextLease().restore(saved)).toEqual([batch]);
});

test('a slice of a later format is refused', async () => {
  const work = new WorkFiles(memoryRuntime().runtime, 'run/', 'owner');
  await work.blobs.put(work.locate('slice-0-0'), Buffer.from('{"format":3,"firstIndex":0}\n{}'));
  await expect(new SavedTasks(work, 0).readSlice(0)).rejects.toThrow('format 3, which needs a later Fetchline');
});
