// What HTTP allows when a download goes on from where it broke (RFC 9110, 13.1.5 and 14).
import { crc32 } from 'node:zlib';
import { SECOND } from '../../core/units.ts';
import { header, isNamed, withHeader } from '../../request/headers.ts';
import type { HttpRequest } from '../../request/request.ts';
import { encodingsOf } from '../../response/unpack.ts';
import { HttpFailure } from '../../transport/failure.ts';
import { firstHeader, type ResponseHeaders } from '../../transport/undici/wire.ts';
import type { PreparedRequest, ReplyHead } from '../stages.ts';
import type { Download } from '../task.ts';

export const broken = (message: string): HttpFailure => new HttpFailure('network', message, { sent: true });
export const onlyAPart = (): HttpFailure => broken('The server sent only a part of the file.');

/** How servers turn down a `Range` or its condition. */
export const RANGE_REFUSED = [412, 416, 501];

/** A 206 may leave these out. */
const OF_THE_FILE = ['content-type', 'content-disposition', 'content-language', 'etag', 'last-modified'];

/** A link may be signed, so it is stored only if paging needs it. */
export function fileHeadersOf(headers: ResponseHeaders, isPaged: boolean): ResponseHeaders {
  const names = isPaged ? [...OF_THE_FILE, 'link'] : OF_THE_FILE;
  return Object.fromEntries(names.flatMap((name) => (headers[name] ? [[name, headers[name]]] : [])));
}

/** What tells this version of the file from any other, if the rest of it could be asked for. */
export function validatorOf(request: HttpRequest, { status, headers }: ReplyHead): string | undefined {
  const isWholeFile = request.method === 'GET' && status === 200 && !request.headers.some(isNamed('range'));
  // Ranges count the packed bytes, which a server that packs on the fly may not make the same way twice.
  if (!isWholeFile || !request.idempotent || encodingsOf(headers).length > 0 || headers['accept-ranges'] === 'none')
    return undefined;
  const [etag, modified, date] = ['etag', 'last-modified', 'date'].map((name) => firstHeader(headers, name));
  if (etag && !etag.startsWith('W/')) return etag;
  // A file can change twice within the second that its date names.
  return Date.parse(date ?? '') - Date.parse(modified ?? '') < SECOND ? undefined : modified;
}

export function askingFrom(request: HttpRequest, from: number, { validator }: Download): HttpRequest {
  const added = { Range: `bytes=${from}-`, 'If-Range': validator, 'Accept-Encoding': 'identity' };
  const headers = Object.entries(added).reduce((all, each) => withHeader(all, header(...each)), request.headers);
  return { ...request, headers };
}

interface ByteRange {
  start: number;
  /** Exclusive. */
  end: number;
  total: number | undefined;
}

function contentRangeOf(headers: ResponseHeaders): ByteRange | undefined {
  const [, start, last, length] = firstHeader(headers, 'content-range')?.match(/^bytes (\d+)-(\d+)\/(\d+|\*)$/i) ?? [];
  return start ? { start: Number(start), end: Number(last) + 1, total: Number(length) || undefined } : undefined;
}

function isPart(headers: ResponseHeaders): boolean {
  const range = contentRangeOf(headers);
  return range !== undefined && range.end - range.start < (range.total ?? range.end);
}

/** Some APIs take a range in a header of their own, such as `x-ms-range`, or in the URL. */
export const isUnaskedPart = ({ request, pager }: PreparedRequest, { headers }: ReplyHead): boolean =>
  pager.model.type === 'none' &&
  isPart(headers) &&
  !/range/i.test(request.url.search + request.headers.map(({ name }) => name));

/** Whether the answer to a `Range` is the file from its start. Some servers send only the rest, and still say 200. */
export const startsOver = ({ status, headers }: ReplyHead, { size, total = Number.NaN }: Download): boolean =>
  status === 200 && !isPart(headers) && Number(headers['content-length']) !== total - size;

const hasOtherValidator = (headers: ResponseHeaders, download: Download): boolean =>
  ['etag', 'last-modified'].some((name) => {
    const known = download.headers[name];
    // Copies of one file may differ in their dates, so a strong ETag has the last word.
    return known && (name === 'etag' || known === download.validator) && (headers[name] ?? known) !== known;
  });

/** For one that `startsOver`: nothing in its head shows that it is not just the rest after all. */
export const mayBeOnlyRest = ({ headers }: ReplyHead, download: Download): boolean =>
  !hasOtherValidator(headers, download) && Number(headers['content-length']) !== download.total;

/** Throws unless the chunks begin with the bytes that were saved. */
export async function* beginningAs(saved: Download, chunks: AsyncIterable<Buffer> | Buffer[]): AsyncGenerator<Buffer> {
  let [left, crc] = [saved.size, 0];
  for await (const chunk of chunks) {
    if (left > 0) crc = crc32(chunk.subarray(0, left), crc);
    left -= chunk.length;
    if (left <= 0 && crc !== saved.crc) break;
    yield chunk;
  }
  if (left > 0 || crc !== saved.crc) throw broken('The server answered 200 without the start of the same file.');
}

/** The bytes that the answer to a `Range` holds, if they are of the same file. Some servers ignore If-Range. */
export function rangeIn({ status, headers }: ReplyHead, download: Download): ByteRange | undefined {
  const range = contentRangeOf(headers);
  if (RANGE_REFUSED.includes(status) || !range || encodingsOf(headers).length > 0) return undefined;
  const { start, end, total = download.total } = range;
  const isChanged = total !== (download.total ?? total) || hasOtherValidator(headers, download);
  return isChanged || Number(headers['content-length']) > end - start ? undefined : { start, end, total };
}

/** Whether the answer to a `Range` says that no bytes follow those that were saved. Some servers refuse every range with a 416. */
export function saysAllHere({ status, headers }: ReplyHead, download: Download): boolean {
  const { size, total, rangeEnd } = download;
  const range = headers['content-range'];
  if (status !== 416 || hasOtherValidator(headers, download)) return false;
  return range ? range === `bytes */${size}` : total === undefined && size === rangeEnd;
}

/** The head that the file would have had if it had come in one piece. */
export function asWhole({ headers, peer }: ReplyHead, download: Download, size: number): ReplyHead {
  const { 'content-range': _range, 'content-digest': _digest, 'content-md5': _md5, ...rest } = headers;
  const whole = { ...rest, ...download.headers, 'content-length': String(size) };
  return { status: 200, statusText: 'OK', headers: whole, peer };
}
