// The input, cut into blobs that a lane loads one at a time.
import { text } from 'node:stream/consumers';
import { type Json, type JsonObject, parseOwnJson } from '../../core/json.ts';
import { type InputEntry, parseEntry } from '../../input/entry.ts';
import { firstTask, type Task } from '../../pipeline/task.ts';
import { packed, unpacked } from '../rerun/siblings.ts';
import type { WorkFiles } from '../work-files.ts';

/** Each line gives one record's tasks. */
export interface Slice {
  firstIndex: number;
  lines: string[];
}

/** A record of the input, or the tasks that an earlier run left of one. */
export type SliceEntry = InputEntry | { record: Task[] };

const SLICE_FORMAT = 2;

/** A record, why the input gave none, or where an earlier run left one. */
type Content = JsonObject | string | Task[];

export function contentOf(given: SliceEntry): Content {
  const entry = 'json' in given ? parseEntry(given) : given;
  return 'problem' in entry ? entry.problem : entry.record;
}

export function tasksOf(index: number, content: Content): Task[] {
  if (Array.isArray(content)) return content;
  return [typeof content === 'string' ? { ...firstTask(index, {}), problem: content } : firstTask(index, content)];
}

/**
 * A line is its content as JSON. JSON from the input stays as it was typed, after the number of its line there and a
 * space. Most records are objects on the line that their index implies, and need no number.
 */
export function lineOf(index: number, entry: SliceEntry): string {
  if ('record' in entry && Array.isArray(entry.record)) return JSON.stringify(packed(entry.record));
  if (!('json' in entry) || entry.json.includes('\n')) return JSON.stringify(contentOf(entry));
  return entry.line === index + 1 && entry.json[0] === '{' ? entry.json : `${entry.line} ${entry.json}`;
}

export function tasksIn(index: number, line: string): Task[] {
  if (line[0] === '{') return tasksOf(index, contentOf({ json: line, line: index + 1 }));
  if (line[0] === '[') return unpacked(parseOwnJson(line));
  const [start, number] = /^(\d+) /.exec(line) ?? [];
  if (!start) return tasksOf(index, parseOwnJson(line));
  return tasksOf(index, contentOf({ json: line.slice(start.length), line: Number(number) }));
}

/** A rerun's slices hold tasks, which have their own indexes. */
export const holdsTasks = ({ lines }: Slice): boolean => lines[0]?.startsWith('[') === true;

/** A `limit` of 0 is none. */
export async function* within<Entry>(
  { offset = 0, limit = 0 }: { offset?: number; limit?: number },
  entries: AsyncIterable<Entry>,
): AsyncIterable<Entry> {
  let seen = 0;
  for await (const entry of entries) {
    if (++seen > offset) yield entry;
    if (limit > 0 && seen >= offset + limit) return;
  }
}

/** Its name can be fixed because every lease that reads the same input writes the same slice. */
const locate = (work: WorkFiles, round: number, lane: number): string => work.locate(`slice-${round}-${lane}`);

export function writeSlice(work: WorkFiles, round: number, lane: number, { firstIndex, lines }: Slice): Promise<void> {
  const head = JSON.stringify({ format: SLICE_FORMAT, firstIndex });
  return work.blobs.put(locate(work, round, lane), Buffer.from([head].concat(lines).join('\n')));
}

export async function readSlice(work: WorkFiles, round: number, lane: number): Promise<Slice> {
  const lines = (await text(work.blobs.read(locate(work, round, lane)))).split('\n');
  // Format 1 is one JSON value.
  if (lines[0]?.startsWith('[')) {
    const [firstIndex, entries] = parseOwnJson<[number, Json[]]>(lines.join('\n'));
    return { firstIndex, lines: entries.map((entry) => JSON.stringify(entry)) };
  }
  const { format, firstIndex } = JSON.parse(lines.shift() as string);
  if (format > SLICE_FORMAT)
    throw new Error(`A slice of the input has format ${format}, which needs a later Fetchline.`);
  return { firstIndex, lines };
}
