// A run in this process, as its user sees it: progress, rows as they are saved, Ctrl-C, and the summary.

import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { explain } from '../../shared/adapters/fs/full-disk.ts';
import { layoutOf } from '../../shared/adapters/fs/layout.ts';
import { hasRecordsToRerun, type Summary } from '../../shared/contracts/messages.ts';
import { UsageError } from '../../shared/core/errors.ts';
import { chainOf } from '../../shared/job/chain.ts';
import { selectStreams } from '../../shared/job/compose/selection.ts';
import type { Job } from '../../shared/job/index.ts';
import { isAlwaysIdempotent } from '../../shared/pipeline/idempotency.ts';
import { isDelivering } from '../../shared/runner/delivery.ts';
import { type LocalRun, runLocally } from '../../shared/runner/run.ts';
import type { RunSpec } from '../../shared/runner/run-spec.ts';
import { runStreams, type StreamsRun } from '../../shared/runner/streams/run.ts';
import type { StreamsSpec } from '../../shared/runner/streams/stream-spec.ts';
import { hasUnwrittenRows } from '../../shared/runner/streams/written.ts';
import { EXIT, exitStatusOf } from '../exit-status.ts';
import { type InputOptions, type RunOptions, specOf } from '../options.ts';
import { ProgressLine } from '../progress.ts';
import { isUnprintable, printErrors, saySummary } from '../results.ts';
import { RowPrinter } from '../row-printer.ts';
import { INTERRUPTS, say } from '../terminal.ts';
import { expectRecords, sizeHeapFor } from '../v8-flags.ts';
import { dryRun } from './dry-run.ts';
import { dryRunStreams, printedJob } from './streams.ts';

interface Ending {
  /** Undefined if the run was cut short. */
  summary: Summary | undefined;
  hasReaderLeft: boolean;
}

const start = (run: LocalRun | StreamsRun) => ('streams' in run ? runStreams(run) : runLocally(run));

async function runInFolder(run: LocalRun | StreamsRun, isPrinted: boolean): Promise<Ending> {
  const progress = new ProgressLine();
  const interruption = new AbortController();
  const reader = isPrinted ? new RowPrinter(progress, interruption.signal) : undefined;
  const interrupt = () => {
    if (interruption.signal.aborted) process.exit(EXIT.interrupted);
    progress.stop();
    say('Saving. Press Ctrl-C again to quit at once.');
    interruption.abort();
  };
  try {
    const summary = await start({
      ...run,
      reader,
      signal: interruption.signal,
      // A failed record is in the errors, and the first one in the summary.
      log: (level, message, { record }) =>
        level !== 'error' && progress.say(record === undefined ? message : `record ${record}: ${message}`),
      onProgress(counts) {
        progress.update(counts);
        expectRecords(counts.total);
      },
      onStart({ isResuming }) {
        // Until now there was nothing to save, and Ctrl-C had to be able to end a wait for standard input.
        for (const signal of INTERRUPTS) process.on(signal, interrupt);
        if (isResuming) say(`Resuming the run in ${run.out}`);
        progress.start();
      },
    });
    return { summary, hasReaderLeft: reader?.hasReaderLeft === true && !interruption.signal.aborted };
  } finally {
    progress.stop();
    for (const signal of INTERRUPTS) process.off(signal, interrupt);
  }
}

function assertPrintable({ name, response, output }: Job): void {
  if (response.as === 'file') {
    throw new UsageError(`${name} saves files (response.as: file), so it needs a folder. Add --out FOLDER.`);
  }
  const file = `rows.${output.format}`;
  if (isUnprintable(file)) {
    throw new UsageError(`${name} writes ${file}, which a terminal can't show. Add --out FOLDER, or > ${file}.`);
  }
}

/** Gives the exit status. */
export async function runHere(spec: RunSpec | StreamsSpec, options: RunOptions): Promise<number> {
  const isTemporary = options.out === undefined;
  // A run that began on standard output goes on there.
  const job = 'streams' in spec ? printedJob(spec, !isTemporary) : spec.job;
  const isPrinted =
    options.out === undefined ||
    isDelivering(join(options.out, ('streams' in spec && job?.stream?.name) || ''), 'bytes');
  if (isPrinted && job) assertPrintable(job);
  const jobs = 'streams' in spec ? [...selectStreams(spec.streams, spec.names).values()] : [spec.job];
  const isRepeatable = async () => (await Promise.all(jobs.map((each) => isAlwaysIdempotent(each)))).every(Boolean);
  sizeHeapFor(jobs.flatMap(chainOf));
  const out = options.out ?? (await mkdtemp(join(tmpdir(), 'fetchline-')));
  const howToResume = `To resume, repeat the command${isTemporary ? ` with --out ${out}` : ''}`;
  let ending: Ending;
  try {
    ending = await runInFolder({ ...spec, out, isTemporary }, isPrinted);
  } catch (error) {
    const isResumable = !(error instanceof UsageError) && existsSync(layoutOf(out).identity);
    if (isResumable) throw new Error(`The run in ${out} could not go on. ${explain(error)}\n${howToResume}`);
    if (isTemporary) await rm(out, { recursive: true, force: true });
    throw error;
  }
  const { summary, hasReaderLeft } = ending;
  if (hasReaderLeft && job?.incremental)
    throw new Error(`Not all the rows were read, so since did not move. ${howToResume}`);
  if (hasReaderLeft && !summary) {
    // Starting again would repeat the requests that were sent.
    if (!(await isRepeatable()))
      throw new Error(`Standard output was closed, so the run did not finish. ${howToResume}`);
    say(`Standard output was closed, so the run ended early.${isTemporary ? '' : ` ${howToResume}`}`);
    if (isTemporary) await rm(out, { recursive: true });
    return EXIT.succeeded;
  }
  if (!summary) {
    say(`Interrupted. ${howToResume}`);
    // Rows that a reader is not taking would keep the process alive, and the resume prints them.
    if (process.stdout.writableLength > 0) process.exit(EXIT.interrupted);
    return EXIT.interrupted;
  }

  if (isPrinted) await printErrors(summary);
  await saySummary(summary, options.out);
  // A second rerun of the earlier run would skip what this one sent, so only this folder can lead to those records.
  const isNeeded =
    ('streams' in spec ? spec.rerun : spec.rerunOf) && hasRecordsToRerun(summary) && !(await isRepeatable());
  if (isTemporary && 'streams' in spec && (await hasUnwrittenRows(spec, out, summary)))
    say(`To try what is left: fetchline rerun ${out} --out FOLDER`);
  else if (isTemporary && isNeeded) say(`To try what is left: fetchline rerun ${out}`);
  else if (isTemporary) await rm(out, { recursive: true });
  return exitStatusOf(summary);
}

/** Gives the exit status. */
export function run(jobFile: string, options: RunOptions & InputOptions): Promise<number> {
  const spec = specOf(jobFile, options);
  if (!options.dryRun) return runHere(spec, options);
  return 'streams' in spec ? dryRunStreams(spec) : dryRun(spec);
}
