// Dates as APIs spell them, for `incremental`.
import { exactNumber, type Json, textOf } from '../../core/json.ts';
import { HOUR, MINUTE } from '../../core/units.ts';
import { minutesIn } from '../../expression/functions/time.ts';

export interface Dated {
  /** Epoch milliseconds. A time with no zone counts as UTC. */
  time: number;
  /** The second's fraction, which may be finer than `time`. */
  fraction: number;
  /** Another time, spelled as this one is. */
  spell(time: number): Json;
}

/** The ways to read a date such as 03/04/05. */
export const FIELD_ORDERS = ['monthFirst', 'dayFirst', 'yearFirst'] as const;
export type FieldOrder = (typeof FIELD_ORDERS)[number];

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
/** The names that RFC 5322 has, in hours. */
const ZONES: Record<string, number> = { EDT: -4, EST: -5, CDT: -5, CST: -6, MDT: -6, MST: -7, PDT: -7, PST: -8 };

const [YEAR, SHORT_YEAR, ANY_YEAR] = ['(?<year>\\d{4})', '(?<year>\\d\\d)', '(?<year>\\d{4}|\\d\\d)'];
const [MONTH, DAY] = ['(?<month>\\d\\d?)', '(?<day>\\d\\d?)'];
const MONTH_NAME = '(?<monthName>[a-z]{3,9})\\.?';
const WEEKDAY = '(?:(?<weekday>[a-z]{3,9}),? )?';
const ZONE = `(?: ?(?<zone>Z|(?:UTC?|GMT)?[+-]\\d\\d(?::?\\d\\d)?|UTC?|GMT|${Object.keys(ZONES).join('|')}))?`;
const CLOCK = `(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d+))?)?(?:\\s?(?<half>[ap]m))?`;
const TIME = `(?:(?:T|,? | at )${CLOCK})?${ZONE}`;

const form = (source: string): RegExp => new RegExp(`^${source}$`, 'i');

const COMPACT = form(
  `${YEAR}(?<month>\\d\\d)(?<day>\\d\\d)(?:[T _-]?(?<hour>\\d\\d)(?<minute>\\d\\d)(?:(?<second>\\d\\d)(?:\\.?(?<fraction>\\d{3,}))?)?${ZONE})?`,
);
const COMPACT_HOUR = form('(?<year>20\\d\\d)(?<month>\\d\\d)(?<day>\\d\\d)(?<hour>\\d\\d)');
const COMPACT_MONTH = form('(?<year>(?:19|20)\\d\\d)(?<month>\\d\\d)');
const UNAMBIGUOUS = [
  form(`${YEAR}[-/.]${MONTH}[-/.]${DAY}${TIME}`),
  form(`${WEEKDAY}${DAY}[ /-]${MONTH_NAME}[ /-]${ANY_YEAR}${TIME}`),
  form(`${WEEKDAY}${MONTH_NAME}[ /-]${DAY},?[ /-]${YEAR}${TIME}`),
  form(`${WEEKDAY}${MONTH_NAME} +${DAY} ${CLOCK}${ZONE} ${YEAR}`),
  form(`${DAY}\\.${MONTH}\\.${YEAR}${TIME}`),
];
const FORMS: Record<FieldOrder, RegExp[]> = {
  monthFirst: [...UNAMBIGUOUS, form(`${MONTH}[-/]${DAY}[-/]${ANY_YEAR}${TIME}`)],
  dayFirst: [...UNAMBIGUOUS, form(`${DAY}[-/]${MONTH}[-/]${ANY_YEAR}${TIME}`)],
  yearFirst: [...UNAMBIGUOUS, form(`${SHORT_YEAR}[-/](?<month>\\d\\d)[-/](?<day>\\d\\d)${TIME}`)],
};
/** As OData 2 and ASP.NET write it. */
const WRAPPED_EPOCH = /^\/Date\((\d+)(?:[+-]\d{4})?\)\/$/;
const YEAR_LAST = [
  /^(\p{L}+,? )?\d\d?\p{L}{0,2}[ ./-]+(\d\d?|\p{L}+)[ ,./-]+(19|20)\d\d\b/u,
  /^(\p{L}+,? )?\p{L}{3,}\.? \d\d?\p{L}{0,2},? (\d\d?:.* )?(19|20)\d\d\b/u,
  /^(\p{L}{3,} |(Q\d|\d\d?)[ /-])(19|20)\d\d$/u,
];

/** Text such as `1. März 2024`, whose characters say nothing of its order, whether or not it can be read. */
export const hasYearLast = (value: Json): boolean =>
  typeof value === 'string' && YEAR_LAST.some((pattern) => pattern.test(value));

function offsetOf(zone: string): number {
  const hours = ZONES[zone.toUpperCase()];
  return hours ? hours * HOUR : minutesIn(zone.replace(/^(UTC?|GMT)/i, '')) * MINUTE;
}

function inCaseOf(model: string, word: string): string {
  if (model === model.toUpperCase()) return word.toUpperCase();
  return model === model.toLowerCase() ? word.toLowerCase() : word;
}

