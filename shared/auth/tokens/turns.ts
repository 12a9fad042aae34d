// Each request of a login waits for its server's pace before it is made up, so that no timestamp or lock runs out meanwhile.
import { SECOND } from '../../core/units.ts';
import { jobUrl, joinUrl } from '../../request/url.ts';
import type { AuthInput, EndLogin } from '../scheme.ts';
import type { LoginUrl, TimedGrant, TokenContext } from './grant.ts';

/** Empty if the URL is at fault, which the login itself then reports. */
async function originOf(url: LoginUrl, { requestContext, scope }: AuthInput): Promise<string> {
  try {
    return jobUrl(joinUrl(url, await url.texts(requestContext.secretScope.filling(scope, new Set())))).origin;
  } catch {
    return '';
  }
}

/** `account` is the same for every record that has the same credentials. `url` is that of the first request. */
export async function inTurn(
  { context, scope, last }: Pick<TokenContext, 'context' | 'scope' | 'last'>,
  account: string,
  url: LoginUrl,
  obtain: (tokenContext: TokenContext) => Promise<TimedGrant>,
): Promise<TimedGrant> {
  let end: EndLogin | undefined;
  let steps = 0;
  async function awaitTurn(to: LoginUrl, input: AuthInput): Promise<void> {
    end?.();
    end = undefined;
    const step = steps++;
    // Each step counts by itself, or a first one that gets through would hide that the next never does.
    end = await context.logins?.(await originOf(to, input), `${account} ${step}`, step > 0);
  }
  const inputNow = (): AuthInput => ({
    context,
    requestContext: context.newRequestContext(),
    scope: { ...scope, timestamp: Math.floor(context.clock.now() / SECOND) },
  });

  await awaitTurn(url, inputNow());
  const input = inputNow();
  const grant = obtain({ ...input, last, awaitTurn: (next) => awaitTurn(next, input) });
  grant.then(
    () => end?.(),
    (error) => end?.(error),
  );
  return grant;
}
