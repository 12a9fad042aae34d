// Makes a HAR entry of each hop as it ends, with secrets masked.
import { Readable } from 'node:stream';
import { SINCE_PREFIX } from '../../contracts/stack.ts';
import { messageOf } from '../../core/errors.ts';
import { objectOrText, textOf } from '../../core/json.ts';
import type { Ledger, Secrets } from '../../core/ports.ts';
import { isArchive, opened } from '../../response/archive.ts';
import { gathered } from '../../response/read-body.ts';
import { limited, unpacked } from '../../response/unpack.ts';
import type { HttpFailure } from '../../transport/failure.ts';
import { type SendHop, sendHop } from '../../transport/send-hop.ts';
import type { Reply } from '../../transport/undici/wire.ts';
import {
  type HarEntry,
  keptRowsNote,
  missingSecretNote,
  type Recording,
  runNote,
  secretNote,
  stateNote,
} from './format.ts';
import { Masker, shapeOf } from './mask.ts';

/** How many of the largest bodies may be arriving at once. */
const MOST_HELD = 4;
const NOT_WHOLE = 'it was not read to its end';
const UNMASKABLE = 'it holds a secret in a form that cannot be masked';

/** The packed bytes, or why they were not kept. */
type Received = Buffer[] | string;

/** Where a runtime keeps a trace's entries. */
export interface TraceStore {
  readonly maxBodyMiB: number;
  /** It takes no more entries. */
  readonly isFull?: boolean;
  /** Why entries are missing, if any are. */
  readonly problem: string | undefined;
  begin?(isResuming: boolean): void;
  /** Never throws, since the request that it tells of has been carried out. */
  add(entry: object): void;
}

async function contentOf(reply: Reply, received: Received, masker: Masker, maxMiB: number) {
  const maxBytes = maxMiB * 2 ** 20;
  if (typeof received === 'string') return { size: 0, _omitted: received };
  try {
    const bytes = await gathered(unpacked({ ...reply, body: Readable.from(received) }, maxBytes));
    const inside = isArchive(bytes) && gathered(limited(opened([bytes], maxBytes), maxBytes));
    // An archive that doesn't open as one file, such as a workbook, is kept as it is.
    const hidesSecret = inside && masker.finds(await inside.catch(() => bytes));
    return { size: bytes.length, ...((!hidesSecret && masker.body(bytes)) || { _omitted: UNMASKABLE }) };
  } catch {
    return { size: 0, _omitted: `it can't be unpacked within ${maxMiB} MiB` };
  }
}

async function responseOf(reply: Reply | undefined, received: Received, masker: Masker, maxMiB: number) {
  const headers = masker.responseHeaders(reply?.headers ?? {});
  const headerNamed = (wanted: string): string => headers.find(({ name }) => name === wanted)?.value ?? '';
  return {
    status: reply?.status ?? 0,
    statusText: masker.text(reply?.statusText ?? ''),
    ...UNMEASURED,
    headers,
    content: {
      mimeType: headerNamed('content-type'),
      ...(reply ? await contentOf(reply, received, masker, maxMiB) : { size: 0 }),
    },
    redirectURL: headerNamed('location'),
  };
}

/** HAR requires these. Cookies are in the headers, masked. */
const UNMEASURED = { httpVersion: '', cookies: [], headersSize: -1, bodySize: -1 };

const queryOf = (url: string) =>
  [...new URLSearchParams(url.replace(/^[^?]*/, ''))].map(([name, value]) => ({ name, value }));

function failureIn(error: unknown, masker: Masker): HarEntry['_failure'] {
  const { kind = 'network', sent = false, isNetwork = false } = error as Partial<HttpFailure>;
  return { kind, message: masker.text(messageOf(error)), sent, isNetwork };
}

export class Trace implements Recording {
  readonly isReplay = false;
  readonly #store: TraceStore;
  readonly #maxBodyBytes: number;
  readonly #remembered = new Set<string>();
  readonly #secretsNoted = new Set<string>();
  readonly #rowsNoted = new Set<string>();
  /** For each reply whose body has not ended, the way to write it now. */
  readonly #open = new Map<(received: Received) => Promise<void>, { isRead: boolean }>();
  #notes: Record<string, string> | undefined;
  #heldBytes = 0;
  #lack: string | undefined;

  constructor(store: TraceStore) {
    this.#store = store;
    this.#maxBodyBytes = store.maxBodyMiB * 2 ** 20;
  }

  begin(isResuming: boolean): void {
    this.#store.begin?.(isResuming);
  }

