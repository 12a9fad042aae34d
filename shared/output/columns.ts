// How rows of any shape are laid out as a table.
import { compareNumber } from 'lossless-json';
import { isExactNumber, isObject, type Json, type JsonObject, ownValue, parseOwnJson } from '../core/json.ts';
import { Expression } from '../expression/expression.ts';
import type { Job } from '../job/index.ts';
import { modelsOf } from '../job/paging-models.ts';

/** A spreadsheet's limit. Rows that are keyed by data would otherwise make a table without bound. */
const MAX_COLUMNS = 16_384;
const OVERFLOW = '_more';

/** The keys of the job's `row` map, if that is what every row has. */
export function fixedColumns({ output: { row, emit, errors, flatten }, paging, then }: Job): string[] | undefined {
  if (then) return emit || errors !== 'separate' ? undefined : fixedColumns(then);
  const isCombined = modelsOf(paging).some(({ combine }) => combine);
  return row && !(row instanceof Expression) && !isCombined && !flatten ? Object.keys(row) : undefined;
}

/** A row that is not an object has one column, `value`. */
export const objectsIn = (rows: string): JsonObject[] =>
  parseOwnJson<Json[]>(`[${rows.replaceAll('\t', ',')}]`).map((row) => (isObject(row) ? row : { value: row }));

const knownPlaces = new WeakMap<string[], Map<string, number>>();

function placesOf(columns: string[]): Map<string, number> {
  const places = knownPlaces.get(columns) ?? new Map(columns.map((name, at) => [name, at]));
  knownPlaces.set(columns, places);
  return places;
}

export function addColumns(columns: string[], row: JsonObject): void {
  const places = placesOf(columns);
  for (const key of Object.keys(row)) {
    if (places.has(key) || columns.length === MAX_COLUMNS) continue;
    const name = columns.length === MAX_COLUMNS - 1 ? OVERFLOW : key;
    places.set(name, columns.push(name) - 1);
  }
}

/** Looking for a key that a row lacks is slow, so a wide table's cells are filled from the row's own keys. */
const MOST_LOOKED_UP = 100;

export function cellsOf(columns: string[], row: JsonObject): Json[] {
  if (columns.length <= MOST_LOOKED_UP) return columns.map((name) => (ownValue(row, name) ?? null) as Json);
  const [places, isFull] = [placesOf(columns), columns.length === MAX_COLUMNS];
  const cells = new Array<Json>(columns.length).fill(null);
  const rest: [string, Json][] = [];
  for (const key in row) {
    const at = isFull && key === OVERFLOW ? undefined : places.get(key);
    if (at === undefined) rest.push([key, row[key] as Json]);
    else cells[at] = row[key] as Json;
  }
  if (isFull) cells[MAX_COLUMNS - 1] = rest.length > 0 ? Object.fromEntries(rest) : null;
  return cells;
}

// The narrowest type that holds every value of a column without losing a digit.
/** An `integer` fits in a double too, and a `long` only in 64 bits. */
export type ColumnType = 'empty' | 'boolean' | 'integer' | 'long' | 'double' | 'text' | 'json';

const fitsDouble = (digits: string): boolean =>
  Number.isFinite(Number(digits)) && compareNumber(String(Number(digits)), digits) === 0;

function typeOfDigits(digits: string): ColumnType {
  if (!/^-?\d+$/.test(digits)) return fitsDouble(digits) ? 'double' : 'text';
  return digits.length <= 20 && BigInt.asIntN(64, BigInt(digits)) === BigInt(digits) ? 'long' : 'text';
}

function typeOf(value: Json): ColumnType {
  if (value === null) return 'empty';
  if (typeof value === 'string') return 'text';
  if (typeof value === 'boolean') return 'boolean';
  if (typeof value === 'number') return Number.isSafeInteger(value) ? 'integer' : 'double';
  return isExactNumber(value) ? typeOfDigits(value.rawJSON) : 'json';
}

/** The column's type once it also holds `value`. */
export function widened(type: ColumnType, value: Json): ColumnType {
  const other = typeOf(value);
  if (other === type || other === 'empty') return type;
  if (type === 'empty') return other;
  const both = [type, other];
  if (both.includes('json')) return 'json';
  return (both.includes('integer') && both.find((each) => each === 'long' || each === 'double')) || 'text';
}

const SHORT_INTEGER = String.raw`-?\d{1,15}`;
/** Values that plainly leave a type as it is. The count of escapes bounds the engine's stack. */
const FITTING: Partial<Record<ColumnType, string>> = {
  empty: 'null',
  boolean: 'true|false|null',
  integer: `${SHORT_INTEGER}|null`,
  long: `${SHORT_INTEGER}|null`,
  double: String.raw`-?[\d.]{1,14}|null`,
  text: String.raw`"[^"\\]*(?:\\.[^"\\]*){0,100}"|null`,
};
const MOST_IN_PATTERN = { columns: 200, nameLength: 100 };

/** Matches the JSON of a row that adds no column and widens no type. That takes far less time than parsing it. */
export function fittingRow(columns: string[], types: ColumnType[]): RegExp | undefined {
  const isSimple = (name: string, at: number) =>
    name.length <= MOST_IN_PATTERN.nameLength && FITTING[types[at] ?? 'empty'];
  if (columns.length > MOST_IN_PATTERN.columns || !columns.every(isSimple)) return undefined;
  const members = columns.map(
    (name, at) => `${JSON.stringify(name).replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')}:(?:${FITTING[types[at] ?? 'empty']})`,
  );
  return new RegExp(`^\\{${members.join(',')}\\}$`);
}
