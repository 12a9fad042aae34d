// How well a run's lanes share an API's limit, in virtual time, on limits drawn at random: `node test/bench/shared-limits.ts [count] [first seed]`.
import { runAgainst } from '../engine/gate/run-against.ts';
import { type Api, atOnce, bucket, fixedWindow, slidingWindow } from '../engine/pace-model.ts';
import { randomFrom } from '../simulation/random.ts';

const KINDS = ['at once', 'bucket', 'fixed window', 'sliding window'] as const;
const VARIANTS = [
  { name: '' },
  { name: ', Retry-After', headers: { 'retry-after': '1' } },
  { name: ', 5% by chance', byChance: 0.05 },
];

function caseFrom(seed: number) {
  const { between, pick } = randomFrom(seed, 'shared limit');
  const spread = (least: number, most: number) => Math.round(least * (most / least) ** (between(0, 1000) / 1000));
  for (;;) {
    const kind = KINDS[seed % KINDS.length];
    const [latencyMs, seconds, concurrency] = [spread(30, 1000), spread(20, 180), 64 * pick(2, 2, 3, 4, 4, 8)];
    const count = spread(3, 150);
    const perSecond = kind === 'at once' ? (count * 1000) / (latencyMs + 2) : spread(10, 300);
    const records = Math.round(perSecond * seconds);
    if (records > 7000 || records < 5 * concurrency || (perSecond * latencyMs) / 1000 > 0.8 * concurrency) continue;
    const windowSeconds = pick(1, 1, 2, 5);
    const api = {
      'at once': atOnce(count),
      bucket: bucket(perSecond, Math.max(2, Math.round(perSecond * pick(0.1, 0.2, 0.5, 1, 2)))),
      'fixed window': fixedWindow(perSecond * windowSeconds, 1000 * windowSeconds, between(0, 99) / 100),
      'sliding window': slidingWindow(perSecond * windowSeconds, 1000 * windowSeconds),
    }[kind];
    const refusalMs = Math.min(latencyMs, pick(1, 30, 80));
    return { kind, seconds, load: { api, records, concurrency, latencyMs, refusalMs, seed } };
  }
}

const [count = 100, first = 1000] = process.argv.slice(2).map(Number);
const runs = [];
for (const { name, headers, byChance = 0 } of VARIANTS) {
  for (let seed = first; seed < first + count; seed++) {
    const { kind, seconds, load } = caseFrom(seed);
    const { chance } = randomFrom(seed, 'noise');
    const api: Api = (...request) => !chance(byChance) && load.api(...request);
    const { ms, shareRefused, failed } = await runAgainst({ ...load, api, refusal: { status: 429, headers } });
    runs.push({ limit: kind + name, ratio: ms / 1000 / seconds, shareRefused, failed });
  }
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;
console.table(
  [...Map.groupBy(runs, ({ limit }) => limit)].map(([limit, same]) => ({
    limit,
    cases: same.length,
    met: same.filter(({ ratio, shareRefused, failed }) => ratio <= 1.25 && shareRefused <= 0.1 && !failed).length,
    'mean times the ideal': Number(mean(same.map(({ ratio }) => ratio)).toFixed(2)),
    most: Number(Math.max(...same.map(({ ratio }) => ratio)).toFixed(2)),
    'mean % refused': Math.round(100 * mean(same.map(({ shareRefused }) => shareRefused))),
    'with a failed record': same.filter(({ failed }) => failed > 0).length,
  })),
);
