// A stream that has no run of its own: its summary, and the rerun that may start it.
import { text } from 'node:stream/consumers';
import type { Summary } from '../../contracts/messages.ts';
import { UsageError } from '../../core/errors.ts';
import type { Blobs } from '../../core/ports.ts';
import type { Job } from '../../job/index.ts';
import { isAlwaysIdempotent } from '../../pipeline/idempotency.ts';
import { refusalSummary } from '../publish/summary.ts';

export const unstarted = (run: string, job: string, reason: string): Summary =>
  refusalSummary({ run, job, startedAt: Date.now(), endedAt: Date.now() }, reason);

export function stoppedBeforeStart(run: string, job: string): Summary {
  const message = 'The run stopped before this stream began.';
  return { ...unstarted(run, job, message), status: 'stopped', error: { kind: 'stopped', message } };
}

/**
 * Such a stream left no tasks that could be noted as sent, so only one rerun may start it if it isn't idempotent.
 * Throws if another has. `name` is how users are told of this rerun. May be repeated.
 */
export async function claimUnstarted(
  blobs: Blobs,
  earlier: { summary: Summary; workFolder: string },
  jobOf: (stream: string) => Job,
  { run, name = run, again }: { run: string; name?: string; again?: boolean },
): Promise<void> {
  const { streams = {}, startedAt } = earlier.summary;
  const location = `${earlier.workFolder}.work/reruns/${Date.parse(startedAt)}-streams`;
  for (const [stream, { output, requests }] of Object.entries(streams)) {
    if (output.rows || requests > 0 || (await isAlwaysIdempotent(jobOf(stream)))) continue;
    if ((await blobs.create(location, Buffer.from(JSON.stringify({ run, name })))) || again) return;
    const first = JSON.parse(await text(blobs.read(location)));
    if (first.run === run) return;
    throw new UsageError(
      `An earlier rerun (${first.name}) took up the stream ${stream}, and its requests aren't idempotent. ` +
        'To go on from where it ended, rerun that one. To send them once more, add --again ("again": true in a message).',
    );
  }
}
