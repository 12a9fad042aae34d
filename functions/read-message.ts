// Tells what a message on the request queue asks for. A refusal never quotes a record, since reasons are logged.

import type * as z from 'zod';
import {
  LIST_JOBS,
  PRODUCER_KEYS,
  type ProducerMessage,
  producerMessage,
  type WakeUp,
  wakeUp,
} from '../shared/contracts/messages.ts';
import { UsageError } from '../shared/core/errors.ts';
import { isObject, type Json, MAX_NESTING, parseJson } from '../shared/core/json.ts';
import type { RunRequest } from '../shared/engine/request.ts';
import { listedRecords } from '../shared/job/compose/own-records.ts';
import type { Job } from '../shared/job/index.ts';
import { inlineJob } from './access/inline-job.ts';
import { checkedOutput, inputPrefixes, isInput, isRowsFile, mayBeOutput, placesFor } from './access/s3-places.ts';
import { type Caller, isTickId, readCaller, shorten } from './caller.ts';
import { startableNames } from './intake/job-names.ts';
import { firstRunOf } from './intake/task-attempt.ts';
import type { Stack } from './load-stack.ts';
import type { Refusal } from './refuse.ts';
import type { Rerun } from './rerun.ts';
import { checkStreamsRequest, deployedStreams, type StreamsRequest, streamsSpec } from './streams/request.ts';
import { refuseIfScheduledOnly } from './tick.ts';

/** `sent` is there if the message has a producer's form, whether or not the stack can do what it asks. */
export type Work =
  /** `schedule` is there for a tick. */
  | { request: RunRequest; schedule?: number; sent: ProducerMessage }
  | { streams: StreamsRequest; schedule?: number; sent: ProducerMessage }
  | { rerun: Rerun; sent: ProducerMessage }
  | { refusal: Refusal; sent?: ProducerMessage };

export type Message = { wakeUp: WakeUp } | typeof LIST_JOBS | Work;

export type Destination = Pick<Stack, 'bucket' | 'inputBuckets' | 'outputBuckets' | 'jobs' | 'inlineJobs'>;

export function readMessage(body: string, messageId: string, stack: Destination, isFromScheduler = false): Message {
  let content: Json = null;
  try {
    content = parseBody(body);
    if (!isFromScheduler && isObject(content) && 'tick' in content) {
      // Or the refusal would go out under the id of the real tick's run.
      delete content.tick;
      throw new UsageError(`Only the stack's schedules may send "tick". Leave it out, and give a record or an input.`);
    }
    if (isObject(content) && content.listJobs === LIST_JOBS.listJobs) return LIST_JOBS;
    const ours = wakeUp.safeParse(content);
    return ours.success ? { wakeUp: ours.data } : readProducerMessage(content, readCaller(content, messageId), stack);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { refusal: { ...readCaller(content, messageId), reason: error.message } };
  }
}

export function callerOf(message: Message): Caller {
  if ('wakeUp' in message) return message.wakeUp;
  if ('listJobs' in message) return { run: '', job: '' };
  if ('refusal' in message) return message.refusal;
  if ('streams' in message) return message.streams.caller;
  if ('rerun' in message) return message.rerun.caller;
  const { id, job, callback } = message.request;
  return { run: id, job: job.name, callback };
}

function parseBody(body: string): Json {
  try {
    return parseJson(body);
  } catch {
    throw new UsageError(
      `The message is not JSON, or is nested over ${MAX_NESTING} deep. Send one object, such as {"job": "name", "record": {}}.`,
    );
  }
}

function readProducerMessage(content: Json, caller: Caller, stack: Destination): Message {
  const parsed = producerMessage.safeParse(content);
  if (!parsed.success) throw new UsageError(parsed.error.issues.slice(0, 3).map(explain).join(' '));
  const { id, attempt } = parsed.data;
  if (isTickId(id ?? '')) throw new UsageError('"id" has the form that is kept for scheduled runs. Choose another.');
  if (!attempt) return workOf(parsed.data, caller, stack);
  if (!caller.callback) throw new UsageError('"attempt" is only for a message with a "taskToken".');
  if (id !== undefined) throw new UsageError('"attempt" gives the run its id. Leave out one of the two.');
  const callback = { ...caller.callback, retry: attempt.retry || undefined };
  return workOf(parsed.data, { job: caller.job, run: firstRunOf(parsed.data, attempt), callback }, stack);
}

