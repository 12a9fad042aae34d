// The contract that every auth scheme meets.
import type { Clock, Ledger, Secrets } from '../core/ports.ts';
import type { Scope } from '../expression/expression.ts';
import type { Job } from '../job/index.ts';
import type { RequestContext } from '../request/context.ts';
import type { CredentialSource } from '../request/request.ts';
import type { Connections } from '../transport/connections.ts';
import type { StoredCookie } from '../transport/cookie.ts';
import type { SendHop } from '../transport/send-hop.ts';

/** Ends a turn, with what the login threw, if anything. */
export type EndLogin = (error?: unknown) => void;

/** Waits for a turn at a token server, or throws a `LoginPutOff`. `account` tells credentials apart. A login that `isBegun` goes ahead of new ones. */
export type LoginGate = (server: string, account: string, isBegun: boolean) => Promise<EndLogin>;

/** What a scheme needs of the run to get a token. */
export interface AuthContext {
  job: Job;
  clock: Clock;
  connections: Connections;
  sendHop: SendHop;
  logins?: LoginGate;
  state: Ledger;
  secrets: Secrets;
  /** Nothing may be sent, not even for a token. */
  isDry?: boolean;
  newRequestContext(): RequestContext;
}

/** The attempt that is to be authenticated. */
export interface AuthInput {
  context: AuthContext;
  requestContext: RequestContext;
  scope: Scope;
}

export interface Authentication extends CredentialSource {
  /** A login's, which every record shares. */
  cookies?: StoredCookie[];
  /** There if a token is in use. Call it when the server refuses the token, and the next attempt gets a new one. */
  expire?(): void;
}

export type AuthOf<Type> = Extract<Job['auth'], { type: Type }>;

/** Called once for each attempt, with the job's `auth` section. Its templates are not yet filled. */
export type AuthScheme<Auth> = (auth: Auth, input: AuthInput) => Authentication | Promise<Authentication>;
