import { beforeAll, describe, expect, test } from 'vitest';
import { ledgerPace } from '../../shared/adapters/fs/pace.ts';
import { memoryLedger } from '../engine/memory-runtime.ts';
import { type AdapterSet, adapterSets } from './adapter-sets.ts';

const NOW = 1_800_000_000_000;

describe.each(adapterSets)('the %s pace', (_name, start) => {
  let set: AdapterSet;
  beforeAll(async () => {
    set = await start();
    return set.stop;
  });
  const reserve = (key: string, now: number, ms: number) =>
    set
      .newPace()
      .reserve(key, NOW + now, ms)
      .then((at) => at - NOW);

  test('starts now, and then where the last reservation ends', async () => {
    expect(await reserve('queue', 0, 100)).toBe(0);
    expect(await reserve('queue', 10, 50)).toBe(100);
    expect(await reserve('queue', 150, 50)).toBe(150);
  });

  test('takes nothing that starts too late, and says when that would be', async () => {
    const [own, other] = [set.newPace(), set.newPace()];
    expect(await own.reserve('near', NOW, 500, NOW)).toBe(NOW);
    for (const pace of [own, other]) expect(await pace.reserve('near', NOW, 500, NOW + 499)).toBe(NOW + 500);
    expect(await other.reserve('near', NOW, 500, NOW + 500)).toBe(NOW + 500);
    expect(await own.reserve('near', NOW, 500, NOW + 600)).toBe(NOW + 1000);
  });

  test('saves up nothing while it is idle', async () => {
    await reserve('idle', 0, 100);
    expect(await reserve('idle', 5000, 100)).toBe(5000);
    expect(await reserve('idle', 5000, 100)).toBe(5100);
  });

  test('does not go back for a worker whose clock is behind', async () => {
    await reserve('behind', 1000, 100);
    expect(await reserve('behind', 0, 100)).toBe(1100);
  });

  test('keeps fractions of a millisecond', async () => {
    for (let slot = 0; slot < 9; slot++) expect(await reserve('fine', 0, 1 / 3)).toBeCloseTo(slot / 3, 1);
  });

  test("keeps keys apart, from each other and from the ledger's items, however long they are", async () => {
    await set.ledger.write('a', 'kept', 0);
    for (const key of ['a', 'A', 'a/1', '', 'é😀', 'x'.repeat(5000)]) expect(await reserve(key, 0, 100)).toBe(0);
    expect(await set.ledger.read('a')).toEqual({ version: 1, text: 'kept' });
  });

  test('gives no two racers the same time, on a key that is new, busy or idle', async () => {
    const workers = Array.from({ length: 6 }, () => set.newPace());
    let freeAt = 0;
    for (const now of [NOW, NOW + 1, NOW + 3_600_000]) {
      const racers = [...workers, ...workers, ...workers].map(async (pace, n) => {
        // Their clocks differ a little.
        const [own, ms] = [now + (n % 5), 10 + n];
        return { own, ms, at: await pace.reserve('race', own, ms) };
      });
      for (const { own, ms, at } of (await Promise.all(racers)).sort((a, b) => a.at - b.at)) {
        expect(at).toBeGreaterThanOrEqual(Math.max(own, freeAt));
        freeAt = at + ms;
      }
      expect(freeAt).toBeLessThan(now + 10_000);
    }
  });
});

describe('on one machine', () => {
  test('keys share one item and one write, and those whose time has passed are dropped', async () => {
    const [ledger, clock] = [memoryLedger(), { now: () => NOW }];
    const pace = ledgerPace(ledger, clock);
    const keys = Array.from({ length: 100 }, (_, at) => `customer ${at}`);
    await Promise.all([...keys.map((key) => pace.reserve(key, NOW, 100)), pace.reserve('daily', NOW, 86_400_000)]);
    expect([...ledger.items.values()]).toEqual([{ version: 1, text: expect.not.stringContaining('customer') }]);

    clock.now = () => NOW + 5000;
    expect(await pace.reserve('daily', NOW + 5000, 1)).toBe(NOW + 86_400_000);
    expect([...ledger.items.values()].map(({ text }) => JSON.parse(text).freeAt.length)).toEqual([1]);
  });

  test('a key goes on from its item of format 1', async () => {
    const ledger = memoryLedger();
    await ledger.write('#rate/orders', JSON.stringify({ format: 1, freeAt: NOW + 700 }), 0);
    const pace = ledgerPace(ledger, { now: () => NOW });
    expect([await pace.reserve('orders', NOW, 100), await pace.reserve('orders', NOW, 100)]).toEqual([
      NOW + 700,
      NOW + 800,
    ]);
  });
});