  async flush(): Promise<string | undefined> {
    for (const [write, { isRead }] of this.#open) if (!isRead) await write(NOT_WHOLE);
    return this.#store.problem ?? this.#lack;
  }

  /** Those that no entry has yet. */
  takeNotes(): HarEntry['_notes'] {
    const notes = this.#notes;
    this.#notes = undefined;
    return notes;
  }

  #note(name: string, text: string): void {
    this.#notes ??= {};
    this.#notes[name] ??= text;
  }

  secrets(real: Secrets): Secrets {
    const read: Secrets['read'] = async (name, options) => {
      const secret = await real.read(name, options);
      if (this.#secretsNoted.has(name)) return secret;
      this.#secretsNoted.add(name);
      if (secret) this.#note(secretNote(name), textOf(shapeOf(objectOrText(secret.text))));
      else this.#note(missingSecretNote(name), '');
      return secret;
    };
    return { ...real, read };
  }

  async *keptRows(name: string, real: AsyncIterable<string>): AsyncIterable<string> {
    const isFirst = this.#rowsNoted.size < this.#rowsNoted.add(name).size;
    let text = '';
    for await (const line of real) {
      if (isFirst && text.length <= this.#maxBodyBytes) text += `${line}\n`;
      yield line;
    }
    if (text.length > this.#maxBodyBytes)
      this.#lack = `The trace has only the first ${this.#store.maxBodyMiB} MiB of a parent stream's kept rows.`;
    if (text) this.#note(keptRowsNote(name), text);
  }

  environment(state: Ledger): ReturnType<Recording['environment']> {
    const read: Ledger['read'] = async (key) => {
      const item = await state.read(key);
      if (item && key.startsWith(SINCE_PREFIX)) this.#note(stateNote(key), item.text);
      return item;
    };
    return {
      state: { read, write: (...given) => state.write(...given) },
      sendHop: this.#sendHop,
      shownRun: (run, job) => {
        this.#note(runNote(job), JSON.stringify(run));
        return run;
      },
    };
  }

  readonly #sendHop: SendHop = async (hop, context) => {
    if (this.#store.isFull) return sendHop(hop, context);
    const masker = new Masker(hop, context, this.#remembered);
    const request = await masker.request();
    const startedAt = Date.now();
    let reply: Reply | undefined;
    let wait: number | undefined;
    const write = async (received: Received, error?: unknown): Promise<void> => {
      if (!this.#open.delete(write)) return;
      const time = Date.now() - startedAt;
      const response = await responseOf(reply, received, masker, this.#store.maxBodyMiB);
      this.#store.add({
        startedDateTime: new Date(startedAt).toISOString(),
        time,
        request: { ...request, ...UNMEASURED, queryString: queryOf(request.url) },
        response,
        cache: {},
        timings: { send: 0, wait: wait ?? time, receive: time - (wait ?? time) },
        _record: context.record,
        _failure: error === undefined ? undefined : failureIn(error, masker),
        _notes: this.takeNotes(),
      });
    };
    const use = { isRead: true };
    this.#open.set(write, use);
    try {
      reply = await sendHop(hop, context);
    } catch (error) {
      await write(NOT_WHOLE, error);
      throw error;
    }
    wait = Date.now() - startedAt;
    const arrived = reply.arrived?.();
    if (!arrived) {
      use.isRead = false;
      return { ...reply, arrived: undefined, body: this.#copied(reply.body, use, write) };
    }
    await write([...arrived]);
    return reply;
  };

  /** Passes a body on, and writes its entry when it ends. Part of a body could end in half a secret, so none is kept. */
  async *#copied(
    body: Reply['body'],
    use: { isRead: boolean },
    write: (received: Received, error?: unknown) => Promise<void>,
  ): AsyncGenerator<Buffer> {
    use.isRead = true;
    let kept: Buffer[] | undefined = [];
    let bytes = 0;
    try {
      for await (const chunk of body) {
        if (kept && bytes + chunk.length <= this.#maxBodyBytes && this.#heldBytes < MOST_HELD * this.#maxBodyBytes) {
          kept.push(chunk);
          bytes += chunk.length;
          this.#heldBytes += chunk.length;
        } else {
          this.#heldBytes -= bytes;
          [kept, bytes] = [undefined, 0];
        }
        yield chunk;
      }
      await write(kept ?? `it is over ${this.#store.maxBodyMiB} MiB, or came together with other large ones`);
    } catch (error) {
      await write(NOT_WHOLE, error);
      throw error;
    } finally {
      this.#heldBytes -= bytes;
      await write(NOT_WHOLE);
    }
  }
}
