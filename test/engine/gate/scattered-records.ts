// A limit drawn at random, on an API that also refuses a share of the records every time.
import { randomFrom } from '../../simulation/random.ts';
import { type Api, atOnce, bucket, fixedWindow } from '../pace-model.ts';
import { runAgainst } from './run-against.ts';

/** `ratio` is the time to the last success over the ideal, and `lost` counts the other records that failed. */
export async function runWithRefusedShare(share: number, seed: number) {
  const { pick, chance } = randomFrom(seed, 'scattered records');
  const [perSecond, concurrency] = [pick(10, 20, 40, 80), pick(16, 32, 64)];
  const limit = pick(atOnce(perSecond / 10), bucket(perSecond, perSecond / 5), fixedWindow(perSecond, 1000));
  const isRefused = Array.from({ length: Math.min(900, perSecond * pick(15, 30)) }, () => chance(share));
  const api: Api = (now, endsAt, id) => !isRefused[id] && limit(now, endsAt, id);
  const records = isRefused.length;
  const good = isRefused.filter((each) => !each).length;
  const { ms, failed } = await runAgainst({ api, records, concurrency, seed, mostMs: 36_000_000 });
  return { ratio: (ms * perSecond) / (1000 * good), lost: failed - (records - good) };
}
