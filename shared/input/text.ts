// From a file's bytes to its text.
import { createGunzip } from 'node:zlib';
import { messageOf } from '../core/errors.ts';
import { peek } from '../core/peek.ts';
import { decompress } from '../response/formats/decompress.ts';
import { UnreadableFile } from './entry.ts';
import type { Place, TextOffsets } from './place.ts';

const BLOCK_BYTES = 64 * 1024;
const BYTE_ORDER_MARK = '\ufeff';
const GZIP = '1f8b';
const OLD_EXCEL = 'd0cf11e0';
const NOT_UTF8 =
  'it is not UTF-8 text. Excel\'s "Unicode Text" is UTF-16 and its plain "CSV" is often Windows-1252: ' +
  'save it as "CSV UTF-8", or convert it with iconv.';

/** Blocks of one size make all that follows independent of how the bytes arrived. */
async function* inBlocks(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let block = Buffer.allocUnsafe(BLOCK_BYTES);
  let filled = 0;
  for await (const chunk of bytes) {
    for (let taken = 0; taken < chunk.length; ) {
      const piece = chunk.subarray(taken, taken + BLOCK_BYTES - filled);
      block.set(piece, filled);
      taken += piece.length;
      filled += piece.length;
      if (filled < BLOCK_BYTES) continue;
      yield block;
      block = Buffer.allocUnsafe(BLOCK_BYTES);
      filled = 0;
    }
  }
  if (filled > 0) yield block.subarray(0, filled);
}

async function* gunzip(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  try {
    yield* decompress(createGunzip(), bytes);
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
    throw new UnreadableFile(`its gzip data is damaged or cut short (${messageOf(error)}).`);
  }
}

async function* skipBytes(bytes: AsyncIterable<Uint8Array>, count: number): AsyncGenerator<Uint8Array> {
  let left = count;
  for await (const chunk of bytes) {
    if (left < chunk.length) yield chunk.subarray(left);
    left = Math.max(0, left - chunk.length);
  }
}

/** Gzip can only be inflated from its start. */
export const firstByteFor = ({ byte, isGzip }: Place): number => (isGzip ? 0 : byte);

/** With `from`, gives the text from that place on, and `bytes` must begin at `firstByteFor(from)`. */
export async function* readText(
  bytes: AsyncIterable<Uint8Array>,
  offsets: TextOffsets,
  from?: Place,
): AsyncGenerator<string> {
  const blocks = inBlocks(bytes);
  const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
  let [byte, start] = [from?.byte ?? 0, -(from?.characters ?? 0)];
  try {
    const { head, all } = await peek(blocks);
    const signature = from ? '' : (head[0]?.toString('hex', 0, 4) ?? '');
    if (signature === OLD_EXCEL)
      throw new UnreadableFile(
        'it is an Excel workbook in the old .xls format, or one with a password. Save it as .xlsx, with no password.',
      );
    offsets.isGzip = from?.isGzip ?? signature.startsWith(GZIP);
    for await (const block of offsets.isGzip ? inBlocks(skipBytes(gunzip(all), byte)) : all) {
      // Text has no NULs, but UTF-16 without a byte-order mark is full of them and may be valid UTF-8.
      if (block.includes(0)) throw new UnreadableFile(`it has NUL bytes, so ${NOT_UTF8}`);
      const decoded = decoder.decode(block, { stream: true });
      const text = byte === 0 && decoded.startsWith(BYTE_ORDER_MARK) ? decoded.slice(1) : decoded;
      offsets.addBlock(byte, start);
      yield start < 0 ? text.slice(-start) : text;
      byte += Buffer.byteLength(decoded);
      start += text.length;
    }
    decoder.decode();
  } catch (error) {
    const isUndecodable = (error as NodeJS.ErrnoException).code === 'ERR_ENCODING_INVALID_ENCODED_DATA';
    throw isUndecodable ? new UnreadableFile(NOT_UTF8) : error;
  } finally {
    await blocks.return(undefined);
  }
}
