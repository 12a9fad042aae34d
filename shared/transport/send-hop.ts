// One hop: a request to one URL, sent again as often as the server's or the proxy's challenges need.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'undici';
import { once } from '../core/once.ts';
import { type Header, header, isNamed, withHeader } from '../request/headers.ts';
import { basicToken } from '../request/login.ts';
import type { HttpRequest } from '../request/request.ts';
import { originOf, targetOf } from '../request/url.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { Connections } from './connections.ts';
import type { Jar } from './cookies.ts';
import type { Cutoff } from './cutoff.ts';
import { HttpFailure } from './failure.ts';
import type { Route } from './route.ts';
import { discard, type Reply, send, type WireRequest } from './undici/wire.ts';

/** What the hops of one attempt share. */
export interface HopContext {
  connections: Connections;
  redactor: Redactor;
  cutoff: Cutoff;
  jar: Jar;
  /** For a trace: the record's place in the input, or that this asks for a token or logs in. */
  record?: number;
  isLogin?: boolean;
}

/** This much is written in one go, before any refusal can come. */
const SMALL_BODY_BYTES = 64 * 1024;

const PAUSE_MS = 250;

const loadHandshake = once(() => import('./challenge/handshake.ts'));

/**
 * undici has no `Expect: 100-continue`. A server that refuses an upload and hangs up breaks our next write, and its
 * challenge is lost with the socket. So an upload that expects a challenge gives the server a moment to send it.
 * One byte goes first, because undici sends the request's head only with some of its body.
 */
async function* pauseForChallenge(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): AsyncGenerator<Uint8Array> {
  let hasPaused = false;
  for await (const chunk of chunks) {
    if (hasPaused || chunk.length === 0) {
      yield chunk;
      continue;
    }
    yield chunk.subarray(0, 1);
    await sleep(PAUSE_MS);
    hasPaused = true;
    yield chunk.subarray(1);
  }
}

function flatten(headers: Header[]): string[] {
  const flat: string[] = [];
  for (const { name, value } of headers) flat.push(name, value);
  return flat;
}

async function* stream<Chunk>(chunks: AsyncIterable<Chunk> | Iterable<Chunk>): AsyncGenerator<Chunk> {
  yield* chunks;
}

const pausingForChallenge = (body: HttpRequest['body']): HttpRequest['body'] =>
  body && body.size > SMALL_BODY_BYTES
    ? { ...body, bytes: undefined, open: () => pauseForChallenge(body.open()) }
    : body;

function wireRequestOf(hop: HttpRequest, path: string, given: Header[], { forwarder }: Route): WireRequest {
  const { url, method, body, chunked, connection } = hop;
  const headers = flatten(given);
  if (forwarder && !given.some(isNamed('host'))) headers.push('Host', url.host);
  // undici chunks a stream unless it is told the length.
  if (body && !body.bytes && !chunked) headers.push('Content-Length', String(body.size));
  return {
    origin: forwarder ? `The proxy ${forwarder.url.origin}` : originOf(url),
    method,
    path: forwarder ? url.origin + path : path,
    headers,
    body: body && (body.bytes && !chunked ? body.bytes : stream(body.open())),
    readTimeout: connection.readTimeout,
    idempotent: hop.idempotent,
  };
}

/** The reply says whether the tunnel opened. Nothing is sent through it. */
async function tryTunnel({ headers, credentials: { login } }: HttpRequest, route: Route): Promise<Reply> {
  const all =
    login?.preemptive && login.type === 'basic'
      ? withHeader(headers, header('Authorization', `Basic ${basicToken(login)}`))
      : headers;
  const sent = all.filter((each) => !isNamed('host')(each) && !(route.isProxied && each.isCredential));
  const { socket, ...head } = await route.askForTunnel(flatten(sent));
  socket.destroy();
  return { ...head, body: stream([]) };
}

export type SendHop = typeof sendHop;

function routeOf({ url, method, body, connection }: HttpRequest, { connections, redactor }: HopContext): Route {
  // Over HTTP/2 undici can't send a body with these.
  const settings = body && (method === 'GET' || method === 'HEAD') ? { ...connection, http2: false } : connection;
  return connections.to(url, settings, redactor);
}

