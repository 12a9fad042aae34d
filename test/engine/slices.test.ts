import { expect, test } from 'vitest';
import { contentOf, lineOf, tasksIn, tasksOf } from '../../shared/engine/plan/slices.ts';
import { RERUN_TASKS_FILE, readRerunTasks } from '../../shared/engine/rerun/rerun-tasks.ts';
import { firstTask } from '../../shared/pipeline/task.ts';
import { memoryBlobs } from './memory-runtime.ts';

const TYPED = ['{"id":12345678901234567890}', ' {"id":1}', '{"id":\n1}', '{"id":', '[{"index":0}]', '"text"', '7 {}'];

test.each([
  ...TYPED.flatMap((json) => [3, 9].map((line) => ({ json, line }))),
  { record: { name: 'two\nlines' } },
  { record: [firstTask(5, { id: 1 })] },
  { problem: 'line 3: too many cells' },
])('a slice keeps %j on one line, and gives the same tasks', (entry) => {
  const line = lineOf(2, entry);
  expect(line).not.toContain('\n');
  expect(tasksIn(2, line)).toEqual(tasksOf(2, contentOf(entry)));
});

test('a bad record is reported with its line in the input', () => {
  const problemAt = (line) => tasksIn(2, lineOf(2, { json: '{"id":', line }))[0].problem;
  expect([problemAt(3), problemAt(9)]).toEqual([
    expect.stringMatching(/^line 3: /),
    expect.stringMatching(/^line 9: /),
  ]);
});

test("a rerun keeps siblings' ancestors and cookies once, in memory and in a slice", async () => {
  const child = (item: number, cookie: string, secret = 'one') => ({
    ...firstTask(0, { item }),
    path: [1, item],
    ancestors: [{ name: 'parent' }],
    concealedAncestors: [secret],
    cookies: { cookies: [cookie], bequest: [] },
  });
  const left = [child(0, 'a=1'), child(1, 'a=1'), child(2, 'a=2'), child(3, 'a=2', 'two'), firstTask(0, {})];
  const blobs = memoryBlobs();
  await blobs.put(RERUN_TASKS_FILE, Buffer.from(left.map((task) => `${JSON.stringify(task)}\n`).join('')));
  const [read] = await Array.fromAsync(readRerunTasks(blobs, { rerun: '' }));
  const line = lineOf(0, { record: read });
  expect(line.match(/parent|a=\d/g)).toEqual(['parent', 'a=1', 'a=2', 'parent']);
  for (const tasks of [read, tasksIn(0, line)]) {
    expect(tasks).toEqual(left);
    expect(tasks[2].ancestors).toBe(tasks[0].ancestors);
    expect(tasks[3].cookies).toBe(tasks[2].cookies);
  }
});
