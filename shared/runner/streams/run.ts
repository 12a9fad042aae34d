// Runs a file's streams in one folder, or resumes them. Each is an ordinary run, which starts when its parent has ended.

import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { folderBlobs } from '../../adapters/fs/blobs.ts';
import { fingerprintOf, type Identity, readSummary, writeIdentity } from '../../adapters/fs/run-folder/identity.ts';
import { findInput, settleInput } from '../../adapters/fs/run-folder/input-file.ts';
import { type RunFolder, takeRunFolder } from '../../adapters/fs/run-folder/take.ts';
import { DEFAULT_STATE, openStateFolder } from '../../adapters/fs/state-folder.ts';
import { type Summary, summaryIn } from '../../contracts/messages.ts';
import { UsageError } from '../../core/errors.ts';
import { claimNewRecords, dropClaim } from '../../engine/streams/rerun-claim.ts';
import { stoppedBeforeStart, unstarted } from '../../engine/streams/unstarted.ts';
import { keepsState } from '../../job/chain.ts';
import { onlyStream, parentOf, selectStreams } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import { isDelivering } from '../delivery.ts';
import type { LocalOptions } from '../local-runtime.ts';
import { LaneSum } from '../progress.ts';
import { assertSameRun, type LocalRun, markDelivered, runLocally } from '../run.ts';
import { accessFor, type RunSpec, secretsFor } from '../run-spec.ts';
import { hasBegun, holdsStreams, readPlan, type StreamsPlan, stopFile, writePlan, writeSummary } from './folder.ts';
import { keepForChildren } from './parent-rows.ts';
import { endAsStopped } from './stop.ts';
import { type StreamsSpec, streamSpec } from './stream-spec.ts';
import { handOver, takeTurns, whenAlone } from './turns.ts';
import { markWritten } from './written.ts';

/** A `reader` takes the rows of the one stream that is named. */
export type StreamsRun = StreamsSpec & LocalOptions & Pick<LocalRun, 'onStart'>;

/** Refuses the whole before any stream has sent anything. Gives the secrets that they share. */
export async function checkStreams(spec: StreamsSpec): Promise<RunSpec['openSecrets']> {
  const jobs = [...selectStreams(spec.streams, spec.names).values()];
  if ((spec.input !== undefined || spec.records) && jobs.every(({ input }) => input))
    throw new UsageError('Each of these streams has its own input, so none would take these records. Leave them out.');
  const openSecrets = await secretsFor(spec, jobs);
  for (const job of jobs) await accessFor({ job, openSecrets });
  return openSecrets;
}

async function prepare(run: StreamsRun, unfinished: Identity | undefined): Promise<{ id: string; plan: StreamsPlan }> {
  const { streams, out, vars = {}, records, offset = 0, limit = 0, rerun, networks } = run;
  const selected = selectStreams(streams, run.names);
  const file = run.input === undefined ? undefined : await settleInput(await findInput(run.input), out, !!unfinished);
  const recording = await run.recording?.();
  const fingerprint = fingerprintOf({
    job: [...selected.values()].map(({ definition }) => definition),
    vars: Object.entries(vars).sort(([a], [b]) => (a < b ? -1 : 1)),
    input: rerun ?? file?.digest ?? records ?? null,
    offset,
    limit,
    ...(recording?.isReplay && { '--replay': true }),
  });
  assertSameRun(out, fingerprint, unfinished);
  recording?.begin(unfinished !== undefined);
  const id = unfinished?.run ?? randomUUID();
  if (holdsStreams(out)) return { id, plan: await readPlan(out) };
  const plan: StreamsPlan = {
    version: 1,
    name: streams.name,
    definitions: [...streams.jobs].map(([name, { definition }]) => [name, definition]),
    selected: [...selected.keys()],
    jobFolder: ([...selected.values()][0] as Job).folder,
    vars,
    given: { input: file?.location, records },
    earlier: rerun?.earlier ?? [],
    startedAt: new Date().toISOString(),
  };
  await writeIdentity(out, { version: 2, run: id, fingerprint, networks, state: resolve(run.state ?? DEFAULT_STATE) });
  await writePlan(out, plan);
  return { id, plan };
}

