import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { exactNumber, parseJson } from '../../shared/core/json.ts';

const number = fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.\d{1,18})?([eE][+-]?\d{1,3})?$/);
const text = fc
  .array(fc.constantFrom('"', '\\', ':', ',', 'e', '12345678901234567890', '1e20', '__proto__'), { maxLength: 3 })
  .map((parts) => JSON.stringify(parts.join('')));
const { json } = fc.letrec<any>((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(number, text, fc.constantFrom('true', 'false', 'null', '1e20', '100000000000000000000')),
    fc.array(tie('json'), { maxLength: 4 }).map((members) => `[${members.join(', ')}]`),
    fc.array(fc.tuple(text, tie('json')), { maxLength: 4 }).map((pairs) => `{${pairs.map((pair) => pair.join(':'))}}`),
  ),
}));

test('every number keeps its digits, wherever it stands', async () => {
  const revive = (_key, value, context?) => (typeof value === 'number' ? exactNumber(context.source) : value);
  await fc.assert(
    fc.property(json, (value: string) => {
      const given = `[${value}, 12345678901234567890]`;
      expect(JSON.stringify(parseJson(given))).toBe(JSON.stringify(JSON.parse(given, revive)));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  '[12345678901234567890, }',
  '[012345678901234567890]',
  '[12345678901234567890-1]',
  '[12345678901234567890, "a',
])('%s fails as it would without long numbers kept', (given) => {
  const errorOf = (parse) => {
    try {
      return parse(given);
    } catch (error) {
      return error;
    }
  };
  expect(() => parseJson(given)).toThrow(errorOf(JSON.parse));
});

test.each([
  ['0.000123456789012345', 'number'],
  ['0.0001234567890123456', 'object'],
  ['-12345678.9012345000', 'number'],
  ['-12345678.90123456', 'object'],
  ['1.23456789012345e-100', 'number'],
  ['100000000000000.000', 'number'],
  ['9007199254740991', 'number'],
  ['9007199254740993', 'object'],
])('%s is held as an exact number only if an expression could change its digits', (given, type) => {
  expect(typeof exactNumber(given)).toBe(type);
  expect(Number(JSON.stringify(exactNumber(given)))).toBe(Number(given));
});
