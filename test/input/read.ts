import { parseEntry } from '../../shared/input/entry.ts';
import { readRecords } from '../../shared/input/index.ts';

/** Each record of a file, or in its place the text of its problem. */
export async function read(
  content: string | Uint8Array,
  name: string,
  chunkSize = 1 << 20,
  columns: string[] = [],
): Promise<any[]> {
  const bytes = Buffer.from(content);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  }
  const entries = [];
  for await (const batch of readRecords(chunks(), name, { columns })) {
    for (const entry of batch.map(parseEntry)) entries.push('record' in entry ? entry.record : entry.problem);
  }
  return entries;
}
