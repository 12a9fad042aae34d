// How often the limiter meets its target, in virtual time, on limits drawn at random:
// `node test/bench/limits.ts [--distant] [count] [first seed]`.
import { parseArgs } from 'node:util';
import { runCase } from '../engine/pace-cases.ts';

const { values, positionals } = parseArgs({ options: { distant: { type: 'boolean' } }, allowPositionals: true });
const [count = 1600, first = 100_000] = positionals.map(Number);
const cases = Array.from({ length: count }, (_, at) => runCase(first + at, values.distant));
const groups = Map.groupBy(cases, ({ kind, namesWait }) => `${kind}${namesWait ? ', Retry-After' : ''}`);
console.table(
  [...[...groups].sort(([a], [b]) => a.localeCompare(b)), ['all', cases] as const].map(([limit, same]) => ({
    limit,
    cases: same.length,
    '% met': Number(((100 * same.filter(({ isMet }) => isMet).length) / same.length).toFixed(1)),
    'most times the ideal': Number(Math.max(...same.map(({ ratio }) => ratio)).toFixed(2)),
    'with a failed record': same.filter(({ failed }) => failed > 0).length,
  })),
);
