// One token serves every request with the same credentials, for as long as this worker lives.
import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { RecordError } from '../../core/errors.ts';
import type { Clock, Secrets } from '../../core/ports.ts';
import { type Scope, scopeAbove } from '../../expression/expression.ts';
import { expressionsIn } from '../../expression/setting.ts';
import type { Header } from '../../request/headers.ts';
import { LONGEST_WAIT } from '../../response/rate-limit/named-wait.ts';
import { HttpFailure } from '../../transport/failure.ts';
import type { AuthInput, AuthScheme } from '../scheme.ts';
import type { LoginUrl, TimedGrant, TokenContext } from './grant.ts';
import { inTurn } from './turns.ts';

interface Entry {
  pending: Promise<TimedGrant>;
  /** The latest that was got, which is an earlier entry's until this one succeeds. */
  grant: TimedGrant | undefined;
  /** When to get another. */
  until: number;
}

/** So that a wrong password isn't tried once for every record, which would lock the account. */
const REMEMBER_REFUSAL_MS = 30_000;
const FROM_RECORD = new Set(['record', 'vars', 'datasource', 'parent', 'since', 'window']);

const caches = new WeakMap<Secrets, LRUCache<string, Entry>>();
const sections = new WeakMap<object, { digest: string; paths: string[][] }>();

function recordPathsIn(section: object): string[][] {
  return expressionsIn(section).flatMap(({ pathsRead, mayReadAnything }) =>
    mayReadAnything
      ? [...FROM_RECORD].map((name) => [name])
      : pathsRead.filter(([first = '']) => FROM_RECORD.has(first)),
  );
}

/** A section as the job wrote it, and whatever it reads of the record. */
function keyOf(section: object, scope: Scope): string {
  const known = sections.get(section) ?? {
    digest: hash('sha256', JSON.stringify(section)),
    paths: recordPathsIn(section),
  };
  sections.set(section, known);
  const valueAt = (path: string[]): unknown =>
    path.reduce<unknown>((value, name) => (Array.isArray(value) ? value : Object(value)[name]), scope);
  return known.paths.length === 0 ? known.digest : known.digest + JSON.stringify(known.paths.map(valueAt));
}

/** Until then, every record that needs the token gets this failure, and the server is not asked. */
function rememberUntil(error: unknown, now: number): number {
  const retryAt = error instanceof HttpFailure && error.isNetwork ? (error.retryAt ?? 0) : undefined;
  if (retryAt !== undefined && retryAt - now < LONGEST_WAIT) return retryAt;
  return error instanceof RecordError && error.kind === 'auth' ? now + REMEMBER_REFUSAL_MS : 0;
}

function entryFor(pending: Promise<TimedGrant>, last: TimedGrant | undefined, clock: Clock): Entry {
  const entry: Entry = { pending, grant: last, until: Number.POSITIVE_INFINITY };
  pending.then(
    (grant) => Object.assign(entry, { grant, until: grant.renewAt ?? entry.until }),
    (error) => {
      entry.until = rememberUntil(error, clock.now());
    },
  );
  return entry;
}

interface TokenSource<Auth> {
  /** `key` is the same for every record that has the same credentials. */
  obtain(auth: Auth, tokenContext: TokenContext, key: string): Promise<TimedGrant>;
  /** The setting that says where its first request goes. */
  urlOf(auth: Auth): LoginUrl;
  /** What a dry run shows, since it gets no token. */
  placeholder(auth: Auth): Header | undefined;
}

function cachedEntry<Auth extends object>(
  auth: Auth,
  { context, scope: recordScope }: AuthInput,
  source: TokenSource<Auth>,
): Entry {
  const { job, clock, secrets } = context;
  const authScope = scopeAbove(recordScope, job.levelsUp.auth);
  const cache = caches.get(secrets) ?? new LRUCache<string, Entry>({ max: 10_000 });
  caches.set(secrets, cache);
  const authKey = keyOf(auth, authScope);
  // A client certificate may be all that says who is asking.
  const { tls } = job.connection;
  const key = tls ? authKey + keyOf(tls, scopeAbove(recordScope, job.levelsUp.connection)) : authKey;
  const known = cache.get(key);
  if (known && known.until > clock.now()) return known;
  const given = { context, scope: { ...authScope, page: 1, cursor: null }, last: known?.grant };
  const obtain = (tokenContext: TokenContext) => source.obtain(auth, tokenContext, authKey);
  const entry = entryFor(inTurn(given, key, source.urlOf(auth), obtain), given.last, clock);
  cache.set(key, entry);
  return entry;
}

/** Makes a scheme out of a way to get a token. The token is cached, masked and renewed here. */
export const tokenScheme =
  <Auth extends object>(source: TokenSource<Auth>): AuthScheme<Auth> =>
  async (auth, input) => {
    const entry = input.context.isDry ? undefined : cachedEntry(auth, input, source);
    const grant: TimedGrant = entry
      ? await entry.pending
      : { isPlaceholder: true, secretNames: [], header: source.placeholder(auth) };
    await input.requestContext.secretScope.hold(grant);
    return {
      credentials: () => ({ header: grant.header }),
      cookies: grant.cookies,
      expire() {
        if (entry) entry.until = 0;
      },
    };
  };
