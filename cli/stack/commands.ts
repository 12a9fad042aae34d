// What `run`, `rerun`, `status` and `stop` do with --stack.
import { createWriteStream, existsSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { explain } from '../../shared/adapters/fs/full-disk.ts';
import { hasRecordsToRerun, type Notice, type Summary, summaryIn } from '../../shared/contracts/messages.ts';
import { messageOf, UsageError } from '../../shared/core/errors.ts';
import { unreadInputOf } from '../../shared/engine/plan/unread-input.ts';
import { hasStreams, loadFile } from '../../shared/job/load.ts';
import type { RerunChoices } from '../../shared/runner/rerun.ts';
import { SubmitError } from '../../shared/sdk/errors.ts';
import { FetchlineClient } from '../../shared/sdk/stack/client.ts';
import { assertEmptyFolder } from '../../shared/sdk/stack/download.ts';
import type { RunHandle } from '../../shared/sdk/stack/run-reference.ts';
import type { Submission } from '../../shared/sdk/stack/submission.ts';
import { EXIT, exitStatusOf } from '../exit-status.ts';
import { type InputOptions, inputOf, type RunOptions } from '../options.ts';
import { ProgressLine } from '../progress.ts';
import { isUnprintable, printRowsAndErrors, saySummary } from '../results.ts';
import { printStatus } from '../status-lines.ts';
import { INTERRUPTS, say } from '../terminal.ts';
import { summaryLine } from '../wording.ts';
import { noSuchRun, notFinished } from './refusals.ts';
import { wholeOnStack } from './whole.ts';

export type StackOptions = RunOptions & { stack: string };

const LOCAL_ONLY: [keyof RunOptions, string][] = [
  ['dryRun', '--dry-run sends nothing, so it needs no stack'],
  ['secrets', "--secrets is for local runs: a stack's secrets are in Secrets Manager"],
  ['allowNetwork', '--allow-network is for local runs: a stack has its allowNetworks'],
  ['state', '--state is for local runs: a stack keeps its state in its table'],
  ['replay', '--replay sends nothing, so it needs no stack'],
];

/** Says `opening`, and waits with the progress line. Ctrl-C ends the command, and not the run. */
async function follow(client: FetchlineClient, run: RunHandle, stack: string, opening: string): Promise<Notice> {
  const howToFind = `To see how it is doing: fetchline status ${run.id} --stack ${stack}`;
  const progress = new ProgressLine();
  const leave = () => {
    progress.stop();
    say(`The run goes on without this command.\n${howToFind}\nTo end it: fetchline stop ${run.id} --stack ${stack}`);
    // There is nothing to save, and a look at the run may be stuck on the network.
    process.exit(EXIT.interrupted);
  };
  for (const signal of INTERRUPTS) process.on(signal, leave);
  say(opening);
  progress.start();
  try {
    return await client.wait(run, {
      timeoutMs: Number.POSITIVE_INFINITY,
      maxPauseMs: 2000,
      onProgress: ({ records, requests, rows }) => progress.update({ ...records, requests, rows }),
    });
  } catch (error) {
    throw new Error(`The run goes on, but can't be followed. ${messageOf(error)}\n${howToFind}`);
  } finally {
    progress.stop();
    for (const signal of INTERRUPTS) process.off(signal, leave);
  }
}

export async function checkOptions(options: StackOptions): Promise<void> {
  const [, reason] = LOCAL_ONLY.find(([name]) => options[name] !== undefined) ?? [];
  if (reason) throw new UsageError(`${reason}. Leave it out, or leave out --stack.`);
  if (options.out !== undefined) await assertEmptyFolder(options.out);
}

export const folderOf = ({ output: { rows } }: Summary): string | undefined => rows?.replace(/[^/]*$/, '');

/** Makes an empty trace that only its owner can read, or throws a UsageError. */
const beginTrace = async (file: string): Promise<void> =>
  new (await import('../../shared/runner/har/file.ts')).HarWriter(file).begin(false);

/** `names` are the streams that were asked for. The rows of a single one are printed. */
async function deliver(
  client: FetchlineClient,
  summary: Summary,
  { out, trace }: StackOptions,
  names: string[] = [],
): Promise<void> {
  // First, since it needs an empty folder, and the trace may go there.
  const copy = out === undefined ? undefined : await client.download(summary, out);
  if (trace !== undefined && summary.output.trace) {
    await beginTrace(trace);
    await pipeline(client.read(summary.output.trace), createWriteStream(trace));
  }
  if (copy) return saySummary(copy, out);
  const open = (uri: string) => client.read(uri);
  const printed = (names.length === 1 && summary.streams?.[names[0] as string]) || summary;
  if (isUnprintable(printed.output.rows ?? '')) say(`A terminal can't show ${printed.output.rows}.`);
  else await printRowsAndErrors(printed, open);
  await saySummary(summary, folderOf(summary), open);
}

/** Gives the exit status. */
export async function submit(client: FetchlineClient, submission: Submission, options: StackOptions): Promise<number> {
  const { var: vars, offset, limit, stack, out, trace } = options;
  // A file that can't be written is found before anything is sent. The folder for the output must stay empty.
  if (trace !== undefined && !(out && resolve(trace).startsWith(resolve(out) + sep))) await beginTrace(trace);
  const asked = { ...submission, vars, offset, limit, ...(trace !== undefined && { trace: true }) };
  const run = await client.submit(asked).catch((error) => {
    throw error instanceof SubmitError && error.cause instanceof UsageError ? error.cause : error;
  });
  const summary = await follow(client, run, stack, `Submitted run ${run.id} to ${stack}.`);
  if (summary.error?.kind === 'input' && summary.requests === 0) {
    say(summary.error.message);
    return EXIT.usage;
  }
  await deliver(client, summary, options, 'job' in submission ? submission.streams : []).catch((error) => {
    throw new Error(
      `The run has ended, but its output could not be fetched. ${explain(error)}\nIt is in ${folderOf(summary)}`,
    );
  });
  return exitStatusOf(summary);
}

/** A name may have dots, so `orders.yaml` could be one. It is far likelier to be a file. */
const isFile = (job: string): boolean => /[/\\]|\.(ya?ml|json)$/i.test(job);

export function deployedName(job: string): string {
  if (!isFile(job)) return job;
  if (!existsSync(job)) throw new UsageError(`There is no file ${job}. Give a job file, or a deployed job's name.`);
  const { name } = loadFile(job);
  say(`Using "${name}" as it is deployed, whatever has changed in ${job} since.`);
  return name;
}

/** Streams can't be sent whole, so a file of them stands for its deployed name. */
function mendedIn(job: string): string | object {
  const loaded = isFile(job) ? loadFile(job) : undefined;
  return loaded && !hasStreams(loaded) ? loaded.definition : deployedName(job);
}

async function find(id: string, stack: string) {
  const client = await FetchlineClient.fromStack(stack);
  const found = await client.status(id);
  if (found) return { client, found };
  throw noSuchRun(id, stack);
}

/** Gives the exit status. */
export async function run(job: string, options: StackOptions & InputOptions): Promise<number> {
  const { input, record, stack } = options;
  const file = inputOf(options);
  await checkOptions(options);
  const source = input?.startsWith('s3://') ? { input } : { file };
  const submission = { job: deployedName(job), streams: options.stream, record, sheet: options.sheet, ...source };
  return submit(await FetchlineClient.fromStack(stack), submission, options);
}

/** Gives the exit status. */
export async function rerun(id: string, options: StackOptions & RerunChoices & { job?: string }): Promise<number> {
  await checkOptions(options);
  const job = options.job === undefined ? undefined : mendedIn(options.job);
  const { client, found } = await find(id, options.stack);
  if (found.status === 'running') throw notFinished(id);
  const isAnyLeft = [found, ...Object.values(found.streams ?? {})].some(
    (each) => hasRecordsToRerun(each) || each.error?.kind === 'input' || (each !== found && each.status === 'stopped'),
  );
  const exit = isAnyLeft
    ? await submit(client, { rerun: { run: id, inDoubt: options.inDoubt, again: options.again, job } }, options)
    : EXIT.succeeded;
  const unread = unreadInputOf(found);
  if (unread) say(`Run ${id} is not complete. ${unread}`);
  else if (!isAnyLeft) say(`Nothing is left to do: ${id} has no failed or unfinished records.`);
  return unread ? exit || EXIT.failed : exit;
}

export async function status(id: string, { stack, json }: { stack: string; json?: boolean }): Promise<void> {
  const { client, found } = await find(id, stack);
  const run = `${id} --stack ${stack}`;
  if (found.status === 'running') return printStatus(found, { run, json });
  const above = await wholeOnStack(id, (each) => client.status(each));
  const whole = above && { run: `${above.run} --stack ${stack}`, hasEnded: above.status !== 'running' };
  return printStatus(summaryIn(found), { run, json, folder: folderOf(found), whole });
}

export async function stop(id: string, { stack }: { stack: string }): Promise<void> {
  const { client, found } = await find(id, stack);
  if (found.status === 'running') await client.stop(id);
  else say('The run had already ended.');
  const waiting = 'Waiting for the run to stop and write its output.';
  const summary = found.status === 'running' ? await follow(client, { id }, stack, waiting) : found;
  if (summary.error) say(summary.error.message);
  const folder = folderOf(summary);
  say(summaryLine(summary) + (folder ? ` Output is in ${folder}` : ''));
}
