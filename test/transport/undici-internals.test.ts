// Each test names something that shared/transport/undici/internals.ts assumes of undici.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { constants, createServer } from 'node:http2';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import * as undici from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { Cutoff } from '../../shared/transport/cutoff.ts';
import {
  allowUnaskedContinue,
  buildConnector,
  Client,
  finishStreamsOnGoAway,
} from '../../shared/transport/undici/internals.ts';
import { send } from '../../shared/transport/undici/wire.ts';
import { inTurn } from '../engine/serve.ts';

/** The body of one POST, or why it failed. `before` and `after` get the socket around undici's taking it. */
async function post(port: number, { before, after }: any = {}) {
  const origin = `http://127.0.0.1:${port}`;
  const client = new Client(origin, {
    connect(_, callback) {
      const socket = connect(port, '127.0.0.1', () => {
        before?.(socket);
        callback(null, socket);
        after?.(socket);
      });
    },
  });
  onTestFinished(() => client.destroy());
  const request = { origin, method: 'POST', path: '/', headers: [], body: undefined, readTimeout: 30_000 };
  return send(client, { ...request, idempotent: false }, new Cutoff())
    .then(({ body }) => buffer(body))
    .then(String, ({ message }) => `failed: ${message}`);
}

const asHttp2 = (socket: any) => Object.assign(socket, { alpnProtocol: 'h2' });

async function serveHttp2(onStream: (stream: any) => void) {
  const server = createServer().on('stream', (stream) => onStream(stream.on('error', () => {}).resume()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as any).port;
}

test('undici is pinned to the version that is installed', () => {
  const read = (path: string) => JSON.parse(readFileSync(path, 'utf8'));
  const { dependencies, devDependencies } = read('package.json');
  expect({ ...dependencies, ...devDependencies }.undici).toBe(read('node_modules/undici/package.json').version);
});

test("the files that we import are undici's Client and buildConnector", () => {
  expect(Client, 'undici has moved Client from lib/dispatcher/client.js').toBe(undici.Client);
  expect(buildConnector, 'undici has moved buildConnector from lib/core/connect.js').toBe(undici.buildConnector);
});

test('undici needs help with an unasked 100 Continue, and takes it', async () => {
  const { port } = await inTurn((_, response) => {
    response.writeContinue();
    return { body: 'whole' };
  });
  expect(await post(port), 'undici now passes over a 100: remove allowUnaskedContinue').toMatch(/^failed/);
  const helped = await post(port, { before: allowUnaskedContinue });
  expect(helped, 'undici no longer reads with socket.read(), or no longer passes over a 102').toBe('whole');
});

test('undici needs help to finish a stream after GOAWAY, and takes it', async () => {
  const port = await serveHttp2((stream) => {
    stream.session.goaway(constants.NGHTTP2_NO_ERROR, stream.id);
    // Once the ping is answered, the client has read the GOAWAY.
    stream.session.ping((error) => {
      if (error || stream.destroyed) return;
      stream.respond();
      stream.end('whole');
    });
  });
  const alone = await post(port, { before: asHttp2 });
  expect(alone, 'undici now finishes streams after GOAWAY: remove finishStreamsOnGoAway').toMatch(/^failed/);
  const helped = await post(port, { before: asHttp2, after: finishStreamsOnGoAway });
  expect(helped, 'undici has changed its "http2Session", "client" or "http context" symbol').toBe('whole');
});

test('a reset HTTP/2 stream is seen, because undici makes it right after onRequestStart', async () => {
  const port = await serveHttp2((stream) => {
    stream.respond({}, { waitForTrailers: true });
    // Inside the ping's own callback, Node would end the body in good order.
    const reset = () => setImmediate(() => stream.close(constants.NGHTTP2_CANCEL));
    stream.write('half', () => stream.session.ping(reset));
  });
  const outcome = await post(port, { before: asHttp2 });
  expect(outcome, 'onNextHttp2Stream no longer gets the stream').toContain('before the body was complete');
});
