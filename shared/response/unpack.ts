// Undoes Content-Encoding as the bytes arrive, and stops at the size limit, so a compression bomb is never held.
import {
  brotliDecompressSync,
  createBrotliDecompress,
  createGunzip,
  createInflate,
  createInflateRaw,
  gunzipSync,
  type Zlib,
} from 'node:zlib';
import { messageOf, RecordError } from '../core/errors.ts';
import { peek } from '../core/peek.ts';
import { MIB } from '../core/units.ts';
import { HttpFailure } from '../transport/failure.ts';
import type { Reply, ResponseHeaders } from '../transport/undici/wire.ts';
import { decompress } from './formats/decompress.ts';

export const DEFAULT_MAX_SIZE = 50 * 2 ** 20;

/** With no `maxSize`, a file may unpack to this size, or to so many times what was sent. Real data seldom shrinks fiftyfold. */
const ANY_FILE_MIB = 100;
const MAX_RATIO = 200;

/** Each piece is a trip to the thread pool, which takes longer than to unpack zlib's usual 16 KB. */
const IN_LARGE_PIECES = { chunkSize: 128 * 1024 };

const UNPACKERS: Record<string, (packed: AsyncIterable<Buffer>, first: Buffer) => AsyncIterable<Buffer>> = {
  gzip: (packed) => decompress(createGunzip(IN_LARGE_PIECES), packed),
  'x-gzip': (packed) => decompress(createGunzip(IN_LARGE_PIECES), packed),
  br: (packed) => decompress(createBrotliDecompress(IN_LARGE_PIECES), packed),
  async *zstd(packed) {
    yield* (await import('./formats/zstd.ts')).unzstd(packed);
  },
  // Some servers leave out the zlib wrapper, whose first byte names method 8.
  deflate: (packed, first) =>
    decompress((((first[0] ?? 0) & 0x0f) === 8 ? createInflate : createInflateRaw)(IN_LARGE_PIECES), packed),
};

/** A stream would cost more than to unpack a body of this size. It is held before it has room in the budget. */
const MOST_AT_ONCE = 2 * MIB;
/** A body that is packed to over this share of a size will seldom unpack within it. */
const PACKED_SHARE = 1 / 8;
/** Node cuts a buffer of this size from its pool. */
const POOLED_BYTES = 4000;

/** Undefined if it unpacks to over `mostBytes`, or is not sound. A stream then takes it, and says what is wrong. */
export function undoAtOnce(encoding: unknown, packed: Buffer, mostBytes: number): Buffer | undefined {
  const unpack = encoding === 'gzip' ? gunzipSync : encoding === 'br' ? brotliDecompressSync : undefined;
  if (!unpack || packed.length > PACKED_SHARE * mostBytes) return undefined;
  try {
    // gzip ends with its unpacked size, so one buffer will do.
    const size = encoding === 'gzip' ? packed.readUInt32LE(packed.length - 4) : packed.length / PACKED_SHARE;
    if (size > mostBytes) return undefined;
    // With `info`, zlib also tells how much it read.
    const options = { maxOutputLength: mostBytes, chunkSize: Math.max(POOLED_BYTES, size + 1), info: true };
    const { buffer, engine } = unpack(packed, options) as unknown as { buffer: Buffer; engine: Zlib };
    return engine.bytesWritten === packed.length ? buffer : undefined;
  } catch {
    return undefined;
  }
}

export async function* undo(encoding: string, packed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let headBytes = 0;
  const { head, all } = await peek(packed, (chunks) => {
    headBytes += chunks.at(-1)?.length ?? 0;
    return headBytes > PACKED_SHARE * MOST_AT_ONCE;
  });
  const [first] = head;
  if (!first) return;
  const whole = undoAtOnce(encoding, Buffer.concat(head), MOST_AT_ONCE);
  if (whole?.length) return yield whole;
  const unpacker = Object.hasOwn(UNPACKERS, encoding) ? UNPACKERS[encoding] : undefined;
  if (!unpacker)
    throw new RecordError(
      'parse',
      `The body has Content-Encoding "${encoding}". Only gzip, deflate, br and zstd can be read.`,
    );
  try {
    yield* unpacker(all, first);
  } catch (error) {
    if (error instanceof RecordError) throw error;
    const isCut = (error as { code?: string }).code === 'Z_BUF_ERROR';
    const problem = isCut ? 'was cut short' : `can't be unpacked: ${messageOf(error)}`;
    throw new HttpFailure(isCut ? 'network' : 'parse', `The ${encoding} body ${problem}.`, { sent: true });
  }
}

/** `before` is how many bytes of the body came earlier. */
export async function* limited(chunks: AsyncIterable<Buffer>, maxSize: number, before = 0): AsyncGenerator<Buffer> {
  let size = before;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > maxSize)
      throw new RecordError(
        'size',
        `The body is over ${maxSize} bytes. Raise response.maxSize, or stream it with "as: file".`,
      );
    yield chunk;
  }
}

/** Values that servers put in Content-Encoding to say that nothing was done. */
const NOT_PACKED = /^(|identity|none|binary|utf-?8|aws-chunked)$/;

async function* inProportion(
  packed: AsyncIterable<Buffer>,
  unpack: (chunks: AsyncIterable<Buffer>) => AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  let [packedSize, size] = [0, 0];
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of packed) {
      packedSize += chunk.length;
      yield chunk;
    }
  }
  for await (const chunk of unpack(counted())) {
    size += chunk.length;
    if (size > ANY_FILE_MIB * 2 ** 20 && size > MAX_RATIO * packedSize)
      throw new RecordError(
        'size',
        `The body unpacks to over ${ANY_FILE_MIB} MiB, and to over ${MAX_RATIO} times what was sent. If that is expected, set response.maxSize.`,
      );
    yield chunk;
  }
}

export const encodingsOf = (headers: ResponseHeaders): string[] =>
  String(headers['content-encoding'] ?? '')
    .toLowerCase()
    .split(',')
    .map((each) => each.trim())
    .filter((each) => !NOT_PACKED.test(each));

/** With no `maxSize`, only a body that swells out of all proportion is stopped. The limit holds for what `open` gives. */
export function unpacked(
  { headers, body }: Reply,
  maxSize: number | undefined,
  open = (chunks: AsyncIterable<Buffer>) => chunks,
): AsyncIterable<Buffer> {
  const encodings = encodingsOf(headers);
  if (encodings.length > 3) throw new RecordError('parse', 'The body is packed more than three times over.');
  const unpack = (packed: AsyncIterable<Buffer>) =>
    open(encodings.reduceRight((chunks, encoding) => undo(encoding, chunks), packed));
  return maxSize === undefined ? inProportion(body, unpack) : limited(unpack(body), maxSize);
}
