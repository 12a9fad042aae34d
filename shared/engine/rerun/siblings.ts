// A rerun holds all that is left of a record at once. Siblings have the same ancestors and cookies, which may be many
// times the size of their own records, so they keep those once, in memory and in a slice.
import type { Task } from '../../pipeline/task.ts';

/** `concealedAncestors` goes with `ancestors`, since two lists that are masked alike may hide different secrets. */
const PARTS = { lineage: ['ancestors', 'concealedAncestors'], cookies: ['cookies'] } as const;
type Part = keyof typeof PARTS;

export interface PackedTask extends Task {
  /** The parts that are left out, because the task before it has the same. */
  likeLast?: Part[];
}

const isSame = (a: unknown, b: unknown): boolean => a === b || JSON.stringify(a) === JSON.stringify(b);

const sharedParts = (task: Task, last: Task | undefined): Part[] =>
  (Object.keys(PARTS) as Part[]).filter(
    (part) => last && task[PARTS[part][0]] && PARTS[part].every((key) => isSame(task[key], last[key])),
  );

function withParts(task: Task, parts: Part[], from: Task | undefined): Task {
  const values = parts.flatMap((part) => PARTS[part].map((key) => [key, from?.[key]]));
  return values.length > 0 ? { ...task, ...Object.fromEntries(values) } : task;
}

/** The same task, with the very objects of `last` where its own are equal. */
export const sharingWith = (last: Task | undefined, task: Task): Task => withParts(task, sharedParts(task, last), last);

export const packed = (tasks: Task[]): PackedTask[] =>
  tasks.map((task, at) => {
    const likeLast = sharedParts(task, tasks[at - 1]);
    return likeLast.length > 0 ? { ...withParts(task, likeLast, undefined), likeLast } : task;
  });

export function unpacked(given: PackedTask[]): Task[] {
  const tasks: Task[] = [];
  for (const { likeLast = [], ...task } of given) tasks.push(withParts(task, likeLast, tasks.at(-1)));
  return tasks;
}
