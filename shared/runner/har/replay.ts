// Answers a run's requests from a HAR file. Only each entry's place in the file is kept in memory.
import { generateKeyPairSync, hash, randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import type { ErrorKind } from '../../core/errors.ts';
import { isObject, mapStrings, objectOrText, textOf } from '../../core/json.ts';
import type { Ledger, Secrets } from '../../core/ports.ts';
import {
  type HarEntry,
  keptRowsNote,
  missingSecretNote,
  type Recording,
  runNote,
  secretNote,
  stateNote,
} from '../../pipeline/har/format.ts';
import { MASKED_KEY, Masker } from '../../pipeline/har/mask.ts';
import { MASK } from '../../secrets/redactor.ts';
import type { Cutoff } from '../../transport/cutoff.ts';
import { HttpFailure } from '../../transport/failure.ts';
import type { SendHop } from '../../transport/send-hop.ts';
import type { Reply, ResponseHeaders } from '../../transport/undici/wire.ts';
import { entriesIn, entryAt, type Span } from './file.ts';

/** The answers to one request, and how many of them have been given. */
interface Answers {
  spans: Span[];
  given: number;
}

/** A mask may have been escaped, quoted or joined to another on its way into a request. */
const plain = (text: string): string => text.replace(/%2A/gi, '*').replace(/"?\*{3,}"?/g, MASK);

/** Best first. The method, URL, range and body must match. Headers and the record only choose among those that do. */
function keysOf({ method, url, headers, postData }: HarEntry['request'], record: number | undefined): string[] {
  const boundary = postData?.mimeType.match(/boundary="?([^";]+)/)?.[1];
  const steady = (text: string): string => plain(boundary ? text.replaceAll(boundary, '') : text);
  const [path, query = ''] = plain(url).split(/\?(.*)/s);
  const pairs = query.split('&').filter((pair) => pair !== '' && !pair.endsWith(`=${MASK}`));
  const lines = headers.map(({ name, value }) => `${name.toLowerCase()}: ${steady(value)}`).sort();
  const range = lines.find((line) => line.startsWith('range:'));
  const request = hash('sha1', JSON.stringify([method, path, pairs, range, steady(postData?.text ?? '')]), 'base64');
  const whole = hash('sha1', [request, ...lines].join('\n'), 'base64');
  return [`${whole} ${record}`, whole, `${request} ${record}`, request];
}

function headersOf({ headers, content }: HarEntry['response']): ResponseHeaders {
  const all = new Map<string, string | string[]>(content.mimeType ? [['content-type', content.mimeType]] : []);
  for (const { name, value } of headers) {
    const key = name.toLowerCase();
    const earlier = key === 'content-type' ? undefined : all.get(key);
    all.set(key, earlier === undefined ? value : [earlier, value].flat());
  }
  // The file has the body unpacked, and masking may have changed its length.
  all.delete('content-encoding');
  if (content.text && all.has('content-length'))
    all.set('content-length', String(Buffer.byteLength(content.text, content.encoding)));
  return Object.fromEntries(all);
}

function replyOf({ response, _failure }: HarEntry, path: string): Reply {
  const { status, statusText, content } = response;
  const failure = _failure && new HttpFailure(_failure.kind as ErrorKind, _failure.message, _failure);
  if (status === 0) throw failure ?? new HttpFailure('network', `In ${path}, this request got no answer.`);
  const head = { status, statusText, headers: headersOf(response) };
  const lack =
    failure ??
    (content._omitted && new HttpFailure('size', `${path} doesn't have this response's body: ${content._omitted}.`));
  if (lack) return { ...head, body: { [Symbol.asyncIterator]: () => ({ next: () => Promise.reject(lack) }) } };
  const chunks = content.text ? [Buffer.from(content.text, content.encoding)] : [];
  return { ...head, body: Readable.from(chunks), arrived: () => chunks };
}

const madeUpKey = (): string =>
  generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();

function standIn(shape: string = MASK): string {
  const secret = mapStrings(objectOrText(shape), (text) => (text === MASKED_KEY ? madeUpKey() : text));
  if (isObject(secret)) delete secret.hosts;
  return textOf(secret);
}

/** Starts as the traced run's did, and is never stored. */
function stateIn(notes: Map<string, string>): Ledger {
  const items = new Map<string, { version: number; text: string }>();
  const itemAt = (key: string) => {
    const text = notes.get(stateNote(key));
    return items.get(key) ?? (text === undefined ? undefined : { version: 1, text });
  };
  return {
    read: async (key) => itemAt(key),
    async write(key, text, expected) {
      if ((itemAt(key)?.version ?? 0) !== expected) return false;
      items.set(key, { version: expected + 1, text });
      return true;
    },
  };
}

export async function openReplay(path: string): Promise<Recording> {
  const index = new Map<string, Answers>();
  const notes = new Map<string, string>();
  for await (const [entry, span] of entriesIn(path)) {
    for (const [name, text] of Object.entries(entry._notes ?? {})) if (!notes.has(name)) notes.set(name, text);
    // The traced run called it back itself, and asked again.
    if (entry._failure?.kind === 'stopped') continue;
    for (const key of keysOf(entry.request, entry._record))
      if (!index.get(key)?.spans.push(span)) index.set(key, { spans: [span], given: 0 });
  }

  const remembered = new Set<string>();
  const withMore = new WeakSet<Cutoff>();
  const sendHop: SendHop = async (hop, context) => {
    const request = await new Masker(hop, context, remembered).request();
    const answers = keysOf(request, context.record)
      .map((key) => index.get(key))
      .find(Boolean);
    if (!answers) {
      const what = `${request.method} ${request.url}${request.postData ? ', with this body,' : ''}`;
      throw new HttpFailure('input', `${what} is not in ${path}. Trace a run that sends it.`);
    }
    const span = answers.spans[Math.min(answers.given++, answers.spans.length - 1)] as Span;
    if (answers.given < answers.spans.length) withMore.add(context.cutoff);
    else withMore.delete(context.cutoff);
    // Lets timers and Ctrl-C have their turn, as the network would.
    await new Promise(setImmediate);
    const reply = replyOf(entryAt(path, span), path);
    await context.jar.takeFrom(reply.headers, hop.url);
    return reply;
  };

  const standIns = new Map<string, string>();
  const secrets: Secrets = {
    async read(name) {
      if (notes.has(missingSecretNote(name))) return undefined;
      const text = standIns.get(name) ?? standIn(notes.get(secretNote(name)));
      standIns.set(name, text);
      return { text };
    },
    howToSupply: () => 'A replay needs none.',
  };
  const environment: ReturnType<Recording['environment']> = {
    state: stateIn(notes),
    sendHop,
    replay: { id: randomUUID(), hasAnotherAnswer: (cutoff) => withMore.has(cutoff) },
    shownRun: (run, job) => ({ ...run, ...Object(objectOrText(notes.get(runNote(job)) ?? '{}')) }),
  };
  return {
    isReplay: true,
    begin() {},
    flush: async () => undefined,
    secrets: () => secrets,
    keptRows: (name) => Readable.from(notes.get(keptRowsNote(name))?.split('\n').slice(0, -1) ?? []),
    environment: () => environment,
  };
}
