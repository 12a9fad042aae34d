// POSTs, where Fetchline must put each intent on disk first and the script need not.
import { json } from 'node:stream/consumers';

const posts = (concurrency) => ({
  serve: () => async (request, response) => {
    const contact: any = await json(request);
    response
      .writeHead(201, { 'content-type': 'application/json' })
      .end(JSON.stringify({ key: `c-${contact.id}`, ...contact }));
  },
  job: ({ origin }) => ({
    request: {
      method: 'POST',
      url: `${origin}/contacts`,
      body: { json: { id: '{{ record.id }}', name: '{{ record.name }}', email: '{{ record.email }}' } },
    },
    concurrency,
    output: { row: 'body' },
  }),
  records: (size) =>
    Array.from({ length: size }, (_, id) => ({ id, name: `Contact ${id}`, email: `c${id}@example.com` })),
  rows: (size) => size,
  script: 'posts.mjs',
});

const linesOf = (id) =>
  Array.from({ length: 150 }, (_, at) => ({ sku: `S${id}-${at}`, quantity: at, text: 'Blue, large, with a lid' }));

export default [
  { name: 'posts', title: 'POSTs, 16 at once', target: 2, size: 30_000, through: ['library', 'lambda'], ...posts(16) },
  {
    name: 'large-posts',
    title: 'POSTs of 10 kB records',
    target: 2,
    size: 3000,
    job: ({ origin }) => ({
      request: { method: 'POST', url: `${origin}/orders`, body: { json: '{{ record }}' } },
      output: { row: 'body' },
    }),
    rows: (size) => size,
    script: 'large-posts.mjs',
    serve: () => (request, response) =>
      request.resume().on('end', () => response.writeHead(201, { 'content-type': 'application/json' }).end('{}')),
    records: (size) => Array.from({ length: size }, (_, id) => ({ id, lines: linesOf(id) })),
  },
  { name: 'serial-posts', title: 'POSTs one at a time, against 16 at once', target: 5, size: 3000, ...posts(1) },
];
