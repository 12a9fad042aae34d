// The verdict on a batch's request becomes an outcome for each of its records.

import { asRecordError, isFromOutside, RecordError } from '../../core/errors.ts';
import type { Json, JsonObject } from '../../core/json.ts';
import { truthOf } from '../../expression/condition.ts';
import type { Scope } from '../../expression/expression.ts';
import { reads } from '../../expression/setting.ts';
import type { Job } from '../../job/index.ts';
import { Items } from '../../response/items.ts';
import { retryForRule } from '../classify/index.ts';
import { accept } from '../conclude/accept.ts';
import { fail, retriedOutput } from '../conclude/fail.ts';
import { conclusionOf, requestOf } from '../conclude/index.ts';
import { echoMasker } from '../conclude/mask-echoes.ts';
import type { TaskContext } from '../context.ts';
import { type Completed, type Conclusion, type Divided, NO_OUTPUT } from '../outcome.ts';
import { resultOf } from '../result.ts';
import { withoutWait } from '../reuse/replay.ts';
import type { Exchange, Verdict } from '../stages.ts';
import type { Batch, Task } from '../task.ts';
import { membersOf, narrowed, setOf } from './members.ts';
import { type Pairing, pair } from './pair.ts';
import { weighRefusals } from './refusals.ts';

type Rules = NonNullable<Job['batch']>;
type Accepted = Extract<Verdict, { kind: 'accept' }>;

/** What the request came to, each record's conclusion by its place, and the batches that go on. */
interface Division {
  whole: Conclusion;
  each: (Conclusion | undefined)[];
  next: Task[];
}

/** Gives the exchange as the record at a place sees it. */
function viewer<Kind extends Exchange>(exchange: Kind): (at: number) => Kind {
  const { task, savedTask } = exchange.attempt;
  const saved = membersOf(savedTask);
  const real = task === savedTask ? saved : membersOf(task);
  return (at) => {
    const member = real[at] as Task;
    const { since, matched } = member;
    return { ...exchange, attempt: { ...exchange.attempt, task: member, savedTask: saved[at], since, matched } };
  };
}

const withRerun = (conclusion: Conclusion, changes: Partial<Task>): Conclusion =>
  conclusion.kind === 'failed' ? { ...conclusion, rerunTask: { ...conclusion.rerunTask, ...changes } } : conclusion;

/** The server said that it didn't carry out this record, so any batch may take it. */
const REFUSED = { doubtSince: undefined, sentWith: undefined };

async function failAll(context: TaskContext, verdict: Extract<Verdict, { kind: 'fail' }>): Promise<Division> {
  const { exchange, reading, cause, retryable } = verdict;
  const batch = exchange.attempt.savedTask as Batch;
  const sentWith = batch.sentWith ?? setOf(batch.members);
  const each: Conclusion[] = [];
  const viewAt = viewer(exchange);
  for (const at of batch.members.keys()) {
    const failed = await fail(context, viewAt(at), reading, cause, retryable);
    const isInDoubt = failed.kind === 'failed' && failed.rerunTask.doubtSince !== undefined;
    each.push(withRerun(failed, isInDoubt ? { sentWith } : REFUSED));
  }
  return { whole: { ...(each[0] as Conclusion), sample: undefined }, each, next: [] };
}

/** Sends the records at `places` again. */
async function sendAgain(context: TaskContext, verdict: Verdict, places: number[]): Promise<Division> {
  const whole = (await conclusionOf(context, verdict)) as Extract<Conclusion, { kind: 'continued' }>;
  const { members } = whole.next as Batch;
  const next = narrowed(
    whole.next,
    places.map((at) => members[at] as Task),
  );
  const each: Division['each'] = [];
  const viewAt = viewer(verdict.exchange);
  if (verdict.kind === 'retry' && context.job.output.retried)
    for (const at of places) {
      const output = retriedOutput(context, viewAt(at), verdict.reading, verdict.cause);
      each[at] = { kind: 'continued', next, output };
    }
  return { whole, each, next: [next] };
}

async function halve(context: TaskContext, { exchange, reading }: Verdict): Promise<Division> {
  const whole = await conclusionOf(context, { kind: 'resume', exchange, reading });
  const batch = { ...(whole as { next: Task }).next, ...REFUSED } as Batch;
  const middle = Math.ceil(batch.members.length / 2);
  const next = [batch.members.slice(0, middle), batch.members.slice(middle)].map((half) => narrowed(batch, half));
  return { whole, each: [], next };
}

