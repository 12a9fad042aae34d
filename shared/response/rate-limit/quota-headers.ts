// The quotas that servers count down in their headers, under each vendor's names.
import { MINUTE, SECOND } from '../../core/units.ts';
import { firstHeader, type ResponseHeaders } from '../../transport/undici/wire.ts';
import { NUMBER, namedWait, waitIn } from './named-wait.ts';

/** One of a server's limits, as its headers give it. */
export interface Quota {
  /** Infinity if the headers are there, but count nothing. */
  remaining?: number;
  /** From now. */
  resetMs?: number;
  /** In place of a reset: how long a request counts against it. */
  windowMs?: number;
}

/** The IETF's `RateLimit` header, in its forms `remaining=0, reset=5` and `"day";r=0;t=5, "hour";r=9;t=1`. */
function quotasInField(field: string): Quota[] {
  return (/\br=/.test(field) ? field.split(',') : [field]).map((policy) => {
    const [remaining, reset] = [/\b(?:r|remaining)=(\d+)/, /\b(?:t|resets?)=(\d+)/].map(
      (key) => policy.match(key)?.[1],
    );
    return {
      remaining: remaining ? Number(remaining) : undefined,
      resetMs: reset ? Number(reset) * SECOND : undefined,
    };
  });
}

/** The length of a quota's window, from its name or from the headers beside it. */
function windowOf(key: string, headers: ResponseHeaders): number | undefined {
  const [, unit] = key.match(/[-_](second|minute|minlimit|hour|da[yi]|month)/) ?? [];
  if (unit) return { second: SECOND, minute: MINUTE, minlimit: MINUTE }[unit];
  const [ms, length] = [
    ['interval-milliseconds', 'interval-ms', 'window-ms'],
    ['interval', 'window', 'period'],
  ].map((names) => names.map((name) => firstHeader(headers, `${key}-${name}`)).find(Boolean));
  if (ms) return Number(ms);
  if (length) return waitIn(length, 0);
  // With several policies, nothing says which one is being counted.
  const [only, other] = `${headers[`${key}-policy`] ?? headers[`${key}-limit`]}`.matchAll(/;\s*w(?:indow)?=(\d+)/g);
  return only && !other ? Number(only[1]) * SECOND : undefined;
}

/** Shopify counts what its bucket holds, as in `32/40`. Some of that leaks out every second. */
function quotaOfBucket(text: string): Quota {
  const [used = Number.NaN, size = Number.NaN] = text.split('/').map(Number);
  return size >= used ? { remaining: size - used, resetMs: SECOND } : {};
}

const QUOTA_NAME = /(rate|min)[-_]?limit/;
const PART_OF_QUOTA = /[-_](remaining|left|reset([-_](after|at|in|ms))?)/;
/** One number for each of several quotas. With no space, a comma may mark thousands. */
const NUMBERS = /^\d+(, +\d+)+$/;

const valuesIn = (text: string): string[] => (NUMBERS.test(text) ? text.split(',') : [text]);

function notePart(quota: Quota, part: string, text: string, waitOf: (text: string) => number | undefined): void {
  if (!part.includes('reset')) quota.remaining = NUMBER.test(text) ? Number(text) : undefined;
  else if (part.endsWith('ms') && Number(text) < 1e12) quota.resetMs = Number(text);
  // A relative time doesn't depend on two clocks agreeing.
  else if (quota.resetMs === undefined || part.endsWith('after')) quota.resetMs = waitOf(text);
}

/** Headers that differ only in `remaining` and `reset` are about one quota, whatever else the vendor calls them. */
function namedQuotas(headers: ResponseHeaders, now: number, sentAt: number): [string, Quota][] {
  const named: [string, Quota][] = [];
  const waitOf = (text: string): number | undefined => namedWait(text, headers, sentAt, now);
  for (const name in headers) {
    if (!name.includes('limit')) continue;
    const text = firstHeader(headers, name)?.trim() ?? '';
    if (name.endsWith('-api-call-limit')) named.push([name, quotaOfBucket(text)]);
    if (!QUOTA_NAME.test(name)) continue;
    const [part] = name.match(PART_OF_QUOTA) ?? [];
    if (name === 'ratelimit' || text.includes('remaining='))
      for (const quota of quotasInField(String(headers[name]))) named.push([name, quota]);
    else if (part)
      for (const [at, value] of valuesIn(text).entries()) {
        const key = name.replace(part, '') + (at ? ` ${at}` : '');
        let quota = named.find(([each]) => each === key)?.[1];
        if (!quota) {
          quota = {};
          named.push([key, quota]);
        }
        notePart(quota, part, value, waitOf);
      }
  }
  return named;
}

/** BigCommerce names its count and its reset differently. */
function joined(quotas: Quota[]): Quota[] {
  if (quotas.length !== 2) return quotas;
  const count = quotas.find(({ resetMs }) => resetMs === undefined);
  const reset = quotas.find((each) => !('remaining' in each));
  return count && reset && count !== reset ? [{ ...reset, ...count }] : quotas;
}

/** NaN if no header says. */
function sizeOf(key: string, headers: ResponseHeaders): number {
  const [name, at = 0] = key.split(' ');
  return Number.parseInt(valuesIn(firstHeader(headers, `${name}-limit`) ?? '')[Number(at)] ?? '', 10);
}

export function quotasIn(headers: ResponseHeaders, now: number, sentAt = now): Quota[] {
  const named = namedQuotas(headers, now, sentAt);
  const all = named.map(([, quota]) => quota);
  for (const [key, quota] of named) {
    if (quota.remaining !== 0) continue;
    // Tyk gives a size of 0 or -1 for no quota, and Okta 0 for its limit on requests at once. A cache gives old counts.
    if (sizeOf(key, headers) <= 0 || (quota.resetMs ?? 0) < -MINUTE) quota.remaining = Infinity;
  }
  if (all.some(({ resetMs }) => resetMs !== undefined)) return joined(all);
  for (const [key, quota] of named) {
    const windowMs = windowOf(key, headers) ?? 0;
    // A longer window may be about to end, so a refusal costs less than waiting for all of it.
    if (windowMs > 0 && windowMs <= MINUTE) quota.windowMs = windowMs;
  }
  return all;
}

/** How many requests a quota allows in all, as in `X-RateLimit-Limit`. NaN if no header says. */
export function quotaSizeIn(headers: ResponseHeaders): number {
  const name = Object.keys(headers).find((each) => /rate[-_]?limit[-_]limit$/.test(each));
  return Number.parseInt((name && firstHeader(headers, name)) ?? '', 10);
}
