// Reads the times that servers name in their headers, as a wait from now.
import { DAY, HOUR, MINUTE, SECOND } from '../../core/units.ts';
import { firstHeader, type ResponseHeaders } from '../../transport/undici/wire.ts';

/** A server that asks for longer than this is saying no. */
export const LONGEST_WAIT = 7 * DAY;

export const NUMBER = /^\s*\d+(\.\d+)?\s*$/;
/** As Go prints them: `6m0s`, `20ms`. */
const DURATION = /^(\d+(\.\d+)?(h|ms|m|s))+$/;
const UNITS: Record<string, number> = { h: HOUR, m: MINUTE, s: SECOND, ms: 1 };

/** A `Date` header is rounded down to seconds, and some servers refresh it only once a second. */
const CLOCKS_AGREE_MS = 2 * SECOND;
const FAR_BEHIND_MS = 10 * MINUTE;

/** The time by the server's clock, which is the one that its resets go by. It is ours, unless `Date` shows that they differ. */
function serverTime(headers: ResponseHeaders, sentAt: number, now: number): number {
  const date = firstHeader(headers, 'date');
  // A cache gives the date of the response that it stored.
  const time = date?.endsWith('GMT') && !headers.age ? Date.parse(date) : Number.NaN;
  return time > now + CLOCKS_AGREE_MS || time < sentAt - CLOCKS_AGREE_MS ? time : now;
}

/** Milliseconds from now, for seconds, an epoch time in seconds or milliseconds, a duration or a date. */
export function waitIn(text: string, now: number): number | undefined {
  if (NUMBER.test(text)) {
    const value = Number(text);
    return value > 1e12 ? value - now : value * SECOND - (value > 1e9 ? now : 0);
  }
  if (DURATION.test(text))
    return [...text.matchAll(/([\d.]+)(\D+)/g)].reduce(
      (sum, [, n, unit = '']) => sum + Number(n) * (UNITS[unit] ?? 0),
      0,
    );
  // Date.parse reads almost anything as a date, and a time with no zone as the machine's.
  if (!/\d\d:\d\d/.test(text)) return undefined;
  const hasZone = /\dZ$|GMT|UTC|\b[ECMP][SD]T\b|:\d\d(\.\d+)? ?[+-]\d\d:?\d\d/i.test(text);
  const time = Date.parse(hasZone ? text : text + (/^\d{4}-/.test(text) ? 'Z' : ' GMT'));
  return Number.isNaN(time) ? undefined : time - now;
}

/** A `Date` that is far behind may be stale, or local time. So a time that is still to come by our clock is tried first. */
export function namedWait(text: string, headers: ResponseHeaders, sentAt: number, now: number): number | undefined {
  const time = serverTime(headers, sentAt, now);
  const ours = time < now - FAR_BEHIND_MS ? (waitIn(text, now) ?? 0) : 0;
  return ours > 0 ? ours : waitIn(text, time);
}

export function retryAfter(headers: ResponseHeaders, now: number): number | undefined {
  const ms = firstHeader(headers, 'retry-after-ms') ?? firstHeader(headers, 'x-ms-retry-after-ms') ?? '';
  if (NUMBER.test(ms)) return Number(ms);
  const text =
    firstHeader(headers, 'retry-after') ??
    firstHeader(headers, 'x-retry-after') ??
    firstHeader(headers, 'x-ratelimit-retry-after');
  return text === undefined ? undefined : namedWait(text.trim(), headers, now, now);
}
