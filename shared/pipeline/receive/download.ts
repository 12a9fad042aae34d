// `response.as: file`. A download notes its progress on its task as it goes, so every commit of the task holds it.

import { createHash } from 'node:crypto';
import { isFromOutside, messageOf } from '../../core/errors.ts';
import { peek } from '../../core/peek.ts';
import type { HttpRequest } from '../../request/request.ts';
import { mediaTypeOf } from '../../response/media-type.ts';
import { arrivedWhole } from '../../response/read-body.ts';
import { limited, unpacked } from '../../response/unpack.ts';
import { HttpFailure } from '../../transport/failure.ts';
import { firstHeader, type Reply } from '../../transport/undici/wire.ts';
import { defaultFileName, type SavedFile } from '../body-files.ts';
import type { TaskContext } from '../context.ts';
import { resultOf, scopeAfter } from '../result.ts';
import type { Content, PreparedRequest, ReplyHead } from '../stages.ts';
import { type Download, placeOf } from '../task.ts';
import { fileNameIn } from './file-name.ts';
import type { Intake } from './intake.ts';
import { PartWriter, partBytesFor } from './part-writer.ts';
import {
  askingFrom,
  asWhole,
  beginningAs,
  broken,
  fileHeadersOf,
  isUnaskedPart,
  mayBeOnlyRest,
  onlyAPart,
  RANGE_REFUSED,
  rangeIn,
  saysAllHere,
  startsOver,
  validatorOf,
} from './ranges.ts';

const NO_BYTES = Buffer.alloc(0);
/** One part fills while another is sent. */
const PARTS_HELD = 2;

/** Without the first `count` bytes. */
async function* after(count: number, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let left = count;
  for await (const chunk of chunks) {
    if (chunk.length > left) yield chunk.subarray(left);
    left = Math.max(0, left - chunk.length);
  }
}

/** One attempt at a file. */
export class FileReceiver {
  /** It got further than the attempts before it, and the next can go on from there. */
  hasKeptBytes = false;
  /** In place of a 206's head, once the file is whole. */
  wholeReply: ReplyHead | undefined;
  readonly #context: TaskContext;
  readonly #attempt: PreparedRequest;
  readonly #earlier: Download | undefined;
  /** The size of the file, if a worker finished it and died before it could say so. */
  #finishedBytes: number | undefined;

  constructor(context: TaskContext, attempt: PreparedRequest) {
    this.#context = context;
    this.#attempt = attempt;
    this.#earlier = attempt.savedTask.download;
  }

