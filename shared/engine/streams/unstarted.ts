// The summary of a stream that has no run of its own.
import type { Summary } from '../../contracts/messages.ts';
import { refusalSummary } from '../publish/summary.ts';

export const unstarted = (run: string, job: string, reason: string): Summary =>
  refusalSummary({ run, job, startedAt: Date.now(), endedAt: Date.now() }, reason);

/** `waitedFor` describes the run that had its turn, if any. */
export function stoppedBeforeStart(run: string, job: string, waitedFor?: string): Summary {
  const why = waitedFor ? ` It waited for the same stream of ${waitedFor} to end.` : '';
  const message = `The run stopped before this stream began.${why}`;
  return { ...unstarted(run, job, message), status: 'stopped', error: { kind: 'stopped', message } };
}
