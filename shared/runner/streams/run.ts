// Runs a file's streams in one folder, or resumes them. Each is an ordinary run, which starts when its parent has ended.

import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { folderBlobs } from '../../adapters/fs/blobs.ts';
import { layoutOf } from '../../adapters/fs/layout.ts';
import { fingerprintOf, type Identity, readSummary, writeIdentity } from '../../adapters/fs/run-folder/identity.ts';
import { findInput, settleInput } from '../../adapters/fs/run-folder/input-file.ts';
import { type RunFolder, takeRunFolder } from '../../adapters/fs/run-folder/take.ts';
import { DEFAULT_STATE, openStateFolder } from '../../adapters/fs/state-folder.ts';
import { type Summary, summaryIn } from '../../contracts/messages.ts';
import { summaryOfStreams } from '../../contracts/streams.ts';
import { UsageError } from '../../core/errors.ts';
import { claimNewRecords } from '../../engine/streams/rerun-claim.ts';
import { stoppedBeforeStart, unstarted } from '../../engine/streams/unstarted.ts';
import { keepsState } from '../../job/chain.ts';
import { onlyStream, parentOf, type Streams, selectStreams } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import { isDelivering } from '../delivery.ts';
import type { LocalOptions } from '../local-runtime.ts';
import { LaneSum } from '../progress.ts';
import { assertSameRun, type LocalRun, markDelivered, runLocally } from '../run.ts';
import { accessFor, type RunSpec, secretsFor } from '../run-spec.ts';
import { hasBegun, holdsStreams, readPlan, type StreamsPlan, stopFile, writeJson, writePlan } from './folder.ts';
import { foldersOf, keepRows } from './parent-rows.ts';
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

/** An incremental parent's rows must be kept before its `since` moves past them. */
export async function keepForChildren(
  whole: Pick<StreamsSpec, 'vars' | 'state'>,
  { jobs }: Streams,
  name: string,
  out: string,
) {
  const job = jobs.get(name) as Job;
  const children = [...jobs.values()].filter((each) => parentOf(each) === name);
  if (job.enabled && job.incremental && children.length > 0)
    await keepRows({ ...whole, job }, foldersOf(out, name), children);
}

export async function writeSummary(out: string, run: string, plan: StreamsPlan, streams: Record<string, Summary>) {
  const summary = summaryOfStreams({ run, job: plan.name, startedAt: plan.startedAt }, streams);
  await writeJson(out, layoutOf(out).summary, summary);
  await rm(join(layoutOf(out).work, 'inputs'), { recursive: true, force: true });
  return summary;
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

/** Throws if this run could repeat another's writes. */
async function claim(run: StreamsRun, id: string): Promise<void> {
  const { rerun, streams, out, recording } = run;
  await takeTurns(run, id);
  const earlier = rerun?.earlier.at(-1);
  const summary = earlier && (await readSummary(earlier));
  if (!summary || (await recording?.())?.isReplay) return;
  const own = { run: id, name: resolve(out), again: rerun?.again };
  await claimNewRecords(
    folderBlobs(earlier),
    { summary, workFolder: '' },
    (name) => streams.jobs.get(name) as Job,
    own,
  );
}

async function runInFolder(run: StreamsRun, folder: RunFolder): Promise<Summary | undefined> {
  const { streams, out, reader } = run;
  const { id, plan } = await prepare(run, folder.unfinished);
  await claim(run, id).catch(async (error) => {
    if (!folder.unfinished) await folder.discard();
    throw error;
  });
  run.onStart?.({ isResuming: folder.unfinished !== undefined });
  const ended = await runAll({ ...run, ...plan.given, limiters: new Map() }, id, plan.selected);
  const isUnread = reader && isDelivering(join(out, onlyStream(streams, run.names) ?? ''), reader.unit);
  if (!ended || isUnread) return undefined;
  if (run.isTemporary) await markWritten(run, out, ended);
  return writeSummary(out, id, plan, ended);
}

/** Gives the summary of the whole, or nothing if it was interrupted. */
export async function runStreams(run: StreamsRun): Promise<Summary | undefined> {
  const { streams, out } = run;
  const openSecrets = await checkStreams(run);
  if (typeof run.input === 'string') await findInput(run.input);
  if ([...selectStreams(streams, run.names).values()].some(keepsState)) await openStateFolder(run.state);

  const folder = await takeRunFolder(out);
  try {
    return await whenAlone(run, () => runInFolder({ ...run, openSecrets }, folder));
  } finally {
    await folder.unlock();
  }
}
