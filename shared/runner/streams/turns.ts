// An incremental parent's turn, on one machine. A run that is alive holds a lock, which others wait for.
// One that died or was interrupted loses the turn to the next that begins, unless it is in the middle of a hand-over.
import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeFolder, replaceFile } from '../../adapters/fs/durable.ts';
import { layoutOf } from '../../adapters/fs/layout.ts';
import { folderLedger } from '../../adapters/fs/ledger.ts';
import { readIdentity } from '../../adapters/fs/run-folder/identity.ts';
import { LOCK_POLL_MS, lockFolder, type Unlock } from '../../adapters/fs/run-folder/lock.ts';
import { DEFAULT_STATE } from '../../adapters/fs/state-folder.ts';
import type { Summary } from '../../contracts/messages.ts';
import { HELD_WATERMARKS_FILE } from '../../contracts/messages.ts';
import { UsageError } from '../../core/errors.ts';
import { Item } from '../../engine/lease/item.ts';
import { NEW_ROWS_FILE } from '../../engine/merge/new-rows.ts';
import { longestWaitMs, stateNameOf, turnKey, writersAmong } from '../../engine/streams/turns.ts';
import { selectStreams } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import { isAlwaysIdempotent } from '../../pipeline/idempotency.ts';
import type { LocalOptions } from '../local-runtime.ts';
import { handOverFile } from './cut-short.ts';
import { hasBegun, stopFile, waitingFile, writeJson } from './folder.ts';
import type { StreamsSpec } from './stream-spec.ts';

const OVERTAKEN =
  'Another run began while this one was cut short, so no child that writes gets these rows, and since stays. A later run passes on those that the other has not.';

interface Turn {
  run: string;
  /** From when its rows are its own to pass on: where the run is, and the parent's folder in there. */
  handOver?: { folder: string; stream: string };
  expiresAt?: undefined;
}

type Whole = Pick<StreamsSpec, 'streams' | 'names' | 'vars' | 'state' | 'recording'> &
  Pick<LocalOptions, 'out' | 'isTemporary' | 'log' | 'signal'>;

const turnOf = ({ state = DEFAULT_STATE, vars }: Whole, parent: Job): Item<Turn> =>
  new Item(folderLedger(state), turnKey(parent, vars));

/** By name. A replay moves no `since`, and has none. */
async function parentsWithTurns({ streams, names, recording }: Whole): Promise<Map<string, Job>> {
  const parents = new Map<string, Job>();
  if ((await recording?.())?.isReplay) return parents;
  for (const [name, job] of selectStreams(streams, names))
    if (job.incremental && (await writersAmong(streams.jobs.values(), job)).length > 0) parents.set(name, job);
  return parents;
}

/** Gives nothing if the run is interrupted or stopped first, or it is past `until`. */
async function waitForLock(whole: Whole, folder: string, until: number): Promise<Unlock | undefined> {
  const { out, streams, signal, log } = whole;
  await writeFile(waitingFile(out), '');
  log?.('info', `Waiting for another run of ${streams.name} to end.`, { run: '', job: streams.name });
  while (await sleep(LOCK_POLL_MS, true, { signal }).catch(() => false)) {
    const unlock = await lockFolder(folder);
    if (unlock || existsSync(stopFile(out)) || Date.now() > until) return unlock;
  }
  return undefined;
}

/**
 * Calls `work` once no other live run has one of these parents. If the run is stopped first, or has waited for the sum
 * of its streams' deadlines, this calls `giveUp` with that parent's name. Gives nothing if it is interrupted.
 */
export async function whenAlone<Result>(
  whole: Whole,
  work: () => Promise<Result>,
  giveUp: (stream: string) => Promise<Result>,
): Promise<Result | undefined> {
  const { state = DEFAULT_STATE, vars, streams, names, out, signal } = whole;
  const until = Date.now() + longestWaitMs([...selectStreams(streams, names).values()]);
  const parents = new Map([...(await parentsWithTurns(whole))].map(([name, job]) => [stateNameOf(job, vars), name]));
  const unlocks: Unlock[] = [];
  try {
    // In order, so that no two runs wait for each other.
    for (const stateName of [...parents.keys()].sort()) {
      const folder = resolve(state, 'turns', stateName);
      await makeFolder(folder);
      const unlock = (await lockFolder(folder)) ?? (await waitForLock(whole, folder, until));
      await rm(waitingFile(out), { force: true });
      if (!unlock) return signal?.aborted ? undefined : await giveUp(parents.get(stateName) as string);
      unlocks.push(unlock);
    }
    return await work();
  } finally {
    for (const unlock of unlocks) await unlock();
  }
}

/** Throws if the run that has the turn may have passed on rows that `since` would bring again. */
async function checkLastTurn({ log }: Whole, parent: Job, { run, handOver }: Turn): Promise<void> {
  if (!handOver) return;
  const { folder, stream } = handOver;
  if (existsSync(layoutOf(folder).summary) || (await readIdentity(folder))?.run !== run) return;
  const problem = `The run in ${folder} was cut short while it passed on the rows of ${stream}.`;
  const advice = `Repeat its command with --out ${folder}, or end it with "fetchline stop" and rerun it.`;
  if (existsSync(join(folder, stream, HELD_WATERMARKS_FILE)))
    throw new UsageError(`${problem} This one would send them again. ${advice}`);
  log?.('warn', `${problem} No other run will send the rest. ${advice}`, { run, job: parent.name });
}

/** Takes the turn of each parent that has yet to read its `since`. */
export async function takeTurns(whole: Whole, run: string): Promise<void> {
  for (const [name, parent] of await parentsWithTurns(whole)) {
    if (hasBegun(join(whole.out, name))) continue;
    const turn = turnOf(whole, parent);
    await turn.read();
    do if (turn.value) await checkLastTurn(whole, parent, turn.value);
    while (!(await turn.write({ run })));
  }
}

/** Whether later runs must look at this one's folder. A temporary one matters only if a request can't be repeated. */
async function isHandOverNoted({ streams, names, isTemporary }: Whole, parent: Job): Promise<boolean> {
  for (const writer of await writersAmong(selectStreams(streams, names).values(), parent))
    if (!isTemporary || !(await isAlwaysIdempotent(writer))) return true;
  return false;
}

/**
 * For a stream that has ended, before its `since` moves or a child starts. If it has lost its turn, this takes away its
 * new rows and its watermarks. Gives its summary, which then says so. May be repeated.
 */
export async function handOver(whole: Whole, run: string, stream: string, summary: Summary): Promise<Summary> {
  const parent = whole.streams.jobs.get(stream) as Job;
  const folder = join(whole.out, stream);
  const marks = join(folder, HELD_WATERMARKS_FILE);
  if (!existsSync(marks) || !(await parentsWithTurns(whole)).has(stream)) return summary;
  const noted = (await isHandOverNoted(whole, parent)) ? { folder: resolve(whole.out), stream } : undefined;
  const turn = turnOf(whole, parent);
  await turn.read();
  // A run that began before there were turns has none.
  while ((turn.value?.run ?? run) === run) {
    if (!(await turn.write({ run, handOver: noted }))) continue;
    if (noted) await writeFile(handOverFile(whole.out), '');
    return summary;
  }
  const overtaken = { ...summary, warnings: [...new Set([OVERTAKEN, ...summary.warnings])] };
  await replaceFile(layoutOf(folder).scratch, join(folder, NEW_ROWS_FILE), '');
  await writeJson(folder, layoutOf(folder).summary, overtaken);
  await rm(marks);
  return overtaken;
}
