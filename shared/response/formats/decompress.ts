// Node's zlib stops at the end of a compressed stream and drops what follows in silence, though that may be more rows.
import type { Transform } from 'node:stream';
import type { Zlib } from 'node:zlib';

export type Decompressor = Transform & Zlib;

/** Zeros fill a block, and a server's template may add white space. */
const PADDING = new Set(Buffer.from('\0\t\n\r '));
/** Some servers put a checksum after raw deflate data. */
const STRAY_BYTES = 4;

/** Resolves once it has taken what it wants of the chunk. One that fails never calls back, but it does close. */
const write = (decompressor: Decompressor, chunk: Uint8Array): Promise<void> =>
  new Promise((resolve) => {
    const done = () => {
      decompressor.off('close', done);
      resolve();
    };
    decompressor.on('close', done).write(chunk, done);
  });

/** One chunk at a time, so that none is written past the stream's end. */
async function feed(decompressor: Decompressor, packed: AsyncIterable<Uint8Array>): Promise<void> {
  let [size, stray] = [0, 0];
  for await (const chunk of packed) {
    if (decompressor.bytesWritten === size && !decompressor.destroyed) await write(decompressor, chunk);
    if (decompressor.destroyed) return;
    size += chunk.length;
    const unread = Math.min(chunk.length, size - decompressor.bytesWritten);
    for (const byte of chunk.subarray(chunk.length - unread)) if (!PADDING.has(byte)) stray++;
    if (stray > STRAY_BYTES) throw Object.assign(new Error('more data follows its end'), { code: 'Z_DATA_ERROR' });
  }
  decompressor.end();
}

/** Throws zlib's errors, and those of `packed` as they are. */
export async function* decompress(
  decompressor: Decompressor,
  packed: AsyncIterable<Uint8Array>,
): AsyncGenerator<Buffer> {
  const fed = feed(decompressor, packed);
  // Once the output has ended, only `fed` tells of an error.
  decompressor.on('error', () => {});
  fed.catch((error) => decompressor.destroy(error));
  try {
    yield* decompressor.iterator({ destroyOnReturn: false });
    await fed;
  } finally {
    decompressor.destroy();
  }
}
