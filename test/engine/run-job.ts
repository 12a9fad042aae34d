// Runs a job through the real engine, in memory. Waits of over a second take no time.

import { parseJson } from '../../shared/core/json.ts';
import type { Clock } from '../../shared/core/ports.ts';
import { startRun, wakeRun } from '../../shared/engine/index.ts';
import { parseJob } from '../../shared/job/index.ts';
import { memoryRuntime } from './memory-runtime.ts';

/** The engine asks to be woken this long before its work is due, and would wait the rest out in real time. */
const EARLY_MS = 900;

export interface RunOptions {
  records?: any[];
  secrets?: Record<string, any>;
  networks?: string[];
  vars?: Record<string, any>;
  /** Each invocation takes one round of steps, so every position goes through the ledger as JSON. */
  hop?: boolean;
  /** A ledger that keeps `since` from one run to the next. */
  state?: any;
  sizes?: Record<string, number>;
  /** Wake-ups wait on it. */
  clock?: Clock;
  /** In place of the network. */
  sendHop?: any;
}

export async function runJob(
  definition: any,
  { records = [{}], vars, hop, state, sizes, sendHop, ...options }: RunOptions = {},
) {
  const { runtime, sent, notices, noticeDelays, logs, skip } = memoryRuntime(options);
  const { blobs, ledger, clock } = Object.assign(runtime, {
    state,
    sizes,
    sendHop,
    clock: options.clock ?? runtime.clock,
  });
  const written: string[] = [];
  const delays: number[] = [];
  const delivery = () => ({
    id: `message ${delays.length}`,
    endsAt: clock.now() + (hop ? 20_000 : 900_000),
    leaseUntil: clock.now() + 900_000,
  });
  const noteWritten = () =>
    written.push(...[...ledger.items.values()].map(({ text }) => text), ...[...blobs.files.values()].map(String));

  await startRun(runtime, { id: 'r1', job: parseJob(definition), source: { records }, vars, folder: '' }, delivery());
  for (let message = sent.shift(); message; message = sent.shift()) {
    noteWritten();
    delays.push(message.delayMs);
    const { delayMs } = message;
    if (options.clock && delayMs) await new Promise<void>((resolve) => clock.after(delayMs, resolve));
    else skip(delayMs && delayMs + EARLY_MS);
    await wakeRun(runtime, message.wakeUp, delivery());
  }
  noteWritten();

  const text = (name: string) => String(blobs.files.get(name) ?? '');
  const lines = (name: string): any[] => text(name).split('\n').filter(Boolean).map(parseJson);
  const errors = lines('errors.jsonl');
  return {
    summary: notices[0],
    rows: lines('rows.jsonl'),
    errors,
    /** Each failed record's error kind, by its `name`, else its index. */
    kinds: Object.fromEntries(errors.map(({ record, index, error }) => [record?.name ?? index, error.kind])),
    files: blobs.files,
    text,
    logs,
    /** The delay of each wake-up. */
    delays,
    noticeDelays,
    /** Everything that was stored or logged, between invocations too. */
    everything: [...written, ...logs, JSON.stringify(notices)].join('\n'),
  };
}
