// A batch is a task that holds its records' tasks. It has the request's state, and they have each record's.
import { hash } from 'node:crypto';
import type { Completed, Divided } from '../outcome.ts';
import { type Batch, placeOf, type Task } from '../task.ts';

/** `members` are in output order, and have one parent. The batch has the place of the first. */
export function batchOf(members: Task[]): Batch {
  const { index, path, ancestors, concealedAncestors, since, window, cookies, firstRun, doubtSince, sentWith } =
    members[0] as Task;
  const batch = {
    index,
    record: {},
    page: 1,
    retries: 0,
    since,
    window,
    cookies,
    firstRun,
    doubtSince,
    sentWith,
    members,
  };
  if (!ancestors) return batch;
  const shared = { ancestors: undefined, concealedAncestors: undefined, cookies: undefined };
  return { ...batch, path, ancestors, concealedAncestors, members: members.map((each) => ({ ...each, ...shared })) };
}

/** The same batch with only some of its members. */
export function narrowed(batch: Task, members: Task[]): Batch {
  const { index, path } = members[0] as Task;
  return { ...batch, index, path, members };
}

/** Tells one set of a run's records from every other. */
export const setOf = (members: Task[]): NonNullable<Task['sentWith']> => ({
  id: hash('sha256', members.map((each) => placeOf(each).join('/')).join(), 'base64url').slice(0, 22),
  size: members.length,
});

/** A task for each record, as far on as the request is. */
export function membersOf(task: Task): Task[] {
  const { members, ancestors, concealedAncestors, cookies, retries, excused, listed, doubtSince } = task;
  if (!members) return [task];
  const isUnrepeatable = task.resultLink && true;
  const isPlain = !(ancestors || cookies || retries || excused || listed || doubtSince || members[0]?.doubtSince);
  if (isPlain && !isUnrepeatable) return members;
  const sentWith = doubtSince === undefined ? undefined : (task.sentWith ?? setOf(members));
  const shared = {
    ancestors,
    concealedAncestors,
    cookies,
    retries,
    excused,
    listed,
    doubtSince,
    sentWith,
    isUnrepeatable,
  };
  return members.map((each) => Object.assign({}, each, shared));
}

/** The records that `outcomeOf` has an outcome for end with that, and the rest go on as a smaller batch. */
export function withoutMembers(batch: Batch, outcomeOf: (task: Task, at: number) => Completed | undefined): Divided {
  const records: Divided['records'] = [];
  const rest: Task[] = [];
  for (const [at, task] of membersOf(batch).entries()) {
    const outcome = outcomeOf(task, at);
    if (outcome) records.push({ task, outcome });
    else rest.push(batch.members[at] as Task);
  }
  return { kind: 'divided', records, next: rest.length > 0 ? [narrowed(batch, rest)] : [] };
}
