// One request on one socket, and its reply.
import type { Dispatcher } from 'undici';
import type { Cutoff } from '../cutoff.ts';
import { failureOf } from '../failure.ts';
import { onNextHttp2Stream } from './internals.ts';
import type { Handler, Pool } from './pool.ts';

/** Lower-case names. A repeated header is a list. */
export type ResponseHeaders = Record<string, string | string[] | undefined>;

export interface Reply {
  status: number;
  statusText: string;
  headers: ResponseHeaders;
  /** Still packed. It throws an HttpFailure if it is cut short; leaving it early closes the socket. */
  body: AsyncIterable<Buffer>;
  /** The same bytes, if they have all come. That spares a small body the cost of a stream. */
  arrived?(): Buffer[] | undefined;
  /** Closes the socket, unless the body is all here. */
  drop?(): void;
  /** The subject of the server's certificate. */
  peer?: string;
}

export interface WireRequest {
  origin: string;
  method: string;
  path: string;
  /** Names and values in turn. */
  headers: string[];
  body: Uint8Array | AsyncIterable<Uint8Array> | undefined;
  /** Keeps the connection after HEAD, or GET with a body, where undici would close it. */
  keepOpen?: boolean;
  readTimeout: number;
  idempotent: boolean;
}

const NOT_WANTED = new Error('the response was not wanted');
const DISCARD_MS = 500;
const PAUSE_AT_BYTES = 256 * 1024;

/** undici's `request` can't tell whether a failed request was ever written, and a POST's fate hangs on that. */
class Receiver implements Handler {
  onAnswered: (() => void) | undefined;
  readonly #request: WireRequest;
  readonly #resolve: (reply: Reply) => void;
  readonly #reject: (error: Error) => void;
  #controller: Dispatcher.DispatchController | undefined;
  #chunks: Buffer[] = [];
  #bytesHeld = 0;
  /** By Content-Length. Over HTTP/2 nothing else checks it. */
  #bytesOwed = 0;
  #stream: { rstCode?: number } | undefined;
  #outcome: 'complete' | Error | undefined;
  #wake: (() => void) | undefined;

  constructor(request: WireRequest, resolve: (reply: Reply) => void, reject: (error: Error) => void) {
    this.#request = request;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  get isRepeatable(): boolean {
    return this.#request.idempotent;
  }

  stop(reason: Error): void {
    if (this.#outcome) return;
    this.#outcome = failureOf(reason, this.#request.origin, this.#controller !== undefined);
    this.#controller?.abort(reason);
    this.#reject(this.#outcome);
    this.#wake?.();
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    if (this.#outcome instanceof Error) controller.abort(this.#outcome);
    // After an HTTP/2 GOAWAY undici may start a request again, and that is for the retry rules to decide.
    else if (this.#controller) controller.abort(new Error('the server closed the connection'));
    else {
      this.#controller = controller;
      onNextHttp2Stream((stream) => {
        this.#stream = stream;
      });
    }
  }

  onResponseStart(_: unknown, status: number, headers: ResponseHeaders, statusText = ''): void {
    // These have no body, whatever their Content-Length says.
    if (status === 204 || status === 304) this.#outcome = 'complete';
    if (this.#request.method !== 'HEAD') this.#bytesOwed = Number(firstHeader(headers, 'content-length')) || 0;
    if (status >= 200)
      this.#resolve({
        status,
        statusText,
        headers,
        body: this,
        arrived: () => (this.#outcome === 'complete' ? this.#chunks : undefined),
        drop: () => this.stop(NOT_WANTED),
        peer: undefined,
      });
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#bytesHeld += chunk.length;
    this.#bytesOwed -= chunk.length;
    if (this.#bytesHeld > PAUSE_AT_BYTES) controller.pause();
    this.#wake?.();
  }

  onResponseEnd(): void {
    if (this.#bytesOwed > 0 || this.#stream?.rstCode)
      this.stop(new Error('it ended the response before the body was complete'));
    this.#outcome ??= 'complete';
    if (this.#outcome === 'complete') this.onAnswered?.();
    this.#wake?.();
  }

  onResponseError(_: unknown, error: Error): void {
    this.stop(error);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    try {
      for (;;) {
        const chunk = this.#chunks.shift();
        if (chunk) {
          this.#bytesHeld -= chunk.length;
          yield chunk;
        } else if (this.#outcome === 'complete') return;
        else if (this.#outcome) throw this.#outcome;
        else if (this.#controller?.paused) this.#controller.resume();
        else
          await new Promise<void>((resolve) => {
            this.#wake = resolve;
          });
      }
    } finally {
      this.stop(NOT_WANTED);
    }
  }
}

const arrivals: (() => void)[] = [];

/** Replies that come in together go through each stage together, which finds its code in the processor's cache. */
function withOthers(settle: () => void): void {
  if (arrivals.push(settle) > 1) return;
  setImmediate(() => {
    for (const each of arrivals.splice(0)) each();
  });
}

export function send(dispatcher: Pick<Pool, 'dispatch'>, request: WireRequest, cutoff: Cutoff): Promise<Reply> {
  const { method, path, headers, body, readTimeout, keepOpen } = request;
  return new Promise((resolve, reject) => {
    const receiver = new Receiver(
      request,
      (reply) => withOthers(() => resolve(reply)),
      (error) => withOthers(() => reject(error)),
    );
    cutoff.onCut((reason) => receiver.stop(reason));
    if (cutoff.reason) return;
    // `idempotent: false` keeps undici from ever sending it again by itself.
    dispatcher.dispatch(
      {
        method,
        path,
        headers,
        body: body as Uint8Array,
        reset: keepOpen ? false : undefined,
        headersTimeout: readTimeout,
        bodyTimeout: readTimeout,
        idempotent: false,
      },
      receiver,
    );
  });
}

/** Reads a short unwanted body to keep its connection, and gives up on a long or slow one. */
export async function discard({ body, drop }: Reply): Promise<void> {
  const timer = setTimeout(() => drop?.(), DISCARD_MS);
  let bytes = 0;
  try {
    for await (const chunk of body) {
      bytes += chunk.length;
      if (bytes > PAUSE_AT_BYTES) return;
    }
  } catch {
    // The reply's head is all that was needed.
  } finally {
    clearTimeout(timer);
  }
}

export const firstHeader = (headers: ResponseHeaders, name: string): string | undefined => {
  const value = headers[name];
  return Array.isArray(value) ? value[0] : value;
};
