// A verdict becomes rows, errors and the tasks that follow.

import { asRecordError, isFromOutside } from '../../core/errors.ts';
import type { Job } from '../../job/index.ts';
import { HttpFailure } from '../../transport/failure.ts';
import type { TaskContext } from '../context.ts';
import { doubtSinceOf } from '../idempotency.ts';
import { type Completed, type Conclusion, NO_OUTPUT, type Outcome, outputOf } from '../outcome.ts';
import { sampleOf } from '../result.ts';
import { linkToKeep } from '../result-link.ts';
import type { Exchange, Skipped, Verdict } from '../stages.ts';
import { needsOwnCookies, type Task } from '../task.ts';
import { accept } from './accept.ts';
import { acceptSpooled } from './accept-spooled.ts';
import { fail, leftInDoubt, retriedOutput } from './fail.ts';
import { maskEchoes } from './mask-echoes.ts';
import { samePage } from './next-page.ts';
import { LARGE_BODY_BYTES, withRowsSaved } from './save-early.ts';

export const postpone = (task: Task, changes: Partial<Task>): Outcome => ({
  kind: 'postponed',
  task: { ...task, ...changes },
});

export function skip(job: Job, attempt: Skipped): Completed {
  const { task } = attempt;
  const warnings = attempt.warning ? [attempt.warning] : undefined;
  if (attempt.cut) {
    const { tasks: children, rest: next } = attempt.cut;
    return { output: NO_OUTPUT, children, warnings, ...(next ? { kind: 'continued', next } : { kind: 'succeeded' }) };
  }
  if (task.isDoubtful) return leftInDoubt(task);
  return { kind: 'skipped', output: NO_OUTPUT, warnings, sample: sampleOf(job, attempt) };
}

/** The same page again. */
function again(exchange: Exchange, changes: Partial<Task>, output = NO_OUTPUT): Conclusion {
  const { attempt } = exchange;
  // It failed before it could be made, such as for want of a token.
  if (!attempt.request) {
    const { savedTask, matched } = attempt;
    const lacksOwnCookies = needsOwnCookies(savedTask) || undefined;
    return { kind: 'continued', next: { ...savedTask, matched, lacksOwnCookies, ...changes }, output };
  }
  const next = {
    ...samePage(attempt),
    listed: undefined,
    slot: undefined,
    // A retry of a lost request is one that the job asked for, whatever its key's age.
    doubtSince: attempt.isKeyed && exchange.kind !== 'lost' ? doubtSinceOf(exchange) : undefined,
    resultLink: linkToKeep(exchange),
    ...changes,
  };
  return { kind: 'continued', next, output };
}

export async function conclusionOf(facts: TaskContext, verdict: Verdict): Promise<Conclusion> {
  const { exchange, reading } = verdict;
  const { attempt } = exchange;
  const { retries, excused = 0, polls = 0 } = attempt.task;
  switch (verdict.kind) {
    case 'accept': {
      const { spool } = verdict.exchange.content;
      try {
        if (spool) return await acceptSpooled(facts, verdict.exchange, spool, verdict.scope);
        return await accept(facts, verdict.exchange, reading, verdict.scope);
      } catch (error) {
        if (spool && isFromOutside(error)) throw error;
        const cause = asRecordError(error, 'parse');
        return spool && cause.kind === 'stopped' ? again(exchange, {}) : fail(facts, exchange, reading, cause, false);
      }
    }
    case 'resume': {
      // A long download may meet any number of refusals, so only those since it last got further count.
      const { download, furthest = 0 } = attempt.savedTask;
      const size = download?.size ?? 0;
      const isForgiven = size > furthest && !facts.job.retry.isExact;
      return again(exchange, {
        renewed: undefined,
        ...(isForgiven && { retries: 0, excused: undefined, furthest: size }),
      });
    }
    case 'retry': {
      const { cause, notBefore, firstTriedAt, isExcused } = verdict;
      const tries = isExcused ? { excused: excused + 1 } : { retries: retries + 1 };
      const output = facts.job.output.retried ? retriedOutput(facts, exchange, reading, cause) : NO_OUTPUT;
      return again(exchange, { renewed: undefined, notBefore, firstTriedAt, ...tries }, output);
    }
    case 'renew':
      if (attempt.request) attempt.expireToken?.();
      return again(exchange, { renewed: true });
    case 'poll': {
      const { notBefore, firstPolledAt } = verdict;
      const fresh = {
        retries: 0,
        excused: undefined,
        firstTriedAt: undefined,
        renewed: undefined,
        doubtSince: undefined,
      };
      return again(exchange, { ...fresh, polls: polls + 1, firstPolledAt, notBefore });
    }
    case 'fail':
      return fail(facts, exchange, reading, verdict.cause, verdict.retryable);
  }
}

export function requestOf({ attempted, reply, failure, resultLink, elapsedMs }: Exchange): Completed['request'] {
  const mayHaveArrived = Boolean(reply || resultLink || (failure instanceof HttpFailure && failure.sent));
  return { attempted, mayHaveArrived, status: reply?.status, elapsedMs };
}

function usesFile(conclusion: Conclusion): boolean {
  if (conclusion.isSplit) return false;
  const { rows, pieces = [] } = outputOf(conclusion);
  return conclusion.kind !== 'failed' && rows.length + pieces.length + (conclusion.children?.length ?? 0) > 0;
}

export async function conclude(context: TaskContext, verdict: Verdict): Promise<Completed> {
  const { exchange, reading } = verdict;
  const { attempt, content } = exchange;
  try {
    let conclusion = maskEchoes(context.job, attempt, await conclusionOf(context, verdict));
    if (content && content.bytes.length > LARGE_BODY_BYTES)
      conclusion = await withRowsSaved(context, attempt.task, conclusion);
    if (content?.file && !usesFile(conclusion)) await context.files.remove(content.file);
    if (content?.spool) await content.spool.remove();
    const completed = {
      request: requestOf(exchange),
      inheritedCookies: attempt.request && attempt.jar.save()?.bequest,
      ...conclusion,
    };
    return attempt.warning ? { ...completed, warnings: [...(conclusion.warnings ?? []), attempt.warning] } : completed;
  } finally {
    reading.markup?.dispose();
    content?.room?.release();
  }
}
