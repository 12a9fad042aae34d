import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { UsageError } from '../../shared/core/errors.ts';
import { readRecords } from '../../shared/input/index.ts';
import { read } from './read.ts';

// Rows of an odd length, so that some block ends inside a character, a CRLF and a quoted cell.
const records = Array.from({ length: 70_000 }, () => ({ a: 'é😀', b: 'x\r\nyz' }));
const files = {
  'in.csv': `a,b\r\n${'é😀,"x\r\nyz" \r\n'.repeat(records.length)}`,
  'in.jsonl': records.map((record) => JSON.stringify(record)).join('\r\n'),
  'in.json': JSON.stringify(records),
};

test.each(Object.entries(files))('%s reads the same however it is chunked or zipped', async (name, text) => {
  for (const entries of [await read(text, name, 4099), await read(gzipSync(text), `${name}.gz`, 1)]) {
    expect(JSON.stringify(entries) === files['in.json']).toBe(true);
  }
});

test.each([
  ['UTF-16', Buffer.from('\uFEFFid\n1\n', 'utf16le'), /not UTF-8.*CSV UTF-8/],
  ['UTF-16 with no mark', Buffer.from('id\n1\n', 'utf16le'), /not UTF-8/],
  ['Windows-1252', Buffer.from('name\nZoë\n', 'latin1'), /not UTF-8.*Windows-1252/],
  ['a character that is cut short', Buffer.from('name\nZoë').subarray(0, -1), /not UTF-8/],
  ['a workbook', Buffer.from('PK\x03\x04\x14\0'), /Excel workbook/],
  ['a web page', '<!DOCTYPE html>\n<p>Sign in', /HTML/],
  ['gzip that is cut short', gzipSync('id\n1\n').subarray(0, -6), /gzip/],
  ['gzip with a gap', Buffer.concat([gzipSync('id\n1\n'), Buffer.alloc(9), gzipSync('2\n')]), /more data follows/],
])('%s is refused, naming the file and the cause', async (_, content, cause) => {
  const error = await read(content, 'staff.csv').catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(/^staff\.csv: /);
  expect(error.message).toMatch(cause);
});

test.each([
  ['plain', (text: string) => Buffer.from(text)],
  ['gzipped', (text: string) => gzipSync(text, { level: 0 })],
])('a %s source is read no further than needed, and is closed', async (_, encode) => {
  let chunks = 0;
  let isClosed = false;
  async function* endless() {
    try {
      for (; ; chunks++) yield encode('{"id":1}\n'.repeat(8000));
    } finally {
      isClosed = true;
    }
  }
  for await (const _batch of readRecords(endless(), 'in.jsonl')) break;
  await expect.poll(() => isClosed, { timeout: 30_000 }).toBe(true);
  expect(chunks).toBeLessThan(10);
});

test("the source's own error is not blamed on the file", async () => {
  const outage = new Error('connection reset');
  for (const start of [Buffer.from('id\n1\n'), gzipSync('1\n'.repeat(100_000), { level: 0 }).subarray(0, 150_000)]) {
    async function* failing() {
      yield start;
      throw outage;
    }
    await expect(Array.fromAsync(readRecords(failing(), 'in.csv'))).rejects.toBe(outage);
  }
});
