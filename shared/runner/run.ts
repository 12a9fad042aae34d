// Starts a run in a folder, or resumes the one that is there.
import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { resolve, sep } from 'node:path';
import { folderBlobs } from '../adapters/fs/blobs.ts';
import { layoutOf } from '../adapters/fs/layout.ts';
import { folderLedger } from '../adapters/fs/ledger.ts';
import {
  fingerprintOf,
  type Identity,
  readIdentity,
  readSummary,
  writeIdentity,
} from '../adapters/fs/run-folder/identity.ts';
import { findInput, type InputFile, settleInput } from '../adapters/fs/run-folder/input-file.ts';
import { lockFolder } from '../adapters/fs/run-folder/lock.ts';
import { type RunFolder, takeRunFolder } from '../adapters/fs/run-folder/take.ts';
import { DEFAULT_STATE, openStateFolder } from '../adapters/fs/state-folder.ts';
import type { Notice, Summary } from '../contracts/messages.ts';
import { HELD_WATERMARKS_FILE } from '../contracts/messages.ts';
import { UsageError } from '../core/errors.ts';
import { storeWatermarks } from '../engine/publish/watermarks.ts';
import type { RunRequest } from '../engine/request.ts';
import { saveJob } from '../engine/rerun/rerun-tasks.ts';
import { keepsState } from '../job/chain.ts';
import { deliver, endDelivery, isDelivering, type RowReader } from './delivery.ts';
import { type LocalOptions, runToEnd } from './local-runtime.ts';
import { accessFor, ownRecords, type RunSpec } from './run-spec.ts';

export interface LocalRun extends RunSpec, LocalOptions {
  /** Called once the folder and input are ready, before anything is sent. */
  onStart?(start: { isResuming: boolean }): void;
}

export function assertSameRun(out: string, fingerprint: Identity['fingerprint'], unfinished?: Identity): void {
  const changed = Object.keys({ ...unfinished?.fingerprint, ...fingerprint }).filter(
    (name) => unfinished && fingerprint[name] !== unfinished.fingerprint[name],
  );
  if (changed.length > 0) {
    throw new UsageError(
      `${out} holds an unfinished run with different ${changed.join(' and ')}. Repeat its command to resume it, or use another folder.`,
    );
  }
}

/** Records a new run in its folder, or checks that this is the one that is there. */
async function prepare(run: LocalRun, input: InputFile | undefined, unfinished?: Identity): Promise<RunRequest> {
  const { job, out, rerunOf, networks, records = ownRecords(job, run.vars), vars = {}, offset = 0, limit = 0 } = run;
  const file = input && (await settleInput(input, out, unfinished !== undefined));
  const sortedVars = Object.entries(vars).sort(([a], [b]) => (a < b ? -1 : 1));
  const recording = await run.recording?.();
  const fingerprint = fingerprintOf({
    job: job.definition,
    vars: sortedVars,
    input: rerunOf?.run ?? file?.digest ?? records,
    offset,
    limit,
    ...(run.sheet !== undefined && { '--sheet': run.sheet }),
    ...(rerunOf && { '--in-doubt': rerunOf.inDoubt }),
    ...(recording?.isReplay && { '--replay': true }),
    ...(rerunOf?.descent.again && { '--again': true }),
  });
  assertSameRun(out, fingerprint, unfinished);
  recording?.begin(unfinished !== undefined);
  const id = unfinished?.run ?? randomUUID();
  // First, since half a download may be what fills the disk.
  await rm(layoutOf(out).scratch, { recursive: true, force: true });
  const state = resolve(run.state ?? DEFAULT_STATE);
  await writeIdentity(out, { version: 2, run: id, fingerprint, jobFolder: job.folder, networks, state });
  const name = resolve(out) + (run.isTemporary ? ', which printed its rows' : '');
  // A replay must leave no note that it has sent a record.
  const descent = rerunOf && { ...rerunOf.descent, name, ...(recording?.isReplay && { folders: [] }) };
  // The engine saves it only if records are left over, but here any run can be rerun.
  await saveJob(folderBlobs(out), '', { definition: job.definition, vars, descent });
  const given = file ? { input: file.location, sheet: run.sheet } : { records };
  const source = rerunOf ? { rerun: rerunOf.folder, inDoubt: rerunOf.inDoubt } : given;
  return { id, job, source, descent, vars, offset, limit, folder: '' };
}

/** A run that has ended can still be resumed if its reader has rows left to take. */
async function takeFolder({ out, reader }: LocalRun): Promise<RunFolder & { summary?: Summary }> {
  const summary = reader && isDelivering(out, reader.unit) ? await readSummary(out) : undefined;
  const unfinished = summary && (await readIdentity(out));
  const unlock = unfinished && (await lockFolder(out));
  return unlock ? { summary, unfinished, unlock, discard: async () => {} } : takeRunFolder(out);
}

/** If either the run or its reader ends early, so does the other. */
async function withReader(
  run: LocalRun,
  reader: RowReader,
  id: string,
  toEnd: (options: LocalOptions) => Promise<Notice | undefined>,
): Promise<Notice | undefined> {
  const left = new AbortController();
  const running = toEnd({ ...run, signal: AbortSignal.any([left.signal, run.signal ?? left.signal]) });
  const ended = running.catch(() => undefined);
  const isTaken = await deliver({ id, job: run.job, out: run.out, ended }, reader).finally(() => {
    left.abort();
    return ended;
  });
  const notice = await running;
  if (!notice || !isTaken) return run.signal?.aborted ? undefined : notice;
  await markDelivered(run, run.out, notice);
  await endDelivery(run.out, reader.unit);
  return notice;
}

/**
 * Runs a job to its end and gives its summary, or nothing if it was interrupted, or its reader left before that.
 * A UsageError means that nothing was sent, and that the folder is fit for the corrected command.
 */
export async function runLocally(run: LocalRun): Promise<Notice | undefined> {
  const access = await accessFor(run);
  const input = run.input === undefined ? undefined : await findInput(run.input);
  if (run.job.enabled && keepsState(run.job)) await openStateFolder(run.state);

  const folder = await takeFolder(run);
  try {
    const request = await prepare(run, input, folder.unfinished);
    run.onStart?.({ isResuming: folder.unfinished !== undefined });
    const toEnd = async (options: LocalOptions): Promise<Notice | undefined> =>
      folder.summary ?? runToEnd(options, request.id, access, request);
    const notice = await (run.reader ? withReader(run, run.reader, request.id, toEnd) : toEnd(run));
    if (notice?.error?.kind === 'input' && notice.requests === 0) {
      await folder.discard();
      // The user knows piped input by its own name, not by where it was copied to.
      throw new UsageError(notice.error.message.replace(layoutOf(run.out).spool + sep, ''));
    }
    return notice;
  } finally {
    await folder.unlock();
  }
}

/** Moves `since` for the run in `out`, once its rows have been handed on. May be repeated. */
export async function markDelivered(
  { job, vars = {}, state = DEFAULT_STATE }: RunSpec,
  out: string,
  { startedAt }: Summary,
): Promise<void> {
  const runtime = { blobs: folderBlobs(out), ledger: folderLedger(state) };
  if (!(await runtime.blobs.describe(HELD_WATERMARKS_FILE))) return;
  const run = { runtime, job, vars, startedAt: Date.parse(startedAt) };
  await storeWatermarks(run, { location: HELD_WATERMARKS_FILE, stored: 0 }, () => false);
  await runtime.blobs.remove(HELD_WATERMARKS_FILE);
}
