// What is to be done about an exchange: accept it, retry, renew the credentials, poll or fail.

import { asRecordError, RecordError } from '../../core/errors.ts';
import type { Json } from '../../core/json.ts';
import { truthOf } from '../../expression/condition.ts';
import type { Scope } from '../../expression/expression.ts';
import type { Job } from '../../job/index.ts';
import { type MissingPage, missingPage } from '../../paging/missing-page.ts';
import { askedWait, isRateLimited } from '../../response/rate-limit/index.ts';
import { LONGEST_WAIT } from '../../response/rate-limit/named-wait.ts';
import type { TaskContext } from '../context.ts';
import { reportOf, resultOf, scopeAfter } from '../result.ts';
import type { RunFacts } from '../scope.ts';
import type {
  Answered,
  Attempt,
  Decision,
  DeniedPermit,
  Exchange,
  Pushback,
  Reading,
  Release,
  Verdict,
} from '../stages.ts';
import { placeOf, triesOf } from '../task.ts';
import { read } from './read.ts';
import { backOff, isKeyInUse, isRetryable, mayBeSignIn } from './retry-policy.ts';
import { hasRules, leastWait, retryRule, ruleError, saysExpired, statusError } from './rules.ts';

const KEY_IN_USE = new RecordError(
  'inDoubt',
  'The server answered 409: an earlier try with this idempotency key is still being carried out.',
);

/** Its jitter keeps the same records from being refused again and again. */
const EXCUSED_WAIT = { delay: 60, factor: 1, maxDelay: 60, jitter: 1 };

type Retry = Extract<Decision, { kind: 'retry' }>;

/** What the rules go by. */
interface Evidence {
  readonly exchange: Exchange;
  readonly reading: Reading;
  /** The names that the job's rules see. */
  readonly scope: Scope;
  /** What is wrong whatever the rules say: no answer, or an error's status. */
  readonly fault: RecordError | undefined;
  /** Why it isn't the page that was asked for. */
  readonly missing: RecordError | undefined;
  /** `retry.on` covers it. */
  readonly isTransient: boolean;
  readonly now: number;
}

const failed = (cause: RecordError, retryable = false): Decision => ({ kind: 'fail', cause, retryable });

function missingPageIn(
  job: Job,
  { attempt: { task, request, pager }, reply, content }: Answered,
): MissingPage | undefined {
  if (!task.learned && reply.status !== 202) return undefined;
  return missingPage(job, {
    method: request.method,
    status: reply.status,
    hasBody: (content.file ?? content.spool) !== undefined || content.bytes.some((byte) => byte > 0x20),
    number: task.page,
    learned: task.learned,
    takesItems: Boolean(job.response.items ?? job.batch?.results ?? job.response.xpath ?? pager.model.items),
    isScripted: pager.model.type === 'script',
  });
}

/** GraphQL may refuse a part of a request, and a mutation that has begun must not be sent again. */
function saysRateLimit(
  { response }: Job,
  { reply, attempt: { request } }: Exchange,
  now: number,
  body: Json | undefined,
): boolean {
  if (!reply || !isRateLimited(reply.status, reply.headers, now, body, response.items)) return false;
  if (reply.status >= 400 || request?.idempotent === true) return true;
  return Object.values(Object(body).data ?? {}).every((part) => part === null);
}

function evidenceOf(
  facts: RunFacts,
  exchange: Exchange,
  reading: Reading,
  isRateLimited: boolean,
  now: number,
): Evidence {
  const { job } = facts;
  const missing = exchange.kind === 'answered' ? missingPageIn(job, exchange) : undefined;
  const isKeyBusy = isKeyInUse(exchange);
  const fault = exchange.failure ?? (isKeyBusy ? KEY_IN_USE : statusError(job, exchange, isRateLimited));
  // A poll has its own way to wait for a missing page.
  const mayPass = (missing?.isTransient || isKeyBusy) && !(job.poll && missing);
  const isTransient = isRetryable(job.retry, exchange, isRateLimited ? 429 : mayPass ? 'network' : undefined);
  const known = fault ?? reading.unreadable;
  const result = resultOf(facts, exchange, reading.decoded, known && reportOf(exchange.attempt, known, isTransient));
  const scope = scopeAfter(exchange.attempt, result, reading.markup);
  return { exchange, reading, scope, fault, missing: missing?.error, isTransient, now };
}

