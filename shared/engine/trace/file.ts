// The HAR file among a run's results.
import type { Blobs } from '../../core/ports.ts';
import { entryText, HEAD, TAIL } from '../../pipeline/har/format.ts';
import { asBytes } from '../merge/lines.ts';
import type { Run } from '../run.ts';
import type { StreamsState } from '../streams/item.ts';
import { linesIn } from '../streams/parent-rows.ts';
import { savedEntries } from './parts.ts';

/** A stream's entries, one a line. They outlast its parts, for the trace of the whole. */
const ENTRIES_FILE = '.work/trace.jsonl';

async function* harOf(entries: AsyncIterable<string>): AsyncIterable<Uint8Array> {
  yield Buffer.from(HEAD);
  let count = 0;
  for await (const entry of entries) yield Buffer.from(entryText(entry, count++ === 0));
  yield Buffer.from(TAIL);
}

/** Joins the lanes' parts. Gives the file's URI. May be repeated. */
export async function writeTrace(run: Run, location: string, counts: number[]): Promise<string> {
  const { blobs } = run.work;
  if (run.job.stream) await blobs.put(run.workFolder + ENTRIES_FILE, asBytes(savedEntries(run, counts)));
  await blobs.put(location, harOf(savedEntries(run, counts)), 'application/json');
  return blobs.uri(location);
}

/** Joins the streams' entries, so that one file replays the whole. May be repeated. */
export function joinTraces(blobs: Blobs, location: string, { workFolder, streams }: StreamsState): Promise<void> {
  const traced = streams.filter(({ summary }) => summary?.output.trace);
  const entries = linesIn(blobs, ...traced.map(({ name }) => `${workFolder}${name}/${ENTRIES_FILE}`));
  return blobs.put(location, harOf(entries), 'application/json');
}
