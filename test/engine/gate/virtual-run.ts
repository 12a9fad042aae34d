// The real engine, with a worker for each wake-up, against an API that is only a function. They share a virtual clock,
// so a run takes the same course however busy the machine is.
import { startRun, wakeRun } from '../../../shared/engine/index.ts';
import { RERUN_TASKS_FILE } from '../../../shared/engine/rerun/rerun-tasks.ts';
import type { Runtime } from '../../../shared/engine/runtime.ts';
import { parseJob } from '../../../shared/job/index.ts';
import { VirtualClock } from '../../simulation/models/virtual-clock.ts';
import { memoryRuntime } from '../memory-runtime.ts';
import { stubApi } from '../stub-api.ts';

export interface VirtualRun {
  /** Gets the request's number `n`, its record's `id`, and how many `tries` that has had. Gives a reply for `stubApi`. */
  answer(request: {
    n: number;
    id: number;
    url: URL;
    tries: number;
    now: number;
    sleep(ms: number): Promise<void>;
  }): unknown;
  records?: any[];
  /** In place of `records`: what an earlier run left. */
  rerunTasks?: object[];
  secrets?: Record<string, string>;
  invocationMs?: number;
  /** Each wake-up goes to a new worker, which remembers nothing. */
  isCold?: boolean;
  /** How much later than asked a wake-up comes. */
  queueMs?(): number;
  /** How long a write to the ledger takes. */
  writeMs?(text: string): number;
  /** How long it takes to store a blob, or to start reading one. */
  blobMs?: number;
  sizes?: Runtime['sizes'];
  onProgress?: Runtime['onProgress'];
  /** A run that takes longer is an error. */
  mostMs?: number;
}

export const numbered = (length: number) => Array.from({ length }, (_, id) => ({ id }));

export async function runVirtually(definition, options: VirtualRun) {
  const { answer, records = [{}], secrets, invocationMs = 890_000, queueMs, writeMs, mostMs = 3_600_000 } = options;
  const clock = new VirtualClock();
  const startedAt = clock.now();
  const sleep = (ms: number) => new Promise<void>((resolve) => clock.after(ms, resolve));
  const { runtime: ports, notices } = memoryRuntime({ secrets });
  const requests: { id: number; at: number; leftMs: number }[] = [];
  const tries = new Map<number, number>();
  const written: string[] = [];
  let [deliveries, endsAt] = [0, 0];
  const putBytes: number[] = [];
  const deliver = (handle, message, delayMs: number) =>
    clock.after(delayMs, () => {
      endsAt = clock.now() + invocationMs;
      const worker = options.isCold ? { ...runtime, ledger: { ...runtime.ledger } } : runtime;
      handle(worker, message, { id: `m${deliveries++}`, endsAt, leaseUntil: endsAt });
    });
  const runtime = {
    ...ports,
    clock,
    queue: {
      async send(wakeUps, delayMs: number) {
        for (const wakeUp of wakeUps) deliver(wakeRun, wakeUp, delayMs + (queueMs?.() ?? 0));
      },
    },
    ledger: {
      ...ports.ledger,
      async write(...given: Parameters<typeof ports.ledger.write>) {
        written.push(given[1]);
        if (writeMs) await sleep(writeMs(given[1]));
        return ports.ledger.write(...given);
      },
    },
    blobs: {
      ...ports.blobs,
      async put(...given: Parameters<typeof ports.blobs.put>) {
        putBytes.push(given[1].length ?? 0);
        if (options.blobMs) await sleep(options.blobMs);
        return ports.blobs.put(...given);
      },
      async *read(...given: Parameters<typeof ports.blobs.read>) {
        if (options.blobMs) await sleep(options.blobMs);
        yield* ports.blobs.read(...given);
      },
    },
    sizes: options.sizes,
    onProgress: options.onProgress,
    sendHop: stubApi((id, url) => {
      const now = clock.now();
      const n = requests.push({ id, at: now - startedAt, leftMs: endsAt - now }) - 1;
      tries.set(id, (tries.get(id) ?? 0) + 1);
      return answer({ n, id, url, tries: tries.get(id)!, now, sleep });
    }),
  };
  const left = options.rerunTasks?.map((task) => `${JSON.stringify(task)}\n`).join('');
  if (left) await ports.blobs.put(`earlier/${RERUN_TASKS_FILE}`, Buffer.from(left));
  const source = left ? { rerun: 'earlier/', inDoubt: false } : { records };
  deliver(startRun, { id: 'r', job: parseJob(definition), source, folder: '' }, 0);
  await clock.run(() => notices.length > 0 || clock.now() > startedAt + mostMs);
  if (notices.length === 0) throw new Error(`The run had not ended after ${clock.now() - startedAt} ms.`);

  const { files } = ports.blobs;
  const lines = (name: string): any[] =>
    String(files.get(name) ?? '')
      .split('\n')
      .flatMap((line) => (line ? JSON.parse(line) : []));
  return {
    summary: notices[0],
    rows: lines('rows.jsonl'),
    errors: lines('errors.jsonl'),
    requests,
    deliveries,
    writes: written.length + putBytes.length,
    bytesWritten: putBytes.reduce((sum, bytes) => sum + bytes, written.join('').length),
    stored: [...written, ...files.values()].join('\n'),
  };
}
