import { expect, test } from 'vitest';
import { andThen, mapInTurn, orElse } from '../../shared/core/eventually.ts';

const fail = (): never => {
  throw new Error('no');
};

test('steps that need no wait give their value at once', () => {
  expect(andThen(1, (value) => value + 1)).toBe(2);
  expect(mapInTurn([1, 2], (value, at) => value * 10 + at)).toEqual([10, 21]);
  expect(orElse(fail, () => 'recovered')).toBe('recovered');
});

test('a promise is waited for, and a rejection is recovered from', async () => {
  expect(await andThen(Promise.resolve(1), (value) => value + 1)).toBe(2);
  expect(await orElse(async () => fail(), String)).toBe('Error: no');
});

test('a step begins only once the one before it has ended', async () => {
  const events: string[] = [];
  const results = mapInTurn([0, 1, 2, 3], (number) => {
    events.push(`begin ${number}`);
    const end = () => {
      events.push(`end ${number}`);
      return number;
    };
    return number % 2 === 0 ? end() : Promise.resolve().then(end);
  });
  expect(await results).toEqual([0, 1, 2, 3]);
  expect(events).toEqual([0, 1, 2, 3].flatMap((number) => [`begin ${number}`, `end ${number}`]));
});

test('no step follows one that failed after a wait', async () => {
  const begun: number[] = [];
  const results = mapInTurn([0, 1, 2], (number) => (begun.push(number) === 1 ? Promise.resolve(number) : fail()));
  await expect(results).rejects.toThrow('no');
  expect(begun).toEqual([0, 1]);
});
