// All that depends on undici's internals. Its version is pinned, and test/transport/undici-internals.test.ts
// fails if another version changes any of them.
import { subscribe } from 'node:diagnostics_channel';
import type { ClientHttp2Session, ClientHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import type * as undici from 'undici';
// @ts-expect-error: only the index has types.
import connect from 'undici/lib/core/connect.js';
// @ts-expect-error
import client from 'undici/lib/dispatcher/client.js';

// undici's index would also load fetch, WebSocket, mocks and caches.
/** Its types don't say that a connector gives the socket at once. */
export const buildConnector: (
  options: undici.buildConnector.BuildOptions,
) => (...given: Parameters<undici.buildConnector.connector>) => Socket = connect;
export const Client: typeof undici.Client = client;

const DIGIT_ONE = 0x31;
/** Of a GOAWAY. */
const NO_ERROR = 0;

/** RFC 9110 lets a server send `100 Continue` unasked. undici drops the connection at that, but passes over a 102. */
export function allowUnaskedContinue(socket: Socket): void {
  const read = socket.read.bind(socket);
  let writtenAtLastRead = -1;
  socket.read = (size) => {
    const chunk: Buffer | null = read(size);
    if (!chunk) return chunk;
    const { bytesWritten } = socket;
    const startsReply = bytesWritten !== writtenAtLastRead;
    writtenAtLastRead = bytesWritten;
    if (startsReply && chunk[9] === DIGIT_ONE && /^HTTP\/1\.[01] 100[ \r]/.test(chunk.toString('latin1', 0, 13)))
      chunk.write('2', 11);
    return chunk;
  };
}

let takeStream: ((stream: ClientHttp2Stream) => void) | undefined;

subscribe('http2.client.stream.created', (message) => {
  takeStream?.((message as { stream: ClientHttp2Stream }).stream);
  takeStream = undefined;
});

/** undici takes a reset HTTP/2 stream for a whole one. It makes a request's stream right after it starts the request. */
export function onNextHttp2Stream(take: (stream: ClientHttp2Stream) => void): void {
  takeStream = take;
}

function hidden<Value>(owner: object | undefined, description: string): Value | undefined {
  const key = owner && Object.getOwnPropertySymbols(owner).find((symbol) => symbol.description === description);
  return key && (owner as Record<symbol, Value>)[key];
}

/**
 * A server retires an HTTP/2 connection with GOAWAY and then answers what it has accepted: nginx does at every
 * 1,000th request. undici drops the connection at once, which would leave that request in doubt.
 * Call this once undici has taken the socket.
 */
export function finishStreamsOnGoAway(socket: Socket): void {
  const session = hidden<ClientHttp2Session>(socket, 'http2Session');
  const context = hidden<{ busy: () => boolean }>(hidden(socket, 'client'), 'http context');
  const [dropConnection] = session?.listeners('goaway') ?? [];
  if (!session || !context || !dropConnection) return;

  session.removeAllListeners('goaway').on('goaway', (code) => {
    // Node closes the session when its streams end. Until then new requests wait, and then take a new connection.
    if (code === NO_ERROR) context.busy = () => true;
    else dropConnection.call(session, code);
  });
}
