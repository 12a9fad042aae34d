// Answers as public APIs give them: compressed, full of decimals, or with dozens of headers, quotas and cookies.
import { gzipSync } from 'node:zlib';

const ticket = (id) => ({
  id,
  subject: `Printer ${id % 311} is out of paper`,
  status: ['open', 'pending', 'solved'][id % 3],
  tags: ['hardware', `floor-${id % 12}`],
  description: 'The tray was filled on Monday, and the display still asks for paper. '.repeat(4),
  updated: '2026-03-14T09:26:53Z',
});

const USUAL_HEADERS = {
  'cache-control': 'private, max-age=0, must-revalidate',
  vary: 'Accept, Accept-Encoding, Authorization',
  'strict-transport-security': 'max-age=31536000; includeSubDomains',
  'content-security-policy': "default-src 'none'",
  'referrer-policy': 'strict-origin-when-cross-origin',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
  'access-control-allow-origin': '*',
  'x-api-version': '2026-01-01',
  'x-cache': 'MISS',
  server: 'edge',
};
const QUOTA = 10_000_000;

const quotaHeaders = (id) => ({
  ...USUAL_HEADERS,
  etag: `W/"${id}-1"`,
  'x-request-id': `req-${id}`,
  'x-ratelimit-limit': QUOTA,
  'x-ratelimit-remaining': QUOTA - id,
  'x-ratelimit-reset': (Math.floor(Date.now() / 3_600_000) + 1) * 3600,
});

const cookieHeaders = (id) => ({
  'set-cookie': [
    `edge_bm=${id}.f3a91c07d2e4b658; path=/; expires=Fri, 01 Jan 2100 00:00:00 GMT; HttpOnly; SameSite=Lax`,
    `visitor=${id}; path=/; HttpOnly`,
  ],
});

const serving =
  (headersFor, pack = (text: string): string | Buffer => text, bodyFor: (id: number) => unknown = ticket) =>
  () =>
  (request, response) => {
    const id = Number(request.url.split('/').at(-1));
    response.writeHead(200, { 'content-type': 'application/json; charset=utf-8', ...headersFor(id) });
    response.end(pack(JSON.stringify(bodyFor(id))));
  };

export default [
  { name: 'gzip', title: 'Small gzip answers', serve: serving(() => ({ 'content-encoding': 'gzip' }), gzipSync) },
  {
    name: 'large-gzip',
    title: 'gzip answers of 2,000 items',
    size: 200,
    serve: serving(
      () => ({ 'content-encoding': 'gzip' }),
      gzipSync,
      (id) => Array.from({ length: 2000 }, (_, at) => ticket(2000 * id + at)),
    ),
  },
  {
    name: 'decimals',
    title: 'Answers of 1,000 numbers with 17 digits',
    size: 2000,
    serve: serving(
      () => ({}),
      undefined,
      (id) => ({ id, embedding: Array.from({ length: 1000 }, (_, at) => Math.sin(id + at)) }),
    ),
  },
  { name: 'closing', title: 'A server that closes every connection', serve: serving(() => ({ connection: 'close' })) },
  { name: 'headers', title: 'Answers with 20 headers and a quota', serve: serving(quotaHeaders) },
  { name: 'cookies', title: 'Answers that set two cookies', serve: serving(cookieHeaders) },
].map((each) => ({
  target: 2,
  size: 20_000,
  records: (size) => Array.from({ length: size }, (_, id) => ({ id })),
  job: ({ origin }) => ({ request: { url: `${origin}/tickets/{{ record.id }}` }, output: { row: 'body' } }),
  rows: (size) => size,
  script: 'responses.mjs',
  ...each,
}));