/** Why a record is not accepted. */
type Objection = { rule: 'retryIf' | 'failIf'; item: Json | undefined } | { rule?: undefined; error: unknown };

/** By each record's place. `retryIf` speaks first, and a record with no items is judged once, with no `item`. */
async function objectionsTo(
  rules: Rules,
  { items }: Pairing,
  count: number,
  scopeAt: (at: number) => Scope,
): Promise<Map<number, Objection>> {
  const objections = new Map<number, Objection>();
  items?.forEach((own, at) => {
    if (own instanceof RecordError) objections.set(at, { error: own });
  });
  for (const rule of ['retryIf', 'failIf'] as const) {
    const condition = rules[rule];
    for (let at = 0; condition && at < count; at++) {
      if (objections.has(at)) continue;
      const own = items?.[at] as Json[] | undefined;
      try {
        const scope = scopeAt(at);
        for (let place = 0; place < (own?.length || 1); place++) {
          scope.item = own?.[place];
          const truth = truthOf('parse', condition, scope);
          if (!(truth instanceof Promise ? await truth : truth)) continue;
          objections.set(at, { rule, item: own?.[place] });
          break;
        }
      } catch (error) {
        objections.set(at, { error });
      }
    }
  }
  return objections;
}

/** Whether nothing follows from a record's success but its rows, so that records in a row can share one conclusion. */
const onlyGivesRows = ({ then, incremental, order, windows, watchedPaths }: Job, { ancestors }: Task): boolean =>
  !(
    then ||
    incremental ||
    order ||
    windows ||
    ancestors ||
    watchedPaths.some(({ fallbackFor }) => fallbackFor.length > 0)
  );

