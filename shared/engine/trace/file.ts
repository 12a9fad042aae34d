// The HAR file among a run's results.
import type { Summary } from '../../contracts/messages.ts';
import type { Blobs } from '../../core/ports.ts';
import { HEAD, TAIL } from '../../pipeline/har/format.ts';
import { linesOf } from '../merge/lines.ts';
import type { Run } from '../run.ts';
import { savedEntries } from './parts.ts';

async function* harOf(entries: AsyncIterable<string>): AsyncIterable<Uint8Array> {
  yield Buffer.from(HEAD);
  let separator = '\n';
  for await (const entry of entries) {
    yield Buffer.from(separator + entry);
    separator = ',\n';
  }
  yield Buffer.from(TAIL);
}

async function writeHar(blobs: Blobs, location: string, entries: AsyncIterable<string>): Promise<string> {
  await blobs.put(location, harOf(entries), 'application/json');
  return blobs.uri(location);
}

/** Joins the lanes' parts. Gives the file's URI. May be repeated. */
export const writeTrace = (run: Run, location: string, counts: number[]): Promise<string> =>
  writeHar(run.work.blobs, location, savedEntries(run, counts));

async function* entriesOfStreams(blobs: Blobs, streams: Summary[]): AsyncIterable<string> {
  for (const { trace } of streams.map(({ output }) => output))
    for await (const line of trace ? linesOf(blobs.read(trace)) : [])
      if (!line.startsWith('{"log"') && line !== TAIL.trim()) yield line.replace(/,$/, '');
}

/** Joins the streams' own traces, so that one file replays the whole. May be repeated. */
export const joinTraces = (blobs: Blobs, location: string, { streams = {} }: Summary): Promise<string> =>
  writeHar(blobs, location, entriesOfStreams(blobs, Object.values(streams)));
