// Arithmetic that never rounds a whole number. Short numbers are doubles, and long ones are worked out in decimal.
import { compareNumber } from 'lossless-json';
import { exactNumber, isExactNumber } from '../../core/json.ts';
import type { ExactNumber } from '../../core/raw-json.ts';

export type Numeric = number | ExactNumber;
export type Operator = '+' | '-' | '*' | '/' | '%';

/** `digits` divided by ten to the power of `places`. */
interface Decimal {
  digits: bigint;
  places: number;
}

/** Keeps a number such as 1e999999999 from using up the memory. */
const MAX_DIGITS = 1000;
/** How far a division that never ends is taken, beyond the length of its divisor. */
const QUOTIENT_PLACES = 20;

export const isNumber = (value: unknown): value is Numeric => typeof value === 'number' || isExactNumber(value);
export const toDouble = (value: Numeric): number => (typeof value === 'number' ? value : Number(value.rawJSON));
/** From 16 digits on, a double or JSONata's text for it can be off by a whole unit. */
export const isLong = (value: Numeric): boolean => Math.abs(toDouble(value)) >= 1e15;

/** Negative, zero or positive, for two numbers of either kind. */
export function compareNumbers(left: unknown, right: unknown): number {
  if (typeof left === 'number' && typeof right === 'number') return left - right;
  return toDouble(left as Numeric) - toDouble(right as Numeric) || compareNumber(textOf(left), textOf(right));
}

const textOf = (value: unknown): string => (isExactNumber(value) ? value.rawJSON : String(value));
const tenTo = (power: number): bigint => 10n ** BigInt(power);
const magnitude = (value: bigint): bigint => (value < 0n ? -value : value);

function checkLength(digits: number): void {
  if (digits > MAX_DIGITS) throw new Error(`arithmetic is limited to numbers of ${MAX_DIGITS} digits`);
}

function decimalOf(value: Numeric): Decimal {
  const [mantissa = '', exponent = 0] = textOf(value).split(/e/i);
  const [whole = '', fraction = ''] = mantissa.split('.');
  const places = fraction.length - Number(exponent);
  checkLength(mantissa.length + Math.abs(Number(exponent)));
  return { digits: BigInt(whole + fraction) * tenTo(Math.max(0, -places)), places: Math.max(0, places) };
}

function numberOf({ digits, places }: Decimal): Numeric {
  const text = String(magnitude(digits)).padStart(places + 1, '0');
  checkLength(text.length);
  const point = text.length - places;
  const fraction = text.slice(point).replace(/0+$/, '');
  return exactNumber(`${digits < 0n ? '-' : ''}${text.slice(0, point)}${fraction && '.'}${fraction}`);
}

function divide(dividend: bigint, divisor: bigint): Numeric {
  const places = String(divisor).length + QUOTIENT_PLACES;
  const scaled = dividend * tenTo(places);
  const quotient = numberOf({ digits: scaled / divisor, places });
  const isDoubleEnough = scaled % divisor !== 0n && !isLong(quotient) && !Number.isInteger(toDouble(quotient));
  return isDoubleEnough ? toDouble(quotient) : quotient;
}

function inDecimal(operator: Operator, left: Decimal, right: Decimal): Numeric {
  if (operator === '*') return numberOf({ digits: left.digits * right.digits, places: left.places + right.places });
  const places = Math.max(left.places, right.places);
  const [one, other] = [left.digits * tenTo(places - left.places), right.digits * tenTo(places - right.places)];
  if (operator === '/') return divide(one, other);
  return numberOf({ digits: operator === '%' ? one % other : operator === '+' ? one + other : one - other, places });
}

function inDoubles(operator: Operator, left: number, right: number): number {
  if (operator === '+') return left + right;
  if (operator === '-') return left - right;
  if (operator === '*') return left * right;
  return operator === '/' ? left / right : left % right;
}

export function calculate(operator: Operator, left: Numeric, right: Numeric): Numeric {
  if (right === 0 && (operator === '/' || operator === '%')) throw new Error('it divides by zero');
  const result = inDoubles(operator, toDouble(left), toDouble(right));
  const needsDigits = isLong(left) || isLong(right) || isLong(result);
  return needsDigits ? inDecimal(operator, decimalOf(left), decimalOf(right)) : result;
}

export function negate(value: Numeric): Numeric {
  if (typeof value === 'number') return -value;
  return exactNumber(value.rawJSON.startsWith('-') ? value.rawJSON.slice(1) : `-${value.rawJSON}`);
}

const SCALES = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

/** Undefined unless the number is short. Then it is written as a half only if it is the double nearest to that half. */
function nearestInDoubles(value: Numeric, places: number): number | undefined {
  const scale = SCALES[places];
  if (typeof value !== 'number' || scale === undefined || !(Math.abs(value * scale) < 1e9)) return undefined;
  const below = Math.floor(value * scale);
  const half = (below + 0.5) / scale;
  const goesUp = value > half || (value === half && below % 2 !== 0);
  return (goesUp ? below + 1 : below) / scale + 0;
}

/** Rounds to so many places, which may be negative. `nearest` takes a half to the even side, as JSONata does. */
export function round(value: Numeric, direction: 'down' | 'up' | 'nearest', toPlaces = 0): Numeric {
  const quick = direction === 'nearest' ? nearestInDoubles(value, toPlaces) : undefined;
  if (quick !== undefined) return quick;
  const { digits, places } = decimalOf(value);
  if (places <= toPlaces) return value;
  checkLength(places - toPlaces);
  const unit = tenTo(places - toPlaces);
  const rest = ((digits % unit) + unit) % unit;
  const below = digits - rest;
  const isNearerAbove = 2n * rest > unit || (2n * rest === unit && (below / unit) % 2n !== 0n);
  const goesUp = direction === 'nearest' ? isNearerAbove : direction === 'up' && rest > 0n;
  return numberOf({ digits: goesUp ? below + unit : below, places });
}

export function power(base: Numeric, exponent: number): Numeric {
  const result = toDouble(base) ** exponent;
  if (Number.isNaN(result)) throw new Error('the result is not a real number');
  if (!isLong(result)) return result;
  if (!Number.isInteger(exponent) || exponent < 0) throw new Error('the result is too long to be worked out exactly');
  const { digits, places } = decimalOf(base);
  checkLength(Math.max(Math.log10(Number(magnitude(digits))), places) * exponent);
  return numberOf({ digits: digits ** BigInt(exponent), places: places * exponent });
}

/** Undefined for a number with a fraction. */
export function wholeOf(value: Numeric): bigint | undefined {
  const { digits, places } = decimalOf(value);
  return digits % tenTo(places) === 0n ? digits / tenTo(places) : undefined;
}
