// Sent notes go by a record's index, so they can't keep two reruns apart for records that the first run never had:
// those of a stream that had not begun, and the rows that a rerun's parent brings. So only one rerun may have such records.
import { text } from 'node:stream/consumers';
import { hasRecordsToRerun, type Summary } from '../../contracts/messages.ts';
import { UsageError } from '../../core/errors.ts';
import type { Blobs } from '../../core/ports.ts';
import { parentOf } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import { isAlwaysIdempotent } from '../../pipeline/idempotency.ts';

type EarlierRun = { summary: Summary; workFolder: string };

const claimOn = ({ summary, workFolder }: EarlierRun): string =>
  `${workFolder}.work/reruns/${Date.parse(summary.startedAt)}-streams`;

/**
 * Throws if a stream that isn't idempotent may get new records, and another rerun has claimed those.
 * `name` is how users are told of this rerun. May be repeated.
 */
export async function claimNewRecords(
  blobs: Blobs,
  earlier: EarlierRun,
  jobOf: (stream: string) => Job,
  { run, name = run, again }: { run: string; name?: string; again?: boolean },
): Promise<void> {
  const { streams = {} } = earlier.summary;
  function mayGetNewRecords(stream: string): boolean {
    const own = streams[stream];
    if (!own?.output.rows && !own?.requests) return true;
    const parent = parentOf(jobOf(stream));
    return parent !== undefined && (mayGetNewRecords(parent) || hasRecordsToRerun(streams[parent] as Summary));
  }
  const location = claimOn(earlier);
  for (const stream of Object.keys(streams)) {
    if (!mayGetNewRecords(stream) || (await isAlwaysIdempotent(jobOf(stream)))) continue;
    if ((await blobs.create(location, Buffer.from(JSON.stringify({ run, name })))) || again) return;
    const first = JSON.parse(await text(blobs.read(location)));
    if (first.run === run) return;
    throw new UsageError(
      `An earlier rerun (${first.name}) took up the stream ${stream}, and its requests aren't idempotent. ` +
        'To go on from where it ended, rerun that one. To send them once more, add --again ("again": true in a message).',
    );
  }
}

/** For a rerun that has sent nothing, and never will. */
export async function dropClaim(blobs: Blobs, earlier: EarlierRun, run: string): Promise<void> {
  const location = claimOn(earlier);
  if ((await blobs.describe(location)) && JSON.parse(await text(blobs.read(location))).run === run)
    await blobs.remove(location);
}
