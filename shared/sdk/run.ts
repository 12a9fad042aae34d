import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { type Summary, summaryIn } from '../contracts/messages.ts';
import { UsageError } from '../core/errors.ts';
import { network } from '../core/networks.ts';
import { toJson, toJsonObject } from '../core/to-json.ts';
import { chainOf } from '../job/chain.ts';
import { onlyStream, selectStreams } from '../job/compose/selection.ts';
import type { ComposedDefinition } from '../job/compose/streams.ts';
import type { Job, JobDefinition } from '../job/index.ts';
import { hasStreams, loadDefinition, loadFile } from '../job/load.ts';
import { callback, checkOptions, objectWith, type ShapeOf } from '../job/options.ts';
import { section } from '../job/schema/building-blocks.ts';
import { recordingOf } from '../runner/recording.ts';
import type { RunSpec } from '../runner/run-spec.ts';
import type { StreamsSpec } from '../runner/streams/stream-spec.ts';
import { type FailedResult, readOutput, rowReader } from './output.ts';
import { asJsonLines, assertOneSource, fileOption, type Records, recordsOption } from './records.ts';
import { inRunFolder } from './run-folder.ts';

export interface RunOptions<Row = Record<string, unknown>> {
  /** With none of `record`, `records` and `input`, there is one empty record. */
  record?: object;
  records?: Records;
  /** The path or the bytes of a file of records: CSV, TSV, JSON or JSON Lines, gzipped too, or Excel or Parquet. */
  input?: string | AsyncIterable<Uint8Array>;
  /** Of a workbook. Default: the first. */
  sheet?: string;
  /** For a file with streams: only these, and those that they need. */
  streams?: string[];
  /** Override the job's. */
  vars?: object;
  offset?: number;
  /** 0 is none. */
  limit?: number;
  /** By name, tried before `FETCHLINE_SECRET_<NAME>`. An object is a JSON secret. */
  secrets?: Record<string, string | object | undefined>;
  /** Private ranges that requests may reach, as CIDR. */
  allowNetworks?: string[];
  /** Keep the run in this folder, or resume the one there. Default: a temporary folder. */
  out?: string;
  /** Where runs share a rate, an `incremental` place and rotated refresh tokens. Default: `.fetchline`. */
  state?: string;
  /** Writes every request and response to this HAR file, with secrets masked. */
  trace?: string;
  /** Answers requests from this HAR file. Nothing is sent, no secret is needed, and `since` stays. */
  replay?: string;
  /** In place of records, those that the finished run in `folder` left. The job may have been mended since. */
  rerun?: { folder: string; inDoubt?: boolean; again?: boolean };
  /** Saves the run, and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Called often, with the same object. `total` is undefined while the input is being read. */
  onProgress?(
    progress: Record<'succeeded' | 'failed' | 'skipped' | 'requests' | 'rows', number> & {
      total?: number;
      /** Why the run is held back, if it is. */
      pace?: string;
    },
  ): void;
  /**
   * Called with each row, in input order, as soon as it is saved. A promise that it gives is awaited before the next row.
   * If it throws, the run is saved and rejects with that error. A resumed run goes on with the first row not yet taken.
   */
  onRow?(row: Row): unknown;
}

export interface FinishedRun<Row = Record<string, unknown>> {
  summary: Summary;
  /** An absolute path. */
  folder: string;
  /** In input order. Each call starts from the first. */
  rows(): AsyncIterable<Row>;
  errors(): AsyncIterable<FailedResult>;
  /** For a file with streams, each one's run. `rows()` and `errors()` above need the run to be of one stream. */
  streams?: Record<string, Omit<FinishedRun<Row>, 'streams' | 'close'>>;
  /** Removes the folder if it is a temporary one, which otherwise happens when the process exits. */
  close(): Promise<void>;
}

const count = z.custom(
  (value) => Number.isSafeInteger(value) && Number(value) >= 0,
  'must be a whole number, 0 or more',
);
const folderName = z.string().min(1, 'is empty. Name a folder, or leave it out');

const runOptions = section({
  // These three are checked as they are turned into JSON.
  record: z.unknown(),
  vars: z.unknown(),
  secrets: z.unknown(),
  records: recordsOption,
  input: fileOption,
  sheet: z.string(),
  streams: z.array(z.string()).min(1),
  offset: count,
  limit: count,
  allowNetworks: z.array(z.string()),
  out: folderName,
  state: folderName,
  trace: z.string(),
  replay: z.string(),
  rerun: section({ folder: folderName, inDoubt: z.boolean().optional(), again: z.boolean().optional() }),
  signal: objectWith('aborted', 'an AbortSignal'),
  onProgress: callback,
  onRow: callback,
} satisfies ShapeOf<RunOptions>).partial();

function checkRunOptions<Row>(options: RunOptions<Row>): void {
  checkOptions('run', runOptions, options);
  const { record, records, input, rerun, allowNetworks = [] } = options;
  assertOneSource({ record, records, input, rerun });
  if (options.sheet !== undefined && input === undefined) throw new UsageError('"sheet" needs a workbook as "input".');
  const wrong = allowNetworks.find((range) => !network.safeParse(range).success);
  if (wrong !== undefined) throw new UsageError(`"${wrong}" is not an address, or a range such as 10.0.0.0/8.`);
}

function finishedRun<Row>(summary: Summary, folder: string, close: () => Promise<void>): FinishedRun<Row> {
  const open = (uri: string) => createReadStream(fileURLToPath(uri));
  const rows = () => readOutput<Row>(summary, 'rows', open);
  return { summary, folder, rows, errors: () => readOutput<FailedResult>(summary, 'errors', open), close };
}

