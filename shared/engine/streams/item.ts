// On a stack, a run of streams is one ledger item. Each stream is an ordinary run, which reports its end there.
import { type LiveRun, type Summary, TRACE_FILE } from '../../contracts/messages.ts';
import { summaryOfStreams } from '../../contracts/streams.ts';
import type { Ledger } from '../../core/ports.ts';
import { statusOf, stopRun } from '../control.ts';
import { Item } from '../lease/item.ts';
import { sumOf } from '../publish/tally.ts';
import type { Callback, Runtime } from '../runtime.ts';

export interface Stream {
  name: string;
  job: string;
  parent?: string;
  /** For a parent whose runs take turns: the ledger item that says whose turn it is, and how long this one may wait. */
  turn?: { key: string; until: number };
  /** The last wake-up that was sent to ask for the turn again, the message that sent it, and the run that had the turn. */
  waiting?: { generation: number; by: string; holder: string };
  hasBegun?: boolean;
  summary?: Summary;
  /** It ended without having stored these watermarks, so whoever takes its turn must. */
  unstored?: { location: string; stored: number; startedAt: number };
}

export interface StreamsState {
  job: string;
  fingerprint: string;
  startedAt: string;
  folder: string;
  workFolder: string;
  /** Where the jobs and records are, as they were when it began. */
  spec: string;
  callback?: Callback;
  isTraced?: boolean;
  streams: Stream[];
  /** No more streams may begin. */
  isStopping?: boolean;
  /** When the last stream ended. */
  endedAt?: string;
  /** Its end publishes the whole, as often as it is repeated. */
  lastStream?: string;
  /** Its summary.json is written. */
  isPublished?: boolean;
  expiresAt?: number;
}

/** Begins the `stage` of the wake-up that starts a stream. */
export const STREAM_STAGE = 'stream:';
export const STREAM_SEPARATOR = '@@';

export const streamRunId = (run: string, stream: string): string => run + STREAM_SEPARATOR + stream;

export const streamsItem = (ledger: Ledger, run: string): Item<StreamsState> => new Item(ledger, `${run}/streams`);

export const streamIn = (state: StreamsState | undefined, name: string): Stream | undefined =>
  state?.streams.find((each) => each.name === name);

export const withStream = (state: StreamsState, name: string, change: (stream: Stream) => Stream): StreamsState => ({
  ...state,
  streams: state.streams.map((each) => (each.name === name ? change(each) : each)),
});

/** Of the streams that have ended. */
export function summaryOfItem(run: string, state: StreamsState): Summary {
  const { job, startedAt, endedAt, streams, folder, isTraced } = state;
  const ended = streams.flatMap(({ name, summary }) => (summary ? [[name, summary] as const] : []));
  const summary = summaryOfStreams({ run, job, startedAt }, Object.fromEntries(ended));
  return { ...summary, output: isTraced ? { trace: folder + TRACE_FILE } : {}, endedAt: endedAt ?? summary.endedAt };
}

export async function lookUpStreams(ledger: Ledger, run: string): Promise<Summary | LiveRun | undefined> {
  const state = await streamsItem(ledger, run).read();
  if (!state) return undefined;
  if (state.isPublished) return summaryOfItem(run, state);
  const records = { total: 0, succeeded: 0, failed: 0, skipped: 0, unfinished: 0 };
  const sent = { requests: 0, rows: 0 };
  for (const { name } of state.streams.filter(({ hasBegun }) => hasBegun)) {
    const { summary, counts = {}, total = 0 } = (await statusOf({ ledger }, streamRunId(run, name))) ?? {};
    const own = summary ? { ...summary, ...summary.records } : { ...sumOf(Object.values(counts)), total };
    for (const key of Object.keys(records) as (keyof typeof records)[]) records[key] += own[key];
    sent.requests += own.requests;
    sent.rows += own.rows;
  }
  const { job, startedAt, isStopping } = state;
  const stopping = isStopping ? 'it was asked to.' : undefined;
  return { run, job, status: 'running', phase: 'sending', stopping, records, ...sent, startedAt };
}

/** False if there is no such run, or it has ended. */
export async function stopStreamsRun(runtime: Pick<Runtime, 'ledger' | 'queue'>, run: string): Promise<boolean> {
  const item = streamsItem(runtime.ledger, run);
  await item.read();
  if (!(await item.update((state) => (state.endedAt ? undefined : { ...state, isStopping: true })))) return false;
  for (const { name } of item.value?.streams ?? []) await stopRun(runtime, streamRunId(run, name));
  return true;
}
