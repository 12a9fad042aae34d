// Shows that the built command's memory doesn't grow with its work: `npm run bench:memory [-- small large download export bodies children unique]`.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';

const NODE = process.env.FETCHLINE_TEST_NODE ?? process.execPath;
const CONCURRENCY = Number(process.env.CONCURRENCY ?? 16);
const MB = 1e6;
const DOWNLOAD_MB = 2000;
const EXPORT_MB = Number(process.env.EXPORT_MB ?? 2000);
const BODIES = 16;
const UNIQUE_ROWS = Number(process.env.UNIQUE_ROWS ?? 10_000_000);
const PAGE_ROWS = 1000;
const PARENTS = 20;
const CHILDREN = 30_000;
/** The kernel's own high-water mark, in KiB, so no peak falls between two samples. */
const PRINT_PEAK =
  "data:text/javascript,process.on('exit', () => console.log(JSON.stringify(process.resourceUsage())))";

const megabyte = Buffer.alloc(MB, 'fetchline');
const orders = Array.from({ length: 5000 }, (_, id) => ({
  id,
  email: `user${id}@example.com`,
  total: id / 4,
  createdAt: new Date(id * 1e8).toISOString(),
  note: `Order ${id}, to be left with a neighbour if nobody is in`,
}));
const EXPORTS = {
  csv: {
    header: `${Object.keys(orders[0] ?? {})}\n`,
    block: Buffer.from(orders.map(({ note, ...rest }) => `${Object.values(rest)},"${note}"\n`).join('')),
    script:
      "for await (const row of body.pipe((await import('csv-parse')).parse({ columns: true }))) await write(row);",
  },
  jsonl: {
    header: '',
    block: Buffer.from(orders.map((order) => `${JSON.stringify(order)}\n`).join('')),
    script:
      "for await (const line of (await import('node:readline')).createInterface(body)) await write(JSON.parse(line));",
  },
};
type ExportFormat = keyof typeof EXPORTS;
const blocksIn = (format: ExportFormat): number => Math.ceil((EXPORT_MB * MB) / EXPORTS[format].block.length);

const jsonBlock = Buffer.from(`${JSON.stringify(orders).slice(1, -1)},`);
/** A body of just under the default limit of 50 MiB. */
const BLOCKS_IN_BODY = Math.floor((49 * 2 ** 20) / jsonBlock.length);

const server = createServer(({ url = '' }, response) => {
  if (url.startsWith('/export.')) {
    const format = url.slice('/export.'.length) as ExportFormat;
    Readable.from([EXPORTS[format].header, ...Array(blocksIn(format)).fill(EXPORTS[format].block)]).pipe(response);
  } else if (url.startsWith('/overlapping/')) {
    // Each page starts with the last tenth of the one before.
    const first = Number(url.slice('/overlapping/'.length)) * PAGE_ROWS * 0.9;
    response.end(
      JSON.stringify(Array.from({ length: PAGE_ROWS }, (_, at) => ({ id: first + at, name: 'Ada Lovelace' }))),
    );
  } else if (url === '/children') {
    response.end(JSON.stringify(Array.from({ length: CHILDREN }, (_, id) => ({ id, name: `Item ${id}` }))));
  } else if (url === '/body') {
    Readable.from(['[', ...Array(BLOCKS_IN_BODY).fill(jsonBlock), '{}]']).pipe(response);
  } else if (url === '/download') {
    response.writeHead(200, { 'content-type': 'application/octet-stream' });
    Readable.from(Array(DOWNLOAD_MB).fill(megabyte)).pipe(response);
  } else {
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ path: url, name: 'Ada Lovelace', tags: ['analyst', 'author'], active: true }));
  }
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

/** In pieces, since on Linux a child's peak starts at its parent's size. */
function* csvOf(count: number): Iterable<string> {
  yield 'id,email\n';
  for (let first = 0; first < count; first += 1000) {
    const ids = Array.from({ length: Math.min(1000, count - first) }, (_, at) => first + at);
    yield ids.map((id) => `${id},user${id}@example.com\n`).join('');
  }
}

async function usageOf(args: string[], cwd: string): Promise<{ peak: number; cpu: number }> {
  const child = spawn(NODE, ['--import', PRINT_PEAK, ...args], { cwd });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  assert.equal(code, 0, stderr);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stdout);
  return { peak: (maxRSS * 1024) / MB, cpu: (userCPUTime + systemCPUTime) / 1e6 };
}

/** Gives the peak in MB, and the CPU time in seconds. `verify` sees the run's folder. */
async function measure(
  title: string,
  job: object,
  count: number,
  verify: (out: string) => Promise<void>,
  flags: string[] = [],
) {
  const cwd = await mkdtemp(join(tmpdir(), 'fetchline-bench-'));
  try {
    await writeFile(join(cwd, 'job.json'), JSON.stringify(job));
    await writeFile(join(cwd, 'in.csv'), csvOf(count));
    const command = [resolve('dist/cli/fetchline.js'), 'run', 'job.json', '--input', 'in.csv', '--out', 'out'];
    const start = performance.now();
    const usage = await usageOf([...flags, ...command], cwd);
    const seconds = (performance.now() - start) / 1000;
    await verify(join(cwd, 'out'));
    console.log(`${title}: peak ${usage.peak.toFixed(0)} MB, in ${seconds.toFixed(1)} s`);
    return usage;
  } finally {
    await rm(cwd, { recursive: true });
  }
}