/** Undefined once retries are over. `rule` is the key that asks for it. */
async function retry(
  { job, run }: RunFacts,
  evidence: Evidence,
  isExcused: boolean,
  rule = 'retry.on',
): Promise<Retry | undefined> {
  const { exchange, scope, fault, missing, reading, now } = evidence;
  const { task } = exchange.attempt;
  const { retries, firstTriedAt = exchange.sentAt ?? now } = task;
  if (retries >= job.retry.max && !isExcused) return undefined;
  const asked = await leastWait(job, exchange, scope, now);
  const seed = [run.id, ...placeOf(task), triesOf(task)].join('/');
  // The gate sees to the pace after an excused failure.
  const usual = backOff(isExcused && !job.retry.hasOwnDelay ? EXCUSED_WAIT : job.retry, retries, seed);
  // A page that was read ahead has been waiting for its turn since it failed.
  const failedAt = exchange.sentAt === undefined ? now : exchange.sentAt + exchange.elapsedMs;
  const notBefore = Math.ceil(Math.max(now + asked, failedAt + usual));
  if (asked >= LONGEST_WAIT || notBefore > firstTriedAt + (job.retry.timeout ?? Number.POSITIVE_INFINITY))
    return undefined;
  const cause = fault ?? missing ?? reading.unreadable ?? new RecordError('rule', `${rule} asked for a retry.`);
  return { kind: 'retry', cause, notBefore, firstTriedAt, isExcused };
}

/** For a rule that asks to retry a part of what was accepted. Undefined once retries are over. */
export const retryForRule = (
  facts: RunFacts,
  { exchange, reading, scope }: Pick<Evidence, 'exchange' | 'reading' | 'scope'>,
  rule: string,
  now: number,
  isExcused: boolean,
): Promise<Retry | undefined> =>
  retry(
    facts,
    { exchange, reading, scope, fault: undefined, missing: undefined, isTransient: false, now },
    isExcused,
    rule,
  );

/** Undefined once the response is ready. */
async function poll(
  { until, failIf, every, timeout }: NonNullable<Job['poll']>,
  { attempt, reply, sentAt }: Answered,
  { scope, now }: Evidence,
): Promise<Decision | undefined> {
  if (failIf && (await truthOf('rule', failIf, scope)))
    return failed(new RecordError('rule', `poll.failIf (${failIf.source}) says that it has failed.`));
  if (await truthOf('rule', until, scope)) return undefined;
  const { firstPolledAt = sentAt } = attempt.task;
  const endsAt = firstPolledAt + timeout;
  if (now >= endsAt)
    return failed(new RecordError('timeout', `poll.until (${until.source}) was still false after poll.timeout.`));
  const wait = Math.max(Math.min(every, endsAt - now), askedWait(reply.status, reply.headers, now));
  return { kind: 'poll', notBefore: Math.ceil(now + wait), firstPolledAt };
}

