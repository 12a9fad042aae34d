// The way to one origin: direct, forwarded by a proxy, or through its tunnel.
import type { Socket } from 'node:net';
import { type PeerCertificate, TLSSocket } from 'node:tls';
import type * as undici from 'undici';
import type { ConnectionSettings } from '../request/connection-settings.ts';
import type { ProxyServer } from '../request/proxy.ts';
import { forProxy } from '../request/tls/settings.ts';
import { portOf } from '../request/url.ts';
import type { Allowed } from './address-guard.ts';
import type { KnownChallenges } from './challenge/handshake.ts';
import { askForTunnel, openTunnel, type TunnelReply, type TunnelRequest } from './tunnel.ts';
import { assertProxyMayReach, type Dial, dialerOf } from './undici/connector.ts';
import { allowUnaskedContinue, Client, finishStreamsOnGoAway } from './undici/internals.ts';
import { Pool } from './undici/pool.ts';

const MAX_HEADER_BYTES = 64 * 1024;

/** As RFC 4514 writes it: the most specific part first. */
const subjectOf = ({ subject }: PeerCertificate): string =>
  Object.entries(subject ?? {})
    .flatMap(([name, values]) =>
      [values].flat().map((value) => `${name}=${String(value).replace(/[,+"\\<>;]/g, '\\$&')}`),
    )
    .reverse()
    .join(',');

/** What all the routes of one lease share. */
export interface RouteContext {
  allowed: Allowed;
  known: KnownChallenges;
  signal: AbortSignal;
}

export class Route {
  /** The proxy that takes each request whole, which is how plain HTTP goes. */
  readonly forwarder: ProxyServer | undefined;
  /** The certificate that the origin showed last. */
  peer: { subject: string; raw: Buffer } | undefined;
  readonly pool: Pool;
  readonly #url: URL;
  readonly #settings: ConnectionSettings;
  readonly #proxy: ProxyServer | undefined;
  readonly #shared: RouteContext;
  readonly #dialFirstHop: Dial;
  #check: Promise<void> | undefined;

  constructor(url: URL, settings: ConnectionSettings, proxy: ProxyServer | undefined, shared: RouteContext) {
    this.#url = url;
    this.#settings = settings;
    this.#proxy = proxy;
    this.#shared = shared;
    this.forwarder = url.protocol === 'http:' ? proxy : undefined;
    const { connectTimeout, tls, http2 } = settings;
    this.#dialFirstHop = dialerOf(proxy?.url ?? url, { ...shared, connectTimeout, tls: proxy ? forProxy(tls) : tls });
    this.pool = new Pool((this.forwarder?.url ?? url).origin, {
      connect: this.#connector(http2),
      maxHeaderSize: MAX_HEADER_BYTES,
    });
  }

  get isProxied(): boolean {
    return this.#proxy !== undefined;
  }

  /** Throws unless the origin is at an allowed address. Without a proxy, each socket checks its own. */
  check(): Promise<void> | undefined {
    if (this.#proxy) this.#check ??= assertProxyMayReach(this.#url, this.#shared.allowed);
    return this.#check;
  }

  /** One HTTP/1.1 connection, for NTLM. */
  newClient(): undici.Client {
    return new Client((this.forwarder?.url ?? this.#url).origin, {
      connect: this.#connector(false),
      maxHeaderSize: MAX_HEADER_BYTES,
    });
  }

  /** For the method CONNECT, which goes to the proxy if there is one. */
  async askForTunnel(headers: string[]): Promise<TunnelReply> {
    const { readTimeout, timeout } = this.#settings;
    const tunnel = await this.#tunnelRequest();
    const limit =
      timeout < readTimeout ? { timeout, timeoutKey: 'timeout' } : { timeout: readTimeout, timeoutKey: 'readTimeout' };
    return askForTunnel({ ...tunnel, ...limit, headers: [...tunnel.headers, ...headers] });
  }

  async #tunnelRequest(): Promise<TunnelRequest> {
    const { url: via = this.#url, login } = this.#proxy ?? {};
    const { Handshake } = await import('./challenge/handshake.ts');
    return {
      via,
      dial: this.#dialFirstHop,
      authority: `${this.#url.hostname}:${portOf(this.#url)}`,
      headers: this.#settings.proxyAuthorization ? ['Proxy-Authorization', this.#settings.proxyAuthorization] : [],
      handshake: login && new Handshake(login, `proxy ${via.origin}`, this.#shared.known),
      timeout: this.#settings.connectTimeout,
      timeoutKey: 'connectTimeout',
    };
  }

  #connector(http2: boolean): undici.buildConnector.connector {
    const { connectTimeout, tls } = this.#settings;
    const dialOrigin = dialerOf(this.#url, { ...this.#shared, connectTimeout, tls, http2 });
    const open = async (): Promise<Socket> => {
      if (this.forwarder) return this.#dialFirstHop();
      const socket = await dialOrigin(this.#proxy && (await openTunnel(await this.#tunnelRequest())));
      const certificate = socket instanceof TLSSocket ? socket.getPeerCertificate() : undefined;
      if (certificate?.raw) this.peer = { subject: subjectOf(certificate), raw: certificate.raw };
      return socket;
    };
    return (_, callback) => {
      open().then(
        (socket) => {
          if (!(socket instanceof TLSSocket && socket.alpnProtocol === 'h2')) allowUnaskedContinue(socket);
          callback(null, socket);
          if (http2) finishStreamsOnGoAway(socket);
        },
        (error) => callback(error, null),
      );
    };
  }
}
