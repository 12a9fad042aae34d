import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { overlapOf } from '../../shared/paging/next-page/overlap.ts';
import { Tail } from '../../shared/paging/next-page/tail.ts';
import { Items } from '../../shared/response/items.ts';

const item = fc.constantFrom<any>(
  { id: 1 },
  { id: 1, a: 1 },
  { id: 2 },
  { id: '/a?sig=1' },
  { id: '/a?sig=2' },
  { a: 1 },
  null,
);
const page = fc.record({
  values: fc.array(item, { maxLength: 4 }),
  list: fc.constantFrom(0, 0, 0, 1),
  most: fc.integer({ min: 1, max: 8 }),
  bytes: fc.constantFrom(1, 1, 1, 1e7),
  isSaved: fc.constantFrom(false, false, false, true),
});

test('a tail answers as the checksums of its items do, whether or not it still holds them', () => {
  fc.assert(
    fc.property(fc.array(page, { maxLength: 12 }), (pages) => {
      const lists = [0, 1].map(() => ({ tail: Tail.from(undefined), checksums: [] as number[] }));
      for (const { values, list, most, bytes, isSaved } of pages) {
        const [{ tail, checksums }, items] = [lists[list], new Items(values)];
        const start = tail.overlapWith(items);
        expect(start).toBe(overlapOf(checksums, items.identities));
        const next = tail.with({ items, start, bytes }, most);
        lists[list] = {
          tail: isSaved ? Tail.from(JSON.parse(JSON.stringify(next))) : next,
          checksums: [...checksums, ...items.identities.slice(start)].slice(-most),
        };
        for (const each of lists) expect(each.tail.checksums).toEqual(each.checksums);
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});
