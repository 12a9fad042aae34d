// Opens sockets, at allowed addresses only.
import { lookup } from 'node:dns';
import { lookup as resolveName } from 'node:dns/promises';
import { isIP, type LookupFunction, type Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import type * as undici from 'undici';
import { type TlsSettings, tlsOptionsOf } from '../../request/tls/settings.ts';
import { bareHost } from '../../request/url.ts';
import { type Allowed, refusalOf } from '../address-guard.ts';
import { buildConnector } from './internals.ts';

export interface DialOptions {
  allowed: Allowed;
  connectTimeout: number;
  tls: TlsSettings | undefined;
  http2?: boolean;
  /** Ends every socket, even one that is still connecting. */
  signal: AbortSignal;
}

/** Connects to one origin: afresh, or inside a tunnel that is open already. */
export type Dial = (tunnel?: Socket) => Promise<Socket>;

/** The address that is checked is the one that the socket gets, so a name can't resolve twice to get past. */
function guardedLookup(url: URL, allowed: Allowed): LookupFunction {
  return (hostname, options, callback) =>
    lookup(hostname, { ...options, all: true }, (error, addresses) => {
      if (error) return callback(error, '');
      const permitted = addresses.filter(({ address }) => !refusalOf(address, url, allowed));
      const [first] = permitted;
      if (!first) return callback(refusalOf(addresses[0]?.address ?? '0.0.0.0', url, allowed) ?? null, '');
      return options.all ? callback(null, permitted) : callback(null, first.address, first.family);
    });
}

export function dialerOf(url: URL, { allowed, connectTimeout, tls, http2, signal }: DialOptions): Dial {
  const { host, port, protocol } = url;
  const hostname = bareHost(url);
  // Node never looks up an IP literal.
  const refusal = isIP(hostname) ? refusalOf(hostname, url, allowed) : undefined;
  const connect = buildConnector({
    ...(protocol === 'https:' && tlsOptionsOf(tls)),
    lookup: guardedLookup(url, allowed),
    timeout: connectTimeout,
    allowH2: http2,
    // A resumed session shows no certificate, which `peer` and NTLM's channel binding need.
    maxCachedSessions: 0,
  } as undici.buildConnector.BuildOptions);
  return (httpSocket) =>
    new Promise((resolve, reject) => {
      if (refusal) return reject(refusal);
      const opening = connect({ host, hostname, port, protocol, httpSocket }, (error, socket) => {
        if (error) return reject(error);
        // TLS 1.3 refuses a client certificate after the handshake. Without this, undici sees only a closed socket.
        resolve(socket.once('error', (alert) => socket.destroy(alert)));
      });
      // As an option of `connect`, the signal would keep every socket that was ever opened.
      addAbortSignal(signal, opening);
    });
}

/** Behind a proxy we don't choose the address, so every one that the name has must be allowed. It may have none here. */
export async function assertProxyMayReach(url: URL, allowed: Allowed): Promise<void> {
  const addresses = await resolveName(bareHost(url), { all: true }).catch(() => []);
  for (const { address } of addresses) {
    const refusal = refusalOf(address, url, allowed);
    if (refusal) throw refusal;
  }
}
