// Three passes: settle the columns, write the row groups, and write the footer that describes them.
// Their descriptions grow with the file, so past a limit they are dropped, and the last pass encodes each group again.
import type { Json, JsonObject } from '../core/json.ts';
import { addColumns, cellsOf, fittingRow, fixedColumns, objectsIn, widened } from './columns.ts';
import { storedAs, typesOf } from './declared-types.ts';
import type { Format } from './format.ts';
import type { Table } from './parquet-encoding.ts';

interface ParquetState extends Table {
  /** A row group ends at this much JSON text. */
  groupLength: number;
  /** The rows of the group that isn't full yet. */
  held: string[];
  heldLength: number;
  /** Where the next group is. */
  offset: number;
  groups: number;
  footerBytes: number;
  /** The footer's entries so far, as base64, while there is room for them. */
  kept?: { room: number; entries: string[] };
}

const [SURVEY, DATA] = [0, 1];
const MAGIC = Buffer.from('PAR1');
const GROUP_LENGTH = 8 * 2 ** 20;
/** A missing key takes no text, but does take a cell. */
const GROUP_CELLS = 2 ** 20;
const PARSED_AT_ONCE = 256;
const KEPT_BYTES = 2 * 2 ** 20;

const encoding = () => import('./parquet-encoding.ts');

/** Rows that are parsed a few at a time are garbage while it is still cheap to collect. */
function* parsed(rows: string[]): Generator<JsonObject> {
  for (let at = 0; at < rows.length; at += PARSED_AT_ONCE)
    yield* objectsIn(rows.slice(at, at + PARSED_AT_ONCE).join('\t'));
}

function* cellsIn(columns: string[], rows: string[]): Generator<Json[]> {
  for (const row of parsed(rows)) yield cellsOf(columns, row);
}

function survey(state: ParquetState, rows: string): void {
  const { columns, types, declared = {} } = state;
  const checks = Object.entries(declared).map(([name, type]) => ({ name, store: storedAs(type) }));
  const all = rows.split('\t');
  state.rows += all.length;
  const fits = checks.length === 0 ? fittingRow(columns, types) : undefined;
  for (const row of parsed(fits ? all.filter((text) => !fits.test(text)) : all)) {
    addColumns(columns, row);
    const cells = cellsOf(columns, row);
    for (let at = 0; at < cells.length; at++) types[at] = widened(types[at] ?? 'empty', cells[at] ?? null);
    // An inline error or a masked value may not fit. Its column then takes the type that holds them all.
    for (const { name, store } of checks)
      if (Object.hasOwn(row, name) && row[name] !== null && store(row[name] as Json) === undefined)
        delete declared[name];
  }
}

function inFooter(state: ParquetState, bytes: Uint8Array): Uint8Array {
  state.footerBytes += bytes.length;
  return bytes;
}

function keep(state: ParquetState, entry: Uint8Array): void {
  if (!state.kept) return;
  state.kept.entries.push(Buffer.from(entry).toString('base64'));
  state.kept.room -= entry.length;
  if (state.kept.room < 0) state.kept = undefined;
}

async function endGroup(state: ParquetState, pass: number): Promise<Uint8Array> {
  if (state.held.length === 0) return new Uint8Array();
  const { encodeGroup, footerPieces } = await encoding();
  const rows = cellsIn(state.columns, state.held.splice(0));
  const { bytes, group } = encodeGroup(state, rows, state.offset);
  state.heldLength = 0;
  state.offset += bytes.length;
  const entry = footerPieces(state, state.groups).entryOf(group);
  if (pass !== DATA) return inFooter(state, entry);
  state.groups++;
  keep(state, entry);
  return bytes;
}

export const parquet: Format<ParquetState> = {
  extension: 'parquet',
  contentType: 'application/vnd.apache.parquet',
  readRows: 'is Parquet. Open it with a Parquet reader, or use output.format: jsonl to get rows here.',
  passes: () => 3,
  start: (job) => ({
    columns: fixedColumns(job) ?? [],
    types: [],
    declared: { ...typesOf(job) },
    rows: 0,
    groupLength: GROUP_LENGTH,
    held: [],
    heldLength: 0,
    offset: MAGIC.length,
    groups: 0,
    footerBytes: 0,
    kept: { room: KEPT_BYTES, entries: [] },
  }),
  async *write(state, rows, pass) {
    if (pass === SURVEY) return survey(state, rows);
    if (pass !== DATA && state.kept) return;
    for (const row of rows.split('\t')) {
      state.heldLength += row.length;
      const cells = state.held.push(row) * state.columns.length;
      if (state.heldLength >= state.groupLength || cells >= GROUP_CELLS) yield await endGroup(state, pass);
    }
  },
  async endPass(state, pass) {
    if (pass === SURVEY) {
      addColumns(state.columns, state.declared ?? {});
      // Readers refuse a file that has no column.
      if (state.columns.length === 0) state.columns = ['value'];
      return MAGIC;
    }
    const last = await endGroup(state, pass);
    const { head, tail } = (await encoding()).footerPieces(state, state.groups);
    state.offset = MAGIC.length;
    if (pass === DATA) return Buffer.concat([last, inFooter(state, head)]);
    const entries = state.kept?.entries.map((entry) => inFooter(state, Buffer.from(entry, 'base64'))) ?? [];
    const length = Buffer.alloc(4);
    length.writeUInt32LE(state.footerBytes + tail.length);
    return Buffer.concat([last, ...entries, tail, length, MAGIC]);
  },
};
