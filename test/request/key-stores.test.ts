// These stores are made in process. The ones that OpenSSL and keytool write, with EC keys and RC2, are in test/peers.
import { createHash, generateKeyPairSync, X509Certificate } from 'node:crypto';
import { Readable } from 'node:stream';
import { rootCertificates } from 'node:tls';
import forge from 'node-forge';
import { expect, test } from 'vitest';
import { parseJob } from '../../shared/job/index.ts';
import { readKeyStore, readTrustStore } from '../../shared/request/tls/key-stores.ts';
import { fillTls } from '../../shared/request/tls/settings.ts';
import { runJob } from '../engine/run-job.ts';
import { ok, serve } from '../engine/serve.ts';

const PASSWORD = 'open-sesame';

function issue(name: string, issuer?: any, cA = false) {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const pem = String(privateKey.export({ format: 'pem', type: 'pkcs8' }));
  const key = forge.pki.privateKeyFromPem(pem);
  const cert = forge.pki.createCertificate();
  cert.publicKey = forge.pki.setRsaPublicKey(key.n, key.e);
  cert.serialNumber = '01';
  cert.setSubject([{ shortName: 'CN', value: name }]);
  cert.setIssuer((issuer?.cert ?? cert).subject.attributes);
  cert.validity.notAfter = new Date(Date.now() + 86_400_000);
  cert.setExtensions([{ name: 'basicConstraints', cA }]);
  cert.sign(issuer?.key ?? key, forge.md.sha256.create());
  return { key, pem, cert };
}

const root = issue('root', undefined, true);
const middle = issue('middle', root, true);
const client = issue('client', middle);

function pkcs12(key: any, certs: any[], algorithm: 'aes256' | '3des' = 'aes256'): Buffer {
  const store = forge.pkcs12.toPkcs12Asn1(key, certs, PASSWORD, { algorithm });
  return Buffer.from(forge.asn1.toDer(store).getBytes(), 'latin1');
}

function jksTrustStore(pems: string[]): Buffer {
  const number = (value: number, size: number) => Buffer.from(value.toString(16).padStart(size * 2, '0'), 'hex');
  const text = (value: string) => [number(value.length, 2), Buffer.from(value)];
  const entries = pems.flatMap((pem, at) => {
    const { raw } = new X509Certificate(pem);
    return [number(2, 4), ...text(`ca${at}`), number(0, 8), ...text('X.509'), number(raw.length, 4), raw];
  });
  const body = Buffer.concat([number(0xfeedfeed, 4), number(2, 4), number(pems.length, 4), ...entries]);
  const seal = createHash('sha1').update(Buffer.from(PASSWORD, 'utf16le').swap16()).update('Mighty Aphrodite');
  return Buffer.concat([body, seal.update(body).digest()]);
}

const fingerprints = (pems: readonly string[]) => pems.map((pem) => new X509Certificate(pem).fingerprint256);
const jks = jksTrustStore([...rootCertificates]);
const p12 = pkcs12(client.key, [client.cert]);

test.each(['aes256', '3des'] as const)('a %s key store gives its key, and its chain in order', (algorithm) => {
  const store = pkcs12(client.key, [root.cert, issue('stranger').cert, client.cert, middle.cert], algorithm);
  const { cert, key } = readKeyStore(store, PASSWORD);
  expect(key).toBe(client.pem);
  const subjects = cert.split(/(?=-----BEGIN)/).map((pem) => new X509Certificate(pem).subject);
  expect(subjects).toEqual(['CN=client', 'CN=middle', 'CN=root']);
});

test('a PKCS#12 trust store gives every certificate unchanged, whatever its algorithm', () => {
  const ders = rootCertificates.map((pem) => forge.asn1.fromDer(new X509Certificate(pem).raw.toString('latin1')));
  // forge's writer takes only RSA certificates, so this hands it each one's three parts as they are.
  const toAsn1 = forge.pki.certificateToAsn1;
  forge.pki.certificateToAsn1 = (der: any) => der;
  const store = pkcs12(null, ders);
  forge.pki.certificateToAsn1 = toAsn1;
  expect(fingerprints(readTrustStore(store, PASSWORD))).toEqual(fingerprints(rootCertificates));
});

test.each([PASSWORD, undefined])('a JKS trust store opens with the password %s, as in Java', (password) => {
  expect(fingerprints(readTrustStore(jks, password))).toEqual(fingerprints(rootCertificates));
});

test.each([
  [readKeyStore, p12, 'wrong-word', 'connection.tls.keyStore.password is wrong'],
  [readKeyStore, p12, 'wröng-word', 'connection.tls.keyStore.password is wrong'],
  [readKeyStore, p12, undefined, 'Set connection.tls.keyStore.password'],
  [readKeyStore, p12.subarray(0, 500), PASSWORD, "connection.tls.keyStore can't be read"],
  [readKeyStore, jks, PASSWORD, 'connection.tls.keyStore holds no private key'],
  [readKeyStore, Buffer.from(client.pem), PASSWORD, 'goes in connection.tls.cert and connection.tls.key'],
  [readTrustStore, jks, 'wrong-word', 'connection.tls.trustStore.password is wrong'],
  [readTrustStore, jks.subarray(0, 500), PASSWORD, "connection.tls.trustStore can't be read"],
  [readTrustStore, jksTrustStore([]), PASSWORD, 'connection.tls.trustStore holds no certificate'],
  [readTrustStore, Buffer.from(rootCertificates[0]!), PASSWORD, 'goes in connection.tls.ca'],
  [readTrustStore, Buffer.alloc(0), PASSWORD, 'neither a JKS nor a PKCS#12 store'],
])('failure %# names the cause and not the password', (read, bytes, password, message) => {
  const reading = () => read(bytes, password);
  expect(reading).toThrow(expect.objectContaining({ kind: 'tls', message: expect.stringContaining(message) }));
  expect(reading).not.toThrow(/sesame|ng-word/);
});

test('an intermediate as tls.ca trusts what it signed, and nothing else under its root', async () => {
  const pemOf = ({ cert }) => forge.pki.certificateToPem(cert);
  const kindsWith = async (leaf, ...chain) => {
    const { url } = await serve(() => ok, { key: leaf.pem, cert: [leaf, ...chain].map(pemOf).join('') });
    const tls = { ca: pemOf(middle), trustedHostname: 'client' };
    return (await runJob({ request: { url }, connection: { tls } })).kinds;
  };
  expect(await kindsWith(client, middle, root)).toEqual({});
  expect(await kindsWith(issue('client', root), root)).toEqual({ 0: 'tls' });
});

test("a store's file is read once for many requests, and again after a failure", async () => {
  const { connection } = parseJob({
    request: { url: 'https://api.example.com' },
    connection: { tls: { trustStore: { file: 'trust.jks' } } },
  });
  let finds = 0;
  const files = {
    async find() {
      if (++finds === 1) throw new Error('S3 is down.');
      return { size: jks.length, open: () => Readable.from([jks]) };
    },
  };
  const filling: any = { scope: {} };
  const fill = (from = files) => fillTls(connection.tls!, { sent: filling, kept: filling }, from);

  await expect(fill()).rejects.toThrow('S3 is down.');
  const all = [...(await Promise.all([fill(), fill()])), await fill()];
  expect(all.map(({ ca }) => ca?.length)).toEqual(Array(3).fill(rootCertificates.length));
  expect(finds).toBe(2);
  // Another job may not be allowed to read it.
  await fill({ ...files });
  expect(finds).toBe(3);
});
