// A job and a record become a request.
import { matchesHost } from '../core/hosts.ts';
import { type Scope, scopeAbove } from '../expression/expression.ts';
import { Setting, settle } from '../expression/setting.ts';
import type { Filling } from '../expression/template.ts';
import type { Job } from '../job/index.ts';
import { baseOf, type RequestBase } from './base.ts';
import { assertProxyMaySee } from './connection-settings.ts';
import type { RequestContext } from './context.ts';
import type { Header } from './headers.ts';
import { type Login, takeLogin } from './login.ts';
import { parametersIn, patchQuery, type RequestPatch } from './patch.ts';
import { nameOf, pairsOf, withPairs, withParameter } from './query.ts';
import { jobUrl, joinUrl, originOf, parseUrl, type Spellings, spellingsIn } from './url.ts';

export interface HttpRequest extends Omit<RequestBase, 'hosts' | 'queryFormat' | 'encodeUrl'> {
  url: URL;
  spellings: Spellings | undefined;
  credentials: Credentials;
  secretsUsed: ReadonlySet<string>;
  /** The origin of the job's own URL, which its credentials are for. A next page may be elsewhere. */
  jobOrigin: string;
  forwardsAuthTo(url: URL): boolean;
  /** False for a hop to an origin that may not have them. */
  hasCredentials: boolean;
  /** A redirect has taken it to another origin, so it has lost its credentials for good. */
  hasLeftOrigin?: true;
}

/** What a request carries to prove who sends it. The transport adds them to each hop that may have them. */
export interface Credentials {
  header?: Header;
  query?: { name: string; value: string };
  login?: Login;
  signer?: {
    /** How its Authorization header starts, for a dry run to show. */
    scheme: string;
    /** Gives `headers` with the signature added. */
    sign(hop: HttpRequest, headers: Header[]): Promise<Header[]>;
  };
}

export interface CredentialSource {
  /** `url` is the job's own. Without this function, a login in that URL is used. */
  credentials?(filling: Filling, url: URL): Credentials | Promise<Credentials>;
}

const hasQuery = ({ query }: Job['request']): boolean => query instanceof Setting || Object.keys(query).length > 0;

/** Throws if a secret in it may not go where it is headed. */
export async function buildRequest(
  job: Job,
  scope: Scope,
  requestContext: RequestContext,
  auth: CredentialSource,
  patch: RequestPatch = {},
): Promise<HttpRequest> {
  const { request } = job;
  const { secretScope } = requestContext;
  const secretsUsed = new Set<string>(secretScope.grant?.secretNames);
  const filling = secretScope.filling(scope, secretsUsed);
  const base = await baseOf(job, scope, requestContext, patch, secretsUsed);
  const { method, headers, body, chunked, cookieLines, accumulate, idempotent, connection } = base;

  const ownText = joinUrl(request.url, await request.url.texts(filling));
  const own = jobUrl(ownText);
  const login = takeLogin(own, 'request.url', secretScope.redactor);
  const isOwnUrl = !patch.url && !patch.overlay && !hasQuery(request) && base.encodeUrl;
  const page = isOwnUrl ? undefined : await pageUrl(request, patch, base, filling, own, ownText);
  const url = page?.url ?? own;

  const credentials: Credentials = auth.credentials
    ? await auth.credentials(secretScope.filling(scopeAbove(scope, job.levelsUp.auth), secretsUsed), own)
    : { login };

  secretScope.assertMayGo(secretsUsed, own);
  assertProxyMaySee(secretsUsed, connection, requestContext);
  for (const host of base.hosts)
    secretScope.assertMayGo(secretsUsed, parseUrl(`${own.protocol}//${host}`) ?? new URL('http://invalid'));
  return {
    method,
    url: patch.parameters ? parametersIn('query', patch, method).reduce(patchQuery, url) : url,
    spellings: page?.spellings,
    jobOrigin: originOf(own),
    headers,
    body,
    chunked,
    credentials,
    hasCredentials: true,
    secretsUsed,
    cookieLines,
    accumulate,
    forwardsAuthTo: (to) =>
      matchesHost(connection.forwardAuthTo, to) && !credentials.signer && !secretScope.firstBarred(secretsUsed, to),
    idempotent,
    connection,
  };
}

/** The URL of one page: the job's, `paging.request`'s or the server's, with its query. */
async function pageUrl(
  request: Job['request'],
  patch: RequestPatch,
  { queryFormat, encodeUrl }: RequestBase,
  filling: Filling,
  own: URL,
  ownText: string,
): Promise<Pick<HttpRequest, 'url' | 'spellings'>> {
  const { overlay } = patch;
  const text = overlay?.url && !patch.url ? joinUrl(overlay.url, await overlay.url.texts(filling)) : ownText;
  const base = patch.url ? new URL(patch.url) : text === ownText ? own : jobUrl(text);

  let url = base;
  if (hasQuery(request)) {
    // A next URL has the query that the server wants, and any other later URL may have a part of it.
    const query = await settle(request.query, filling);
    const pairs = patch.url
      ? []
      : pairsOf(query, queryFormat).filter((pair) => base === own || !base.searchParams.has(nameOf(pair) ?? ''));
    if (pairs.length > 0) url = withPairs(base, (first) => [...first, ...pairs]);
  }
  if (overlay?.query) {
    for (const [name, value] of Object.entries(await settle(overlay.query, filling)))
      url = withParameter(url, name, pairsOf({ [name]: value }, queryFormat));
  }
  return { url, spellings: patch.url || encodeUrl ? undefined : spellingsIn(text, base) };
}
