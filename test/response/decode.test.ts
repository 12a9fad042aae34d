import { brotliCompressSync, constants, deflateRawSync, deflateSync, gzipSync, zstdCompressSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { runJob } from '../engine/run-job.ts';
import { inTurn } from '../engine/serve.ts';

async function fetched(reply: object, response = {}) {
  const api = await inTurn(reply);
  const { rows, errors } = await runJob({ request: { url: api.url }, response, retry: false });
  return errors[0]?.error.kind ?? rows[0].body;
}

const checked = (text: string | Buffer) => zstdCompressSync(text, { params: { [constants.ZSTD_c_checksumFlag]: 1 } });
const damaged = (bytes: Buffer) => Buffer.from(bytes.toString('latin1').replace('text', 'test'), 'latin1');
const SKIPPABLE_FRAME = Buffer.from([0x53, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 1, 2]);

test.each([
  ['auto', 'text/plain; charset=windows-1252', Buffer.from([0x80, 0xe9]), '€é'],
  ['auto', 'text/plain; charset="Shift_JIS"', Buffer.from([0x93, 0xfa]), '日'],
  [
    'auto',
    'text/xml',
    Buffer.from('<?xml version="1.0" encoding="latin1"?><é/>', 'latin1'),
    expect.stringContaining('<é/>'),
  ],
  ['text', 'text/html', Buffer.from('<meta charset=latin1>é', 'latin1'), '<meta charset=latin1>é'],
  ['auto', 'text/html', Buffer.from([0xe9]), 'parse'],
  ['auto', 'application/json', '\uFEFF[1]', [1]],
  ['auto', 'text/plain; charset=utf-16', Buffer.from('\uFEFFé', 'utf16le').swap16(), 'é'],
  ['auto', 'text/plain', Buffer.from([0xe9]), 'parse'],
  ['auto', 'text/plain; charset=klingon', 'a', 'parse'],
  ['auto', 'application/pdf; charset=utf-8', 'a', 'YQ=='],
  ['json', 'text/html', '{"a":1}', { a: 1 }],
  ['jsonl', 'text/plain', '1\r\n\r\n{"a":2}', [1, { a: 2 }]],
  ['jsonl', 'text/plain', '1\n{', 'parse'],
  [
    'csv',
    'text/csv',
    'a;b\r\n1,5;"x;y"\r\n2;z',
    [
      { a: '1,5', b: 'x;y' },
      { a: '2', b: 'z' },
    ],
  ],
  ['csv', 'text/csv', 'a,b\n1,2\n3,4,5\n6,7', 'parse'],
  ['base64', 'application/json', '1', 'MQ=='],
])('as: %s reads %s', async (as, type, body, expected) => {
  expect(await fetched({ headers: { 'content-type': type }, body }, { as })).toEqual(expected);
});

test.each([
  ['deflate', deflateSync('text'), 'text'],
  ['deflate', deflateRawSync('text'), 'text'],
  ['GZIP, br', brotliCompressSync(gzipSync('text')), 'text'],
  ['zstd', zstdCompressSync('text'.repeat(99_999)), 'text'.repeat(99_999)],
  ['zstd', Buffer.concat([zstdCompressSync('one'), zstdCompressSync('two')]), 'onetwo'],
  ['zstd', zstdCompressSync('text'.repeat(9)).subarray(0, -2), 'network'],
  [
    'zstd',
    Buffer.concat([checked('text'.repeat(99_999)), SKIPPABLE_FRAME, checked(''), checked('s')]),
    `${'text'.repeat(99_999)}s`,
  ],
  ['zstd', damaged(checked('text')), 'parse'],
  ['zstd', Buffer.concat([checked('one'), damaged(checked('text'))]), 'parse'],
  ['zstd', checked('text').subarray(0, -4), 'network'],
  // It declares two bytes, and has one.
  ['zstd', Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, 2, 9, 0, 0, 65]), 'parse'],
  ['zstd', 'not packed at all, only text', 'parse'],
  ['zstd', zstdCompressSync(Buffer.alloc(2 ** 24)), 'size'],
  // One byte, under a window of 64 MiB.
  ['zstd', Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 16 << 3, 9, 0, 0, 65]), 'parse'],
  ['gzip', '', null],
  ['gzip', gzipSync(''), null],
  ['gzip', Buffer.concat([gzipSync('one'), gzipSync('two')]), 'onetwo'],
  ['gzip', gzipSync('text'.repeat(99_999)), 'text'.repeat(99_999)],
  ['gzip', gzipSync('text'.repeat(9999), { level: 0 }), 'text'.repeat(9999)],
  ['gzip', gzipSync('text').subarray(0, -4), 'network'],
  ['gzip', Buffer.concat([gzipSync('text'.repeat(99_999)), gzipSync('s')]), `${'text'.repeat(99_999)}s`],
  ['br', brotliCompressSync('text'.repeat(99_999)), 'text'.repeat(99_999)],
  ['br', brotliCompressSync('text'.repeat(9)).subarray(0, -2), 'network'],
  ['gzip', Buffer.concat([gzipSync('one'), Buffer.alloc(99_999)]), 'one'],
  ['gzip', Buffer.concat([gzipSync('one'), Buffer.alloc(2), gzipSync('two')]), 'parse'],
  ['gzip', Buffer.concat([gzipSync('one'), Buffer.alloc(99_999), gzipSync('two')]), 'parse'],
  ['deflate', Buffer.concat([deflateSync('one'), deflateSync('two')]), 'parse'],
  ['deflate', deflateSync('one').subarray(2), 'one'],
  ['br', Buffer.concat([brotliCompressSync('one'), brotliCompressSync('two')]), 'parse'],
  ['br', Buffer.concat([brotliCompressSync('one'), Buffer.from('\r\n'.repeat(9))]), 'one'],
  ['gzip', 'text', 'parse'],
  ['compress', 'text', 'parse'],
  ['gzip, gzip', gzipSync(gzipSync(Buffer.alloc(2 ** 24))), 'size'],
])('Content-Encoding: %s (%#)', async (encoding, body, expected) => {
  expect(await fetched({ headers: { 'content-encoding': encoding }, body }, { as: 'text', maxSize: '1MB' })).toEqual(
    expected,
  );
});

test('a small packed body is held to maxSize', async () => {
  const reply = { headers: { 'content-encoding': 'gzip' }, body: gzipSync('text'.repeat(1000)) };
  expect(await fetched(reply, { as: 'text', maxSize: '1kB' })).toBe('size');
});

test('a packed error body is unpacked, and a 304 may state a length', async () => {
  const api = await inTurn({
    status: 400,
    headers: { 'content-encoding': 'gzip', 'content-type': 'application/json' },
    body: gzipSync('[1]'),
  });
  expect((await runJob({ request: { url: api.url } })).errors).toMatchObject([{ status: 400, body: [1] }]);
  expect(await fetched({ status: 304, headers: { 'content-length': 10 } })).toBeNull();
});