/** The job's sections speak in this order: `auth`, `retry`, `error`, `poll`. */
async function decide(
  facts: RunFacts,
  evidence: Evidence,
  hasNewerSecrets: boolean,
  isExcused: boolean,
): Promise<Decision> {
  const { job } = facts;
  const { exchange, reading, scope, fault, missing, isTransient } = evidence;
  const isExpired = await saysExpired(job, exchange, scope);
  if ((isExpired || hasNewerSecrets) && !exchange.attempt.task.renewed && !mayBeSignIn(exchange))
    return { kind: 'renew' };
  if (isExpired && !fault)
    return failed(new RecordError('auth', 'The server refused a new token too, by a 401 or auth.expiredIf.'));

  let again = isTransient ? await retry(facts, evidence, isExcused) : undefined;
  const rule = again ? undefined : await retryRule(job, exchange, scope);
  if (rule && !isTransient) again = await retry(facts, evidence, false, rule);
  if (again) return again;

  if (exchange.kind !== 'answered') return failed(exchange.failure, isTransient || rule !== undefined);
  if (rule) return failed(new RecordError('rule', `${rule} still asks for a retry, and no more can be made.`), true);
  const error =
    fault ?? (await ruleError(job, exchange, scope)) ?? (job.poll ? undefined : missing) ?? reading.unreadable;
  if (error) return failed(error, isTransient);

  const waiting = job.poll && (await poll(job.poll, exchange, evidence));
  const lack = missing ?? reading.unreadableIfReady;
  return waiting ?? (lack ? failed(lack) : { kind: 'accept', exchange, scope });
}

/** After a 401, the secret may have been rotated since it was cached. */
const mayHaveOldSecrets = ({ reply, attempt }: Exchange): boolean => reply?.status === 401 && !attempt.task.renewed;

export async function classify(context: TaskContext, exchange: Exchange, release?: Release): Promise<Verdict> {
  const { job, clock } = context;
  const { attempt } = exchange;
  if (exchange.kind === 'unanswered' && exchange.hasKeptBytes) {
    release?.(exchange, {});
    return { kind: 'resume', exchange, reading: {} };
  }
  const now = clock.now();
  const hasNewerSecrets =
    mayHaveOldSecrets(exchange) && attempt.kind === 'prepared' && (await attempt.secretScope.hasNewerSecrets());
  const reading = exchange.kind === 'answered' ? await read(job, exchange) : {};
  const isRateLimited = saysRateLimit(job, exchange, now, reading.decoded?.body);
  try {
    const evidence = evidenceOf(context, exchange, reading, isRateLimited, now);
    const { scope, fault, missing, isTransient } = evidence;
    const waitMs = isRateLimited ? await leastWait(job, exchange, scope, now) : 0;
    const tellGate = (pushback: Pushback): boolean =>
      'url' in exchange && release?.(exchange, { isRateLimited, waitMs, ...pushback }) === true;
    // Only the rules can say whether such a response is a refusal.
    if ((job.retry.if || job.retry.script || job.batch?.retryIf) && !isTransient && !isRateLimited) {
      const decision = await decide(context, evidence, hasNewerSecrets, false);
      if (decision.kind === 'accept' && job.batch?.retryIf) return { ...decision, reading, tellGate };
      tellGate({ isRetried: decision.kind === 'retry' });
      return { exchange, reading, ...decision };
    }
    const isExcused = tellGate({ isRetried: isTransient });
    const isInQuestion = fault || missing || isTransient || hasNewerSecrets || reading.unreadable;
    // Most responses are plain successes, which need not go through the rules.
    if (exchange.kind === 'answered' && !isInQuestion && !hasRules(job, exchange.attempt))
      return { kind: 'accept', exchange, reading, scope };
    return { exchange, reading, ...(await decide(context, evidence, hasNewerSecrets, isExcused)) };
  } catch (error) {
    // A rule that can't be worked out must not hide what went wrong with the request itself.
    const cause = exchange.failure ?? statusError(job, exchange, isRateLimited) ?? asRecordError(error, 'parse');
    return { kind: 'fail', cause, retryable: false, exchange, reading };
  }
}

/** Another run may well get through. */
export const denied = (attempt: Attempt, { cause }: DeniedPermit): Verdict => ({
  kind: 'fail',
  cause,
  retryable: true,
  exchange: { kind: 'unsent', attempt, failure: cause, attempted: false },
  reading: {},
});
