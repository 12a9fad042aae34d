import { expect, test } from 'vitest';
import { contentOf, lineOf, tasksIn, tasksOf } from '../../shared/engine/plan/slices.ts';
import { firstTask } from '../../shared/pipeline/task.ts';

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
