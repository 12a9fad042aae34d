// APIs that punish, have a bad spell, or show overload by other failures, in virtual time: `node test/bench/unusual-limits.ts [count]`.
import { type Load, runAgainst } from '../engine/gate/run-against.ts';
import { atOnce, bucket, countingWindow, fixedWindow, withLockOut } from '../engine/pace-model.ts';
import { randomFrom } from '../simulation/random.ts';

interface Drawn {
  perSecond: number;
  chance(share: number): boolean;
}

/** The work would take `seconds` at `perSecond`, and `lostSeconds` can't be helped. */
type Case = Pick<Load, 'api' | 'refusal'> & { seconds?: number; lostSeconds?: number; perSecond?: number };

const FULL_PACE = 160;
const isInSpell = (now: number) => now > 3000 && now < 13_000;

const CASES: Record<string, (drawn: Drawn) => Case> = {
  'counts refusals': ({ perSecond }) => ({ api: countingWindow(perSecond, 1000) }),
  'locks out for 5 s': ({ perSecond }) => ({ api: withLockOut(fixedWindow(perSecond, 1000), 5000), lostSeconds: 5 }),
  'locks out for 30 s': ({ perSecond }) => ({
    api: withLockOut(fixedWindow(perSecond, 1000), 30_000),
    seconds: 120,
    lostSeconds: 30,
  }),
  'allows a tenth for 10 s': ({ perSecond }) => ({
    api: bucket((now) => (isInSpell(now) ? perSecond / 10 : perSecond), perSecond / 2),
    lostSeconds: 9,
  }),
  'refuses half for 10 s': ({ chance }) => ({
    api: (now) => !isInSpell(now) || chance(0.5),
    perSecond: FULL_PACE,
    seconds: 20,
    lostSeconds: 5,
  }),
  'a count, as 502': ({ perSecond }) => ({ api: atOnce(perSecond / 10), refusal: { status: 502 } }),
  'a bucket, as 500': ({ perSecond }) => ({ api: bucket(perSecond, perSecond / 2), refusal: { status: 500 } }),
};

const count = Number(process.argv[2] ?? 40);
const rows = [];
for (const [api, make] of Object.entries(CASES)) {
  const runs = [];
  for (let seed = 1000; seed < 1000 + count; seed++) {
    const { pick, chance } = randomFrom(seed, 'unusual limit');
    const drawn = { perSecond: pick(10, 20, 30, 50, 80), chance };
    const { seconds = 40, lostSeconds = 0, perSecond = drawn.perSecond, ...load } = make(drawn);
    const run = await runAgainst({
      ...load,
      records: seconds * perSecond,
      concurrency: 16,
      refusalMs: pick(2, 100),
      seed,
    });
    runs.push({ ...run, ratio: Number((run.ms / 1000 / (seconds + lostSeconds)).toFixed(2)) });
  }
  const ratios = runs.map(({ ratio }) => ratio).sort((a, b) => a - b);
  rows.push({
    api,
    'median times the ideal': ratios[Math.floor(count / 2)],
    most: ratios.at(-1),
    'with a failed record': runs.filter(({ failed }) => failed > 0).length,
  });
}
console.table(rows);
