// The pieces of a Parquet file, each made on its own, since the library's writer can't go on in another process.
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { type Json, textOf } from '../core/json.ts';
import type { DeclaredType } from '../job/schema/output.ts';
import type { ColumnType } from './columns.ts';
import { digitsOf, storedAs, storedJson } from './declared-types.ts';

type RowGroup = ParquetWriter['row_groups'][number];

export interface Table {
  columns: string[];
  types: ColumnType[];
  /** By column, what `output.types` says. It counts before `types`. */
  declared?: Record<string, DeclaredType>;
  rows: number;
}

const TEXT = { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } } as const;
/** With a `converted_type`, the library would hold a buffer for each of a column's texts. The footer still has one. */
const UNCONVERTED_TEXT = { type: TEXT.type, logical_type: TEXT.logical_type };

interface Storage {
  element: Omit<SchemaElement, 'name'>;
  convert(value: Json): unknown;
}

const STORED_AS: Record<ColumnType, Storage> = {
  empty: { element: TEXT, convert: textOf },
  boolean: { element: { type: 'BOOLEAN' }, convert: Boolean },
  integer: { element: { type: 'INT64' }, convert: (value) => BigInt(value as number) },
  long: { element: { type: 'INT64' }, convert: (value) => BigInt(textOf(value)) },
  double: {
    element: { type: 'DOUBLE' },
    convert: (value) => Number(typeof value === 'number' ? value : textOf(value)),
  },
  text: { element: TEXT, convert: textOf },
  json: {
    element: { type: 'BYTE_ARRAY', converted_type: 'JSON', logical_type: { type: 'JSON' } },
    convert: storedJson,
  },
};

function elementOf(type: DeclaredType): Storage['element'] {
  if (type === 'string') return TEXT;
  if (type === 'number') return STORED_AS.double.element;
  if (type === 'integer' || type === 'boolean' || type === 'json') return STORED_AS[type].element;
  if (type === 'date') return { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } };
  if (type === 'timestamp') {
    const logical = { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' } as const;
    return { type: 'INT64', converted_type: 'TIMESTAMP_MICROS', logical_type: logical };
  }
  const digits = digitsOf(type);
  const size =
    digits.precision <= 18
      ? ({ type: 'INT64' } as const)
      : ({ type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 } as const);
  return { ...size, ...digits, converted_type: 'DECIMAL', logical_type: { type: 'DECIMAL', ...digits } };
}

const storagesOf = ({ columns, types, declared = {} }: Table): Storage[] =>
  columns.map((name, at) => {
    const type = Object.hasOwn(declared, name) && declared[name];
    return type ? { element: elementOf(type), convert: storedAs(type) } : STORED_AS[types[at] ?? 'empty'];
  });

const schemaOf = (columns: string[], elements: Storage['element'][]): SchemaElement[] => [
  { name: 'root', num_children: columns.length },
  ...columns.map((name, at) => ({
    name,
    repetition_type: 'OPTIONAL' as const,
    ...elements[at],
  })),
];

/** `rows` hold a cell for each column. `offset` is where in the file the bytes will be. */
export function encodeGroup(
  table: Table,
  rows: Iterable<Json[]>,
  offset: number,
): { bytes: Uint8Array; group: RowGroup } {
  const [{ columns }, storages] = [table, storagesOf(table)];
  const writer = new ByteWriter();
  // The library's own JSON would round long numbers, so it is given ours as text.
  const elements = storages.map(({ element }) => (element.type === 'BYTE_ARRAY' ? UNCONVERTED_TEXT : element));
  const file = new ParquetWriter({ writer, schema: schemaOf(columns, elements) });
  // This drops the mark that it has begun its file with.
  Object.assign(writer, { index: 0, offset });
  const converters = storages.map(({ convert }) => convert);
  const columnData = columns.map((name) => ({ name, offsetIndex: false, data: [] as unknown[] }));
  let count = 0;
  for (const cells of rows) {
    for (let at = 0; at < columns.length; at++) {
      const cell = cells[at] ?? null;
      columnData[at]?.data.push(cell === null ? null : converters[at]?.(cell));
    }
    count++;
  }
  file.write({ columnData, rowGroupSize: count });
  return { bytes: writer.getBytes(), group: file.row_groups[0] as RowGroup };
}

function footerOf(table: Table, groups: RowGroup[]): Uint8Array {
  const schema = schemaOf(
    table.columns,
    storagesOf(table).map(({ element }) => element),
  );
  const writer = new ByteWriter();
  const about = { version: 2, created_by: 'fetchline', metadata_length: 0 };
  writeMetadata(writer, { ...about, schema, num_rows: BigInt(table.rows), row_groups: groups });
  // Without the length that follows it.
  return writer.getBytes().subarray(0, -4);
}

/** A list of structs, in Thrift's compact protocol. */
function listHeader(length: number): Uint8Array {
  const writer = new ByteWriter();
  writer.appendUint8((Math.min(length, 15) << 4) | 0x0c);
  if (length >= 15) writer.appendVarInt(length);
  return writer.getBytes();
}

/** The footer is its `head`, an entry for each row group, and its `tail`. */
export function footerPieces(
  table: Table,
  groups: number,
): { head: Uint8Array; entryOf(group: RowGroup): Uint8Array; tail: Uint8Array } {
  const withNone = footerOf(table, []);
  const withOne = footerOf(table, [{ columns: [], total_byte_size: 0n, num_rows: 0n }]);
  const listAt = withNone.findIndex((byte, at) => byte !== withOne[at]);
  const tail = withNone.subarray(listAt + 1);
  return {
    head: Buffer.concat([withNone.subarray(0, listAt), listHeader(groups)]),
    entryOf: (group) => footerOf(table, [group]).subarray(listAt + 1, -tail.length),
    tail,
  };
}
