// One attempt: the request, its redirects, and the reading of the last reply, under one time limit.
import { asRecordError, isFromOutside, RecordError } from '../core/errors.ts';
import type { Clock } from '../core/ports.ts';
import { withHeader } from '../request/headers.ts';
import { pairsOf, withPairs, withParameter } from '../request/query.ts';
import type { HttpRequest } from '../request/request.ts';
import { withoutIdentity } from '../request/tls/settings.ts';
import { originOf, parseUrl } from '../request/url.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { failureOf, HttpFailure } from './failure.ts';
import type { HopContext, SendHop } from './send-hop.ts';
import { discard, firstHeader, type Reply } from './undici/wire.ts';

/** Where a server that has carried out a request sent us to GET its result. */
export interface ResultLink<Url = URL> {
  readonly url: Url;
  /** How many redirects led there. */
  readonly followed: number;
  /** One of them came from an origin that had no credentials, so the GET has none either. */
  readonly hasLeftOrigin?: true;
}

export interface Exchange<Content> {
  /** The last reply's head, if one came. */
  reply?: Omit<Reply, 'body'>;
  /** Where that reply came from, after redirects. */
  url: URL;
  content?: Content;
  failure?: HttpFailure;
  /** The server carried out the request, so starting over would do it twice. */
  resultLink?: ResultLink;
  /** False if it was refused here, before anything was sent. */
  attempted: boolean;
}

const MAX_GRACE_MS = 1000;

/** A timer that is late shows that this process was busy. An answer that came meanwhile gets time to be read. */
function afterPendingReads(clock: Clock, ms: number, callback: () => void): () => void {
  const dueAt = clock.now() + ms;
  let cancel = clock.after(ms, () => {
    const graceMs = Math.min(clock.now() - dueAt, MAX_GRACE_MS);
    if (graceMs >= 1) cancel = clock.after(graceMs, callback);
    else callback();
  });
  return () => cancel();
}

/** Stops the attempt's clock until `wait` is over. */
export type Untimed = (wait: Promise<void>) => Promise<void>;

/** The request that an exchange begins with. */
export const startOf = (first: HttpRequest, from: ResultLink | undefined): HttpRequest =>
  from ? { ...asGet(first, from.url), hasLeftOrigin: from.hasLeftOrigin } : first;

/**
 * `read` takes in the last reply's body. Failures of the request come back in the result, and all else is thrown.
 * With `from`, which an earlier exchange gave, `first` is not sent again and the exchange starts at that GET.
 */
export async function exchange<Content>(
  first: HttpRequest,
  hopContext: HopContext & { sendHop: SendHop; clock: Clock },
  read: (reply: Reply, untimed: Untimed) => Content | Promise<Content>,
  from?: ResultLink,
): Promise<Exchange<Content>> {
  const { timeout } = first.connection;
  const timeUp = (): void =>
    hopContext.cutoff.cut(
      new HttpFailure('timeout', `The attempt took longer than connection.timeout (${timeout / 1000} s).`),
    );
  const { clock } = hopContext;
  let dueAt = clock.now() + timeout;
  let cancelTimer = afterPendingReads(clock, timeout, timeUp);
  const untimed: Untimed = async (wait) => {
    const leftMs = Math.max(0, dueAt - clock.now());
    cancelTimer();
    await wait;
    dueAt = clock.now() + leftMs;
    cancelTimer = afterPendingReads(clock, leftMs, timeUp);
  };
  const result: Exchange<Content> = { url: first.url, resultLink: from, attempted: false };
  let reply: Reply | undefined;
  try {
    for (let request = startOf(first, from), followed = from?.followed ?? 0; ; followed++) {
      const hop = hopOf(request, hopContext.redactor);
      result.url = hop.url;
      result.reply = undefined;
      reply = result.reply = await hopContext.sendHop(hop, hopContext);
      result.attempted = true;
      const next = redirectOf(request, reply, followed);
      if (!next) {
        result.content = await read(reply, untimed);
        return result;
      }
      // Another origin must not choose which of the job's own URLs gets its credentials.
      request = hop.hasCredentials ? next : { ...next, hasLeftOrigin: true };
      const isGetThatActs = reply.status === 303 && hop.method === 'GET' && !hop.idempotent;
      // Only the first is kept. A later redirect may lead to a URL that soon expires, and can be asked for again.
      if (request.method !== hop.method || isGetThatActs)
        result.resultLink ??= { url: request.url, followed: followed + 1, hasLeftOrigin: request.hasLeftOrigin };
      await discard(reply);
    }
  } catch (error) {
    if (isFromOutside(error)) throw error;
    if (reply) await discard(reply);
    const failure =
      error instanceof HttpFailure ? error : failureOf(asRecordError(error, 'input'), '', result.reply !== undefined);
    return { ...result, failure, attempted: result.attempted || !['blocked', 'input'].includes(failure.kind) };
  } finally {
    cancelTimer();
  }
}

