// The built command, with --stack.
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { workspace } from '../cli/workspace.ts';
import { startStack } from './stack.ts';

const { rig, statuses, pathOf, cloudFormationEndpoint } = await startStack();
const env = { ...rig.services.environment, AWS_ENDPOINT_URL_CLOUDFORMATION: cloudFormationEndpoint };
const onAcme = (...args: string[]) => [...args, '--stack', 'acme'];

test('run uploads its input, and prints rows and errors', async () => {
  statuses.set('404', 404);
  const stdin = 'id\n1\n7615917337495251231\n404\n';
  const ended = await workspace().fetchline(onAcme('run', 'echo', '--input', '-', '--offset', '1'), { env, stdin });
  expect(ended).toMatchObject({ code: 1, stdout: '{"id":7615917337495251231}\n' });
  expect(ended.stderr).toMatch(/"status":404.*First error: record 2.*echo failed: 2 records.*Output is in s3:/s);
});

test("run takes a job file's name, and downloads the run's folder", async () => {
  const { fetchline, write, contents } = workspace();
  const args = onAcme('run', pathOf('files'), '--input', write('my ids.csv', 'id\n1\n2\n'), '--out', 'out');
  expect(await fetchline(args, { env })).toMatchObject({ code: 0, stdout: '' });
  const files = contents('out');
  expect(Object.keys(files).sort()).toEqual(['files/0-1.json', 'files/1-1.json', 'rows.jsonl', 'summary.json']);
  expect(files['files/1-1.json']).toBe('{"id":2}');
  expect(await fetchline(args, { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('out is not empty'),
  });
});

test("run fetches a trace, which replays the deployed job's file here", async () => {
  const { fetchline, write, read } = workspace();
  const input = ['--input', write('ids.csv', 'id\n1\n2\n')];
  const traced = await fetchline(onAcme('run', 'echo', ...input, '--trace', 'calls.har'), { env });
  expect(traced).toMatchObject({ code: 0, stdout: '{"id":1}\n{"id":2}\n' });
  expect(JSON.parse(read('calls.har')).log).toMatchObject({ version: '1.2', entries: { length: 2 } });
  const replayed = await fetchline(['run', pathOf('echo'), ...input, '--replay', 'calls.har']);
  expect(replayed).toMatchObject({ code: 0, stdout: traced.stdout });
});

test('the trace may go into the folder that is downloaded', async () => {
  const { fetchline, contents } = workspace();
  const args = onAcme('run', 'echo', '--record', '{"id":1}', '--out', 'out', '--trace', 'out/calls.har');
  expect(await fetchline(args, { env })).toMatchObject({ code: 0 });
  const files = contents('out');
  expect(files['rows.jsonl']).toBe('{"id":1}\n');
  expect(JSON.parse(files['calls.har']!).log.entries).toHaveLength(1);
});

test('Ctrl-C leaves a run going, for status, stop and rerun to find', async () => {
  statuses.set('7', 503);
  const { start, fetchline } = workspace();
  const { child, ended } = start(onAcme('run', 'echo', '--record', '{"id":7}'), { env });
  const [, id] = /Submitted run (\S+)/.exec((await once(child.stderr, 'data'))[0])!;
  child.kill('SIGINT');
  expect(await ended).toMatchObject({
    code: 130,
    stderr: expect.stringContaining(`fetchline status ${id} --stack acme`),
  });

  const status = async () => (await fetchline(onAcme('status', id), { env })).stdout;
  await expect.poll(status, { timeout: 50_000 }).toMatch(/echo is running: 0\/1 done.*next request is due/s);
  expect((await fetchline(onAcme('stop', id), { env })).stderr).toContain('echo stopped: 1 record (1 unfinished)');
  expect(await status()).toContain(`To try what is left: fetchline rerun ${id} --stack acme`);
  statuses.delete('7');
  expect(await fetchline(onAcme('rerun', id), { env })).toMatchObject({ code: 0, stdout: '{"id":7}\n' });
});

test('status and report of a parent stream suggest a rerun of the whole', async () => {
  statuses.set('410', 410);
  await rig.send({ job: 'family', id: 'whole' });
  await rig.result('whole');
  const { fetchline, read } = workspace();
  const command = 'fetchline rerun whole --stack acme --out';
  const status = async () => (await fetchline(onAcme('status', 'whole@@parent'), { env })).stdout;
  // A stream's own end is noted after it has told the whole.
  await expect.poll(status, { timeout: 50_000 }).toContain(`what is left: ${command}`);
  await fetchline(onAcme('report', 'whole@@parent', '--out', 'report.html'), { env });
  expect(read('report.html')).toContain(`${command} family-rerun`);
});

test.each([
  ['run ecko --stack acme', 'There is no job "ecko"'],
  ['run echo --stack acme --dry-run', '--dry-run sends nothing'],
  ['run echo --stack acme --trace tmp', "The trace can't be written"],
  ['rerun a --stack acme --secrets s.yaml', 'Secrets Manager'],
  ['status a --stack acme', 'acme has no run "a"'],
  ['status a --stack acne', 'There is no stack "acne" in us-east-1'],
  ['status a --stack website', 'Is it a Fetchline stack'],
  ['status a --stack two', 'holds several Fetchlines: One, Two'],
  ['stop a --stack denied', 'needs cloudformation:DescribeStacks'],
])('%s is refused', async (line, message) => {
  const ended = await workspace().fetchline(line.split(' '), { env });
  expect(ended).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});
