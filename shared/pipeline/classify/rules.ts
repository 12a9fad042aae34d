// What the job's `retry` and `error` sections make of an attempt.
import { RecordError } from '../../core/errors.ts';
import type { Json } from '../../core/json.ts';
import { SECOND } from '../../core/units.ts';
import { truthOf, valueAs } from '../../expression/condition.ts';
import type { Scope } from '../../expression/expression.ts';
import type { Job } from '../../job/index.ts';
import { hasStatus } from '../../job/schema/quantities.ts';
import { askedWait } from '../../response/rate-limit/index.ts';
import { parseChallenges } from '../../transport/challenge/challenges.ts';
import { HttpFailure } from '../../transport/failure.ts';
import type { Answered, Exchange, PreparedRequest, ReplyHead } from '../stages.ts';
import { isInDoubt } from './retry-policy.ts';

export async function saysExpired({ auth }: Job, { reply, attempt }: Exchange, scope: Scope): Promise<boolean> {
  if (!reply || !attempt.request || !attempt.expireToken) return false;
  return (
    reply.status === 401 ||
    ('expiredIf' in auth && auth.expiredIf !== undefined && (await truthOf('auth', auth.expiredIf, scope)) === true)
  );
}

/** The key that asks for a retry, if one does. */
export async function retryRule({ retry }: Job, exchange: Exchange, scope: Scope): Promise<string | undefined> {
  const { attempt } = exchange;
  // Only `retry.on` can ask for a request in doubt to be sent again.
  if (!exchange.attempted || !attempt.request || isInDoubt(exchange)) return undefined;
  if (retry.if && (await truthOf('rule', retry.if, scope))) return `retry.if (${retry.if.source})`;
  if (!retry.script) return undefined;
  const { output } = await attempt.scripts.run(attempt.request, exchange, retry.script, 'retry.script');
  return output.retry ? 'retry.script' : undefined;
}

/** In milliseconds. */
export async function leastWait(
  { retry }: Job,
  { attempt, reply, failure }: Exchange,
  scope: Scope,
  now: number,
): Promise<number> {
  if (!reply) return failure instanceof HttpFailure ? (failure.retryAt ?? now) - now : 0;
  // Not every failure has the body that the expression was written for.
  const seconds = retry.after ? Number(await valueAs('rule', retry.after, scope).catch(() => 0)) : 0;
  const isLastRetry = attempt.task.retries + 1 === retry.max;
  return Math.max(askedWait(reply.status, reply.headers, now, scope.body as Json, isLastRetry), seconds * SECOND || 0);
}

function adviceOn({ status, headers }: ReplyHead): string {
  if (status !== 401 && status !== 407) return '';
  const schemes = parseChallenges(headers[status === 401 ? 'www-authenticate' : 'proxy-authenticate']).map(
    ({ scheme }) => scheme,
  );
  const offer = schemes.length > 0 ? ` It takes: ${[...new Set(schemes)].join(', ')}.` : '';
  return `${offer} Check ${status === 401 ? 'auth' : 'connection.proxy.auth'} and its credentials.`;
}

export function statusError({ error }: Job, { reply }: Exchange, isRateLimited: boolean): RecordError | undefined {
  const isError = (status: number): boolean => hasStatus(error.on, status) && !hasStatus(error.except, status);
  if (!reply || !(isError(reply.status) || (isRateLimited && isError(429)))) return undefined;
  const answer = `${reply.status} ${reply.statusText}`.trim();
  if (isRateLimited && reply.status !== 429)
    return new RecordError(
      reply.status < 300 ? 'rule' : 'status',
      `The server answered ${answer}, and says that its rate limit is reached.`,
    );
  return new RecordError(
    'status',
    `The ${reply.status === 407 ? 'proxy' : 'server'} answered ${answer}.${adviceOn(reply)}`,
  );
}

/** Whether anything but its status may keep a response from being accepted. */
export const hasRules = ({ retry, error, poll }: Job, { pager, expireToken }: PreparedRequest): boolean =>
  Boolean(expireToken || retry.if || retry.script || error.if || error.script || pager.model.errorIf || poll);

export async function ruleError({ error }: Job, exchange: Answered, scope: Scope): Promise<RecordError | undefined> {
  const { pager, scripts, request } = exchange.attempt;
  for (const [key, rule] of [
    ['error.if', error.if],
    ["The preset's rule", pager.model.errorIf],
  ] as const) {
    if (rule && (await truthOf('rule', rule, scope)))
      return new RecordError('rule', `${key} (${rule.source}) says that this response is an error.`);
  }
  const isFlagged = error.script && (await scripts.run(request, exchange, error.script, 'error.script')).output.error;
  return isFlagged ? new RecordError('rule', 'error.script says that this response is an error.') : undefined;
}
