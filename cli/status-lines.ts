import type { Summary } from '../shared/contracts/messages.ts';
import type { UnfinishedRun } from '../shared/runner/status.ts';
import { print, printable } from './terminal.ts';
import { progressLine, summaryLine } from './wording.ts';

interface Naming {
  /** How a command names it. */
  run: string;
  folder?: string;
  /** For a stream. A parent can't be rerun alone, and any other is rerun with the rest. */
  whole?: { run: string; hasEnded: boolean };
}

function finishedLines(summary: Summary, { run, folder, whole }: Naming) {
  const when = whole && !whole.hasEnded ? ', once every stream has ended' : '';
  const { records, warnings, error } = summary;
  return [
    summaryLine(summary),
    folder && `Output is in ${folder}`,
    error?.message,
    ...warnings.map((warning) => `Warning: ${warning}`),
    records.failed + records.unfinished > 0 &&
      `To try what is left${when}: fetchline rerun ${whole?.run ?? run} --out FOLDER`,
  ];
}

function unfinishedLines(
  { job = 'The run', status, phase, records, requests, rows, ...rest }: UnfinishedRun,
  run: string,
) {
  const { startedAt, stopping, waitingUntil, pace, windows, batches } = rest;
  return [
    `${job} is ${status}: ${phase === 'reading' ? 'reading the input' : progressLine({ ...records, requests, rows, pace, windows, batches })}.`,
    startedAt && `It started at ${startedAt}.`,
    phase === 'writing' && 'Only its output is left to write.',
    stopping ? `It is stopping: ${stopping}` : waitingUntil && `Its next request is due at ${waitingUntil}.`,
    status === 'interrupted' && `To resume, repeat its command. To end it: fetchline stop ${run}`,
  ];
}

export async function printStatus(
  found: Summary | UnfinishedRun,
  { json, ...naming }: Naming & { json?: boolean },
): Promise<void> {
  const lines = json
    ? [JSON.stringify(found)]
    : 'phase' in found
      ? unfinishedLines(found, naming.run)
      : finishedLines(found, naming);
  await print([printable(`${lines.filter(Boolean).join('\n')}\n`)], process.stdout);
}
