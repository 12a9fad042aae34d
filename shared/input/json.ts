// Finds where each record of a JSON file starts and ends, so that each is parsed alone. Then one that is malformed,
// too large or too deep fails without taking the file with it, as it would in a streaming parser.
import { appendWithinLimit, type InputEntry, isTooLarge, TOO_LARGE, UnreadableFile } from './entry.ts';
import type { Line } from './lines.ts';
import type { OnRecordStart, Place, RecordStart } from './place.ts';

interface Value extends RecordStart {
  text: string;
}

const isSpace = (char: string) => char === ' ' || char === '\n' || char === '\r' || char === '\t';

class JsonSplitter {
  #line: number;
  /** In the blocks before this one. */
  #characters = 0;
  #previous = '';
  #inArray: boolean;
  #inString = false;
  #escaped = false;
  /** Brackets open within the value. */
  #depth = 0;
  #value: Value | undefined;

  constructor(from: Place | undefined) {
    this.#line = from?.line ?? 1;
    this.#inArray = from?.inArray ?? false;
  }

  /** Gives the values that end in this block. */
  push(block: string): Value[] {
    const values = [];
    let start = 0;
    for (let at = 0; at < block.length; at++) {
      const char = block.charAt(at);
      if (!this.#value && this.#startsValue(char)) {
        this.#value = { text: '', line: this.#line, start: this.#characters + at, inArray: this.#inArray };
        start = at;
      }
      const end = this.#value && this.#endOfValue(char);
      if (this.#value && end) {
        this.#value.text = appendWithinLimit(this.#value.text, block.slice(start, end === 'after' ? at + 1 : at));
        values.push(this.#value);
        this.#value = undefined;
        if (end === 'before' && char === ']') this.#inArray = false;
      }
      if (char === '\r' || (char === '\n' && this.#previous !== '\r')) this.#line++;
      this.#previous = char;
    }
    if (this.#value) this.#value.text = appendWithinLimit(this.#value.text, block.slice(start));
    this.#characters += block.length;
    return values;
  }

  end(): void {
    if (this.#value) {
      throw new UnreadableFile(`the JSON that starts on line ${this.#value.line} never ends. Is the file cut short?`);
    }
    if (this.#inArray) throw new UnreadableFile('the JSON array has no closing "]". Is the file cut short?');
  }

  #startsValue(char: string): boolean {
    if (isSpace(char) || char === ',') return false;
    if (char === (this.#inArray ? ']' : '[')) {
      this.#inArray = !this.#inArray;
      return false;
    }
    if (this.#inArray || char === '{') return true;
    throw this.#unexpected(char);
  }

  #unexpected(char: string): UnreadableFile {
    return new UnreadableFile(
      `line ${this.#line}: unexpected ${JSON.stringify(char)}. JSON input is an array of objects, one object, or an object on each line.`,
    );
  }

  #endOfValue(char: string): 'before' | 'after' | undefined {
    if (this.#inString) this.#followString(char);
    else if (char === '"') this.#inString = true;
    else if (char === '{' || char === '[') this.#depth++;
    // A key outside any object means that the record before it was closed too soon.
    else if (this.#depth === 0 && (char === '}' || char === ':')) throw this.#unexpected(char);
    else if (this.#depth === 0) return char === ',' || char === ']' ? 'before' : undefined;
    else if ((char === '}' || char === ']') && --this.#depth === 0) return 'after';
    return undefined;
  }

  #followString(char: string): void {
    // From here on, there is no telling text from structure.
    if (char === '\n' || char === '\r') throw new UnreadableFile(`line ${this.#line}: a JSON string is not closed.`);
    if (char === '"' && !this.#escaped) this.#inString = false;
    this.#escaped = char === '\\' && !this.#escaped;
  }
}

const toEntry = (json: string, line: number): InputEntry =>
  isTooLarge(json) ? { problem: `line ${line}: ${TOO_LARGE}` } : { json, line };

export async function* readJsonLines(
  batches: AsyncIterable<Line[]>,
  onStart: OnRecordStart,
): AsyncIterable<InputEntry[]> {
  for await (const lines of batches) {
    if (lines[0]) onStart({ start: lines[0].start, line: lines[0].number });
    yield lines.filter(({ text }) => text.trim() !== '').map(({ text, number }) => toEntry(text, number));
  }
}

/** An array of records, one record, or records one after another as `jq` prints them. */
export async function* readJsonValues(
  blocks: AsyncIterable<string>,
  onStart: OnRecordStart,
  from?: Place,
): AsyncIterable<InputEntry[]> {
  const splitter = new JsonSplitter(from);
  for await (const block of blocks) {
    const values = splitter.push(block);
    if (values[0]) onStart(values[0]);
    yield values.map(({ text, line }) => toEntry(text, line));
  }
  splitter.end();
}
