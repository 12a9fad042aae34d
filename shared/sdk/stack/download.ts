// Copies a finished run's folder from S3 to a disk.
import { createWriteStream } from 'node:fs';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pathToFileURL } from 'node:url';
import { type Notice, type Summary, summaryIn, TRACE_FILE } from '../../contracts/messages.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Connection } from './connection.ts';

const FILES_AT_ONCE = 8;

export async function assertEmptyFolder(folder: string): Promise<void> {
  const names = await readdir(folder).catch((error) => {
    if (error.code !== 'ENOENT') throw new UsageError(`${folder} can't be used as a folder: ${messageOf(error)}`);
    return [];
  });
  if (names.length > 0) throw new UsageError(`${folder} is not empty. Use a new or empty folder.`);
}

async function copyFolder({ blobs, list }: Connection, from: string, to: string): Promise<void> {
  const locations = list(from, 'files');
  async function copyInTurn() {
    for await (const location of locations) {
      const name = location.slice(from.length);
      if (name === 'summary.json' || name.startsWith('.work/') || name.endsWith('/')) continue;
      const path = join(to, name);
      if (!path.startsWith(to + sep)) throw new Error(`${location} would be written outside ${to}.`);
      await mkdir(dirname(path), { recursive: true });
      await pipeline(blobs.read(location), createWriteStream(path));
    }
  }
  await Promise.all(Array.from({ length: FILES_AT_ONCE }, copyInTurn));
}

/** Gives the summary as it is written there, with `output` naming the copies. */
export async function downloadRun(connection: Connection, notice: Notice, folder: string): Promise<Summary> {
  const summary = summaryIn(notice);
  const to = resolve(folder);
  await assertEmptyFolder(folder);
  await mkdir(to, { recursive: true });
  const { rows, errors, trace } = summary.output;
  if (rows) await copyFolder(connection, rows.slice(0, rows.lastIndexOf('/') + 1), to);
  else if (notice.inline)
    throw new UsageError(`Run ${summary.run} has "output": false, so it has no files. Read its rows.`);
  else if (trace) await pipeline(connection.blobs.read(trace), createWriteStream(join(to, TRACE_FILE)));
  const copyOf = (uri?: string) => uri && pathToFileURL(join(to, uri.slice(uri.lastIndexOf('/') + 1))).href;
  const copied = {
    ...summary,
    output: { ...summary.output, rows: copyOf(rows), errors: copyOf(errors), trace: copyOf(trace) },
  };
  if (summary.streams) {
    copied.streams = {};
    for (const [name, own] of Object.entries(summary.streams))
      copied.streams[name] = await downloadRun(connection, own, join(to, basename(name)));
  }
  // Last, so that it marks a whole copy.
  await writeFile(join(to, 'summary.json'), `${JSON.stringify(copied, null, 2)}\n`);
  return copied;
}
