import { hash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type { ConnectionSettings } from '../request/connection-settings.ts';
import { ProxyEnvironment } from '../request/proxy.ts';
import type { TlsSettings } from '../request/tls/settings.ts';
import { originOf } from '../request/url.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { Allowed } from './address-guard.ts';
import type { KnownChallenges } from './challenge/handshake.ts';
import { Route, type RouteContext } from './route.ts';
import type { Pool } from './undici/pool.ts';

/** Lambda has 1,024 file descriptors for all its lanes, so routes not used lately are closed. A request may take two sockets. */
const mostSocketsFor = (concurrency: number): number => 64 + 2 * Math.max(64, concurrency);

type Closable = Pick<Pool, 'close' | 'destroy'>;

/** The sockets of one lease. They end with it, so none is ever reused after Lambda has frozen the process. */
export class Connections {
  readonly known: KnownChallenges = new LRUCache({ max: 1000 });
  readonly #environment = new ProxyEnvironment();
  readonly #ended = new AbortController();
  readonly #shared: RouteContext;
  readonly #closing = new Set<Closable>();
  readonly #mostSockets: number;
  readonly #routes: LRUCache<string, Route>;

  #latest: { origin: string; settings: ConnectionSettings; route: Route } | undefined;
  #digested: { tls?: TlsSettings; digest: string } = { digest: '' };

  constructor(allowed: Allowed, concurrency: number) {
    this.#mostSockets = mostSocketsFor(concurrency);
    this.#routes = new LRUCache({ max: this.#mostSockets, dispose: ({ pool }) => this.retire(pool) });
    const { signal } = this.#ended;
    setMaxListeners(0, signal);
    this.#shared = {
      allowed: { ...allowed, origins: [...allowed.origins, ...this.#environment.origins] },
      known: this.known,
      signal,
    };
  }

  /** Ask for it just before each use: one that was kept may have been closed. */
  to(url: URL, settings: ConnectionSettings, redactor: Redactor): Route {
    const { connectTimeout, http2, tls } = settings;
    const proxy = this.#environment.proxyFor(url, settings.proxy, redactor);
    const origin = originOf(url);
    const latest = this.#latest;
    if (!proxy && latest?.settings === settings && latest.origin === origin && this.#routes.size === 1)
      return latest.route;
    const key = `${origin} ${connectTimeout} ${http2} ${tls && this.#digestOf(tls)} ${proxy && JSON.stringify([proxy, settings.proxyAuthorization])}`;
    let route = this.#routes.get(key);
    if (!route) {
      route = new Route(url, settings, proxy, this.#shared);
      this.#routes.set(key, route);
    }
    if (this.#routes.size > 1 && !route.pool.hasFree) this.#closeIdlest();
    this.#latest = { origin, settings, route };
    return route;
  }

  /** Certificates may come to hundreds of kilobytes, and are mostly those of the request before. */
  #digestOf(tls: TlsSettings): string {
    if (!isDeepStrictEqual(tls, this.#digested.tls))
      this.#digested = { tls, digest: hash('sha256', JSON.stringify(tls)) };
    return this.#digested.digest;
  }

  #closeIdlest(): void {
    let sockets = 0;
    for (const { pool } of this.#routes.values()) sockets += pool.sockets;
    while (sockets > this.#mostSockets && this.#routes.size > 1) {
      const [idlest] = this.#routes.rvalues();
      sockets -= idlest?.pool.sockets ?? 0;
      this.#routes.pop();
    }
  }

  /** Closes it once its requests are done. */
  retire(dispatcher: Closable): void {
    this.#closing.add(dispatcher);
    const forget = (): boolean => this.#closing.delete(dispatcher);
    dispatcher.close().then(forget, forget);
  }

  async destroy(): Promise<void> {
    const pools = [...this.#routes.values()].map(({ pool }) => pool);
    await Promise.all([...pools, ...this.#closing].map((dispatcher) => dispatcher.destroy()));
    this.#ended.abort();
  }
}
