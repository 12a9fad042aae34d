import { expect, test } from 'vitest';
import { parseJob } from '../../shared/job/index.ts';
import { parquet } from '../../shared/output/parquet.ts';
import { readOutput } from '../../shared/sdk/output.ts';
import { runJob } from '../engine/run-job.ts';
import { inTurn } from '../engine/serve.ts';
import { readParquet } from './read-parquet.ts';

async function readBack(body: string, row?: unknown) {
  const api = await inTurn({ headers: { 'content-type': 'application/json' }, body });
  const output = { format: 'parquet', row };
  const { files } = await runJob({ request: { url: api.url }, response: { items: 'body' }, output });
  return readParquet(files.get('rows.parquet'));
}

test.each([
  ['1, null, -2', 'BIGINT', [1n, null, -2n]],
  [
    '1, 9007199254740993, 9223372036854775807, -9223372036854775808',
    'BIGINT',
    [1n, 2n ** 53n + 1n, 2n ** 63n - 1n, -(2n ** 63n)],
  ],
  ['1, 9223372036854775808', 'VARCHAR', ['1', '9223372036854775808']],
  ['1, 2.5, 0.30000000000000004, 1e300', 'DOUBLE', [1, 2.5, 0.1 + 0.2, 1e300]],
  ['1, 0.5, 9007199254740993', 'VARCHAR', ['1', '0.5', '9007199254740993']],
  ['0.5, 0.12345678901234567890123, 1e999', 'VARCHAR', ['0.5', '0.12345678901234567890123', '1e999']],
  ['1e-999', 'VARCHAR', ['1e-999']],
  ['true, null, false', 'BOOLEAN', [true, null, false]],
  ['"", "Zoë\\t😀", "=1", null', 'VARCHAR', ['', 'Zoë\t😀', '=1', null]],
  ['1, "a", true', 'VARCHAR', ['1', 'a', 'true']],
  ['"a", [{"id":9007199254740993}], [], null', 'JSON', ['"a"', '[{"id":9007199254740993}]', '[]', null]],
  [String.raw`"\ud83d", [{"\ude00":"😀\\ud83d"}]`, 'JSON', ['"\ufffd"', '[{"\ufffd":"😀\\\\ud83d"}]']],
  ['null', 'VARCHAR', [null]],
])('rows of %s make a column of %s', async (values, type, cells) => {
  expect(await readBack(`[${values}]`)).toEqual({ columns: [`value ${type}`], rows: cells.map((cell) => [cell]) });
});

test.each([
  ['[]', undefined, ['value VARCHAR'], []],
  ['[{}]', undefined, ['value VARCHAR'], [[null]]],
  ['[]', { b: 'item.b', a: 'item.a' }, ['b VARCHAR', 'a VARCHAR'], []],
  ['[{"a":1,"c":2}]', { b: 'item.b', a: 'item.a' }, ['b VARCHAR', 'a BIGINT'], [[null, 1n]]],
  [
    '[{"a.b":1},{"__proto__":true}]',
    undefined,
    ['a.b BIGINT', '__proto__ BOOLEAN'],
    [
      [1n, null],
      [null, true],
    ],
  ],
])('%s with row %j has the columns %j', async (body, row, columns, rows) => {
  expect(await readBack(body, row)).toEqual({ columns, rows });
});

/** The state goes through JSON between any two calls, as when a merge moves to another process. */
async function merged(rows: string[], batch: number, room: number) {
  const job = parseJob({ request: { url: 'https://api.example.com' } });
  let saved = JSON.stringify({ ...parquet.start(job), groupLength: 2000, kept: { room, entries: [] } });
  let largestState = 0;
  const pieces: any[] = [];
  const resume = async (call) => {
    const state = JSON.parse(saved);
    pieces.push(...(await call(state)));
    saved = JSON.stringify(state);
    largestState = Math.max(largestState, saved.length);
  };
  for (let pass = 0; pass < parquet.passes(job); pass++) {
    for (let at = 0; at < rows.length; at += batch)
      await resume((state) =>
        Array.fromAsync(parquet.write(state, rows.slice(at, at + batch).join('\t'), pass, undefined as never)),
      );
    await resume(async (state) => [await parquet.endPass(state, pass)]);
  }
  return { bytes: Buffer.concat(pieces), largestState };
}

test.each([600, 650, 700, 7000])(
  '%i rows give the same bytes wherever the merge is resumed, and with no room to keep the footer',
  async (count) => {
    const idOf = (n: number) => 2n ** 62n + BigInt(n);
    const last = count - 1;
    const rows = Array.from(
      { length: count },
      (_, n) => `{"id":${idOf(n)},"kind":"k${n % 3}","n":${n === last ? '0.5,"late":true' : n}}`,
    );
    const [whole, resumed] = [await merged(rows, count, 1e6), await merged(rows, 7, 500)];
    expect(resumed.bytes.equals(whole.bytes)).toBe(true);
    expect(resumed.largestState).toBeLessThan(4000);
    expect((await readParquet(resumed.bytes)).rows).toEqual(
      rows.map((_, n) => [idOf(n), `k${n % 3}`, ...(n === last ? [0.5, true] : [n, null])]),
    );
    const groups = await readParquet(resumed.bytes, 'SELECT num_row_groups FROM parquet_file_metadata($1)');
    expect(groups.rows[0][0]).toBeGreaterThan(count / 50);
    // A filter skips groups by their statistics, so those must be right too.
    const found = await readParquet(
      resumed.bytes,
      `SELECT n FROM read_parquet($1) WHERE id = ${idOf(301)} AND kind = 'k1'`,
    );
    expect(found.rows).toEqual([[301]]);
  },
);

test('a run that merges over many invocations, and uploads in parts, writes the same file', async () => {
  const api = await inTurn(({ path }) => ({ json: { path, list: [1] } }));
  const job = { request: { url: `${api.url}/{{ record.n }}` }, output: { format: 'parquet', row: 'body' } };
  const records = Array.from({ length: 6 }, (_, n) => ({ n }));
  const atOnce = await runJob(job, { records });
  const sizes = { commitBytes: 1, inlineBytes: 40, mergeBlock: 40, uploadPart: 100 };
  const hopping = await runJob(job, { records, hop: true, sizes });
  expect(hopping.everything).toContain('"held":["{');
  expect(hopping.files.get('rows.parquet')).toEqual(atOnce.files.get('rows.parquet'));
  expect((await readParquet(hopping.files.get('rows.parquet'))).rows).toEqual(records.map(({ n }) => [`/${n}`, '[1]']));
});

test("the client says what to do with a file that it can't read as rows", async () => {
  const notice: any = { output: { rows: 's3://bucket/rows.parquet' } };
  await expect(Array.fromAsync(readOutput(notice, 'rows', undefined as never))).rejects.toThrow(/Parquet reader/);
});
