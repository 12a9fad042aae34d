// How well a run's lanes share an API's limit, in virtual time: `node test/bench/shared-limits.ts`.
import { runAgainst } from '../engine/gate/run-against.ts';
import { atOnce, bucket, fixedWindow } from '../engine/pace-model.ts';

const SECONDS = 30;
const SEEDS = [1, 2, 3];
const LIMITS = [
  { limit: '5 at once', api: () => atOnce(5), perSecond: 50 },
  { limit: '30 at once', api: () => atOnce(30), perSecond: 300 },
  { limit: 'a bucket of 100 a second', api: () => bucket(100, 10), perSecond: 100 },
  { limit: '300 in each second', api: () => fixedWindow(300, 1000), perSecond: 300 },
];

const rows = [];
for (const headers of [undefined, { 'retry-after': '1' }]) {
  for (const { limit, api, perSecond } of LIMITS) {
    const runs = [];
    const load = { records: SECONDS * perSecond, concurrency: 256, refusal: { status: 429, headers } };
    for (const seed of SEEDS) runs.push(await runAgainst({ ...load, api: api(), seed }));
    const most = (name: string) => Math.max(...runs.map((run) => run[name]));
    rows.push({
      limit: headers ? `${limit}, Retry-After` : limit,
      'most times the ideal': Number((most('ms') / 1000 / SECONDS).toFixed(2)),
      'most % refused': Math.round(100 * most('shareRefused')),
      'most failed': most('failed'),
    });
  }
}
console.table(rows);