export async function sendHop(hop: HttpRequest, hopContext: HopContext): Promise<Reply> {
  const { url, method, credentials } = hop;
  const route = routeOf(hop, hopContext);
  if (route.isProxied || credentials.login || credentials.signer || method === 'CONNECT' || !hopContext.jar.isEmpty)
    return negotiate(hop, route, hopContext);
  const request = wireRequestOf(hop, targetOf(url, hop.spellings), hop.headers, route);
  const reply = await send(route.pool, request, hopContext.cutoff);
  reply.peer = route.peer?.subject;
  if (reply.headers['set-cookie']) await hopContext.jar.takeFrom(reply.headers, url);
  return reply;
}

/** The hops that need more than one plain send: with a proxy, a password, a signature or cookies. */
async function negotiate(hop: HttpRequest, route: Route, hopContext: HopContext): Promise<Reply> {
  const { url, method, body, credentials } = hop;
  const { connections, cutoff, jar } = hopContext;
  await route.check();
  if (method === 'CONNECT') return tryTunnel(hop, route);

  const path = targetOf(url, hop.spellings);
  const { forwarder } = route;
  const { known } = connections;
  const { Handshake } = await loadHandshake();
  const isSlow = body && (!body.bytes || hop.chunked || body.size > SMALL_BODY_BYTES);
  // A proxy may pass on even a small body after the server has refused its head.
  const isSlowToServer = isSlow || (body && forwarder !== undefined);
  const server = credentials.login && new Handshake(credentials.login, url.origin, known, isSlowToServer);
  const beginWithProxy = () =>
    forwarder?.login && new Handshake(forwarder.login, `proxy ${forwarder.url.origin}`, known, isSlow);
  let proxy = beginWithProxy();
  let client: Client | undefined;
  let isProxySatisfied = false;
  try {
    for (;;) {
      let headers = await jar.addTo(hop);
      if (route.isProxied && !forwarder) headers = headers.filter((each) => !isNamed('proxy-authorization')(each));
      if (credentials.signer) headers = await credentials.signer.sign(hop, headers);
      const isBodyHeld = server?.holdsBodyBack || proxy?.holdsBodyBack;
      const target = { method, uri: path, body: body && !isBodyHeld ? () => body.open() : undefined };
      const toServer = server && (await server.header(target));
      const toProxy = proxy && !isProxySatisfied && (await proxy.header({ ...target, uri: url.origin + path }));
      if (toServer) headers = withHeader(headers, header('Authorization', toServer));
      if (toProxy) headers = withHeader(headers, header('Proxy-Authorization', toProxy));
      if (server?.needsOwnConnection || proxy?.needsOwnConnection) client ??= route.newClient();

      const expectsChallenge = (server && !toServer) || (proxy && !isProxySatisfied && !toProxy);
      const sent = isBodyHeld ? undefined : expectsChallenge ? pausingForChallenge(body) : body;

      const used = client ? route : routeOf(hop, hopContext);
      const wireRequest = {
        ...wireRequestOf({ ...hop, body: sent }, path, headers, route),
        keepOpen: client !== undefined,
      };
      const reply = await send(client ?? used.pool, wireRequest, cutoff);
      reply.peer = used.peer?.subject;
      await jar.takeFrom(reply.headers, url);
      if (reply.status !== 407 && reply.status !== 401) server?.remember();
      // A proxy that refuses a request drops its own connection to the server, and NTLM's challenge with it.
      if (reply.status === 407) server?.rewind();
      // The connection that the proxy had accepted is gone.
      if (isProxySatisfied && reply.status === 407) proxy = beginWithProxy();
      // Once NTLM has proved the connection to the proxy, its last message must not be sent again.
      isProxySatisfied = reply.status !== 407 && proxy?.isMidway === true;
      const isAnswered =
        reply.status === 407
          ? proxy?.answer(reply.headers['proxy-authenticate'])
          : reply.status === 401 && server?.answer(reply.headers['www-authenticate'], used.peer?.raw);
      // Not while this request still needs the nonce: squid refuses counts that arrive out of order.
      if (!isAnswered && reply.status !== 407) proxy?.remember();
      if (!isAnswered && !(isBodyHeld && reply.status < 400)) return reply;
      await discard(reply);
      if (!isAnswered) {
        const message = `${url.origin} asked for NTLM, then answered ${reply.status} before it had the login or the body. Check auth.type.`;
        throw new HttpFailure('auth', message, { sent: true });
      }
    }
  } finally {
    if (client) connections.retire(client);
  }
}
