import { expect, test } from 'vitest';
import { SavedTasks } from '../../shared/engine/lane/backlog/saved-tasks.ts';
import { writeSlice } from '../../shared/engine/plan/slices.ts';
import { WorkFiles } from '../../shared/engine/work-files.ts';
import { batchOf } from '../../shared/pipeline/batch/members.ts';
import { firstTask } from '../../shared/pipeline/task.ts';
import { memoryRuntime } from './memory-runtime.ts';

const batchWith = (...indexes) => batchOf(indexes.map((index) => firstTask(index, { name: `record ${index}` })));
const stored = (value) => JSON.parse(JSON.stringify(value));

/** Three slices of four records, which one lease has read. */
async function lane() {
  const { blobs } = memoryRuntime().runtime;
  const work = new WorkFiles({ blobs, sizes: { spillBytes: 40 } }, 'run/', 'owner');
  const lease = new SavedTasks(work, 0);
  for (const round of [0, 1, 2]) {
    const records = [0, 1, 2, 3].map((at) => JSON.stringify({ name: `record ${4 * round + at}` }));
    await writeSlice(work, round, 0, { firstIndex: 4 * round, lines: records });
    await lease.readSlice(round);
  }
  return { lease, nextLease: () => new SavedTasks(work, 0), files: () => blobs.files.size - 3 };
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

const child = (item) => ({ ...firstTask(0, { name: `record of item ${item}` }), path: [1, item] });

const withCookie = (cookie: string, items: number[]) => {
  const shared = { ancestors: [{ id: 1 }], cookies: { cookies: [cookie], bequest: [] } };
  return items.map((item) => ({ ...child(item), ...shared }));
};

test('the cookies that siblings share are saved once, lease after lease', async () => {
  const { lease, nextLease } = await lane();
  const tasks = [...withCookie('a=first', [0, 1, 2]), batchOf(withCookie('a=second', [3, 4])), child(5)];
  const saved = stored(lease.save(tasks, 3));
  expect(JSON.stringify(saved).match(/a=\w+/g)).toEqual(['a=first', 'a=second']);
  const restored = await nextLease().restore(saved);
  expect(restored).toEqual(tasks);
  expect(stored(nextLease().save(restored, 3))).toEqual(saved);
});

test('a child that was saved with its own cookies keeps them', async () => {
  const tasks = withCookie('a=first', [0]);
  const positions = tasks.map(({ ancestors: _, ...task }) => ({ ...task, lineage: 0 }));
  expect(await (await lane()).lease.restore({ positions, lineages: [[{ id: 1 }]] })).toEqual(tasks);
});

const committed = async (lease, tasks) => stored({ positions: await lease.withoutRecords(tasks, 3), lineages: [] });

test("a commit gives the places of large records, and a child's is written only once", async () => {
  const { lease, nextLease, files } = await lane();
  const tasks = [
    child(0),
    child(1),
    batchOf([child(2), child(3)]),
    batchWith(1, 3),
    firstTask(9, { name: 'record 9' }),
  ];
  const saved = await committed(lease, tasks);
  expect(JSON.stringify(saved)).not.toContain('record ');
  expect(await committed(lease, tasks)).toEqual(saved);

  const next = nextLease();
  const restored = await next.restore(saved);
  expect(restored).toEqual(tasks);
  expect([await committed(next, restored), files()]).toEqual([saved, 1]);
});

test('however many commits tasks stay open for, the next lease has only a few files to read', async () => {
  const { lease, nextLease } = await lane();
  const tasks: any[] = [];
  for (let item = 0; item < 60; item += 2) {
    tasks.push(child(item), child(item + 1));
    const saved = await committed(lease, tasks);
    expect(new Set(saved.positions.flatMap(({ recordIn }) => recordIn?.blob ?? [])).size).toBeLessThanOrEqual(8);
    expect(await nextLease().restore(saved)).toEqual(tasks);
  }
});

test('a slice of a later format is refused', async () => {
  const work = new WorkFiles(memoryRuntime().runtime, 'run/', 'owner');
  await work.blobs.put(work.locate('slice-0-0'), Buffer.from('{"format":3,"firstIndex":0}\n{}'));
  await expect(new SavedTasks(work, 0).readSlice(0)).rejects.toThrow('format 3, which needs a later Fetchline');
});
