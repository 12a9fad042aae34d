// How servers say that we are over their limit, and how long to wait.
import { isObject, type Json } from '../../core/json.ts';
import { MINUTE, SECOND } from '../../core/units.ts';
import type { Expression } from '../../expression/expression.ts';
import type { ResponseHeaders } from '../../transport/undici/wire.ts';
import { retryAfter } from './named-wait.ts';
import { type Quota, quotaSizeIn, quotasIn } from './quota-headers.ts';

/** A count may be stale, or of points. So a refusal may come of a quota that has fewer than `few` left, or `share` of its size. */
const SPARE = { few: 10, share: 0.1, cheapWaitMs: 5 * SECOND };

const isSpent = ({ remaining = 1 }: Quota): boolean => remaining < 1;

const OVER_LIMIT =
  /rate.?limit.{0,12}(exceeded|reached)|(exceeded|reached|hit) .{0,30}rate.?limit|rate.?limited|too.?many.?requests|Throttl(ing|ed)Exception|<Code>(Request)?Throttl|rate exceeded|ThroughputExceeded|request.?limit.?(exceeded|reached)/i;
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

function saysOverLimit(status: number, body?: Json, items?: Expression): boolean {
  if (status === 429 || status === 420 || hasGraphqlLimit(body, items)) return true;
  // Slack
  if (isObject(body) && body.ok === false && body.error === 'ratelimited') return true;
  return (status === 400 || status === 403) && OVER_LIMIT.test(JSON.stringify(body ?? '').slice(0, 2000));
}

/** A reset and a `Retry-After` are each rounded to seconds, and by different clocks. */
const SAME_TIME_MS = 2 * SECOND;

/**
 * Some servers put `Retry-After` on every response: the time to their quota's reset, or 0 while it lasts.
 * Undefined if it is only that. A short one costs little to believe.
 */
function meantRetryAfter(headers: ResponseHeaders, now: number, quotas: Quota[]): number | undefined {
  const ms = retryAfter(headers, now);
  if (ms === undefined) return undefined;
  const isRoutine = ({ remaining = 0, resetMs = 0 }: Quota): boolean =>
    ms === 0
      ? remaining >= 1
      : remaining >= SPARE.few && ms > SPARE.cheapWaitMs && Math.abs(ms - resetMs) <= SAME_TIME_MS;
  return quotas.some(isRoutine) ? undefined : ms;
}

/** Whether the response means what a 429 does. `items` is the job's `response.items`. */
export function isRateLimited(
  status: number,
  headers: ResponseHeaders,
  now: number,
  body?: Json,
  items?: Expression,
): boolean {
  if (saysOverLimit(status, body, items)) return true;
  if (status !== 403) return false;
  const quotas = quotasIn(headers, now);
  return meantRetryAfter(headers, now, quotas) !== undefined || quotas.some(isSpent);
}

/** Shopify's GraphQL API gives its bucket in place of a time. */
function refillWait(body: Json | undefined): number {
  const { requestedQueryCost, throttleStatus } = Object(Object(Object(body).extensions).cost);
  const wait = ((requestedQueryCost - throttleStatus?.currentlyAvailable) / throttleStatus?.restoreRate) * SECOND;
  return Number.isFinite(wait) ? wait : 0;
}

/** The least wait that the server asked for, in milliseconds. With `isCautious`, as before a last try, it takes less to blame a quota. */
export function askedWait(
  status: number,
  headers: ResponseHeaders,
  now: number,
  body?: Json,
  isCautious = false,
): number {
  const quotas = quotasIn(headers, now);
  const named = saysOverLimit(status, body) ? retryAfter(headers, now) : meantRetryAfter(headers, now, quotas);
  const isUnexplained = named === undefined && isRateLimited(status, headers, now, body);
  const few = Math.max(SPARE.few, SPARE.share * quotaSizeIn(headers) || 0);
  // A refusal with requests to spare comes from a shorter limit than the one that the headers count.
  const mayBeCause = ({ remaining, resetMs = 0 }: Quota): boolean =>
    remaining === undefined ||
    resetMs <= (remaining < few || isCautious ? MINUTE : remaining < Infinity ? SPARE.cheapWaitMs : 0);
  const causes = isUnexplained && !quotas.some(isSpent) ? quotas.filter(mayBeCause) : quotas.filter(isSpent);
  return Math.max(0, named ?? 0, isUnexplained ? refillWait(body) : 0, ...causes.map(({ resetMs = 0 }) => resetMs));
}
