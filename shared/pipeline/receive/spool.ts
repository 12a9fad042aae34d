// A large export goes to a work file first. Its rows are made only once it is whole, and off the attempt's clock.
import { createCipheriv, randomBytes } from 'node:crypto';
import { peek } from '../../core/peek.ts';
import { MIB } from '../../core/units.ts';
import { opened } from '../../response/archive.ts';
import { PARSED_BYTES_PER_BYTE } from '../../response/body-budget.ts';
import { withLineLimit } from '../../response/streamed-rows.ts';
import { DEFAULT_MAX_SIZE, unpacked } from '../../response/unpack.ts';
import type { Reply } from '../../transport/undici/wire.ts';
import type { TaskContext } from '../context.ts';
import type { Content, PreparedRequest } from '../stages.ts';
import type { Intake } from './intake.ts';

/** Below this, a work file costs more than it saves. */
const IN_MEMORY_BYTES = 4 * MIB;
/** The rows of so much die young, which costs the collector least. */
const BATCH_BYTES = 64 * 1024;
const START_BYTES = 512 * 1024;

/** Whole lines if it can, since an error may show them, and half a secret would not be masked. */
function startOf(chunks: Buffer[]): Buffer {
  const start = Buffer.concat(chunks, START_BYTES);
  return start.subarray(0, start.lastIndexOf('\n') + 1 || start.length);
}

type Chunks = AsyncIterable<Uint8Array>;

/** A body may echo a credential. Only this attempt reads its file, so the key is never stored. The same call encrypts and decrypts. */
function cipherOfOwn(): (chunks: Chunks) => Chunks {
  const key = randomBytes(16);
  return async function* (chunks) {
    const cipher = createCipheriv('aes-128-ctr', key, Buffer.alloc(16));
    for await (const chunk of chunks) yield cipher.update(chunk);
  };
}

export async function toMemoryOrSpool(
  { job, files }: TaskContext,
  { redactor }: PreparedRequest,
  reply: Reply,
  intake: Intake,
): Promise<Content> {
  const { maxSize } = job.response;
  // Children are held in memory anyway, and a poll's conditions should see all of any body that fits.
  const most = job.then || job.poll ? DEFAULT_MAX_SIZE : IN_MEMORY_BYTES;
  const makeRoom = (bytes: number) => intake.makeRoom(bytes, PARSED_BYTES_PER_BYTE);
  const body = unpacked(reply, maxSize, (chunks) => opened(chunks, maxSize ?? DEFAULT_MAX_SIZE, makeRoom));
  let size = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of withLineLimit(job, body)) {
      size += chunk.length;
      await makeRoom(Math.min(size, most));
      yield chunk;
    }
  }
  const { head, all } = await peek(counted(), () => size > most);
  if (size <= most) return { bytes: Buffer.concat(head) };

  const cipher = redactor.isEmpty ? (chunks: Chunks) => chunks : cipherOfOwn();
  const name = await files.addWork(cipher(all));
  async function* batches(): AsyncGenerator<Uint8Array> {
    for await (const chunk of files.readWork(name, size)) {
      for (let at = 0; at < chunk.length; at += BATCH_BYTES) {
        intake.checkIsWanted();
        yield chunk.subarray(at, at + BATCH_BYTES);
      }
    }
  }
  return { bytes: startOf(head), spool: { size, read: () => cipher(batches()), remove: () => files.removeWork(name) } };
}
