// Takes a reply's body into memory.
import { RecordError } from '../core/errors.ts';
import type { Reply } from '../transport/undici/wire.ts';
import { FREE_BYTES } from './body-budget.ts';
import { undoAtOnce, unpacked } from './unpack.ts';

const joined = (chunks: Buffer[]): Buffer => (chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks));

/** Is told how many bytes are about to be held, and gives a promise if they must wait. */
export type MakeRoom = (bytes: number) => Promise<void> | undefined;

export async function gathered(chunks: AsyncIterable<Buffer>, makeRoom?: MakeRoom): Promise<Buffer> {
  const all: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    await makeRoom?.(size);
    all.push(chunk);
  }
  return joined(all);
}

/** The body, if it is all here and is quick to unpack. */
export function arrivedWhole(reply: Reply, maxSize: number): Buffer | undefined {
  const [encoding, arrived] = [reply.headers['content-encoding'], reply.arrived?.()];
  const bytes = arrived && (encoding ? undoAtOnce(encoding, joined(arrived), FREE_BYTES) : joined(arrived));
  return bytes && bytes.length <= maxSize ? bytes : undefined;
}

/** The body, unpacked. */
export async function toMemory(reply: Reply, maxSize: number, makeRoom?: MakeRoom): Promise<{ bytes: Buffer }> {
  try {
    return { bytes: await gathered(unpacked(reply, maxSize), makeRoom) };
  } catch (error) {
    // An error's status is the answer, whatever became of its body. Part of one could end in half a secret.
    if (error instanceof RecordError && reply.status >= 400) return { bytes: Buffer.alloc(0) };
    throw error;
  }
}
