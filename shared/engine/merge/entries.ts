// A lane's output as lines that sort into the final order: a key, a tab, and the rows joined by tabs.
import type { Watermark } from '../../pipeline/incremental/watermark.ts';
import type { WriteNote } from '../../pipeline/incremental/writes.ts';
import type { Output } from '../../pipeline/outcome.ts';
import { type Task, triesOf } from '../../pipeline/task.ts';

/** What an entry holds. It is the last character of the key, so it also orders the entries of one task. */
const LETTERS = {
  pieces: 'c',
  gatheredErrorRow: 'd',
  errors: 'e',
  gatheredError: 'f',
  leftovers: 'l',
  marks: 'm',
  rows: 'r',
  gatheredRow: 's',
  heldRow: 't',
  write: 'w',
} as const;
export type EntryKind = keyof typeof LETTERS;
const KINDS = Object.fromEntries(Object.entries(LETTERS).map(([kind, letter]) => [letter, kind as EntryKind]));

/** The length goes first, so that numbers sort as text does. */
function spell(number: number): string {
  const digits = number.toString(36);
  return '0123456789ab'.charAt(digits.length) + digits;
}

const SMALL = Array.from({ length: 36 }, (_, number) => spell(number));
const sortable = (number: number): string => SMALL[number] ?? spell(number);

const entryOf = (key: string, kind: EntryKind, text: string): string => `${key}${LETTERS[kind]}\t${text}`;

/** Every entry that a task leads to sorts after this. */
export function placeKey({ index, path, page }: Task): string {
  const within = path?.map((number, at) => sortable(at % 2 === 1 ? number + 1 : number)).join('') ?? '';
  return sortable(index) + within + sortable(page);
}

const ownKey = (task: Task, place: string): string =>
  place + (sortable(0) + sortable(task.polls ?? 0) + sortable(triesOf(task)));

/** A task's own entries come first, at row 0. Then each row that has children comes just before theirs. */
export function entriesOf(task: Task, output: Output, hasChildren = false, rerunTask?: Task): string[] {
  const place = placeKey(task);
  const key = ownKey(task, place);
  const entries: string[] = [];
  const add = (kind: EntryKind, texts: readonly string[] | undefined): void => {
    if (texts?.length) entries.push(entryOf(key, kind, texts.join('\t')));
  };
  add('pieces', output.pieces);
  add(output.gathers === 'error' ? 'gatheredError' : 'errors', output.errors);
  if (rerunTask) add('leftovers', [JSON.stringify(rerunTask)]);
  if (output.gathers === 'row') add('gatheredRow', ['']);
  if (!hasChildren)
    add(output.gathers === 'error' && output.rows[0] === output.errors[0] ? 'gatheredErrorRow' : 'rows', output.rows);
  else
    for (const [item, row] of output.rows.entries())
      entries.push(entryOf(place + sortable(item + 1) + sortable(0), 'rows', row));
  return entries;
}

/** Further rows of a task, which sort by `number` after those in its output. */
export const batchEntry = (task: Task, number: number, rows: readonly string[]): string =>
  entryOf(ownKey(task, placeKey(task)) + LETTERS.rows + sortable(number), 'rows', rows.join('\t'));

export const watermarkEntry = (index: number, mark: Watermark): string =>
  entryOf(sortable(index) + sortable(0), 'marks', JSON.stringify(mark));

export const writeEntry = (task: Task, note: WriteNote): string =>
  entryOf(ownKey(task, placeKey(task)), 'write', JSON.stringify(note));

/** It takes the row's place, before its children. The quotes keep it from being read as a row with that tag. */
export const heldRowEntry = ({ tag, childrenKey }: NonNullable<Task['heldRow']>): string =>
  entryOf(childrenKey + sortable(0), 'heldRow', JSON.stringify(tag));

export const keyOf = (entry: string): string => entry.slice(0, entry.indexOf('\t'));

/** How the keys start of all the entries of this one's record. */
export const recordKey = (entry: string): string => entry.slice(0, 1 + Number.parseInt(entry.charAt(0), 36));

/** For a row that has children: how the keys start of all the entries below it. */
export const childrenKey = (entry: string): string => keyOf(entry).slice(0, -(sortable(0) + LETTERS.rows).length);

export function contentOf(entry: string): { kind: EntryKind; text: string } {
  const tab = entry.indexOf('\t');
  return { kind: KINDS[entry.charAt(tab - 1)] as EntryKind, text: entry.slice(tab + 1) };
}

export const entriesIn = (lines: Buffer): string[] => lines.toString().split('\n').slice(0, -1);

export const byKey = (a: { key: string }, b: { key: string }): number => (a.key < b.key ? -1 : Number(a.key > b.key));

export const NEWLINE = 0x0a;
export const TAB = 0x09;
const ROWS = LETTERS.rows.charCodeAt(0);

export const keyAt = (lines: Buffer, start: number): string =>
  lines.toString('latin1', start, lines.indexOf(TAB, start));

/** If these entries hold nothing but rows, turns them into JSON Lines in place, without making text of them. */
export function asJsonLines(lines: Buffer): Buffer | undefined {
  const texts: [start: number, end: number][] = [];
  for (let at = 0; at < lines.length; ) {
    const start = lines.indexOf(TAB, at) + 1;
    if (lines[start - 2] !== ROWS) return undefined;
    at = lines.indexOf(NEWLINE, start) + 1;
    texts.push([start, at]);
  }
  let size = 0;
  for (const [start, end] of texts) {
    lines.copyWithin(size, start, end);
    size += end - start;
  }
  const rows = lines.subarray(0, size);
  for (let at = rows.indexOf(TAB); at >= 0; at = rows.indexOf(TAB, at)) rows[at] = NEWLINE;
  return rows;
}
