// A token or login, and what every way of getting one shares.
import type { Json } from '../../core/json.ts';
import { MIB, MINUTE } from '../../core/units.ts';
import type { Job } from '../../job/index.ts';
import type { Header } from '../../request/headers.ts';
import type { HttpRequest } from '../../request/request.ts';
import { decode } from '../../response/decode.ts';
import { errorBodyOf } from '../../response/error-body.ts';
import { mediaTypeOf } from '../../response/media-type.ts';
import { askedWait, isRateLimited } from '../../response/rate-limit/index.ts';
import { toMemory } from '../../response/read-body.ts';
import type { Grant } from '../../secrets/secret-scope.ts';
import type { StoredCookie } from '../../transport/cookie.ts';
import { Jar } from '../../transport/cookies.ts';
import { Cutoff } from '../../transport/cutoff.ts';
import { exchange } from '../../transport/exchange.ts';
import { HttpFailure } from '../../transport/failure.ts';
import type { ResponseHeaders } from '../../transport/undici/wire.ts';
import type { AuthInput } from '../scheme.ts';
import { reportedError, strayCredentialsIn } from './reply.ts';

export interface TimedGrant extends Grant {
  header?: Header;
  cookies?: StoredCookie[];
  /** Epoch milliseconds. Absent if it lasts until it is refused. */
  renewAt?: number;
}

export type LoginUrl = Job['request']['url'];

/** What a token is got with. */
export interface TokenContext extends AuthInput {
  /** The one that this replaces. */
  last?: TimedGrant;
  /** Call it before making up each request after the first. */
  awaitTurn(url: LoginUrl): Promise<void>;
}

/** A reply may use up the refresh token and still give no access token. */
export interface Issued {
  grant: TimedGrant | Refusal;
  refreshToken?: string;
}

export interface TokenReply {
  status: number;
  headers: ResponseHeaders;
  body: Json;
  bytes: Buffer;
}

const CALL_MS = MINUTE;
const MAX_REPLY_BYTES = 5 * MIB;

/** A minute early, or for a short life, halfway. */
export const renewalOf = (now: number, lifeMs: number): number | undefined =>
  lifeMs > 0 ? now + lifeMs - Math.min(MINUTE, lifeMs / 2) : undefined;

/** Errors that mean "not now". Some servers send them with a 200. */
const TEMPORARY_ERROR = /rate.?limit|too.many.requests|throttl|slow_down|temporarily_unavailable|server_error/i;

/** The server gave no token. It is retried if the server is busy or down, and not before the time that it names. */
export class Refusal extends HttpFailure {
  declare status: number;

  constructor(message: string, { status, headers, body }: Omit<TokenReply, 'bytes'>, now: number) {
    const isNetwork =
      status === 408 ||
      status >= 500 ||
      isRateLimited(status, headers, now, body) ||
      TEMPORARY_ERROR.test(reportedError(body) ?? '');
    super('auth', message, { isNetwork });
    this.status = status;
    const waitMs = isNetwork ? askedWait(status, headers, now, body, true) : 0;
    if (waitMs > 0) this.retryAt = now + waitMs;
  }
}

/** Many requests wait for this one, so no one of them can cut it short. `what` starts its error. */
export async function call(
  { context, requestContext }: TokenContext,
  request: HttpRequest,
  what: string,
  jar?: Jar,
): Promise<TokenReply> {
  const { clock, connections, sendHop } = context;
  const { redactor } = requestContext.secretScope;
  const connection = { ...request.connection, timeout: Math.min(request.connection.timeout, CALL_MS) };
  const cookieJar = jar ?? new Jar('none', redactor, clock.now(), undefined);
  const hopContext = { clock, connections, sendHop, redactor, cutoff: new Cutoff(), jar: cookieJar, isLogin: true };
  const { reply, content, failure } = await exchange({ ...request, connection }, hopContext, (each) =>
    toMemory(each, MAX_REPLY_BYTES),
  );
  if (failure || !reply || !content) {
    const kind = failure?.kind === 'blocked' ? 'blocked' : 'auth';
    const message = redactor.mask(`${what} failed. ${failure?.message}`);
    throw new HttpFailure(kind, message, { isNetwork: failure?.isNetwork === true });
  }
  const type = mediaTypeOf(reply.headers);
  if (reply.status >= 400) {
    for (const [index, value] of strayCredentialsIn(content.bytes.toString()).entries())
      redactor.add(`credential ${index + 1} of a ${reply.status}`, value);
    const { body } = errorBodyOf(content.bytes, type, redactor, 500);
    const message = `${what} was answered ${reply.status}${body === null ? '.' : `: ${JSON.stringify(body)}`}`;
    throw new Refusal(message, { status: reply.status, headers: reply.headers, body }, clock.now());
  }
  // Token endpoints often mislabel their JSON. But a token such as 1e5 is no number.
  const readAs = async (as: 'json' | 'auto'): Promise<Json> => (await decode(content.bytes, type, as)).body;
  const body = await readAs('json')
    .then((json) => (typeof json === 'number' ? readAs('auto') : json))
    .catch(() => readAs('auto'))
    .catch(() => null);
  return { status: reply.status, headers: reply.headers, body, bytes: content.bytes };
}

const PLAIN = {
  encodeUrl: true,
  method: 'GET',
  query: {},
  queryFormat: 'repeat',
  headers: {},
  dateHeader: false,
  chunked: false,
} as const;

/** A job that makes one of `auth`'s own requests, over the same connection settings. */
export const loginJob = (job: Job, request: Partial<Job['request']> & Pick<Job['request'], 'url'>): Job => ({
  ...job,
  request: { ...PLAIN, ...request },
  cookies: { accumulate: 'none' },
  // The scope is already that of the job that wrote `auth`.
  levelsUp: { ...job.levelsUp, auth: 0, connection: Math.max(0, job.levelsUp.connection - job.levelsUp.auth) },
});
