// One request and its response, as lines to read.

import { type Json, textOf } from '../../shared/core/json.ts';
import { read } from '../../shared/pipeline/classify/read.ts';
import { decodeIfAble } from '../../shared/response/decode.ts';
import { mediaTypeOf } from '../../shared/response/media-type.ts';
import type { PreviewedRequest } from '../../shared/runner/preview.ts';
import { MASK } from '../../shared/secrets/redactor.ts';
import { isCredential } from '../credentials.ts';
import { clip } from '../wording.ts';

const BODY_LINES = 12;
const BODY_CHARACTERS = 800;
const HEADER_CHARACTERS = 500;

type Mask = <T extends Json>(value: T) => T;

/** As the job's expressions see it. Undefined if there is none, or it isn't text. */
export async function bodyOf({ job, exchange }: PreviewedRequest): Promise<Json | undefined> {
  if (exchange?.kind !== 'answered') return undefined;
  const { decoded, markup } = await read(job, exchange);
  markup?.dispose();
  if (decoded || !markup) return decoded?.bodyEncoding ? undefined : decoded?.body;
  const text = await decodeIfAble(exchange.content.bytes, mediaTypeOf(exchange.reply.headers), 'text');
  return text?.body;
}

function headerLines(headers: Record<string, string | string[] | undefined>, mask: Mask): string[] {
  return Object.entries(headers).flatMap(([name, values = []]) =>
    [values].flat().map((value) => {
      // A session cookie that the server made is no secret of the job's, but it gives the same access.
      const isHidden = /cookie/.test(name) || (isCredential(name, value, 'header') && !value.includes(MASK));
      return `${mask(name)}: ${isHidden ? MASK : clip(mask(value), HEADER_CHARACTERS)}`;
    }),
  );
}

/** It must be masked first: half of a secret would not be found. */
function excerpt(text: string): string[] {
  const lines = clip(text.trimEnd(), BODY_CHARACTERS).split(/\r?\n/);
  return ['', ...lines.slice(0, BODY_LINES), ...(lines.length > BODY_LINES ? ['…'] : [])];
}

function titleOf({ attempt: { task } }: PreviewedRequest): string {
  const { index, ancestors = [], page, retries, polls } = task;
  const parts = [`Record ${index}`, ...ancestors.map(() => 'then'), `page ${page}`];
  if (polls) parts.push(`poll ${polls + 1}`);
  if (retries) parts.push(`retry ${retries}`);
  return parts.join(', ');
}

function requestLines({ request }: PreviewedRequest, mask: Mask): string[] {
  if (!request) return [];
  const { method, url, headers, body, bodyEncoding, bodySize } = request;
  const lines = [`${method} ${mask(url)}`, ...headerLines(headers, mask)];
  if (bodySize !== undefined || bodyEncoding) return [...lines, '', '(a file, or bytes that are not text)'];
  return body === null ? lines : [...lines, ...excerpt(mask(body))];
}

function responseLines({ exchange }: PreviewedRequest, body: Json | undefined, mask: Mask): string[] {
  if (!exchange?.reply) return [];
  const { reply, content, url, elapsedMs } = exchange;
  const { request } = exchange.attempt;
  const size = (content?.file ?? content?.spool)?.size ?? content?.bytes.length ?? 0;
  const isMoved = url.origin + url.pathname !== request.url.origin + request.url.pathname;
  return [
    ...(isMoved ? [`(redirected to ${mask(url.origin + url.pathname)})`] : []),
    `${reply.status} ${mask(reply.statusText)} (${size} bytes, ${elapsedMs} ms)`,
    ...headerLines(reply.headers, mask),
    ...(body === undefined || body === null ? [] : excerpt(textOf(mask(body)))),
  ];
}

export const exchangeLines = (seen: PreviewedRequest, body: Json | undefined, mask: Mask): string[] => [
  titleOf(seen),
  ...requestLines(seen, mask).map((line) => `  > ${line}`.trimEnd()),
  ...responseLines(seen, body, mask).map((line) => `  < ${line}`.trimEnd()),
];
