// A task becomes the request that it would send, fit to be shown.
import { asRecordError, type ErrorKind, isFromOutside, type RecordError } from '../core/errors.ts';
import type { Job } from '../job/index.ts';
import { type ShownBody, shownBody } from '../request/body/shown.ts';
import { type Header, header, withHeader } from '../request/headers.ts';
import type { Login } from '../request/login.ts';
import type { HttpRequest } from '../request/request.ts';
import { encode, targetOf } from '../request/url.ts';
import { MASK, type Redactor } from '../secrets/redactor.ts';
import { CREDENTIAL_NAME, looksLikeKey } from '../secrets/secret-pieces.ts';
import type { Jar } from '../transport/cookies.ts';
import { hopOf, startOf } from '../transport/exchange.ts';
import type { TaskContext } from './context.ts';
import { prepare } from './prepare/index.ts';
import type { PreparedRequest } from './stages.ts';
import type { Task } from './task.ts';

export interface ShownRequest extends ShownBody {
  method: string;
  url: string;
  /** Names in lower case, and a list for a repeated one, as in a result. */
  headers: Record<string, string | string[]>;
}

/** With neither a request nor an error, the record is skipped. */
export interface DryRunResult {
  index: number;
  /** For a batch, the index of each of its records. */
  records?: number[];
  request?: ShownRequest;
  error?: { kind: ErrorKind; message: string };
}

const SCHEMES = { basic: 'Basic ', digest: 'Digest ', ntlm: 'NTLM ' };

/** Shown even if it would wait for a challenge. Only the server can say which scheme `auto` would then use. */
function authorizationOf({ type, preemptive }: Login): Header {
  const scheme = type !== 'auto' ? SCHEMES[type] : preemptive ? SCHEMES.basic : '';
  return header('Authorization', scheme + MASK);
}

export async function shownHeaders(hop: HttpRequest, jar: Jar, redactor: Redactor): Promise<ShownRequest['headers']> {
  const { login, signer } = hop.credentials;
  const own = await jar.addTo(hop);
  const headers = signer ? withHeader(own, header('Authorization', `${signer.scheme} ${MASK}`)) : own;
  const shown = new Map<string, string | string[]>();
  for (const { name, value } of login ? withHeader(headers, authorizationOf(login)) : headers) {
    const [key, masked] = [name.toLowerCase(), redactor.mask(value)];
    const earlier = shown.get(key);
    shown.set(key, earlier === undefined ? masked : [earlier, masked].flat());
  }
  return Object.fromEntries(shown);
}

export async function shownRequest({ request, resultLink, jar, redactor }: PreparedRequest): Promise<ShownRequest> {
  const hop = hopOf(startOf(request, resultLink), redactor);
  const url = redactor.mask(hop.url.origin + targetOf(hop.url, hop.spellings));
  const headers = await shownHeaders(hop, jar, redactor);
  return { method: hop.method, url, headers, ...shownBody(hop.body, redactor) };
}

/** A shorter value is more likely a project's key, or one to sort by. */
const SHORTEST_KEY = 12;
const NAMES_CREDENTIAL = new RegExp(`(${CREDENTIAL_NAME})$`, 'i');

/** A key that is typed into the job is not known to be a secret, but a dry run is often pasted for others to read. */
function maskTypedKeys({ searchParams }: URL, { definition }: Job, redactor: Redactor): void {
  const typed = JSON.stringify(definition);
  for (const [name, value] of searchParams) {
    const isTyped = typed.includes(value) || typed.includes(encode(value));
    if (NAMES_CREDENTIAL.test(name) && value.length >= SHORTEST_KEY && looksLikeKey(value) && isTyped)
      redactor.add(`the query's ${name}`, value);
  }
}

export async function dryRunTask(top: TaskContext, task: Task): Promise<DryRunResult> {
  const { index } = task;
  const prepared = await prepare(top, task);
  if (prepared.kind === 'skipped') {
    const [first] = prepared.cut?.tasks ?? [];
    return first ? dryRunTask(top, first) : { index };
  }
  const { redactor } = prepared.kind === 'prepared' ? prepared : prepared.attempt;
  const failed = ({ kind, message }: RecordError): DryRunResult => ({
    index,
    records: task.members?.map((each) => each.index),
    error: { kind, message: redactor.mask(message) },
  });
  if (prepared.kind !== 'prepared') return failed(prepared.failure);
  try {
    maskTypedKeys(prepared.request.url, top.job, redactor);
    return { index, records: task.members?.map((each) => each.index), request: await shownRequest(prepared) };
  } catch (error) {
    if (isFromOutside(error)) throw error;
    return failed(asRecordError(error, 'input'));
  }
}