/** Gives nothing if it was interrupted. */
async function runStream(whole: StreamsRun, id: string, name: string): Promise<Summary | undefined> {
  const job = whole.streams.jobs.get(name) as Job;
  const out = join(whole.out, name);
  const reader = name === onlyStream(whole.streams, whole.names) ? whole.reader : undefined;
  let summary = reader && isDelivering(out, reader.unit) ? undefined : await readSummary(out);
  if (!summary) {
    if (existsSync(stopFile(whole.out)) && !hasBegun(out)) return stoppedBeforeStart(randomUUID(), job.name);
    const { log, signal, onProgress, isTemporary, limiters } = whole;
    try {
      const spec = await streamSpec(whole, name, whole.out);
      const options = { log, signal, onProgress, isTemporary, limiters, out, reader, onStart: undefined };
      const notice = await runLocally({ ...spec, ...options, holdsSince: true });
      if (!notice) return undefined;
      summary = summaryIn(notice);
    } catch (error) {
      // A run that is there may have sent requests, and must not be given up.
      if (!(error instanceof UsageError) || hasBegun(out)) throw error;
      return unstarted(randomUUID(), job.name, error.message);
    }
  }
  if ((await whole.recording?.())?.isReplay) return summary;
  summary = await handOver(whole, id, name, summary);
  await keepForChildren(whole, whole.streams, name, whole.out);
  // In a folder that will be removed, nobody has had these rows yet.
  if (!whole.isTemporary && !reader) await markDelivered({ job, vars: whole.vars, state: whole.state }, out, summary);
  return summary;
}

/** If one is interrupted or can't go on, the others save and leave too. */
async function runAll(whole: StreamsRun, id: string, names: string[]): Promise<Record<string, Summary> | undefined> {
  const left = new AbortController();
  const signal = AbortSignal.any([left.signal, whole.signal ?? left.signal]);
  setMaxListeners(0, signal);
  const sum = new LaneSum();
  const totals = new Map<string, number>();
  const ends = new Map<string | undefined, Promise<Summary | undefined>>();
  const failures: unknown[] = [];
  for (const [place, name] of names.entries()) {
    const log: LocalOptions['log'] = (level, message, facts) => whole.log?.(level, `${name}: ${message}`, facts);
    const onProgress: LocalOptions['onProgress'] = (progress) => {
      sum.set(place, { ...progress });
      totals.set(name, progress.total ?? 0);
      sum.progress.total = [...totals.values()].reduce((all, each) => all + each);
      whole.onProgress?.(sum.progress);
    };
    const run = async () => {
      await ends.get(parentOf(whole.streams.jobs.get(name) as Job));
      const summary = signal.aborted
        ? undefined
        : await runStream({ ...whole, signal, log, onProgress }, id, name).catch((error) => void failures.push(error));
      if (!summary) left.abort();
      return summary;
    };
    ends.set(name, run());
  }
  const summaries = await Promise.all(ends.values());
  if (failures.length > 0) throw failures[0];
  if (summaries.includes(undefined)) return undefined;
  return Object.fromEntries(names.map((name, place) => [name, summaries[place] as Summary]));
}

/** For a rerun: throws if another has the records that it may get. Gives a function that takes the claim back. */
async function claim({ rerun, streams, out, recording }: StreamsRun, id: string) {
  const folder = rerun?.earlier.at(-1);
  const summary = folder && (await readSummary(folder));
  if (!summary || (await recording?.())?.isReplay) return undefined;
  const [blobs, earlier] = [folderBlobs(folder), { summary, workFolder: '' }];
  const own = { run: id, name: resolve(out), again: rerun?.again };
  await claimNewRecords(blobs, earlier, (name) => streams.jobs.get(name) as Job, own);
  return () => dropClaim(blobs, earlier, id);
}

async function runInTurn(run: StreamsRun, id: string, plan: StreamsPlan): Promise<Summary | undefined> {
  const { streams, out, reader } = run;
  const ended = await runAll({ ...run, ...plan.given, limiters: new Map() }, id, plan.selected);
  const isUnread = reader && isDelivering(join(out, onlyStream(streams, run.names) ?? ''), reader.unit);
  if (!ended || isUnread) return undefined;
  if (run.isTemporary) await markWritten(run, out, ended);
  return writeSummary(out, id, plan, ended);
}

async function runInFolder(run: StreamsRun, folder: RunFolder): Promise<Summary | undefined> {
  const { id, plan } = await prepare(run, folder.unfinished);
  const refuse = async (error: unknown, unclaim?: () => Promise<void>): Promise<never> => {
    if (folder.unfinished) throw error;
    await folder.discard();
    await unclaim?.();
    throw error;
  };
  // Before the wait, since a rerun that is stopped there can itself be rerun.
  const unclaim = await claim(run, id).catch(refuse);
  run.onStart?.({ isResuming: folder.unfinished !== undefined });
  const work = async () => {
    await takeTurns(run, id).catch((error) => refuse(error, unclaim));
    return runInTurn(run, id, plan);
  };
  return whenAlone(run, work, (stream) => endAsStopped(run.out, plan, stream));
}

/** Gives the summary of the whole, or nothing if it was interrupted. */
export async function runStreams(run: StreamsRun): Promise<Summary | undefined> {
  const { streams, out } = run;
  const openSecrets = await checkStreams(run);
  if (typeof run.input === 'string') await findInput(run.input);
  if ([...selectStreams(streams, run.names).values()].some(keepsState)) await openStateFolder(run.state);

  const folder = await takeRunFolder(out);
  try {
    return await runInFolder({ ...run, openSecrets }, folder);
  } finally {
    await folder.unlock();
  }
}
