// The real engine against one of the pace model's APIs.
import { randomFrom } from '../../simulation/random.ts';
import type { Api } from '../pace-model.ts';
import { numbered, runVirtually } from './virtual-run.ts';

export interface Load {
  api: Api;
  records: number;
  concurrency: number;
  latencyMs?: number;
  /** What a refusal is answered with. */
  refusal?: { status?: number; headers?: Record<string, string>; json?: object; breaksWith?: Error };
  /** In place of the refusal's own. `now` is the time of day at which the request arrived. */
  headersOf?(isAccepted: boolean, now: number): Record<string, string>;
  /** More keys for the job. */
  keys?: object;
  /** How long a refusal takes. */
  refusalMs?: number;
  seed?: number;
  mostMs?: number;
  isCold?: boolean;
}

/** Gives the time from the first request to the last success, and to the last request. */
export async function runAgainst(load: Load) {
  const { api, records, concurrency, latencyMs = 100, refusal = { status: 429 }, seed = 1, mostMs, isCold } = load;
  const { between } = randomFrom(seed, 'lanes');
  let [firstAt, lastAt, refused] = [0, 0, 0];
  async function answer({ id, now, sleep }) {
    firstAt ||= now;
    const [lagMs, ms] = [between(1, 2), Math.ceil((latencyMs * between(95, 105)) / 100)];
    await sleep(lagMs);
    const at = now + lagMs - firstAt;
    const isAccepted = api(at, at + ms, id);
    const told = load.headersOf && { headers: load.headersOf(isAccepted, now + lagMs) };
    await sleep(isAccepted ? ms : (load.refusalMs ?? 1));
    if (isAccepted) lastAt = Math.max(lastAt, at + ms);
    else refused++;
    return { ...(isAccepted ? { status: 200 } : refusal), ...told };
  }
  const job = { request: { url: 'https://api.example.com/{{ record.id }}' }, concurrency, output: { row: 'status' } };
  const queueMs = () => between(0, 400);
  const { summary, requests } = await runVirtually(
    { ...job, ...load.keys },
    {
      answer,
      records: numbered(records),
      queueMs,
      mostMs,
      isCold,
    },
  );
  return {
    endMs: requests.at(-1)!.at,
    ms: lastAt,
    requests,
    shareRefused: refused / requests.length,
    failed: summary.records.failed,
  };
}
