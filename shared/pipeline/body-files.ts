// Where bodies go that are not kept in memory: the run's `files/` folder, and its work files.

import { createHash, randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import { RecordError } from '../core/errors.ts';
import type { Blobs, Bytes } from '../core/ports.ts';
import { loadMimeTypes } from '../request/body/content-type.ts';
import { mediaTypeOf } from '../response/media-type.ts';
import type { Reply } from '../transport/undici/wire.ts';
import type { SavedRows } from './outcome.ts';
import { placeOf, type Task } from './task.ts';

export interface SavedFile {
  name: string;
  uri: string;
  size: number;
  sha256: string;
  crc: number;
}

const MAX_NAME_BYTES = 200;
const FOLDER = 'a folder';

function checkName(name: string): void {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for.
  if (name.split('/').some((part) => /^\.{0,2}$|[\\\x00-\x1f\x7f]/.test(part))) {
    throw new RecordError(
      'blocked',
      `response.file gives ${JSON.stringify(name)}, which is not a plain path under files/.`,
    );
  }
  if (Buffer.byteLength(flatten(name)) > MAX_NAME_BYTES) {
    throw new RecordError('input', `response.file gives a name of more than ${MAX_NAME_BYTES} bytes.`);
  }
}

const flatten = (name: string): string => name.replace(/[%/]/g, encodeURIComponent);

export async function defaultFileName(task: Task, { headers }: Pick<Reply, 'headers'>): Promise<string> {
  const { extension } = await loadMimeTypes();
  return `${placeOf(task).join('-')}.${extension(mediaTypeOf(headers).essence) || 'bin'}`;
}

export type RowBatches = AsyncIterable<readonly string[]> | Iterable<readonly string[]>;

/** Saves rows that follow those in a task's output. They count only once its outcome is committed. */
export type SaveRows = (task: Task, batches: RowBatches) => Promise<SavedRows['parts']>;

/** For a preview, which keeps nothing. */
const dropRows: SaveRows = async (_task, batches) => {
  for await (const _ of batches);
  return [];
};

class Measure {
  readonly #hash = createHash('sha256');
  #size = 0;
  #crc = 0;

  add(chunk: Uint8Array): Uint8Array {
    this.#hash.update(chunk);
    this.#crc = crc32(chunk, this.#crc);
    this.#size += chunk.length;
    return chunk;
  }

  async *through(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) yield this.add(chunk);
  }

  end(): Omit<SavedFile, 'name' | 'uri'> {
    return { size: this.#size, crc: this.#crc, sha256: this.#hash.digest('hex') };
  }
}

export class BodyFiles {
  readonly saveRows: SaveRows;
  readonly #blobs: Blobs;
  readonly #folder: string;
  readonly #markers: () => string;

  /** `markers` gives the work folder in which chosen names are reserved, and unfinished bodies are kept. */
  constructor(blobs: Blobs, folder: string, markers: () => string, saveRows = dropRows) {
    this.saveRows = saveRows;
    this.#blobs = blobs;
    this.#folder = folder;
    this.#markers = markers;
  }

  /** Keeps a name that the job chose for one record and page, through any retry or takeover. */
  async reserve(name: string, owner: string): Promise<void> {
    checkName(name);
    const parts = name.split('/');
    for (let depth = 1; depth <= parts.length; depth++) {
      const path = parts.slice(0, depth).join('/');
      const [marker, wanted] = [this.#markers() + flatten(path), depth < parts.length ? FOLDER : owner];
      if (await this.#blobs.create(marker, Buffer.from(wanted))) continue;
      const holder = await text(this.#blobs.read(marker));
      if (holder !== wanted)
        throw new RecordError('input', `response.file gives "${name}", but "${path}" is already ${holder}.`);
    }
  }

  uri(name: string): string {
    return this.#blobs.uri(this.#folder + name);
  }

  put(name: string, body: Bytes, contentType: string | undefined): Promise<void> {
    return this.#blobs.put(this.#folder + name, body, contentType);
  }

  async save(name: string, body: Bytes, contentType: string | undefined): Promise<SavedFile> {
    const measure = new Measure();
    await this.put(name, body instanceof Uint8Array ? measure.add(body) : measure.through(body), contentType);
    return { name, uri: this.uri(name), ...measure.end() };
  }

  /** Reads a file through. */
  async measure(name: string): Promise<SavedFile> {
    const measure = new Measure();
    for await (const chunk of this.#blobs.read(this.#folder + name)) measure.add(chunk);
    return { name, uri: this.uri(name), ...measure.end() };
  }

  async sizeOf(name: string): Promise<number | undefined> {
    return (await this.#blobs.describe(this.#folder + name))?.size;
  }

  remove({ name }: Pick<SavedFile, 'name'>): Promise<void> {
    return this.#blobs.remove(this.#folder + name);
  }

  /** Removes any earlier file, so that one of this name shows that the upload was completed. */
  async beginUpload(name: string, contentType = 'application/octet-stream'): Promise<string> {
    await this.remove({ name });
    return this.#blobs.beginUpload(this.#folder + name, contentType);
  }

  uploadPart(name: string, upload: string, part: Parameters<Blobs['uploadPart']>[2]): Promise<string> {
    return this.#blobs.uploadPart(this.#folder + name, upload, part);
  }

  completeUpload(name: string, upload: string, receipts: string[]): Promise<void> {
    return this.#blobs.completeUpload(this.#folder + name, upload, receipts);
  }

  /** Gives the name of a new work file, which lasts until the run ends. */
  async addWork(body: Bytes): Promise<string> {
    const name = randomUUID();
    await this.#blobs.put(this.#markers() + name, body);
    return name;
  }

  /** With its `size`, a disk gives it in larger blocks. */
  readWork(name: string, size?: number): AsyncIterable<Uint8Array> {
    return this.#blobs.read(this.#markers() + name, size ? { range: { start: 0, length: size } } : undefined);
  }

  removeWork(name: string): Promise<void> {
    return this.#blobs.remove(this.#markers() + name);
  }
}