  /** The last byte that we have is asked for again if it may be the file's last, since a range can't be empty. */
  async request(): Promise<HttpRequest> {
    const [earlier, { request }] = [this.#earlier, this.#attempt];
    if (!earlier) return request;
    if (earlier.upload) this.#finishedBytes = await this.#context.files.sizeOf(earlier.name);
    const size = this.#finishedBytes ?? earlier.size;
    return askingFrom(request, size === (this.#finishedBytes ?? earlier.total) ? size - 1 : size, earlier);
  }

  /** Whether the reply is about the file, not an error for the job's rules. */
  takes({ status }: Reply): boolean {
    return (status >= 200 && status < 300) || (RANGE_REFUSED.includes(status) && this.#earlier !== undefined);
  }

  async receive(reply: Reply, intake: Intake): Promise<Content> {
    const isRest = this.#earlier && !startsOver(reply, this.#earlier);
    const file = await (isRest ? this.#goOn(this.#earlier, reply, intake) : this.#begin(reply, intake));
    this.#note(undefined);
    return { bytes: NO_BYTES, file };
  }

  #note(download: Download | undefined): void {
    if (download || this.#attempt.savedTask.download) this.#attempt.savedTask.download = download;
  }

  async #nameFor(reply: Reply): Promise<string> {
    const [context, attempt] = [this.#context, this.#attempt];
    if (!context.job.response.file) return defaultFileName(attempt.task, reply);
    const scope = scopeAfter(attempt, resultOf(context, { attempt, reply }));
    const offered = fileNameIn(firstHeader(reply.headers, 'content-disposition'));
    const isUsable =
      offered !== undefined &&
      !attempt.redactor.finds(String(reply.headers['content-disposition'])) &&
      !attempt.redactor.finds(offered);
    scope.file = { name: isUsable ? offered : await defaultFileName(attempt.task, reply) };
    const name = await context.job.response.file.text({ scope });
    await context.files.reserve(name, `the file of record and page ${placeOf(attempt.task).join('/')}`);
    return name;
  }

  async #begin(reply: Reply, intake: Intake): Promise<SavedFile | undefined> {
    const { job, files } = this.#context;
    this.#note(undefined);
    if (this.#earlier && this.#finishedBytes !== undefined) await files.remove(this.#earlier);
    if (isUnaskedPart(this.#attempt, reply)) throw onlyAPart();
    const { maxSize } = job.response;
    const whole = arrivedWhole(reply, maxSize ?? Number.POSITIVE_INFINITY);
    const { head, all } = whole ? { head: whole, all: whole } : await peek(unpacked(reply, maxSize));
    // With any other status, no body means that there is no file, or none yet.
    if (head.length === 0 && (reply.status !== 200 || this.#attempt.request.method === 'HEAD')) return undefined;
    const name = await this.#nameFor(reply);
    const contentType = mediaTypeOf(reply.headers).essence || undefined;
    // Its progress is not noted, since it may not be the file's start.
    if (this.#earlier && mayBeOnlyRest(reply, this.#earlier))
      return files.save(name, beginningAs(this.#earlier, all instanceof Uint8Array ? [all] : all), contentType);
    if (all instanceof Uint8Array) return files.save(name, all, contentType);
    const validator = head.length > 0 && !reply.arrived?.() && validatorOf(this.#attempt.request, reply);
    const headers = validator && fileHeadersOf(reply.headers, this.#attempt.pager.model.type !== 'none');
    // A task is stored, so it can't hold a secret that the server echoed.
    if (!validator || !headers || this.#attempt.redactor.finds(JSON.stringify(headers)))
      return files.save(name, all, contentType);

    const total = Number(firstHeader(reply.headers, 'content-length')) || undefined;
    const download = { name, contentType, validator, headers, total, partBytes: partBytesFor(total) };
    const hash = createHash('sha256');
    const { size, crc } = await this.#write({ ...download, size: 0, crc: 0, receipts: [] }, all, intake, hash);
    return { name, uri: files.uri(name), size, crc, sha256: hash.digest('hex') };
  }

  async #goOn(earlier: Download, reply: Reply, intake: Intake): Promise<SavedFile> {
    const { job, files } = this.#context;
    const range = rangeIn(reply, earlier);
    // The body broke after its last byte, and no length had said so.
    const isAllHere = saysAllHere(reply, earlier);
    const have = this.#finishedBytes ?? earlier.size;
    const isUsable = range && range.start <= have && (range.end > have || have === range.total);
    if (!isUsable && !isAllHere)
      return this.#startAgain(`The server answered ${reply.status} without the rest of the same file.`);

    async function* rest(): AsyncGenerator<Buffer> {
      if (!range) return reply.drop?.();
      let size = have;
      for await (const chunk of after(have - range.start, reply.body)) {
        size += chunk.length;
        yield chunk;
      }
      // With no total, only a 416 for the next range shows that the file has ended.
      if (size < (range.total ?? Number.POSITIVE_INFINITY)) throw onlyAPart();
    }
    let written: { size: number; crc?: number } = { size: have };
    if (this.#finishedBytes === undefined) {
      const chunks = limited(rest(), job.response.maxSize ?? Number.POSITIVE_INFINITY, have);
      written = await this.#write({ ...earlier, total: range?.total, rangeEnd: range?.end }, chunks, intake).catch(
        (error) => {
          // A worker may have completed the upload, rejected the file and died before it could say so.
          const hasTakenNoPart = this.#attempt.savedTask.download?.receipts === earlier.receipts;
          if (!earlier.upload || !hasTakenNoPart || !isFromOutside(error)) throw error;
          return this.#startAgain(`The saved parts of the download can't be added to: ${messageOf(error)}.`);
        },
      );
    } else reply.drop?.();

    // A hash can't be saved half way, so the file is read back.
    const file = await files.measure(earlier.name);
    if (file.size !== (range ? (range.total ?? range.end) : written.size) || file.crc !== (written.crc ?? file.crc)) {
      await files.remove(file);
      return this.#startAgain('The parts of the download do not add up to the file.');
    }
    this.wholeReply = asWhole(reply, earlier, file.size);
    return file;
  }

  #startAgain(why: string): never {
    this.#note(undefined);
    throw broken(why);
  }

  async #write(
    download: Download,
    chunks: AsyncIterable<Buffer>,
    intake: Intake,
    hash?: ReturnType<typeof createHash>,
  ): Promise<{ size: number; crc: number }> {
    const writer = await PartWriter.open(this.#context.files, download, (saved) => this.#note(saved));
    try {
      for await (const chunk of chunks) {
        await intake.makeRoom(Math.min(download.total ?? writer.heldBytes, download.partBytes), PARTS_HELD);
        hash?.update(chunk);
        await writer.write(chunk);
      }
    } catch (error) {
      const mayGoOn = error instanceof HttpFailure && (error.isNetwork || error.kind === 'stopped');
      await (mayGoOn ? writer.suspend() : writer.sent());
      // A server that ignores Range would otherwise be asked for ever.
      const hasStartedAgain = this.#earlier !== undefined && download.size === 0;
      this.hasKeptBytes = mayGoOn && writer.size > download.size && !hasStartedAgain;
      throw error;
    }
    await writer.end();
    return writer;
  }
}
