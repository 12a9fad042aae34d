import { createPrivateKey, type KeyObject, randomUUID, sign } from 'node:crypto';
import { RecordError } from '../core/errors.ts';
import { isObject, type Json, type JsonObject } from '../core/json.ts';
import { SECOND } from '../core/units.ts';
import { type Settled, settle } from '../expression/setting.ts';
import { missingFor } from '../job/schema/token-auth.ts';
import { bodyOfText } from '../request/body/text.ts';
import { type Header, header, withHeader } from '../request/headers.ts';
import { pairsOf } from '../request/query.ts';
import { buildRequest } from '../request/request.ts';
import { encode } from '../request/url.ts';
import { MASK } from '../secrets/redactor.ts';
import type { AuthOf } from './scheme.ts';
import { tokenScheme } from './tokens/cache.ts';
import {
  call,
  type Issued,
  loginJob,
  Refusal,
  renewalOf,
  type TimedGrant,
  type TokenContext,
  type TokenReply,
} from './tokens/grant.ts';
import { reportedError, tokensIn } from './tokens/reply.ts';
import { withRotation } from './tokens/rotation.ts';

type OAuth2 = AuthOf<'oauth2'>;

/** Salesforce takes no longer. */
const ASSERTION_SECONDS = 180;

/** By key type or curve: the name in the header, and the digest. */
const ALGORITHMS: Record<string, [name: string, digest: string | null]> = {
  rsa: ['RS256', 'sha256'],
  prime256v1: ['ES256', 'sha256'],
  secp384r1: ['ES384', 'sha384'],
  secp521r1: ['ES512', 'sha512'],
  ed25519: ['EdDSA', null],
};

function keyOf(pem: string): KeyObject {
  try {
    return createPrivateKey(pem.replaceAll('\\n', '\n'));
  } catch {
    throw new RecordError('auth', 'auth.privateKey is not a private key as unencrypted PEM text.');
  }
}

