import { randomUUID } from 'node:crypto';
import { RecordError } from '../core/errors.ts';
import { isObject, textOf } from '../core/json.ts';
import { SECOND } from '../core/units.ts';
import { Expression, type Scope } from '../expression/expression.ts';
import { settle } from '../expression/setting.ts';
import { header, withHeader } from '../request/headers.ts';
import { buildRequest } from '../request/request.ts';
import { MASK } from '../secrets/redactor.ts';
import { Jar } from '../transport/cookies.ts';
import type { AuthOf } from './scheme.ts';
import { tokenScheme } from './tokens/cache.ts';
import {
  call,
  type LoginUrl,
  loginJob,
  Refusal,
  renewalOf,
  type TimedGrant,
  type TokenContext,
  type TokenReply,
} from './tokens/grant.ts';
import { reportedError } from './tokens/reply.ts';

/** A failure's words could quote the reply, which is a secret. */
async function fromReply(expression: Expression, scope: Scope): Promise<unknown> {
  try {
    return await expression.evaluate(scope);
  } catch {
    return undefined;
  }
}

async function sessionGrant(auth: AuthOf<'session'>, tokenContext: TokenContext): Promise<TimedGrant> {
  const { context, requestContext, scope } = tokenContext;
  const { secretScope } = requestContext;
  const filling = () => secretScope.filling(scope, new Set());
  const now = context.clock.now();
  const secretNames = new Set<string>();
  const jar = new Jar('none', secretScope.redactor, now, undefined);
  let answer: TokenReply = { status: 0, headers: {}, body: null, bytes: Buffer.alloc(0) };
  for (const [step, login] of auth.login.entries()) {
    await secretScope.hold({ session: answer.body, secretNames });
    if (step > 0) await tokenContext.awaitTurn(login.url);
    const request = await buildRequest(loginJob(context.job, login), scope, requestContext, {});
    const key = await settle(login.idempotencyKey, { scope });
    // A login is never sent again as the same one, so each has a new key.
    if (key) request.headers = withHeader(request.headers, header(key.header, key.value ?? randomUUID()));
    for (const name of request.secretsUsed) secretNames.add(name);
    answer = await call(tokenContext, request, auth.login.length > 1 ? `Login request ${step + 1}` : 'The login', jar);
  }

  const { status, headers, body } = answer;
  // Only the last step is checked, since an earlier one may say that a second factor is needed.
  const error = reportedError(body);
  if (error)
    throw new Refusal(`The login's reply reports an error. Its error is ${error}.`, answer, context.clock.now());
  const replyScope = { ...scope, status, headers, body };
  const lifeMs =
    auth.expiresIn instanceof Expression
      ? Number(await fromReply(auth.expiresIn, replyScope)) * SECOND
      : ((await settle(auth.expiresIn, filling())) ?? 0);
  const grant = { session: body, secretNames: [...secretNames], cookies: jar.all(), renewAt: renewalOf(now, lifeMs) };
  if (!auth.token) return grant;

  const token = textOf(await fromReply(auth.token, replyScope)).trim();
  if (token === '') {
    const has = isObject(body) ? `Its body has: ${Object.keys(body).join(', ')}.` : 'Its body is not a JSON object.';
    throw new RecordError('auth', `auth.token, ${auth.token.source}, finds nothing in the login's reply. ${has}`);
  }
  const { header: name, prefix } = await settle({ header: auth.header, prefix: auth.prefix }, filling());
  const isAuthorization = (name ?? 'authorization').toLowerCase() === 'authorization';
  const value = (prefix ?? (isAuthorization ? 'Bearer ' : '')) + token;
  return { ...grant, token, header: header(name ?? 'Authorization', value, true) };
}

export const session = tokenScheme({
  obtain: sessionGrant,
  urlOf: (auth) => auth.login[0]?.url as LoginUrl,
  placeholder: (auth) => auth.token && header(typeof auth.header === 'string' ? auth.header : 'Authorization', MASK),
});
