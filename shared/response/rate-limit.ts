// How servers say that we are over their limit, and how long to wait.
import { isObject, type Json } from '../core/json.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../core/units.ts';
import type { Expression } from '../expression/expression.ts';
import { firstHeader, type ResponseHeaders } from '../transport/undici/wire.ts';

/** A server that asks for longer than this is saying no. */
export const LONGEST_WAIT = 7 * DAY;

/** One of a server's limits, as its headers give it. */
export interface Quota {
  remaining?: number;
  /** From now. */
  resetMs?: number;
  /** In place of a reset: how long a request counts against it. */
  windowMs?: number;
}

const NUMBER = /^\s*\d+(\.\d+)?\s*$/;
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
function waitIn(text: string, now: number): number | undefined {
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
  const hasZone = /(Z|GMT|UTC|:\d\d(\.\d+)? ?[+-]\d\d:?\d\d)$/i.test(text);
  const time = Date.parse(hasZone ? text : text + (/^\d{4}-/.test(text) ? 'Z' : ' GMT'));
  return Number.isNaN(time) ? undefined : time - now;
}

/** A `Date` that is far behind may be stale, or local time. So a time that is still to come by our clock is tried first. */
function namedWait(text: string, headers: ResponseHeaders, sentAt: number, now: number): number | undefined {
  const time = serverTime(headers, sentAt, now);
  const ours = time < now - FAR_BEHIND_MS ? (waitIn(text, now) ?? 0) : 0;
  return ours > 0 ? ours : waitIn(text, time);
}

/** The IETF's `RateLimit` header, in its forms `remaining=0, reset=5` and `"day";r=0;t=5, "hour";r=9;t=1`. */
function quotasInField(field: string): Quota[] {
  return (/\br=/.test(field) ? field.split(',') : [field]).map((policy) => {
    const [remaining, reset] = [/\b(?:r|remaining)=(\d+)/, /\b(?:t|reset)=(\d+)/].map((key) => policy.match(key)?.[1]);
    return {
      remaining: remaining ? Number(remaining) : undefined,
      resetMs: reset ? Number(reset) * SECOND : undefined,
    };
  });
}

