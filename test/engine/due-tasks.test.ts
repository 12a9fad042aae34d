import { expect, test } from 'vitest';
import { DueTasks } from '../../shared/engine/lane/backlog/due-tasks.ts';
import { SavedTasks } from '../../shared/engine/lane/backlog/saved-tasks.ts';
import { WorkFiles } from '../../shared/engine/work-files.ts';
import { hasSeen, withSeen, withSeenLater } from '../../shared/paging/seen-pages.ts';
import { firstTask, type Task } from '../../shared/pipeline/task.ts';
import { numbered } from './gate/virtual-run.ts';
import { memoryRuntime } from './memory-runtime.ts';

/** More than may stay in memory. */
const pageOf = (index: number): Task[] =>
  numbered(10).map((record) => ({ ...firstTask(index, record), path: [1, record.id], ancestors: [{ index }] }));

function lane(pages: Task[][], commitBytes = 1000) {
  const work = new WorkFiles({ blobs: memoryRuntime().runtime.blobs, sizes: { commitBytes } }, 'run/', 'owner');
  const nextLease = () => new DueTasks(work, new SavedTasks(work, 0), () => 0);
  const due = nextLease();
  for (const page of pages) {
    for (const task of page) due.push(task);
    due.noteChildren(page);
  }
  return { due, nextLease };
}

async function takeAll(due: DueTasks) {
  const tasks: Task[] = [];
  let loads = 0;
  if (due.needsCommit) await due.spill()();
  while (due.length > 0) {
    if (due.needsLoad) {
      loads++;
      await due.load();
    }
    tasks.push(due.pop());
  }
  return { tasks, loads };
}

test.each([[[0, 1, 2, 3]], [[3, 2, 1, 0]], [[2, 0, 3, 1]]])(
  'of pages that come in the order %j, only the first stays in memory',
  async (order) => {
    const { due } = lane(order.map(pageOf));
    expect(await takeAll(due)).toEqual({ tasks: [0, 1, 2, 3].flatMap(pageOf), loads: 3 });
    expect(due.needsCommit).toBe(false);
  },
);

test('pages that fit in memory need no commit and no load', async () => {
  const { due } = lane([0, 1, 2, 3].map(pageOf), 6000);
  expect([due.needsCommit, (await takeAll(due)).loads]).toEqual([false, 0]);
});

test('a later lease also keeps only the first page in memory', async () => {
  const { due, nextLease } = lane([2, 1, 0].map(pageOf));
  const next = nextLease();
  const spilled = await Array.fromAsync(next.restore(await due.spill()()));
  expect(spilled.flat().length + due.unspilled.length).toBe(30);
  expect(await takeAll(next)).toEqual({ tasks: [0, 1, 2].flatMap((index) => pageOf(index).slice(1)), loads: 2 });
});

test('a page that leaves memory while it is being stored is read back', async () => {
  const { due } = lane([pageOf(1)]);
  const stored = due.spill()();
  for (const task of pageOf(0)) due.push(task);
  due.noteChildren(pageOf(0));
  await stored;
  expect(due.needsCommit).toBe(false);
  expect(await takeAll(due)).toEqual({ tasks: [0, 1].flatMap(pageOf), loads: 1 });
});

test('a task that leaves memory keeps the fingerprint that was put off', async () => {
  const paging = pageOf(1).map((task) => ({ ...task, seen: withSeenLater(withSeen(undefined, 'Aa'), () => 'Bb') }));
  const { tasks } = await takeAll(lane([pageOf(0), paging]).due);
  expect(hasSeen(tasks.at(-1)?.seen, 'Bb')).toBe(true);
});