async function acceptEach(context: TaskContext, verdict: Accepted): Promise<Division> {
  const { job, clock } = context;
  const { exchange, reading } = verdict;
  const { isKeyed, request, task } = exchange.attempt;
  const { members } = task as Batch;
  const rules = job.batch as Rules;
  const viewAt = viewer(exchange);
  const records = exchange.attempt.scope.records as JsonObject[];
  const each: Division['each'] = [];

  // It was carried out, and in a rerun's batch it would have another idempotency key.
  const carriedOut = isKeyed || !request.idempotent ? { isDoubtful: true as const } : {};
  const failUnread = async (at: number, error: unknown): Promise<void> => {
    if (isFromOutside(error)) throw error;
    each[at] = withRerun(await fail(context, viewAt(at), reading, asRecordError(error, 'parse'), false), carriedOut);
  };
  const failByRule = async (at: number, item: Json | undefined, message: string, retryable: boolean): Promise<void> => {
    // The item says what is wrong, and the whole body in each error would grow as the square of the batch.
    const view = (item === undefined ? viewAt(at) : { ...viewAt(at), content: undefined }) as Exchange;
    each[at] = withRerun(
      await fail(context, view, reading, new RecordError('rule', message), retryable, item),
      REFUSED,
    );
  };

  let pairing: Pairing;
  try {
    pairing = await pair(rules, verdict.scope, records);
  } catch (error) {
    verdict.tellGate?.({});
    for (const at of members.keys()) await failUnread(at, error);
    return { whole: { ...(each[0] as Conclusion), sample: undefined }, each, next: [] };
  }

  const needsResult = !(rules.results || job.output.row) || reads([job.output, rules, job.incremental], 'result');
  const scope = { ...verdict.scope };
  /** One scope is filled again for each record. */
  const scopeAt = (at: number): Scope => {
    scope.record = records[at];
    scope.item = undefined;
    if (job.incremental) scope.since = members[at]?.since ?? null;
    if (needsResult) scope.result = resultOf(context, viewAt(at), reading.decoded);
    return scope;
  };
  const objections = await objectionsTo(rules, pairing, members.length, scopeAt);
  const refused = [...objections.values()].filter(({ rule }) => rule === 'retryIf').length;
  const { isExcused, leastWaitMs } = weighRefusals(job, verdict, refused, members.length);
  const itemsAt = (at: number): Json[] | undefined => pairing.items?.[at] as Json[] | undefined;

  async function acceptOne(at: number): Promise<void> {
    const items = itemsAt(at);
    try {
      each[at] = await accept(context, viewAt(at), reading, { ...scopeAt(at) }, items && new Items(items));
    } catch (error) {
      await failUnread(at, error);
    }
  }

  /** Records with one item each. This costs a fraction of accepting each, which is left for when a row can't be made. */
  async function acceptTogether(from: number, to: number): Promise<void> {
    const record = records.slice(from, to);
    const items = new Items(
      record.map((_, at) => itemsAt(from + at)?.[0] as Json),
      record,
    );
    try {
      const { sample, ...rest } = await accept(context, viewAt(from), reading, { ...scopeAt(from) }, items);
      each[from] = { ...rest, kind: 'succeeded', records: to - from, sample: sample && { ...sample, record } };
    } catch {
      for (let at = from; at < to; at++) await acceptOne(at);
    }
  }

  const mayJoin = !needsResult && onlyGivesRows(job, task);
  const isPlain = (at: number): boolean => itemsAt(at)?.length === 1 && !objections.has(at);
  const turnedAway = new Map<number, Json | undefined>();
  for (let at = 0, end = 1; at < members.length; at = end++) {
    const objection = objections.get(at);
    const { index } = members[at] as Task;
    if (mayJoin && isPlain(at)) while (isPlain(end) && members[end]?.index === index + end - at) end++;
    if (!objection) await (end - at > 1 ? acceptTogether(at, end) : acceptOne(at));
    else if (!objection.rule) await failUnread(at, objection.error);
    else if (objection.rule === 'retryIf') turnedAway.set(at, objection.item);
    else
      await failByRule(
        at,
        objection.item,
        `batch.failIf (${rules.failIf?.source}) says that this record failed.`,
        false,
      );
  }

  const warnings = pairing.warning ? [pairing.warning] : undefined;
  const rule = `batch.retryIf (${rules.retryIf?.source})`;
  const retry = turnedAway.size > 0 && (await retryForRule(context, verdict, rule, clock.now(), isExcused));
  if (retry) {
    const later = { ...retry, notBefore: Math.max(retry.notBefore, clock.now() + leastWaitMs), exchange, reading };
    const again = await sendAgain(context, context.replay ? withoutWait(later, clock.now()) : later, [
      ...turnedAway.keys(),
    ]);
    const next = again.next.map((batch) => ({ ...batch, ...REFUSED, resultLink: undefined }));
    return { whole: { ...again.whole, warnings }, each: Object.assign(each, again.each), next };
  }
  for (const [at, item] of turnedAway)
    await failByRule(at, item, `${rule} still asks for a retry, and no more can be made.`, true);
  return { whole: { kind: 'succeeded', output: NO_OUTPUT, warnings }, each, next: [] };
}

function divide(context: TaskContext, verdict: Verdict): Promise<Division> {
  const { reply, resultLink, attempt } = verdict.exchange;
  const { members } = attempt.savedTask as Batch;
  if (reply?.status === 413 && !resultLink && members.length > 1) return halve(context, verdict);
  if (verdict.kind === 'accept') return acceptEach(context, verdict);
  if (verdict.kind === 'fail') return failAll(context, verdict);
  return sendAgain(context, verdict, [...members.keys()]);
}

export async function concludeBatch(context: TaskContext, verdict: Verdict): Promise<Divided> {
  const { exchange, reading } = verdict;
  const { attempt, content } = exchange;
  try {
    const { whole, each, next } = await divide(context, verdict);
    const mask = echoMasker(context.job, attempt);
    const request = requestOf(exchange) as NonNullable<Completed['request']>;
    const shared = { ...request, attempted: false };
    const records: Divided['records'] = [];
    const warnings = new Set(whole.warnings);
    let at = 0;
    for (const task of membersOf(attempt.savedTask)) {
      const conclusion = each[at++];
      if (task.admitted?.warning) warnings.add(task.admitted.warning);
      if (conclusion) records.push({ task, outcome: Object.assign(mask(conclusion, task), { request: shared }) });
    }
    const inheritedCookies = attempt.request && attempt.jar.save()?.bequest;
    const own = { ...whole, output: NO_OUTPUT, warnings: [...warnings], request, inheritedCookies };
    return { kind: 'divided', whole: own, records, next };
  } finally {
    reading.markup?.dispose();
    content?.room?.release();
  }
}
