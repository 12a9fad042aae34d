import { RecordError } from '../core/errors.ts';
import type { Eventually } from '../core/eventually.ts';
import { once } from '../core/once.ts';
import { type Scope, scopeAbove } from '../expression/expression.ts';
import { settle } from '../expression/setting.ts';
import type { Job } from '../job/index.ts';
import type { RequestContext } from '../request/context.ts';
import { apiKey } from './api-key.ts';
import { bearer } from './bearer.ts';
import { password } from './password.ts';
import type { AuthContext, Authentication, AuthOf, AuthScheme } from './scheme.ts';

// These are large, so only a job that uses one loads it.
const loadOauth2 = once(() => import('./oauth2.ts'));
const loadSession = once(() => import('./session.ts'));
const loadSigv4 = once(() => import('./sigv4.ts'));

/** By `auth.type`. */
const SCHEMES: { [Type in Extract<Job['auth']['type'], string>]: AuthScheme<AuthOf<Type>> } = {
  none: () => ({}),
  basic: password,
  digest: password,
  ntlm: password,
  auto: password,
  bearer,
  apiKey,
  oauth2: async (auth, input) => (await loadOauth2()).oauth2(auth, input),
  session: async (auth, input) => (await loadSession()).session(auth, input),
  sigv4: async (auth, input) => (await loadSigv4()).sigv4(auth, input),
  async choice({ by, options }, input) {
    const name = await settle(by, { scope: scopeAbove(input.scope, input.context.job.levelsUp.auth) });
    const chosen = Object.hasOwn(options, name) && options[name];
    if (chosen) return (SCHEMES[chosen.type] as AuthScheme<Job['auth']>)(chosen, input);
    throw new RecordError('input', `auth.by gives "${name}". It must be one of: ${Object.keys(options).join(', ')}.`);
  },
};

/** Gets a token if the job needs one. Give the result to `buildRequest`. */
export function authenticate(
  context: AuthContext,
  scope: Scope,
  requestContext: RequestContext,
): Eventually<Authentication> {
  const { auth } = context.job;
  // A template can choose only among the password types.
  const scheme = (typeof auth.type === 'string' ? SCHEMES[auth.type] : password) as AuthScheme<Job['auth']>;
  return scheme(auth, { context, requestContext, scope });
}
