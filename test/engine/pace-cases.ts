// Draws an API's limit and a run against it, from the kinds that real APIs have.
import { randomFrom } from '../simulation/random.ts';
import { type Api, atOnce, bucket, fixedWindow, type Model, runModel, slidingWindow } from './pace-model.ts';

const KINDS = [
  'at once',
  'bucket',
  'no burst',
  'fixed window',
  'sliding window',
  'odd window',
  'two limits',
  'changing',
] as const;

/** It starts with the first request after the last one ended. */
export function windowFromFirst(most: number, ms: number): Api {
  let [endsAt, used] = [0, 0];
  return (now) => {
    if (now >= endsAt) [endsAt, used] = [now + ms, 0];
    return ++used <= most;
  };
}

/** A distant API is 10 to 80 ms away, and a request may take two fifths longer than that. */
export function caseFrom(seed: number, isDistant = false) {
  const { between, pick, chance } = randomFrom(seed, 'pace case');
  const spread = (least: number, most: number) => Math.round(least * (most / least) ** (between(0, 1000) / 1000));
  for (;;) {
    const kind = KINDS[seed % KINDS.length];
    const [latencyMs, seconds, concurrency] = [spread(10, 1000), spread(10, 120), pick(16, 16, 32, 64)];
    const isCount = kind === 'at once' || (kind === 'changing' && chance(0.5));
    const count = spread(1, 50);
    const usualMs = kind.endsWith('window') ? pick(1000, 1000, 1000, 2000, 5000, 10_000) : 1000;
    const windowMs = kind === 'odd window' ? pick(1000, 1000, 3000, 4000, 6000) : usualMs;
    const roundTripMs = isDistant ? pick(10, 20, 40, 80) : 0;
    const networkMs = isDistant ? roundTripMs * pick(0.05, 0.2, 0.4) : pick(0.5, 1, 2, 5);
    const perSecond = isCount ? (count * 1000) / (latencyMs + roundTripMs + networkMs / 2) : spread(2, 300);
    const burst = kind === 'no burst' ? 1 : Math.max(2, Math.round(perSecond * pick(0.1, 0.2, 0.5, 1, 2)));
    const phase = between(0, 999) / 1000;
    const later = kind === 'changing' ? pick(0.33, 0.5, 2, 3) : 1;
    const changing = (first: number) => (now: number) => (now < seconds * 500 ? first : Math.ceil(first * later));
    const most = (perSecond * windowMs) / 1000;
    const limit = isCount ? changing(count) : changing(perSecond);
    const laterRate = (perSecond * limit(Infinity)) / limit(0);
    const records = Math.round((seconds * (perSecond + laterRate)) / 2);
    const namesWait = chance(0.5);
    const untilWindowEnds = (now: number) =>
      1000 * Math.ceil((windowMs - ((now + phase * windowMs) % windowMs)) / 1000);
    const api = (): Api => {
      if (kind === 'fixed window') return fixedWindow(most, windowMs, phase);
      if (kind === 'sliding window') return slidingWindow(most, windowMs);
      if (kind === 'odd window') return windowFromFirst(most, windowMs);
      if (kind === 'two limits') {
        const limits = [atOnce(Math.ceil((pick(1.5, 3) * perSecond * latencyMs) / 1000) + 1), bucket(perSecond, burst)];
        return (...request) => limits.every((each) => each(...request));
      }
      return isCount ? atOnce(limit) : bucket(limit, burst);
    };
    const model: Model = {
      api: api(),
      records,
      concurrency,
      latencyMs,
      jitter: pick(0, 0.1, 0.2, 0.5),
      networkMs,
      roundTripMs,
      isRefusalSlow: chance(0.2),
      waitMs: !namesWait ? 0 : kind === 'fixed window' ? untilWindowEnds : 1000,
      seed,
    };
    const holdsBack = Math.max(perSecond, laterRate) < (0.95 * concurrency * 1000) / (latencyMs + roundTripMs);
    // A run starts at `concurrency`, so in a shorter one those first refusals alone would miss the target.
    if (!holdsBack || records < 15 * concurrency || records > 20_000 || seconds * 1000 < 3 * windowMs) continue;
    // With no burst, requests must be further apart than the limit by as much as their delays on the way differ.
    if (kind === 'no burst' && networkMs * perSecond > 150) continue;
    const facts = { seed, kind, namesWait, seconds, perSecond, later, ...(isCount ? { count } : { burst, windowMs }) };
    return { facts, model };
  }
}

/** The target: within 1.25 times the ideal, no record fails, and at most one request in ten is refused. */
export function runCase(seed: number, isDistant = false) {
  const { facts, model } = caseFrom(seed, isDistant);
  const { ms, sent, refused, failed } = runModel(model);
  const [ratio, shareRefused] = [ms / (1000 * facts.seconds), refused / sent];
  return { ...facts, ratio, shareRefused, failed, isMet: ratio <= 1.25 && shareRefused <= 0.1 && failed === 0 };
}