/** What a well-formed message asks of this stack, for this caller. */
export function workOf(sent: ProducerMessage, caller: Caller, stack: Destination): Work {
  try {
    return acceptedWork(sent, caller, stack);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { refusal: { ...caller, reason: error.message }, sent };
  }
}

function acceptedWork(sent: ProducerMessage, caller: Caller, stack: Destination): Work {
  const { job: given = '', input, rerun, tick, vars, offset, limit, trace, output: wanted } = sent;
  const output = typeof wanted === 'string' ? checkedOutput(wanted, stack) : wanted;
  const isInline = isObject(given) || undefined;
  if (rerun) {
    if (isInline) throw new UsageError('A rerun uses the job that its run saved. Leave "job" out.');
    const { run: earlier, inDoubt = false, again = sent.again, job: mended } = rerun;
    return { rerun: { caller, earlier, inDoubt, again, mended, vars, offset, limit, output, trace }, sent };
  }

  const streams = typeof given === 'string' ? deployedStreams(given, stack.jobs) : undefined;
  // Each stream has the file's schedule.
  const [first] = streams?.jobs.values() ?? [];
  const job = first ?? (typeof given === 'string' ? deployedJob(given, stack) : inlineJob(given, stack));
  if (sent.streams && !streams) throw new UsageError(`Job "${job.name}" has no streams. Leave "streams" out.`);
  if (isInline && input !== undefined && mayBeOutput(input, stack)) {
    throw new UsageError(
      `A job sent whole in a message may not read a run's rows, or anything in an output bucket. Deploy the job, or copy the file under ${inputPrefixes(stack)[0]}.`,
    );
  }
  if (!tick) refuseIfScheduledOnly(job);
  const records = tick ? job.schedule[tick.schedule] : sent;
  if (!records)
    throw new UsageError(`Job "${job.name}" has no schedule ${tick?.schedule}. A deploy may have removed it.`);
  if (streams) {
    const source = (records.record ?? records.input ?? sent.records) ? sourceOf(records, stack) : undefined;
    const request = { caller, spec: streamsSpec(streams, sent, source), output, trace };
    checkStreamsRequest(request);
    return { streams: request, schedule: tick?.schedule, sent };
  }
  const run = {
    id: caller.run,
    job,
    isInline,
    callback: caller.callback,
    vars,
    offset,
    limit,
    trace: trace ? {} : undefined,
  };
  const request = {
    ...run,
    source: ownSource(job, records) ?? sourceOf(records, stack),
    ...placesFor(run, output, stack),
  };
  return { request, schedule: tick?.schedule, sent };
}

function deployedJob(name: string, { jobs }: Destination): Job {
  const job = jobs.get(name)?.job;
  if (job?.stream)
    throw new UsageError(
      `"${name}" is a stream. Send {"job": "${job.stream.file}", "streams": ["${job.stream.name}"]}.`,
    );
  if (job) return job;
  throw new UsageError(
    `There is no job "${shorten(name)}". Deploy it, or use one of: ${startableNames(jobs).join(', ')}.`,
  );
}

function ownSource(
  job: Job,
  given: Pick<ProducerMessage, 'record' | 'records' | 'vars' | 'input'>,
): RunRequest['source'] | undefined {
  const records = listedRecords(job, given.vars);
  if (!records) return undefined;
  if (given.record ?? given.records ?? given.input)
    throw new UsageError(`Job "${job.name}" has its own input, so it takes no other records. Send only its name.`);
  return { records };
}

function sourceOf(
  { record = {}, records = [record], input, sheet }: Pick<ProducerMessage, 'record' | 'records' | 'input' | 'sheet'>,
  stack: Destination,
): RunRequest['source'] {
  if (input === undefined && sheet !== undefined) throw new UsageError('"sheet" needs a workbook as "input".');
  if (input === undefined) return { records };
  if (isRowsFile(input, stack) || (isInput(input, stack) && !input.endsWith('/'))) return { input, sheet };
  throw new UsageError(
    `"input" must be a file under ${inputPrefixes(stack).join(' or ')}. Copy it there first, or add its bucket to the stack's inputBuckets.`,
  );
}

function explain(issue: z.core.$ZodIssue): string {
  const where = issue.path.length > 0 ? `"${issue.path.join('.')}"` : 'The message';
  if (issue.code !== 'unrecognized_keys') return `${where} ${issue.message}.`;
  const hint = issue.path.length > 0 ? '' : ` Its keys may be: ${PRODUCER_KEYS.join(', ')}.`;
  return `${where} has an unknown key "${shorten(issue.keys[0] ?? '')}".${hint}`;
}