function withCredentials(request: HttpRequest, isJobOrigin: boolean): HttpRequest {
  const { header, query } = request.credentials;
  if (isJobOrigin && !header && !query) return request;
  const hop = { ...request };
  if (!isJobOrigin) hop.headers = hop.headers.filter(({ name }) => !/^host$/i.test(name));
  if (header) hop.headers = withHeader(hop.headers, header);
  if (query && hop.url.searchParams.get(query.name) !== query.value) {
    hop.url = withParameter(hop.url, query.name, pairsOf({ [query.name]: query.value }));
  }
  return hop;
}

function withoutCredentials(request: HttpRequest, redactor: Redactor): HttpRequest {
  // A server may copy our query, key and all, into a link to somewhere else.
  const url = withPairs(request.url, (pairs) =>
    pairs.filter((pair) => !redactor.findsKey(pair.slice(pair.indexOf('=') + 1))),
  );
  const holder = request.body?.holdsSecret ? 'body' : redactor.findsKey(url.origin + url.pathname) ? 'URL' : undefined;
  if (holder) {
    throw new RecordError(
      'blocked',
      `The server sent this request on to ${url.origin}, but its ${holder} holds a secret that is for ${request.jobOrigin}. If it may go there, list that in connection.forwardAuthTo.`,
    );
  }
  return {
    ...request,
    url,
    hasCredentials: false,
    credentials: {},
    headers: request.headers.filter(({ isCredential }) => !isCredential),
    connection: { ...request.connection, tls: withoutIdentity(request.connection.tls) },
  };
}

/** What of a request may go to the URL that it has reached. */
export function hopOf(request: HttpRequest, redactor: Redactor): HttpRequest {
  const { url, jobOrigin, connection } = request;
  if (connection.httpsOnly && url.protocol !== 'https:') {
    throw new RecordError('blocked', `${url.origin} is plain HTTP, and connection.httpsOnly is set.`);
  }
  const isJobOrigin = originOf(url) === jobOrigin;
  const isTrusted = !request.hasLeftOrigin && (isJobOrigin || request.forwardsAuthTo(url));
  return isTrusted ? withCredentials(request, isJobOrigin) : withoutCredentials(request, redactor);
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const ONLY_READS = new Set(['GET', 'HEAD', 'OPTIONS']);

/** Node reads header bytes as Latin-1, and a Location that isn't ASCII is UTF-8. */
export const escapeHighBytes = (text: string): string =>
  text.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);

/** The request that `reply` asks for, after `followed` redirects. Undefined if the reply is the answer. */
function redirectOf(request: HttpRequest, { status, headers }: Reply, followed: number): HttpRequest | undefined {
  if (status < 300 || status > 399) return undefined;
  const { method, connection } = request;
  if (connection.redirects === 'manual') return undefined;
  const location = firstHeader(headers, 'location');
  const refuse = (why: string): never => {
    throw new RecordError(
      'redirect',
      `The server answered ${method} with a ${status} to ${location ?? 'nowhere'}. ${why}`,
    );
  };
  if (connection.redirects === 0 || location === undefined || !REDIRECTS.has(status)) {
    return ONLY_READS.has(method)
      ? undefined
      : refuse('It was not followed, so the request may not have been carried out.');
  }
  if (followed >= connection.redirects)
    refuse(`That is more than the ${connection.redirects} that connection.redirects allows.`);
  if (status === 301 && method === 'POST')
    refuse('Following it would lose the body. Put the new address in request.url.');
  const url = parseUrl(escapeHighBytes(location), request.url) ?? refuse('That is not an http or https URL.');
  const becomesGet = (status === 303 && method !== 'HEAD') || (status === 302 && method === 'POST');
  return becomesGet ? asGet(request, url) : { ...request, url };
}

function asGet(request: HttpRequest, url: URL): HttpRequest {
  const kept = request.headers.filter(({ name }) => !/^content-/i.test(name));
  return { ...request, url, method: 'GET', body: undefined, headers: kept };
}