/** `text`, which matches `pattern`, with each field taken from `date`. */
function respell(pattern: RegExp, text: string, date: Date): string {
  // To note where each field is takes several times as long, so the first match doesn't.
  const match = new RegExp(pattern, 'di').exec(text) as RegExpExecArray;
  const { year = '', month, monthName = '', day, weekday = '', hour, fraction = '', half = '' } = match.groups ?? {};
  const padded = (number: number, ...models: (string | undefined)[]): string =>
    String(number).padStart(models.some((model) => model?.length === 1) ? 1 : 2, '0');
  const named = (model: string, names: string[], at: number): string =>
    inCaseOf(model, (names[at] as string).slice(0, model.length > 3 && model !== 'Sept' ? undefined : 3));
  const hours = date.getUTCHours();
  const fields: Record<string, string> = {
    year: String(date.getUTCFullYear()).slice(-year.length),
    month: padded(date.getUTCMonth() + 1, month, day),
    monthName: named(monthName, MONTHS, date.getUTCMonth()),
    day: padded(date.getUTCDate(), month, day),
    weekday: named(weekday, WEEKDAYS, date.getUTCDay()),
    hour: padded(half ? hours % 12 || 12 : hours, hour),
    minute: padded(date.getUTCMinutes()),
    second: padded(date.getUTCSeconds()),
    fraction: date.toISOString().slice(-4, -1).padEnd(fraction.length, '0').slice(0, fraction.length),
    half: inCaseOf(half, hours < 12 ? 'AM' : 'PM'),
  };
  // From the right, so that a field that changes its length doesn't move those still to come.
  return Object.entries(match.indices?.groups ?? {})
    .reverse()
    .reduce(
      (spelled, [name, span]) =>
        span && name in fields ? spelled.slice(0, span[0]) + fields[name] + spelled.slice(span[1]) : spelled,
      text,
    );
}

function read(pattern: RegExp, text: string): Dated | undefined {
  const match = pattern.exec(text);
  if (!match?.groups) return undefined;
  const { year = '', month, monthName = '', day = 1, hour = 0, minute = 0, second = 0, half, zone = '' } = match.groups;
  const fullYear = Number(year) + (year.length > 2 ? 0 : Number(year) < 69 ? 2000 : 1900);
  const isNamed = (name: string): boolean => name.toLowerCase().startsWith(monthName.toLowerCase());
  const monthIndex = month ? Number(month) - 1 : MONTHS.findIndex(isNamed);
  const midnight = new Date(0).setUTCFullYear(fullYear, monthIndex, Number(day));
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  if (new Date(midnight).getUTCMonth() !== monthIndex || hours > 24 || Number(minute) > 59 || Number(second) > 60)
    return undefined;
  const [offset, digits] = [offsetOf(zone), match.groups.fraction ?? '0'];
  if (Number.isNaN(offset)) return undefined;
  const ms = Number(second) * 1000 + Number(digits.padEnd(3, '0').slice(0, 3));
  return {
    time: midnight + hours * HOUR + Number(minute) * MINUTE + ms - offset,
    fraction: Number(`0.${digits}`),
    spell: (time) => respell(pattern, text, new Date(time + offset)),
  };
}

/** Text that can only be a date. */
export function dateIn(value: Json, order: FieldOrder): Dated | undefined {
  if (typeof value !== 'string') return undefined;
  const [, epoch] = value.match(WRAPPED_EPOCH) ?? [];
  if (epoch) return { time: Number(epoch), fraction: 0, spell: (time) => value.replace(epoch, String(time)) };
  for (const pattern of FORMS[order]) {
    const dated = read(pattern, value);
    if (dated) return dated;
  }
  return /^\d{8}[T _]/.test(value) ? read(COMPACT, value) : undefined;
}

function compactIn(digits: string, isKnownTime: boolean): Dated | undefined {
  // Six digits are more often a count than a month.
  if (digits.length === 6) return isKnownTime ? read(COMPACT_MONTH, digits) : undefined;
  // 2026030212 is an epoch time too, but one that is still to come.
  if (digits.length === 10) return Number(digits) * 1000 > Date.now() ? read(COMPACT_HOUR, digits) : undefined;
  // An epoch time of this century starts with 1 and has 10, 13, 16 or 19 digits.
  return /^(19|[2-9]\d)(\d{6}|\d{10}|\d{12}|\d{15})$/.test(digits) ? read(COMPACT, digits) : undefined;
}

/** A number, if it is taken for a time: 20260302 and 20260302120000 as they read, and any other as an epoch time. */
export function numberAsTime(value: Json, isKnownTime = false): Dated | undefined {
  const text = textOf(value);
  if (!/^-?\d+(\.\d+)?$/.test(text)) return undefined;
  const typed = (digits: Json): Json => (typeof value === 'string' ? digits : exactNumber(textOf(digits)));
  const compact = compactIn(text, isKnownTime);
  if (compact) return { ...compact, spell: (time) => typed(compact.spell(time)) };
  // Seconds, milliseconds, microseconds or nanoseconds, by its size. Seconds reach 9999, which often stands for "never".
  const number = Number(text);
  const perSecond = number < 3e11 ? 1 : number < 3e14 ? 1e3 : number < 1e17 ? 1e6 : 1e9;
  return {
    time: Math.floor(perSecond === 1 ? number * 1000 : number / (perSecond / 1000)),
    fraction: 0,
    spell: (time) => typed(String(perSecond === 1 ? Math.floor(time / 1000) : BigInt(time) * BigInt(perSecond / 1000))),
  };
}
