import { basename, join, resolve } from 'node:path';
import { folderBlobs } from '../../shared/adapters/fs/blobs.ts';
import { folderLedger } from '../../shared/adapters/fs/ledger.ts';
import { findRun, readIdentity, readSummary } from '../../shared/adapters/fs/run-folder/identity.ts';
import { UsageError } from '../../shared/core/errors.ts';
import { statusOf } from '../../shared/engine/control.ts';
import { wholeOf } from '../../shared/runner/streams/folder.ts';
import { causesIn } from './causes.ts';
import { type Facts, readCauses, readTimeline } from './facts.ts';

export async function factsInFolder(dir: string): Promise<Facts> {
  // A copy that came from a stack has a summary, and no identity.
  const isCopy = !(await readIdentity(dir));
  const summary = (await readSummary(dir)) ?? (await findRun(dir)).summary;
  if (!summary) {
    throw new UsageError(
      `${dir} holds a run that has not finished. See how far it is with "fetchline status", or end it with "fetchline stop".`,
    );
  }
  if (summary.version !== 1) throw new UsageError(`${dir} holds a summary.json that this Fetchline can't read.`);
  const blobs = folderBlobs(dir);
  const run = (await wholeOf(dir)) ?? dir;
  const out = join(run, '..', `${basename(resolve(run))}-rerun`);
  const streams: Facts[] = [];
  for (const [name, own] of Object.entries(summary.streams ?? {})) {
    const rerun = { run, out };
    const hasRun = await readSummary(join(dir, name));
    streams.push(
      hasRun
        ? { ...(await factsInFolder(join(dir, name))), rerun }
        : { summary: own, timeline: undefined, causes: await causesIn([]), rerun },
    );
  }
  return {
    summary,
    streams: summary.streams && streams,
    timeline: (await readTimeline(blobs, '')) ?? (await statusOf({ ledger: folderLedger(dir) }, summary.run))?.timeline,
    // Not by the summary's URI, since the folder may have been moved.
    causes: await (summary.output.errors ? readCauses(blobs, 'errors.jsonl') : causesIn([])),
    rerun: isCopy ? { run: summary.run, stack: 'STACK_NAME', out } : { run, out },
  };
}