/** The length of a quota's window, from its name or from the headers beside it. */
function windowOf(key: string, headers: ResponseHeaders): number | undefined {
  const [, unit] = key.match(/[-_](second|minute|hour|da[yi]|month)/) ?? [];
  if (unit) return { second: SECOND, minute: MINUTE }[unit];
  const [ms, length] = [['interval-milliseconds'], ['interval', 'window', 'period']].map((names) =>
    names.map((name) => firstHeader(headers, `${key}-${name}`)).find(Boolean),
  );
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

/** Headers that differ only in `remaining` and `reset` are about one quota, whatever else the vendor calls them. */
export function quotasIn(headers: ResponseHeaders, now: number, sentAt = now): Quota[] {
  const quotas: Record<string, Quota> = {};
  for (const name in headers) {
    if (!name.includes('limit')) continue;
    const text = firstHeader(headers, name)?.trim() ?? '';
    if (name.endsWith('-api-call-limit')) quotas[name] = quotaOfBucket(text);
    const [part] = (/rate[-_]?limit/.test(name) && name.match(/[-_](remaining|reset([-_](after|at|in|ms))?)/)) || [];
    if (!part) continue;
    const key = name.replace(part, '');
    const quota = quotas[key] ?? {};
    quotas[key] = quota;
    if (part.endsWith('remaining')) quota.remaining = NUMBER.test(text) ? Number(text) : undefined;
    else if (part.endsWith('ms') && Number(text) < 1e12) quota.resetMs = Number(text);
    // A relative time doesn't depend on two clocks agreeing.
    else if (quota.resetMs === undefined || part.endsWith('after'))
      quota.resetMs = namedWait(text, headers, sentAt, now);
  }
  const named = Object.entries(quotas);
  if (headers.ratelimit) for (const quota of quotasInField(String(headers.ratelimit))) named.push(['ratelimit', quota]);
  const all = named.map(([, quota]) => quota);
  if (all.some(({ resetMs }) => resetMs !== undefined)) return all;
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

function retryAfter(headers: ResponseHeaders, now: number): number | undefined {
  const ms = firstHeader(headers, 'retry-after-ms') ?? firstHeader(headers, 'x-ms-retry-after-ms') ?? '';
  if (NUMBER.test(ms)) return Number(ms);
  const text =
    firstHeader(headers, 'retry-after') ??
    firstHeader(headers, 'x-retry-after') ??
    firstHeader(headers, 'x-ratelimit-retry-after');
  return text === undefined ? undefined : namedWait(text.trim(), headers, now, now);
}

const isSpent = ({ remaining = 1 }: Quota): boolean => remaining < 1;

const OVER_LIMIT =
  /rate.?limit.{0,12}(exceeded|reached)|(exceeded|reached|hit) .{0,30}rate.?limit|rate.?limited|too.?many.?requests|ThrottlingException|request.?limit.?(exceeded|reached)/i;
const GRAPHQL_CODE = /^(rate.?limit(ed|.?exceeded)?|throttled|too.?many.?requests)$/i;

/** Other APIs list errors too: a log of them, or the parts of a request that failed while the rest was done. */
function hasGraphqlLimit(body: Json | undefined, items: Expression | undefined): boolean {
  if (!isObject(body) || !Array.isArray(body.errors) || Array.isArray(body.data)) return false;
  if (!Object.keys(body).every((key) => ['data', 'errors', 'extensions'].includes(key))) return false;
  if (items?.pathsRead.some(([first, field]) => first === 'body' && field === 'errors')) return false;
  return body.errors.some((error) => {
    const { message, type, code, extensions } = Object(error);
    const codes = message ? [type, code, extensions?.code] : [extensions?.code];
    return codes.some((each) => typeof each === 'string' && GRAPHQL_CODE.test(each));
  });
}

/** Whether the response means what a 429 does. `items` is the job's `response.items`. */
export function isRateLimited(status: number, headers: ResponseHeaders, body?: Json, items?: Expression): boolean {
  if (status === 429 || status === 420 || hasGraphqlLimit(body, items)) return true;
  // Slack
  if (isObject(body) && body.ok === false && body.error === 'ratelimited') return true;
  if (status !== 400 && status !== 403) return false;
  if (status === 403 && (retryAfter(headers, 0) !== undefined || quotasIn(headers, 0).some(isSpent))) return true;
  return OVER_LIMIT.test(JSON.stringify(body ?? '').slice(0, 2000));
}

/** Shopify's GraphQL API gives its bucket in place of a time. */
function refillWait(body: Json | undefined): number {
  const { requestedQueryCost, throttleStatus } = Object(Object(Object(body).extensions).cost);
  const wait = ((requestedQueryCost - throttleStatus?.currentlyAvailable) / throttleStatus?.restoreRate) * SECOND;
  return Number.isFinite(wait) ? wait : 0;
}

/** A count may be stale, or of points. So a refusal may come of a quota that has fewer than `few` left, or `share` of its size. */
const SPARE = { few: 10, share: 0.1, cheapWaitMs: 5 * SECOND };

/** The least wait that the server asked for, in milliseconds. With `isCautious`, as before a last try, it takes less to blame a quota. */
export function askedWait(
  status: number,
  headers: ResponseHeaders,
  now: number,
  body?: Json,
  isCautious = false,
): number {
  const named = retryAfter(headers, now);
  const isUnexplained = named === undefined && isRateLimited(status, headers, body);
  const quotas = quotasIn(headers, now);
  const few = Math.max(SPARE.few, SPARE.share * quotaSizeIn(headers) || 0);
  // A refusal with requests to spare comes from a shorter limit than the one that the headers count.
  const mayBeCause = ({ remaining, resetMs = 0 }: Quota): boolean =>
    remaining === undefined || resetMs <= (remaining < few || isCautious ? MINUTE : SPARE.cheapWaitMs);
  const causes = isUnexplained && !quotas.some(isSpent) ? quotas.filter(mayBeCause) : quotas.filter(isSpent);
  return Math.max(0, named ?? 0, isUnexplained ? refillWait(body) : 0, ...causes.map(({ resetMs = 0 }) => resetMs));
}
