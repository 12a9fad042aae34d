// A HAR file on disk. It may be far larger than memory, so it is written and read an entry at a time.
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, UsageError } from '../../core/errors.ts';
import { entryText, type HarEntry, HEAD, harEntry, TAIL } from '../../pipeline/har/format.ts';
import type { TraceStore } from '../../pipeline/har/trace.ts';

/** Where an entry is in its file, in bytes. */
export interface Span {
  start: number;
  length: number;
}

function withFile<T>(path: string, flags: string, use: (descriptor: number) => T): T {
  const descriptor = fs.openSync(path, flags);
  try {
    return use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

function textAt(path: string, { start, length }: Span): string {
  const bytes = Buffer.alloc(length);
  return withFile(path, 'r', (file) => bytes.toString('utf8', 0, fs.readSync(file, bytes, 0, length, start)));
}

/** The file is whole after every entry, so it outlives a kill. */
export class HarWriter implements TraceStore {
  readonly maxBodyMiB = 32;
  readonly #path: string;
  /** Where the tail starts. */
  #end: number | undefined;
  #fault: unknown;

  constructor(path: string) {
    this.#path = path;
  }

  /** A resumed run adds to its trace. */
  begin(isResuming: boolean): void {
    if (this.#end !== undefined) return;
    const path = this.#path;
    try {
      const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
      const head = size > 0 ? textAt(path, { start: 0, length: HEAD.length }) : '';
      if (size > 0 && !path.endsWith('.har') && !/^\s*\{\s*"log"/.test(head))
        throw new Error('it is there already, and is not a HAR file');
      const tail = { start: size - TAIL.length, length: TAIL.length };
      const goesOn = isResuming && head === HEAD && textAt(path, tail) === TAIL;
      fs.mkdirSync(dirname(path), { recursive: true });
      if (!goesOn) fs.writeFileSync(path, HEAD + TAIL, { mode: 0o600 });
      this.#end = goesOn ? tail.start : HEAD.length;
    } catch (error) {
      throw new UsageError(`The trace can't be written to ${path}: ${messageOf(error)}. Name another file.`);
    }
  }

  add(entry: object): void {
    const end = this.#end;
    if (end === undefined || this.#fault) return;
    const bytes = Buffer.from(entryText(JSON.stringify(entry), end === HEAD.length) + TAIL);
    try {
      withFile(this.#path, 'r+', (file) => {
        for (let done = 0; done < bytes.length; ) done += fs.writeSync(file, bytes, done, undefined, end + done);
      });
      this.#end = end + bytes.length - TAIL.length;
    } catch (error) {
      this.#fault = error;
    }
  }

  get problem(): string | undefined {
    return this.#fault ? `The trace in ${this.#path} is not complete: ${messageOf(this.#fault)}.` : undefined;
  }
}

const [QUOTE, BACKSLASH, OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = Buffer.from('"\\{}[]');
/** How many brackets are open around an entry: the file's, the log's and the list's. */
const ENTRY_DEPTH = 3;
const MAX_OUTLINE_BYTES = 64 * 2 ** 20;

/** The file's JSON, with the `[start, length]` of each object at an entry's depth in that object's place. */
async function outlineOf(path: string): Promise<string> {
  const pieces: Buffer[] = [];
  let [offset, depth, start, size] = [0, 0, -1, 0];
  let [isInString, isEscaped] = [false, false];
  const add = (piece: Buffer): void => {
    size += piece.length;
    if (size > MAX_OUTLINE_BYTES) throw new Error('it is not a HAR file, or has millions of entries');
    pieces.push(Buffer.from(piece));
  };
  for await (const chunk of fs.createReadStream(path) as AsyncIterable<Buffer>) {
    let from = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (isEscaped) isEscaped = false;
      else if (byte === QUOTE) isInString = !isInString;
      else if (isInString) isEscaped = byte === BACKSLASH;
      else if (byte === OPEN_OBJECT || byte === OPEN_LIST) {
        if (depth++ !== ENTRY_DEPTH) continue;
        add(chunk.subarray(from, at));
        start = offset + at;
      } else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && --depth === ENTRY_DEPTH) {
        add(Buffer.from(`[${start},${offset + at + 1 - start}]`));
        [start, from] = [-1, at + 1];
      }
    }
    if (start < 0) add(chunk.subarray(from));
    offset += chunk.length;
  }
  return new TextDecoder().decode(Buffer.concat(pieces));
}

/** The parser's own message quotes the text, which may be some other file's secret. */
function parsed(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${what} is not valid JSON, or is cut short`);
  }
}

export function entryAt(path: string, span: Span, what = 'an entry'): HarEntry {
  const { data, error } = harEntry.safeParse(parsed(textAt(path, span), what));
  if (error) throw new Error(`${what} has no valid ${error.issues[0]?.path.join('.') || 'request'}`);
  return data;
}

/** Throws a UsageError if the file is damaged. */
export async function* entriesIn(path: string): AsyncGenerator<[HarEntry, Span]> {
  try {
    const entries: unknown = Object(Object(parsed(await outlineOf(path), 'it')).log).entries;
    if (!Array.isArray(entries)) throw new Error('it has no list at log.entries');
    for (const [index, place] of entries.entries()) {
      if (!Array.isArray(place)) throw new Error(`entry ${index + 1} is not an object`);
      const span = { start: place[0], length: place[1] };
      yield [entryAt(path, span, `entry ${index + 1}`), span];
    }
  } catch (error) {
    throw new UsageError(`${path} can't be replayed: ${messageOf(error)}. Give a HAR file that --trace wrote.`);
  }
}
