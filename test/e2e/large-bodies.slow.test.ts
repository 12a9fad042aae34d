// Downloads and exports through the built Lambda bundle.
import { hash, randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { serve } from '../engine/serve.ts';
import { deployJobs } from './deploy-jobs.ts';

const FILE = randomBytes(8e6);
const LINES = Array.from({ length: 5000 }, (_, id) => `{"id":${id},"note":"${'x'.repeat(1000)}"}\n`).join('');

test('a download goes on in the next invocation, and an export is streamed', async () => {
  const api = await serve(({ path, headers }, response) => {
    if (path === '/export') return { body: LINES };
    if (!headers.range) {
      response.writeHead(200, { etag: '"v1"', 'content-length': FILE.length });
      // The connection closes once those bytes have left, so they arrive first.
      return void response.write(FILE.subarray(0, 7e6), () => response.socket!.end());
    }
    const from = Number(headers.range.match(/\d+/)[0]);
    const range = `bytes ${from}-${FILE.length - 1}/${FILE.length}`;
    return { status: 206, headers: { 'content-range': range }, body: FILE.subarray(from) };
  });
  // No timer may decide the outcome. A try that may outlast an invocation starts only in a fresh one.
  const connection = { connectTimeout: '13m', readTimeout: '13m', timeout: '13m' };
  const jobs = {
    file: { request: { url: api.url }, response: { as: 'file' }, connection },
    export: { request: { url: `${api.url}/export` }, response: { as: 'jsonl', items: 'body' }, connection },
  };
  const rig = await deployJobs(jobs, { timeoutMs: 720_000, skipDelays: true, patienceMs: 400_000 });
  const rowsOf = async (job) =>
    String(await rig.read((await rig.result(await rig.send({ job, record: {} }))).output.rows!));

  const { file, retries } = JSON.parse(await rowsOf('file'));
  expect([file.sha256, retries]).toEqual([hash('sha256', FILE), 0]);
  expect(rig.counts.invocations).toBeGreaterThan(1);
  expect(FILE.equals(await rig.read(file.uri))).toBe(true);
  expect(api.requests.at(-1).headers.range).toMatch(/^bytes=[1-9]/);
  expect(hash('sha256', await rowsOf('export'))).toBe(hash('sha256', LINES));
});
