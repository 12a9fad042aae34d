// `run`, `rerun`, `status` and a dry run, for a file that has streams.
import { UsageError } from '../../shared/core/errors.ts';
import { onlyStream, parentOf, selectStreams } from '../../shared/job/compose/selection.ts';
import type { Job } from '../../shared/job/index.ts';
import { streamsStatus } from '../../shared/runner/streams/existing.ts';
import { checkStreams } from '../../shared/runner/streams/run.ts';
import { ownSpec, type StreamsSpec } from '../../shared/runner/streams/stream-spec.ts';
import { EXIT } from '../exit-status.ts';
import { print, printable, say } from '../terminal.ts';
import { progressLine, summaryLine } from '../wording.ts';
import { dryRun } from './dry-run.ts';

/** The job whose rows go to standard output, if the run has no folder. */
export function printedJob({ streams, names }: StreamsSpec, hasFolder: boolean): Job | undefined {
  const name = onlyStream(streams, names);
  if (name !== undefined || hasFolder) return name === undefined ? undefined : streams.jobs.get(name);
  const all = [...selectStreams(streams, names).keys()].join(', ');
  throw new UsageError(
    `Only one stream can go to standard output. Add --out FOLDER, or run one with --stream: ${all}.`,
  );
}

/** Gives the exit status. */
export async function dryRunStreams(whole: StreamsSpec): Promise<number> {
  await checkStreams(whole);
  assertOneTaker(whole);
  let status: number = EXIT.succeeded;
  for (const [name, job] of selectStreams(whole.streams, whole.names)) {
    const { spec } = await ownSpec(whole, name);
    const parent = parentOf(job);
    if (parent === undefined || spec.rerunOf) status = Math.max(status, await dryRun(spec));
    else say(`${job.name}: no request is shown, since its records are the rows of ${parent}. Try fetchline preview.`);
  }
  return status;
}

/** With no folder to copy it to, a pipe can be read only once. */
export function assertOneTaker({ streams, names, input: given }: StreamsSpec): void {
  if (given === undefined || typeof given === 'string') return;
  if ([...selectStreams(streams, names).values()].filter(({ input }) => !input).length > 1)
    throw new UsageError('Standard input can be read by only one stream here. Give a file, or pick one with --stream.');
}

export async function printStreamsStatus(dir: string, json?: boolean): Promise<void> {
  const found = await streamsStatus(dir);
  const each = Object.entries(found.streams ?? {}).map(([name, stream]) => {
    if (stream.status === 'waiting') return `${name} has not begun.`;
    if (!('phase' in stream)) return summaryLine(stream);
    return `${name} is ${stream.status}: ${progressLine({ ...stream, ...stream.records })}.`;
  });
  const lines = [
    'endedAt' in found ? summaryLine(found) : `${found.job} is ${found.status}.`,
    'isWaitingForTurn' in found && found.isWaitingForTurn && 'It is waiting for another run of these streams to end.',
    ...each.map((line) => `  ${line}`),
    found.status === 'interrupted' && `To resume, repeat its command. To end it: fetchline stop ${dir}`,
    (found.status === 'failed' || found.status === 'stopped') &&
      `To try what is left: fetchline rerun ${dir} --out FOLDER`,
  ];
  await print([printable(`${json ? JSON.stringify(found) : lines.filter(Boolean).join('\n')}\n`)], process.stdout);
}
