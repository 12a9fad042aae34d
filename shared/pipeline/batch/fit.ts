// Cuts up a batch whose request can't be sent as it is: its body is too large, or a record breaks a template.
import { contextAt, type TaskContext } from '../context.ts';
import { prepare } from '../prepare/index.ts';
import type { PreparedRequest, Skipped, Unsent } from '../stages.ts';
import { type Batch, isFresh, type Task } from '../task.ts';
import { membersOf, narrowed } from './members.ts';

type Prepared = PreparedRequest | Skipped | Unsent;

const isAtFault = (prepared: Prepared): boolean =>
  prepared.kind === 'unsent' && (prepared.failure.kind === 'size' || prepared.failure.kind === 'input');

/** Whether fewer of its records might go. A record that is at fault alone fails. */
export const mustBeCut = (task: Task, prepared: Prepared): task is Batch =>
  task.members !== undefined && task.members.length > 1 && !task.resultLink && isAtFault(prepared);

/** The greatest count up to `most` that fits, or 1. It looks outwards from `guess`, as records are often alike. */
async function greatest(fits: (count: number) => Promise<boolean>, guess: number, most: number): Promise<number> {
  let [low, high] = [0, most + 1];
  for (let count = Math.min(guess, most), step = 1; high - low > 1; step *= 2) {
    if (await fits(count)) low = count;
    else high = count;
    count = low === count ? count + step : count - step;
    if (count <= low || count >= high) count = (low + high) >> 1;
  }
  return Math.max(low, 1);
}

/** Batches that are as full as they can be. The records of the last are given back singly, to be gathered with others. */
export async function cutToFit(top: TaskContext, batch: Batch): Promise<Task[]> {
  const { members } = batch;
  const pieces: Batch[] = [];
  for (let from = 0, count = 1; from < members.length; from += count) {
    const piece = (size: number): Batch => narrowed(batch, members.slice(from, from + size));
    const fits = async (size: number): Promise<boolean> => !isAtFault(await prepare(top, piece(size)));
    count = await greatest(fits, count, Math.min(members.length - from, members.length - 1));
    pieces.push(piece(count));
  }
  const mayGather = isFresh(batch) && batch.doubtSince === undefined && !contextAt(top, batch).job.order;
  return mayGather ? [...pieces.slice(0, -1), ...membersOf(pieces.at(-1) as Batch)] : pieces;
}
