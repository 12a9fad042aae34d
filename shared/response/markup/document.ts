// What a parsed XML or HTML body gives. Nothing can interrupt that work, so a run does it in another process: see `index.ts`.
import { type Json, type JsonObject, MAX_NESTING } from '../../core/json.ts';

export interface MarkupDocument {
  /** XML: the document's object form. HTML: the text. */
  body(): Json;
  /** One for each match of `xpath`. With `fields` and no `xpath`, the root is the one match. */
  items(): Json[];
  /** For `$xpath()`: text, a number or a boolean. Nodes are read as a field's are. */
  xpath(path: string): Json;
  warnings: string[];
  /** The document lives in WebAssembly memory, which the garbage collector doesn't count. */
  dispose(): void;
}

export const TOO_DEEP = `it is nested more than ${MAX_NESTING} levels deep`;

export const oneOrList = (values: Json[]): Json => (values.length > 1 ? values : (values[0] ?? null));

/** One item for each match. */
export function itemsOf<Match>(matches: Match[], readers: [name: string, read: (match: Match) => Json][]): Json[] {
  // Unlike assignment to an empty object, this makes `__proto__` an ordinary key.
  const blank: JsonObject = Object.fromEntries(readers.map(([name]) => [name, null]));
  const fields = readers.map(([name, read]) => ({ name, read }));
  return matches.map((match) => {
    const item = { ...blank };
    for (const { name, read } of fields) item[name] = read(match);
    return item;
  });
}
