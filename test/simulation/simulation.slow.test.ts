import { expect, test, vi } from 'vitest';
import { loadEngine } from './engine.ts';
import { FAULTS } from './models/faults.ts';
import { PATHS } from './paths.ts';
import { simulate } from './simulate.ts';

vi.setConfig({ testTimeout: 180_000 });

const engine = await loadEngine();
const replay = (seed: number) => `npm run simulate -- 1 --from ${seed} --trace`;

test('the promises hold for 300 seeds, which between them meet every fault and take every path', async () => {
  const met = new Set<string>();
  for (let seed = 1; seed <= 300; seed++) {
    const { violation, seen } = await simulate(engine, seed);
    expect(violation, replay(seed)).toBeUndefined();
    for (const each of seen) met.add(each);
  }
  const chains = ['a nested chain', "a child's error of kind inDoubt", 'a poll', 'a since that moved'];
  const wanted = [
    ...FAULTS,
    ...chains,
    ...PATHS.map(([path]) => path),
    'a duplicate message',
    'a plan that resumed within its input',
    'a rerun',
    'a rerun of windows',
    'a run that stopped',
  ];
  expect(wanted.filter((each) => !met.has(each))).toEqual([]);
});

test.each([
  [7323, 'has more manifests than one invocation can read'],
  [9604, 'cuts a request short, with its lane in a blob'],
  [14_131, 'gives up after its summary was written'],
  [16_893, 'gives up while it stores a since'],
  [19_302, 'asks again for a page that got a 429 beside a later one'],
  [19_780, 'waits for its rate between the deaths that a record causes'],
])('they hold for seed %i, which %s', async (seed) => {
  expect((await simulate(engine, seed)).violation, replay(seed)).toBeUndefined();
});
