// Short runs against a long window that no header tells of, in virtual time: `node test/bench/long-windows.ts [count]`.
import { runAgainstWindow } from '../engine/gate/long-windows.ts';

const count = Number(process.argv[2] ?? 200);
const rows = [];
for (const isCold of [false, true]) {
  const runs = [];
  for (let seed = 1000; seed < 1000 + count; seed++) runs.push(await runAgainstWindow(seed, isCold));
  const ratios = runs.map(({ ratio }) => Number(ratio.toFixed(2))).sort((a, b) => a - b);
  rows.push({
    'after a wait': isCold ? 'a new worker' : 'the same worker',
    'with a failed record': runs.filter(({ failed }) => failed > 0).length,
    'within 1.25 times the ideal': ratios.filter((ratio) => ratio <= 1.25).length,
    most: ratios.at(-1),
  });
}
console.table(rows);
