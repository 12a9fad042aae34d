// `connection.tls`, with its stores opened, as Node's TLS options.
import { hash, X509Certificate } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { type ConnectionOptions, checkServerIdentity, createSecureContext, rootCertificates } from 'node:tls';
import { LRUCache } from 'lru-cache';
import { messageOf, RecordError } from '../../core/errors.ts';
import type { JobFiles } from '../../core/ports.ts';
import { MIB, MINUTE } from '../../core/units.ts';
import { settle } from '../../expression/setting.ts';
import type { Filling } from '../../expression/template.ts';
import { fillPath } from '../../job/file-path.ts';
import type { Job } from '../../job/index.ts';
import { openJobFile } from '../job-files.ts';

type Given = NonNullable<Job['connection']['tls']>;

export interface TlsSettings {
  /** In place of Node's own roots. */
  ca?: string[];
  minVersion: 'TLSv1.2' | 'TLSv1.3';
  verify: boolean;
  /** These are for the job's own origin only. */
  identity?: { cert: string; key: string; passphrase?: string };
  trustedHostname?: string;
}

type StoreName = 'trustStore' | 'keyStore';

const MAX_STORE_BYTES = 10 * MIB;
/** Opening a store takes thousands of hash rounds. */
const opened = new LRUCache<string, object>({ max: 100 });

async function openBytes(name: StoreName, bytes: Buffer, password: string | undefined): Promise<object> {
  const key = hash('sha256', Buffer.concat([Buffer.from(`${name} ${password} `), bytes]));
  const { readKeyStore, readTrustStore } = await import('./key-stores.ts');
  if (!opened.has(key)) opened.set(key, (name === 'keyStore' ? readKeyStore : readTrustStore)(bytes, password));
  return opened.get(key) as object;
}

/** A store's file may be in S3, so it is read once a minute and not for each request. By `files`, which knows what a job may read. */
const readLately = new WeakMap<JobFiles, LRUCache<string, Promise<object>>>();

async function openStore(
  name: StoreName,
  store: NonNullable<Given['keyStore']>,
  filling: Filling,
  files: JobFiles,
): Promise<object> {
  const { base64 = '', password } = await settle(store, filling);
  const { file: path } = store;
  if (!path) return openBytes(name, Buffer.from(base64, 'base64'), password);
  const read = async (): Promise<object> => {
    const file = await openJobFile(path, filling, files);
    if (file.size > MAX_STORE_BYTES)
      throw new RecordError('tls', `connection.tls.${name}.file is over 10 MiB, so it is not a store.`);
    return openBytes(name, await buffer(file.open()), password);
  };
  const key = JSON.stringify([name, password, await fillPath(path, filling)]);
  const stores = readLately.get(files) ?? new LRUCache({ max: 100, ttl: MINUTE });
  readLately.set(files, stores);
  const content = stores.get(key) ?? read();
  stores.set(key, content, { noUpdateTTL: true });
  return content.catch((error) => {
    stores.delete(key);
    throw error;
  });
}

/** PEM pasted into one line of an environment variable has `\n` for its line breaks. */
const pem = (text: string): string => text.replaceAll('\\n', '\n');

function isCertificate(text: string): boolean {
  try {
    if (!opened.has(text)) opened.set(text, new X509Certificate(text));
    return true;
  } catch {
    return false;
  }
}

/** `sent` fills what goes to the server, and `kept` what stays here. */
export async function fillTls(
  given: Given,
  { sent, kept }: Record<'sent' | 'kept', Filling>,
  files: JobFiles,
): Promise<TlsSettings> {
  const { cert, key, passphrase, keyStore, trustStore, ...local } = given;
  const { ca, ...rest } = await settle(local, kept);
  if (ca !== undefined && !isCertificate(pem(ca))) {
    throw new RecordError(
      'tls',
      'connection.tls.ca is not a certificate as PEM text. For a file, use connection.tls.trustStore.',
    );
  }
  const trusted = [
    ...(ca ? [pem(ca)] : []),
    ...(trustStore ? ((await openStore('trustStore', trustStore, kept, files)) as string[]) : []),
  ];
  const own = await settle({ cert, key, passphrase }, sent);
  const fromText =
    own.cert && own.key ? { cert: pem(own.cert), key: pem(own.key), passphrase: own.passphrase } : undefined;
  const identity = keyStore
    ? ((await openStore('keyStore', keyStore, sent, files)) as TlsSettings['identity'])
    : fromText;
  return { ...rest, ca: trusted.length > 0 ? trusted : undefined, identity };
}

export const withoutIdentity = (tls: TlsSettings | undefined): TlsSettings | undefined =>
  tls && { ...tls, identity: undefined, trustedHostname: undefined };

/** A proxy may have a public certificate though the server has a private one. */
export const forProxy = (tls: TlsSettings | undefined): TlsSettings | undefined =>
  tls && { verify: tls.verify, minVersion: 'TLSv1.2', ca: tls.ca && [...rootCertificates, ...tls.ca] };

export function tlsOptionsOf(tls: TlsSettings | undefined): ConnectionOptions {
  if (!tls) return {};
  const { ca, minVersion, verify, identity, trustedHostname } = tls;
  try {
    return {
      // Without this, OpenSSL trusts an intermediate only together with its root, and so all else that the root signed.
      secureContext: createSecureContext({ ca, allowPartialTrustChain: ca !== undefined, minVersion, ...identity }),
      rejectUnauthorized: verify,
      checkServerIdentity(host, certificate) {
        const mismatch = checkServerIdentity(host, certificate);
        return mismatch && trustedHostname && !checkServerIdentity(trustedHostname, certificate) ? undefined : mismatch;
      },
    };
  } catch (error) {
    throw new RecordError(
      'tls',
      `The client certificate can't be used: ${messageOf(error)}. Check connection.tls.cert, key and passphrase.`,
    );
  }
}
