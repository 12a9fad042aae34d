// A lane and an API in virtual time, for trying the limiter.
import { Limiter } from '../../shared/engine/gate/limiter/limiter.ts';
import type { Stamp } from '../../shared/engine/gate/pace/stamps.ts';
import type { Quota } from '../../shared/response/rate-limit/quota-headers.ts';
import { randomFrom } from '../simulation/random.ts';

/** Decides on a request that arrives at `now` and would be answered at `endsAt`. */
export type Api = (now: number, endsAt: number, record: number) => boolean | { isAccepted: boolean; quotas: Quota[] };

export function atOnce(most: number | ((now: number) => number)): Api {
  let open: number[] = [];
  return (now, endsAt) => {
    open = open.filter((end) => end > now);
    return open.length < (typeof most === 'number' ? most : most(now)) && open.push(endsAt) > 0;
  };
}

export function bucket(perSecond: number | ((now: number) => number), burst: number): Api {
  let [tokens, at] = [burst, 0];
  return (now) => {
    tokens = Math.min(
      burst,
      tokens + ((now - at) * (typeof perSecond === 'number' ? perSecond : perSecond(now))) / 1000,
    );
    at = now;
    return tokens >= 1 && tokens-- > 0;
  };
}

/** `phase` is the share of a window that has passed at the start. */
export function fixedWindow(most: number, ms: number, phase = 0.3): Api {
  let [window, used] = [0, 0];
  return (now) => {
    const current = Math.floor(now / ms + phase);
    if (current !== window) [window, used] = [current, 0];
    return ++used <= most;
  };
}

export function slidingWindow(most: number, ms: number): Api {
  const times: number[] = [];
  return (now) => (times.at(-most) ?? -Infinity) <= now - ms && times.push(now) > 0;
}

/** A sliding window that counts the requests that it refuses too. */
export function countingWindow(most: number, ms: number): Api {
  const times: number[] = [];
  return (now) => (times[times.push(now) - 1 - most] ?? -Infinity) <= now - ms;
}

/** Once `api` refuses a request, all are refused for `ms`. */
export function withLockOut(api: Api, ms: number): Api {
  let lockedUntil = -Infinity;
  return (now, ...rest) => {
    if (now >= lockedUntil && !api(now, ...rest)) lockedUntil = now + ms;
    return now >= lockedUntil;
  };
}

export interface Model {
  api: Api;
  records: number;
  concurrency?: number;
  latencyMs?: number;
  /** Latency varies by this share either way. */
  jitter?: number;
  /** A request takes up to this long to arrive, so some overtake others. */
  networkMs?: number;
  /** The rest of the way there and back, during which the API doesn't count a request as open. */
  roundTripMs?: number;
  isRefusalSlow?: boolean;
  /** The wait that each refusal names. */
  waitMs?: number | ((now: number) => number);
  seed?: number;
  limiter?: Limiter;
  onAnswer?: (now: number, limiter: Limiter, isAccepted: boolean) => void;
}

export function runModel(model: Model) {
  const {
    api,
    records,
    concurrency = 16,
    latencyMs = 100,
    jitter = 0,
    roundTripMs = 0,
    limiter = new Limiter(),
  } = model;
  const random = randomFrom(model.seed ?? 1, 'latency');
  const events: { at: number; act: () => void }[] = [];
  const schedule = (at: number, act: () => void) =>
    events.splice(events.findLastIndex((event) => event.at <= at) + 1, 0, { at, act });
  const due: { id: number; free: number; retries: number }[] = [];
  const result = { ms: 0, sent: 0, refused: 0, failed: 0 };
  let [now, started, inFlight, heldUntil] = [0, 0, 0, 0];

  function send() {
    const repeat = due.shift();
    const until = repeat ? limiter.repeatsWaitUntil(now) : 0;
    if (repeat && until > 0) return void schedule(until, () => due.push(repeat));
    const task = repeat ?? { id: started++, free: 0, retries: 0 };
    const stamp = limiter.send(now, repeat !== undefined);
    inFlight++;
    result.sent++;
    if (model.networkMs) schedule(now + (model.networkMs * random.between(0, 1000)) / 1000, () => arrive(task, stamp));
    else arrive(task, stamp);
  }

  function arrive(task: (typeof due)[number], stamp: Stamp) {
    const endsAt = now + latencyMs * (1 + (jitter * random.between(-1000, 1000)) / 1000);
    const verdict = api(now, endsAt, task.id);
    const { isAccepted, quotas } = typeof verdict === 'boolean' ? { isAccepted: verdict, quotas: [] } : verdict;
    const waitMs = typeof model.waitMs === 'function' ? model.waitMs(now) : (model.waitMs ?? 0);
    schedule((isAccepted || model.isRefusalSlow ? endsAt : now + 1) + roundTripMs, () => {
      inFlight--;
      const isLoad = limiter.answer(stamp, now, {
        kind: isAccepted ? 'accepted' : 'refused',
        record: String(task.id),
        waitMs: isAccepted ? 0 : waitMs,
        quotas,
      });
      model.onAnswer?.(now, limiter, isAccepted);
      if (isAccepted) {
        result.ms = now;
        return;
      }
      result.refused++;
      heldUntil = Math.max(heldUntil, now + waitMs);
      if (isLoad && task.free++ < 10) schedule(now + random.between(75, 125), () => due.push(task));
      else if (task.retries < 3) schedule(now + random.between(750, 1250) * 2 ** task.retries++, () => due.push(task));
      else result.failed++;
    });
  }

  for (;;) {
    const hasWork = inFlight < concurrency && (due.length > 0 || started < records);
    const readyAt = hasWork ? Math.max(heldUntil, limiter.readyAt(now)) : Infinity;
    const [next] = events;
    if (readyAt <= now) send();
    else if (next && next.at <= Math.ceil(readyAt)) {
      now = next.at;
      events.shift()?.act();
    } else if (readyAt < Infinity) now = Math.ceil(readyAt);
    else if (hasWork) throw new Error('The limiter waits for an answer, and nothing is in flight.');
    else return result;
  }
}
