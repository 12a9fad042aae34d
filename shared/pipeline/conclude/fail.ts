// A record that ends badly.
import { LEFT_IN_DOUBT } from '../../contracts/messages.ts';
import { RecordError } from '../../core/errors.ts';
import type { Json } from '../../core/json.ts';
import type { Scope } from '../../expression/expression.ts';
import { reads } from '../../expression/setting.ts';
import type { Job } from '../../job/index.ts';
import { hasStatus } from '../../job/schema/quantities.ts';
import { Redactor } from '../../secrets/redactor.ts';
import { HttpFailure } from '../../transport/failure.ts';
import { failedBody } from '../classify/read.ts';
import { isInDoubt } from '../classify/retry-policy.ts';
import { rerunTaskOf } from '../idempotency.ts';
import type { Completed, Conclusion, ErrorReport, Output } from '../outcome.ts';
import { NO_OUTPUT } from '../outcome.ts';
import { unprepared } from '../prepare/build.ts';
import { type Result, reportOf, resultOf, sampleOf, scopeAfter } from '../result.ts';
import { linkToKeep } from '../result-link.ts';
import type { RunFacts } from '../scope.ts';
import type { Exchange, Reading } from '../stages.ts';
import type { Task } from '../task.ts';
import { samePage } from './next-page.ts';
import { rowsOf } from './rows.ts';

const IN_DOUBT =
  'The request may have been carried out, so it was not sent again. If repeating it is harmless, set request.idempotent.';

function isAlsoRow({ errors }: Job['output'], { reply, failure }: Exchange): boolean {
  if (!Array.isArray(errors)) return errors === 'inline';
  const cause = failure instanceof HttpFailure && failure.isNetwork ? 'network' : reply?.status;
  return cause !== undefined && hasStatus(errors, cause);
}

async function inlineRows(output: Job['output'], scope: Scope, result: Result): Promise<string[]> {
  // A failure has no items, so a filter on them can't speak of it.
  const where = reads(output.where, 'item') ? undefined : output.where;
  try {
    return await rowsOf({ ...output, where, unique: undefined }, scope, undefined);
  } catch (error) {
    // A row that was written for a success may not fit. The result itself still tells of the failure.
    if (error instanceof RecordError) return [JSON.stringify(result)];
    throw error;
  }
}

/** For `output.retried`. */
export function retriedOutput(facts: RunFacts, exchange: Exchange, reading: Reading, cause: RecordError): Output {
  const error = reportOf(exchange.attempt, cause, true);
  const result = resultOf(facts, exchange, failedBody(facts.job, exchange, reading), error);
  return { rows: [], errors: [JSON.stringify({ ...result, outcome: 'retried' })] };
}

/** Whether only the GET of its result is left, or of its batch's. */
const awaitsResult = ({ resultLink, isUnrepeatable, combinedBytes }: Task): boolean =>
  resultLink !== undefined || (isUnrepeatable === true && combinedBytes === undefined);

/** The task as a failure leaves it. If its request was carried out, a rerun asks only for the result. */
function taskAfter(facts: RunFacts, exchange: Exchange, { kind, retryable }: ErrorReport): Task {
  const { attempt } = exchange;
  const resultLink = linkToKeep(exchange);
  if (!resultLink) return attempt.savedTask;
  // An answer fails as `timeout` only when `poll.timeout` has passed, and it may yet become ready.
  const isLasting = kind === 'redirect' || (exchange.kind === 'answered' && !retryable && kind !== 'timeout');
  // A link that gave a lasting error may never work, and a batch's result fits only that same set of records.
  // Either leaves the choice of starting over to `rerun --in-doubt`.
  if (isLasting || facts.job.batch) return { ...attempt.savedTask, resultLink: undefined, isUnrepeatable: true };
  return { ...(attempt.request ? samePage(attempt) : attempt.savedTask), resultLink };
}

export async function fail(
  facts: RunFacts,
  exchange: Exchange,
  reading: Reading,
  cause: RecordError,
  retryable: boolean,
  item?: Json,
): Promise<Conclusion> {
  const { job, run } = facts;
  const { attempt } = exchange;
  const { task, pager } = attempt;
  const inDoubt = { kind: 'inDoubt', message: `${cause.message} ${IN_DOUBT}` } as const;
  const error = reportOf(attempt, isInDoubt(exchange) ? inDoubt : cause, retryable);
  // A caller may submit a `retryable` record anew, which would repeat a request that was carried out.
  const shown = linkToKeep(exchange) || awaitsResult(task) ? { ...error, retryable: false } : error;
  const result = resultOf(facts, exchange, failedBody(job, exchange, reading), shown);
  if (item !== undefined) result.item = attempt.redactor.maskJson(item);
  // It may have failed before its names were worked out.
  const parent = attempt.scope.parent ?? task.ancestors?.at(-1);
  const scope = isAlsoRow(job.output, exchange)
    ? { ...scopeAfter(attempt, result, reading.markup), run, parent, item: result.item }
    : undefined;
  return {
    kind: 'failed',
    error,
    action: job.error.action,
    rerunTask: rerunTaskOf(facts, taskAfter(facts, exchange, error), exchange, error.kind),
    output: {
      rows: scope ? await inlineRows(job.output, scope, result) : [],
      errors: [JSON.stringify(result)],
      gathers: pager?.model.combine || task.combinedBytes !== undefined ? 'error' : undefined,
    },
    sample: sampleOf(job, attempt, scope && { scope, isSuccess: false }),
  };
}

/** A task that is in doubt is passed on to the next rerun. */
export const leftInDoubt = (task: Task): Completed => ({
  kind: 'skipped',
  output: NO_OUTPUT,
  warnings: [LEFT_IN_DOUBT],
  rerunTask: task,
});

/** What becomes of a task that a stopped run leaves. One whose intent a dead worker had logged is in doubt. */
export function unfinishedOutcome(facts: RunFacts, task: Task, why: string): Completed {
  if (task.isDoubtful) return leftInDoubt(task);
  const error: ErrorReport = task.listed
    ? { kind: 'inDoubt', message: `The worker died while it was sending this request. ${IN_DOUBT}`, retryable: false }
    : {
        kind: 'stopped',
        message: `The run stopped before this record was done: ${why}`,
        retryable: !awaitsResult(task),
      };
  const attempt = unprepared({ task, savedTask: task, inherited: [], redactor: new Redactor() });
  return {
    kind: task.listed ? 'failed' : 'unfinished',
    error,
    rerunTask: rerunTaskOf(facts, task, undefined, error.kind),
    output: {
      rows: [],
      errors: [JSON.stringify(resultOf(facts, { attempt }, undefined, error))],
      gathers: task.combinedBytes === undefined ? undefined : 'error',
    },
  };
}
