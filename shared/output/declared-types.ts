// The types that `output.types` gives to columns, and how their values are held as whole numbers.
import { type Json, mapStrings, textOf } from '../core/json.ts';
import { DAY } from '../core/units.ts';
import { chainOf } from '../job/chain.ts';
import type { Job } from '../job/index.ts';
import type { DeclaredType } from '../job/schema/output.ts';

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const MOST_CHARACTERS = 400;
const TIMESTAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?Z$/;

/** A child has its parents' types too, so the last job has them all. */
export const typesOf = (job: Job): Record<string, DeclaredType> => chainOf(job).at(-1)?.output.types ?? {};

export function digitsOf(type: DeclaredType): { precision: number; scale: number } {
  const [precision = 0, scale = 0] = type.match(/\d+/g)?.map(Number) ?? [];
  return { precision, scale };
}

/** The number that `text` spells, times ten to the `scale`, if that is whole. */
function scaled(text: string, scale: number): bigint | undefined {
  const match = text.length <= MOST_CHARACTERS && DECIMAL.exec(text);
  if (!match) return undefined;
  const [, sign, whole, fraction = '', exponent = 0] = match;
  const [digits, shift] = [BigInt(`${sign}${whole}${fraction}`), scale + Number(exponent) - fraction.length];
  const factor = 10n ** BigInt(Math.abs(shift));
  if (shift >= 0) return digits * factor;
  return digits % factor === 0n ? digits / factor : undefined;
}

// Each of these gives undefined for a value that it can't hold exactly.

export function int64Of(value: Json): bigint | undefined {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  const whole = scaled(textOf(value), 0);
  return whole !== undefined && BigInt.asIntN(64, whole) === whole ? whole : undefined;
}

export function doubleOf(value: Json): number | undefined {
  if (typeof value === 'number') return value;
  const [text, double] = [textOf(value), Number(textOf(value))];
  if (!Number.isFinite(double) || !DECIMAL.test(text)) return undefined;
  if (text.length <= 15 && !/e/i.test(text)) return double;
  const exact = scaled(text, MOST_CHARACTERS);
  // Some programs print a double with 17 digits, where fewer would do.
  const spellings = [String(double), double.toPrecision(17)];
  const isSame = (spelling: string): boolean => scaled(spelling, MOST_CHARACTERS) === exact;
  return exact !== undefined && spellings.some(isSame) ? double : undefined;
}

/** In units of the last decimal place. */
export function unscaledOf(value: Json, { precision, scale }: ReturnType<typeof digitsOf>): bigint | undefined {
  const units = scaled(textOf(value), scale);
  return units !== undefined && String(units).replace('-', '').length <= precision ? units : undefined;
}

export function epochDaysOf(value: Json): number | undefined {
  const time = /^\d{4}-\d\d-\d\d$/.test(textOf(value)) ? Date.parse(value as string) : Number.NaN;
  return Number.isNaN(time) ? undefined : time / DAY;
}

export function epochMicrosOf(value: Json): bigint | undefined {
  const [, seconds, fraction = ''] = TIMESTAMP.exec(textOf(value)) ?? [];
  const time = Date.parse(`${seconds}Z`);
  return Number.isNaN(time) ? undefined : BigInt(time) * 1000n + BigInt(fraction.padEnd(6, '0'));
}

/** Half of a character becomes U+FFFD, as it does in a column of text. DuckDB refuses a file whose JSON has one. */
export function storedJson(value: Json): string {
  const text = JSON.stringify(value);
  return text.includes('\\ud') ? JSON.stringify(mapStrings(value, (each) => Buffer.from(each).toString())) : text;
}

/** Gives a value as Parquet stores it under `type`. */
export function storedAs(type: DeclaredType): (value: Json) => unknown {
  switch (type) {
    case 'string':
      return textOf;
    case 'json':
      return storedJson;
    case 'boolean':
      return (value) => (typeof value === 'boolean' ? value : undefined);
    case 'integer':
      return int64Of;
    case 'number':
      return doubleOf;
    case 'date':
      return epochDaysOf;
    case 'timestamp':
      return epochMicrosOf;
    default: {
      const digits = digitsOf(type);
      return (value) => unscaledOf(value, digits);
    }
  }
}