const hasRows = (count: number) => async (out: string) =>
  assert.equal(JSON.parse(await readFile(join(out, 'summary.json'), 'utf8')).rows, count);

function records(count: number) {
  const job = { request: { url: `${origin}/users/{{ record.id }}` }, concurrency: CONCURRENCY };
  return measure(`${count.toLocaleString('en')} records`, job, count, hasRows(count));
}

function download() {
  const job = { request: { url: `${origin}/download` }, response: { as: 'file' } };
  return measure('A 2 GB download', job, 1, async (out) => {
    assert.equal((await stat(join(out, 'files/0-1.bin'))).size, DOWNLOAD_MB * MB);
  });
}

/** Gives the peak, and the CPU time as a multiple of a hand-written script's. */
async function readExport(format: ExportFormat) {
  const url = `${origin}/export.${format}`;
  // With a credential, the body's work file is encrypted and every row is searched.
  process.env.FETCHLINE_SECRET_TOKEN = 'Zr81Qw-x9Lm-Tz64-Hk37';
  const auth = { type: 'bearer', token: '{{ secret.token }}' };
  const job = { request: { url }, auth, response: { as: format, items: 'body' } };
  const rows = blocksIn(format) * orders.length;
  const { peak, cpu } = await measure(`${EXPORT_MB} MB of ${format}`, job, 1, hasRows(rows));
  const file = join(tmpdir(), `fetchline-bench-${process.pid}.jsonl`);
  const script = `
    const { body } = await (await import('undici')).request('${url}');
    const out = await (await import('node:fs/promises')).open(${JSON.stringify(file)}, 'w');
    let lines = '';
    const flush = () => out.write(lines, void (lines = ''));
    const write = (row) => (lines += JSON.stringify(row) + '\\n').length > 65536 && flush();
    ${EXPORTS[format].script}
    await flush();
    await out.close();`;
  const byHand = await usageOf(['--input-type=module', '--eval', script], '.').finally(() => rm(file, { force: true }));
  console.log(`  That is ${(cpu / byHand.cpu).toFixed(2)} times a script's CPU time.`);
  return { peak, ratio: cpu / byHand.cpu };
}

/** With about the heap that Lambda gives a function of 1 GB. */
function bodies() {
  const job = { request: { url: `${origin}/body` }, response: { items: 'body' }, concurrency: BODIES };
  const rows = BODIES * (BLOCKS_IN_BODY * orders.length + 1);
  const flags = ['--max-old-space-size=920', '--max-semi-space-size=32'];
  return measure(`${BODIES} bodies at the size limit`, job, BODIES, hasRows(rows), flags);
}

/** With a heap that would not hold the children of all the pages that arrive at once. */
function children() {
  const job = {
    request: { url: `${origin}/children` },
    response: { as: 'json', items: 'body' },
    then: { request: { url: `${origin}/users/{{ record.id }}` } },
  };
  const title = `${PARENTS} pages of ${CHILDREN.toLocaleString('en')} children`;
  return measure(title, job, PARENTS, hasRows(PARENTS * CHILDREN), ['--max-old-space-size=256']);
}

function unique() {
  const request = { url: `${origin}/overlapping/{{ record.id }}` };
  const job = {
    request,
    response: { as: 'json', items: 'body' },
    output: { unique: 'item.id' },
    concurrency: CONCURRENCY,
  };
  const pages = Math.ceil(UNIQUE_ROWS / PAGE_ROWS);
  const kept = (pages * 9 + 1) * (PAGE_ROWS / 10);
  return measure(`output.unique over ${UNIQUE_ROWS.toLocaleString('en')} rows`, job, pages, hasRows(kept));
}

const isWanted = (name: string) => process.argv.length === 2 || process.argv.includes(name);
const file = isWanted('download') ? (await download()).peak : undefined;
const small = isWanted('small') ? (await records(100_000)).peak : undefined;
const large = isWanted('large') ? (await records(1_000_000)).peak : undefined;
const exports = isWanted('export') ? [await readExport('csv'), await readExport('jsonl')] : [];
const together = isWanted('bodies') ? (await bodies()).peak : undefined;
if (isWanted('children')) await children();
const deduplicated = isWanted('unique') ? (await unique()).peak : undefined;
server.close();

const ratio = small && large && large / small;
if (ratio) console.log(`Ten times the records took ${ratio.toFixed(2)} times the memory.`);
assert.ok(!file || file < 200, 'The download should take under 200 MB.');
for (const each of exports) {
  assert.ok(each.peak < 250, 'An export should take under 250 MB.');
  assert.ok(each.ratio <= 2, "An export should take at most twice a script's CPU time.");
}
assert.ok(!together || together < 850, 'The bodies should leave room in a worker of 1 GB.');
assert.ok(!deduplicated || deduplicated < 250, 'output.unique should take under 250 MB.');
assert.ok(!large || large < 250, '1,000,000 records should take under 250 MB.');
assert.ok(!ratio || ratio <= 1.25, 'The ratio should be at most 1.25.');
