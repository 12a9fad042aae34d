// How close a run comes to the ideal when answers take uneven times, in virtual time: `node test/bench/uneven-answers.ts`.
import { runUneven, type Setting, SPREADS } from '../engine/gate/uneven-answers.ts';

const { MEAN_MS = 100 } = process.env;
const REQUESTS_PER_PLACE = 200;
const CASES: Pick<Setting, 'work' | 'place' | 'fault'>[] = [
  { work: 'GETs', place: 'aws' },
  { work: 'POSTs', place: 'local' },
  { work: 'POSTs', place: 'aws' },
  { work: 'large POSTs', place: 'aws' },
  { work: 'large POSTs as children', place: 'aws' },
  { work: 'batches', place: 'aws' },
  { work: 'pages', place: 'aws' },
  { work: 'pages', place: 'aws', fault: 500 },
  { work: 'children', place: 'aws' },
];

const rows = [];
for (const each of CASES) {
  for (const concurrency of [16, 64]) {
    const row = { ...each, concurrency, 'most writes for 1,000': 0 };
    const size = { concurrency, requests: REQUESTS_PER_PLACE * concurrency, meanMs: Number(MEAN_MS) };
    for (const spread of Object.keys(SPREADS) as Setting['spread'][]) {
      const { ratio, writes, requests } = await runUneven({ ...each, ...size, spread });
      row[spread] = Number(ratio.toFixed(2));
      row['most writes for 1,000'] = Math.max(
        row['most writes for 1,000'],
        Math.round((1000 * writes) / requests.length),
      );
    }
    rows.push(row);
  }
}
console.table(rows);
