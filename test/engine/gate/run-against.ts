// The real engine on a virtual clock, with a worker for each lane, against one of the pace model's APIs.
import { startRun, wakeRun } from '../../../shared/engine/index.ts';
import { parseJob } from '../../../shared/job/index.ts';
import { VirtualClock } from '../../simulation/models/virtual-clock.ts';
import { randomFrom } from '../../simulation/random.ts';
import { memoryRuntime } from '../memory-runtime.ts';
import type { Api } from '../pace-model.ts';
import { stubApi } from '../stub-api.ts';

export interface Load {
  api: Api;
  records: number;
  concurrency: number;
  latencyMs?: number;
  /** What a refusal is answered with. */
  refusal?: { status: number; headers?: Record<string, string> };
  seed?: number;
}

/** Gives the time from the first request to the last answer. */
export async function runAgainst({
  api,
  records,
  concurrency,
  latencyMs = 100,
  refusal = { status: 429 },
  seed = 1,
}: Load) {
  const clock = new VirtualClock();
  const { between } = randomFrom(seed, 'lanes');
  const sleep = (ms: number) => new Promise<void>((resolve) => clock.after(ms, resolve));
  const { runtime: ports, notices } = memoryRuntime();
  const counts = { sent: 0, refused: 0, deliveries: 0 };
  let [firstAt, lastAt] = [0, 0];
  const delivery = () => ({ id: `m${counts.deliveries++}`, endsAt: Infinity, leaseUntil: Infinity });
  const runtime = {
    ...ports,
    clock,
    queue: {
      async send(wakeUps, delayMs: number) {
        for (const wakeUp of wakeUps)
          clock.after(delayMs + between(0, 400), () => wakeRun(runtime, wakeUp, delivery()));
      },
    },
    sendHop: stubApi(async (id) => {
      counts.sent++;
      firstAt ||= clock.now();
      await sleep(between(1, 2));
      const [now, ms] = [clock.now() - firstAt, (latencyMs * between(95, 105)) / 100];
      const isAccepted = api(now, now + ms, id);
      await sleep(isAccepted ? ms : 1);
      if (isAccepted) lastAt = clock.now();
      else counts.refused++;
      return isAccepted ? { status: 200 } : refusal;
    }),
  };
  const job = parseJob({
    request: { url: 'https://api.example.com/{{ record.id }}' },
    concurrency,
    output: { row: 'status' },
  });
  const source = { records: Array.from({ length: records }, (_, id) => ({ id })) };
  await Promise.all([
    startRun(runtime, { id: 'r', job, source, folder: '' }, delivery()),
    clock.run(() => notices.length > 0),
  ]);
  return { ms: lastAt - firstAt, shareRefused: counts.refused / counts.sent, failed: notices[0].records.failed };
}
