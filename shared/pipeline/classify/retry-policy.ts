// Whether an attempt may be made again, and after how long.
import { hash } from 'node:crypto';
import type { Job } from '../../job/index.ts';
import { hasStatus, type StatusRange } from '../../job/schema/quantities.ts';
import { HttpFailure } from '../../transport/failure.ts';
import type { Exchange } from '../stages.ts';

/** The server is down or overloaded. Cloudflare and some APIs say so by statuses of their own. */
export const UNAVAILABLE: StatusRange[] = [
  [502, 504],
  [520, 524],
  [529, 530],
];
const TRANSIENT: StatusRange[] = [[408, 408], [429, 429], [500, 500], ...UNAVAILABLE, 'network'];

/** APIs turn away a request too many with all kinds of 4xx. These statuses say something else, or are retried. */
const NOT_OF_CROWDING = [401, 404, 408, 410];

export const mayComeOfCrowding = (status = 0): boolean =>
  status >= 400 && status < 500 && !NOT_OF_CROWDING.includes(status);

/** A request that isn't idempotent may have taken effect, and we have no answer that says so. */
export function isInDoubt({ kind, attempt: { request }, failure, resultLink }: Exchange): boolean {
  if (kind === 'lost') return true;
  const isUnanswered = failure instanceof HttpFailure && (failure.isNetwork || failure.kind === 'tls');
  return isUnanswered && request?.idempotent === false && failure.sent && !resultLink;
}

/**
 * A page that meets `auth.expiredIf` after a POST's redirect may be a sign-in form, and the POST refused.
 * With a new token that page could then pass for the POST's result. Only a poll has seen that it is no such form.
 */
export const mayBeSignIn = ({ attempt: { request, task }, reply, resultLink }: Exchange): boolean =>
  resultLink !== undefined &&
  !(task.resultLink && task.polls) &&
  request?.idempotent === false &&
  reply?.status !== 401;

const KEY_IN_USE =
  /idempoten.{0,80}(in.?(use|progress)|outstanding|concurrent|being processed)|(in.?progress|outstanding|concurrent|being processed).{0,80}idempoten/i;

/** A 409 that says an earlier try with this idempotency key is still being carried out. */
export function isKeyInUse({ attempt, reply, content }: Exchange): boolean {
  if (reply?.status !== 409 || !attempt.request?.idempotent) return false;
  if (reply.headers['stripe-should-retry']) return reply.headers['stripe-should-retry'] === 'true';
  const wasTried = attempt.isKeyed && (attempt.task.doubtSince ?? attempt.task.listed) !== undefined;
  return wasTried || KEY_IN_USE.test(content?.bytes.toString('utf8', 0, 2000) ?? '');
}

/** A response that means a 429 or a broken connection counts as one, besides its own status. */
export function isRetryable({ on }: Job['retry'], exchange: Exchange, meaning?: 429 | 'network'): boolean {
  const { kind, reply, failure, resultLink } = exchange;
  const { request } = exchange.attempt;
  const cause = failure ? failure instanceof HttpFailure && failure.isNetwork && 'network' : reply?.status;
  if (!cause) return false;
  // Its token could not be had just now, and nothing else was sent.
  if (!request) return kind !== 'lost';
  const isRepeatable = (request.idempotent || resultLink !== undefined) && kind !== 'lost';
  const isListed = (list: StatusRange[]): boolean =>
    hasStatus(list, cause) || (meaning !== undefined && (meaning === 429 || isRepeatable) && hasStatus(list, meaning));
  if (on) return isListed(on);
  if (isRepeatable) return isListed(TRANSIENT);
  return cause === 429 || meaning === 429 || (cause === 'network' && !isInDoubt(exchange));
}

/** Jitter comes from a hash of `seed`, which spreads requests as well as chance does and can be replayed. */
export function backOff(
  { delay, factor, maxDelay, jitter }: Pick<Job['retry'], 'delay' | 'factor' | 'maxDelay' | 'jitter'>,
  retries: number,
  seed: string,
): number {
  const share = hash('sha1', seed, 'buffer').readUInt16BE() / 2 ** 16;
  return delay === 0 ? 0 : Math.min(delay * factor ** retries, maxDelay) * (1 + jitter * share);
}
