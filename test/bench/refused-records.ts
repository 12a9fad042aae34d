// What records that are always refused cost against a limit, in virtual time: `node test/bench/refused-records.ts [count]`.
import { runWithRefusedShare } from '../engine/gate/scattered-records.ts';

const count = Number(process.argv[2] ?? 40);
const rows = [];
for (const share of [0.02, 0.1, 0.2, 0.33]) {
  const runs = [];
  for (let seed = 1000; seed < 1000 + count; seed++) runs.push(await runWithRefusedShare(share, seed));
  const ratios = runs.map(({ ratio }) => Number(ratio.toPrecision(2))).sort((a, b) => a - b);
  rows.push({
    share,
    'median times the ideal': ratios[Math.floor(count / 2)],
    most: ratios.at(-1),
    'with another record failed': runs.filter(({ lost }) => lost > 0).length,
  });
}
console.table(rows);