async function runWithStreams<Row>(
  spec: StreamsSpec,
  { out, onRow, onProgress, signal }: RunOptions<Row>,
): Promise<FinishedRun<Row>> {
  const jobs = selectStreams(spec.streams, spec.names);
  const only = onlyStream(spec.streams, spec.names);
  const theOnly = (what: string, otherWay: string): string => {
    if (only === undefined) throw new UsageError(`${what} is for one stream. ${otherWay}`);
    return only;
  };
  const reader =
    onRow && (await rowReader(jobs.get(theOnly('"onRow"', 'Name it in "streams".')) as Job, onRow, signal));
  const { runStreams } = await import('../runner/streams/run.ts');
  return inRunFolder(out, async ({ folder, isTemporary, close: closeFolder }) => {
    const summary = await runStreams({ ...spec, out: folder, isTemporary, reader, signal, onProgress });
    if (!summary) throw signal?.reason;
    const streams: Record<string, FinishedRun<Row>> = {};
    for (const [name, job] of jobs) {
      const finished = finishedRun<Row>(summary.streams?.[name] as Summary, join(folder, name), async () => {});
      const isHeld = isTemporary && job.incremental && !(reader && name === only);
      streams[name] = isHeld ? await movingSince({ job, vars: spec.vars, state: spec.state }, finished) : finished;
    }
    const one = (part: string) => streams[theOnly(`${part}()`, `Use streams.NAME.${part}().`)] as FinishedRun<Row>;
    const close = async () => {
      for (const stream of Object.values(streams)) await stream.close();
      await closeFolder();
    };
    return { summary, folder, streams, rows: () => one('rows').rows(), errors: () => one('errors').errors(), close };
  });
}

/** Runs a job, or a job file, in this process. Failed records don't make it throw: look at `summary.status`. */
export async function run<Row = Record<string, unknown>>(
  job: JobDefinition | ComposedDefinition | string,
  options: RunOptions<Row> = {},
): Promise<FinishedRun<Row>> {
  checkRunOptions(options);
  const { record, records, input, vars = {}, offset, limit, secrets = {}, state, signal, onProgress } = options;
  signal?.throwIfAborted();
  const loaded = typeof job === 'string' ? loadFile(job) : loadDefinition(toJson(job, 'The job'));
  const given = {
    input: records ? asJsonLines(records) : input,
    sheet: options.sheet,
    records: record === undefined ? undefined : [toJsonObject(record, '"record"')],
    vars: toJsonObject(vars, '"vars"'),
    secrets: toJsonObject(secrets, '"secrets"'),
    networks: options.allowNetworks,
    state,
    recording: recordingOf(options),
  };
  const { rerun } = options;
  if (hasStreams(loaded)) {
    const spec = rerun
      ? await (await import('../runner/streams/existing.ts')).streamsRerunSpec(rerun.folder, rerun, given, loaded)
      : { ...given, streams: loaded, names: options.streams };
    return runWithStreams({ ...spec, offset, limit }, options);
  }
  if (options.streams) throw new UsageError('run: the job has no streams. Leave out "streams".');
  const spec = rerun
    ? await (await import('../runner/rerun.ts')).rerunSpec(rerun.folder, rerun, given, loaded)
    : { ...given, job: loaded };
  const reader = options.onRow && (await rowReader(spec.job, options.onRow, signal));
  // A program that only submits runs never loads the engine.
  const { runLocally } = await import('../runner/run.ts');
  return inRunFolder(options.out, async ({ folder, isTemporary, close }) => {
    const notice = await runLocally({ ...spec, offset, limit, signal, onProgress, reader, out: folder, isTemporary });
    if (!notice) throw signal?.reason;
    const finished = finishedRun<Row>(summaryIn(notice), folder, close);
    return isTemporary && !reader && spec.job.incremental ? movingSince(spec, finished) : finished;
  });
}

/** Gives the job back, for `run` or `submit`. Throws a UsageError that lists its mistakes, if it has any. */
export function defineJob(job: JobDefinition): JobDefinition;
export function defineJob(job: ComposedDefinition): ComposedDefinition;
export function defineJob(job: JobDefinition | ComposedDefinition): JobDefinition | ComposedDefinition {
  loadDefinition(toJson(job, 'The job'));
  return job;
}

/** Such a chain delivers its rows itself, and would write them again if `since` stayed. */
const hasWritingChild = ({ then }: Job): boolean =>
  then !== undefined &&
  chainOf(then).some(
    ({ request }) => request.method !== 'GET' && request.method !== 'HEAD' && request.idempotent !== true,
  );

/** Makes `since` move once the caller has read the last row, or has closed a run whose rows `rows()` can't read. */
async function movingSince<Row>(spec: RunSpec, finished: FinishedRun<Row>): Promise<FinishedRun<Row>> {
  const { markDelivered } = await import('../runner/run.ts');
  const { FORMATS } = await import('../output/index.ts');
  const { writeDepth } = await import('../pipeline/incremental/writes.ts');
  const moveSince = () => markDelivered(spec, finished.folder, finished.summary);
  // A job that has writes keeps its records from the next run until `since` is stored.
  if (finished.summary.rows === 0 || hasWritingChild(spec.job) || writeDepth(spec.job) > 0) await moveSince();
  return {
    ...finished,
    async *rows() {
      yield* finished.rows();
      await moveSince();
    },
    async close() {
      if (typeof FORMATS[spec.job.output.format].readRows === 'string') await moveSince();
      await finished.close();
    },
  };
}
