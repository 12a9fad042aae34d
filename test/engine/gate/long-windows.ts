// A short run against a long window, drawn at random. No header tells of the window.
import { randomFrom } from '../../simulation/random.ts';
import { fixedWindow, slidingWindow } from '../pace-model.ts';
import { runAgainst } from './run-against.ts';

/** `ratio` counts 5 s more on both sides, since the ideal may be next to nothing. `isCold`: each wait ends on a new worker. */
export async function runAgainstWindow(seed: number, isCold: boolean) {
  const { pick, between } = randomFrom(seed, 'long window');
  const [most, windowMs] = [pick(10, 20, 30, 60, 100, 150), 1000 * pick(10, 15, 30, 60, 60)];
  const records = 16 + between(most, 4 * most);
  const { ms, failed } = await runAgainst({
    api: pick(fixedWindow(most, windowMs, between(0, 50) / 100), slidingWindow(most, windowMs)),
    records,
    concurrency: pick(4, 16, 16, 32, 64),
    refusal: { status: pick(429, 429, 503) },
    refusalMs: pick(2, 30),
    seed,
    isCold,
  });
  return { failed, ratio: (ms + 5000) / ((Math.ceil(records / most) - 1) * windowMs + 5000) };
}
