// `rerun`, `status` and `stop`, for a run in a local folder.
import { existsSync } from 'node:fs';
import { layoutOf } from '../../shared/adapters/fs/layout.ts';
import { readSummary } from '../../shared/adapters/fs/run-folder/identity.ts';
import { loadFile } from '../../shared/job/load.ts';
import { type RerunChoices, rerunSpec } from '../../shared/runner/rerun.ts';
import { localStatus } from '../../shared/runner/status.ts';
import { stopLocally } from '../../shared/runner/stop.ts';
import { streamsRerunSpec } from '../../shared/runner/streams/existing.ts';
import { holdsStreams, wholeOf } from '../../shared/runner/streams/folder.ts';
import { stopStreams } from '../../shared/runner/streams/stop.ts';
import { changesOf, type RunOptions } from '../options.ts';
import { printStatus } from '../status-lines.ts';
import { say } from '../terminal.ts';
import { summaryLine } from '../wording.ts';
import { dryRun } from './dry-run.ts';
import { runHere } from './run.ts';
import { dryRunStreams, printStreamsStatus } from './streams.ts';

/** Gives the exit status. */
export async function rerun(folder: string, options: RunOptions & RerunChoices & { job?: string }): Promise<number> {
  const mended = options.job === undefined ? undefined : loadFile(options.job);
  if (holdsStreams(folder)) {
    const whole = await streamsRerunSpec(folder, options, changesOf(options), mended);
    return options.dryRun ? dryRunStreams(whole) : runHere(whole, options);
  }
  const spec = await rerunSpec(folder, options, changesOf(options), mended);
  if (!spec.rerunOf) say(`Nothing is left to do: ${folder} has no failed or unfinished records.`);
  return options.dryRun ? dryRun(spec) : runHere(spec, options);
}

export async function status(run: string, { json }: { json?: boolean }): Promise<void> {
  if (holdsStreams(run)) return printStreamsStatus(run, json);
  const found = await localStatus(run);
  const above = await wholeOf(run);
  const whole = above === undefined ? undefined : { run: above, hasEnded: (await readSummary(above)) !== undefined };
  await printStatus(found, { run, json, whole });
}

export async function stop(run: string): Promise<void> {
  const stopRun = holdsStreams(run) ? stopStreams : stopLocally;
  let hasWaited = false;
  const stopped = await stopRun(run, () => {
    hasWaited = true;
    say('Waiting for the run to stop and write its output.');
  }).catch((error) => {
    // A run that prints its rows removes its temporary folder as it ends.
    if (!hasWaited || existsSync(layoutOf(run).identity)) throw error;
  });
  if (!stopped) return say('The run has ended, and its folder is gone.');
  const { summary, hadEnded } = stopped;
  if (hadEnded) say('The run had already ended.');
  else if (summary.error) say(summary.error.message);
  say(`${summaryLine(summary)} Output is in ${run}`);
}
