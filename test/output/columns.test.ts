import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { addColumns, cellsOf, fittingRow, objectsIn, widened } from '../../shared/output/columns.ts';

const VALUES = String.raw`null true 0 -7 999999999999999 9007199254740993 1.5 0.12345678901234567891 1e400 "" "a\",\"b\":\"" "\\" [] {"a":1}`;
const member = fc
  .tuple(fc.constantFrom('a', 'a', 'a', '.', '\\"[', '__proto__'), fc.constantFrom(...VALUES.split(' ')))
  .map(([name, value]) => `"${name}":${value}`);
const row = fc.array(member, { minLength: 1, maxLength: 2 }).map((members) => `{${members}}`);

test('a row that the pattern matches changes no column and no type', () => {
  let matched = 0;
  fc.assert(
    fc.property(fc.array(row, { minLength: 2, maxLength: 5 }), (rows) => {
      const columns: string[] = [];
      let types: any[] = [];
      for (const text of rows) {
        const [before, fits] = [structuredClone({ columns, types }), fittingRow(columns, types)?.test(text)];
        const [object] = objectsIn(text);
        addColumns(columns, object);
        types = cellsOf(columns, object).map((cell, at) => widened(types[at] ?? 'empty', cell));
        if (!fits) continue;
        matched++;
        expect({ columns, types }).toEqual(before);
      }
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(matched).toBeGreaterThan(30);
});

test.each([
  [500, null],
  [20_000, { _more: 4, k19999: 5 }],
])('a sparse row has its cells in place among %i names', (count, last) => {
  const columns: string[] = [];
  addColumns(columns, JSON.parse('{"__proto__":0,"toString":0}'));
  addColumns(columns, Object.fromEntries(Array.from({ length: count }, (_, at) => [`k${at}`, 0])));
  const [sparse] = objectsIn('{"k300":3,"__proto__":false,"_more":4,"k19999":5}');
  const wanted = columns.map((): any => null);
  expect(cellsOf(columns, sparse)).toEqual(wanted.with(0, false).with(302, 3).with(-1, last));
});