function signedJwt(claims: JsonObject, pem: string): string {
  const key = keyOf(pem);
  const [alg, digest = null] = ALGORITHMS[key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? ''] ?? [];
  if (!alg) throw new RecordError('auth', 'auth.privateKey must be an RSA, P-256, P-384, P-521 or Ed25519 key.');
  const content = [{ alg, typ: 'JWT' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${content}.${sign(digest, Buffer.from(content), { key, dsaEncoding: 'ieee-p1363' }).toString('base64url')}`;
}

function grantFields(
  { grant, refreshToken, privateKey, claims, clientId }: Settled<OAuth2>,
  tokenUrl: URL,
  now: number,
): JsonObject {
  if (grant === 'clientCredentials') return { grant_type: 'client_credentials' };
  if (grant === 'refreshToken') return { grant_type: 'refresh_token', refresh_token: refreshToken ?? null };
  const iat = Math.floor(now / SECOND);
  const usual = {
    ...(clientId && { iss: clientId }),
    aud: tokenUrl.href,
    iat,
    exp: iat + ASSERTION_SECONDS,
    jti: randomUUID(),
  };
  return {
    grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer',
    assertion: signedJwt({ ...usual, ...claims }, privateKey ?? ''),
  };
}

async function askForToken(auth: OAuth2, tokenContext: TokenContext, refreshToken?: string): Promise<Issued> {
  const { context, requestContext, scope } = tokenContext;
  const { secretScope } = requestContext;
  const used = new Set<string>();
  const keys = await settle(auth, secretScope.filling(scope, used));
  secretScope.grant = { secretNames: used };
  const tokenRequest = { url: auth.tokenUrl, method: 'POST', headers: { Accept: 'application/json' } };
  const base = await buildRequest(loginJob(context.job, tokenRequest), scope, requestContext, {});

  const now = context.clock.now();
  const { clientId, clientSecret } = keys;
  const inHeader = keys.clientAuth === 'basic' && clientSecret !== undefined;
  const client: JsonObject = inHeader ? {} : { client_id: clientId ?? null, client_secret: clientSecret ?? null };
  const fields: JsonObject = {
    ...grantFields({ ...keys, refreshToken }, base.url, now),
    scope: keys.scope === undefined ? null : [keys.scope].flat().join(' '),
    ...client,
    ...keys.params,
  };
  for (const name of ['assertion', 'refresh_token'] as const)
    secretScope.redactor.add(name, String(fields[name] ?? ''));
  const body = await bodyOfText(pairsOf(fields).join('&'), 'application/x-www-form-urlencoded', true);
  const post = (login: string): Promise<TokenReply> => {
    const basic = Buffer.from(login).toString('base64');
    secretScope.redactor.add(`the client as Basic ${login.length}`, basic.replace(/=+$/, ''));
    const credentials: { header?: Header } = inHeader ? { header: header('Authorization', `Basic ${basic}`) } : {};
    const headers = withHeader(base.headers, header('Content-Type', body.contentType));
    return call(tokenContext, { ...base, body, credentials, headers }, 'The token request');
  };
  // RFC 6749 has the id and secret percent-encoded, and many servers don't decode them.
  const encoded = `${encode(clientId ?? '')}:${encode(clientSecret ?? '')}`;
  const plain = `${clientId ?? ''}:${clientSecret ?? ''}`;
  const answer = await post(encoded).catch((error) => {
    const isRefused = error instanceof Refusal && !error.isNetwork;
    const isClientRefused = isRefused && (error.status === 401 || /invalid_client/.test(error.message));
    if (inHeader && encoded !== plain && isClientRefused) return post(plain);
    throw error;
  });
  return issuedIn(answer, [...used], now, context.clock.now());
}

/** Older servers answer with a form, whatever was asked for. */
function fieldsOf({ body, bytes }: TokenReply): Json {
  const text = bytes.toString().trim();
  return /^(\S+&)?(access_token|error)=/.test(text) && !isObject(body)
    ? Object.fromEntries(new URLSearchParams(text))
    : body;
}

function issuedIn(answer: TokenReply, secretNames: string[], askedAt: number, now: number): Issued {
  const session = fieldsOf(answer);
  const { accessToken: token, refreshToken, seconds } = tokensIn(session);
  const error = reportedError(session);
  if (token && !error) {
    const renewAt = renewalOf(askedAt, seconds * SECOND);
    return {
      refreshToken,
      grant: { session, secretNames, token, header: header('Authorization', `Bearer ${token}`), renewAt },
    };
  }
  const has = isObject(session) ? `It has: ${Object.keys(session).join(', ')}.` : 'It is not a JSON object.';
  const message = `The token reply ${token ? 'reports an error' : 'has no access_token'}. ${error ? `Its error is ${error}.` : has}`;
  return { refreshToken, grant: new Refusal(message, { ...answer, body: session }, now) };
}

async function oauth2Grant(given: OAuth2, tokenContext: TokenContext, key: string): Promise<TimedGrant> {
  const { requestContext, scope } = tokenContext;
  const grant = await settle(given.grant, requestContext.secretScope.filling(scope, new Set()));
  const missing = missingFor(grant, given);
  if (missing) throw new RecordError('input', `auth.grant gives ${grant}, which needs auth.${missing}.`);
  // A record need not have what the other grants' keys read.
  const auth: OAuth2 = {
    ...given,
    grant,
    ...(grant !== 'refreshToken' && { refreshToken: undefined }),
    ...(grant !== 'jwtBearer' && { privateKey: undefined, claims: undefined }),
  };
  const { grant: outcome } =
    grant === 'refreshToken'
      ? await withRotation(auth.refreshToken, tokenContext, key, (current) => askForToken(auth, tokenContext, current))
      : await askForToken(auth, tokenContext);
  if (outcome instanceof Refusal) throw outcome;
  return outcome;
}

export const oauth2 = tokenScheme({
  obtain: oauth2Grant,
  urlOf: (auth) => auth.tokenUrl,
  placeholder: () => header('Authorization', `Bearer ${MASK}`),
});
