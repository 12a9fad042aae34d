// What a message asks of a deployed file that has streams.
import { type ProducerMessage, runId } from '../../shared/contracts/messages.ts';
import { UsageError } from '../../shared/core/errors.ts';
import type { JsonObject } from '../../shared/core/json.ts';
import type { RunRequest } from '../../shared/engine/request.ts';
import { streamRunId } from '../../shared/engine/streams/item.ts';
import { type Streams, selectStreams } from '../../shared/job/compose/selection.ts';
import type { Caller } from '../caller.ts';
import type { Stack } from '../load-stack.ts';

/** Frozen when the run begins, so that a deploy can't change it. */
export interface StreamsSpec extends Pick<ProducerMessage, 'vars' | 'offset' | 'limit'> {
  /** Every stream of the file, in order. */
  definitions: [stream: string, definition: JsonObject][];
  selected: string[];
  /** For the streams that have no input of their own. */
  source: RunRequest['source'];
  /** For a rerun: the runs before it, oldest first. */
  rerun?: { earlier: { run: string; folder: string; workFolder: string }[]; inDoubt: boolean; again?: boolean };
}

export interface StreamsRequest {
  caller: Caller;
  spec: StreamsSpec;
  output: string | false | undefined;
  trace?: boolean;
}

export function deployedStreams(name: string, jobs: Stack['jobs']): Streams | undefined {
  if (jobs.has(name)) return undefined;
  const own = [...jobs.values()].flatMap(({ job }) =>
    job.stream?.file === name ? [[job.stream.name, job] as const] : [],
  );
  return own.length > 0 ? { name, jobs: new Map(own) } : undefined;
}

export function checkStreamsRequest({ caller, spec, output }: StreamsRequest): void {
  if (output === false) throw new UsageError('Streams always write their rows to S3. Leave out "output": false.');
  const tooLong = spec.selected.find((name) => !runId.safeParse(streamRunId(caller.run, name)).success);
  if (tooLong)
    throw new UsageError(`The id and the stream "${tooLong}" may have 126 characters together. Use a shorter id.`);
}

export function streamsSpec(
  streams: Streams,
  { streams: names, vars, offset, limit }: ProducerMessage,
  source: RunRequest['source'] | undefined,
): StreamsSpec {
  const selected = selectStreams(streams, names);
  if (source && [...selected.values()].every(({ input }) => input))
    throw new UsageError('Each of these streams has its own input, so none would take these records. Leave them out.');
  const definitions = [...streams.jobs].map(([name, job]): [string, JsonObject] => [name, job.definition]);
  return { definitions, selected: [...selected.keys()], source: source ?? { records: [{}] }, vars, offset, limit };
}
