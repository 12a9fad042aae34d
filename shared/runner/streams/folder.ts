// The folder of a run of streams: a run's folder for each, and in `.work/streams.json` what they all were given.
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { ifPresent, replaceFile } from '../../adapters/fs/durable.ts';
import { layoutOf } from '../../adapters/fs/layout.ts';
import type { Summary } from '../../contracts/messages.ts';
import { summaryOfStreams } from '../../contracts/streams.ts';
import { UsageError } from '../../core/errors.ts';
import { type JsonObject, parseOwnJson } from '../../core/json.ts';
import type { Streams } from '../../job/compose/selection.ts';
import { parseJob } from '../../job/index.ts';

export interface StreamsPlan {
  version: 1;
  name: string;
  /** Every stream of the file, in order. */
  definitions: [stream: string, definition: JsonObject][];
  /** Those that this run has. */
  selected: string[];
  jobFolder: string;
  vars?: JsonObject;
  /** For the streams that have no input of their own. */
  given: { input?: string; records?: JsonObject[] };
  /** For a rerun: the folders of the runs before it, oldest first. */
  earlier: string[];
  startedAt: string;
}

const planFile = (dir: string): string => join(layoutOf(dir).work, 'streams.json');

/** While it is there, no stream starts. */
export const stopFile = (dir: string): string => join(layoutOf(dir).work, 'stop');

/** It is there while the run waits for its turn, and may outlast a run that is killed. */
export const waitingFile = (dir: string): string => join(layoutOf(dir).work, 'waiting');

export const holdsStreams = (dir: string): boolean => existsSync(planFile(dir));

export const hasBegun = (dir: string): boolean => existsSync(layoutOf(dir).identity);

export const writeJson = (dir: string, file: string, value: object): Promise<void> =>
  replaceFile(layoutOf(dir).scratch, file, `${JSON.stringify(value, null, 2)}\n`);

export const writePlan = (dir: string, plan: StreamsPlan): Promise<void> => writeJson(dir, planFile(dir), plan);

export async function readPlan(dir: string): Promise<StreamsPlan> {
  const text = await ifPresent(readFile(planFile(dir), 'utf8'));
  try {
    const plan = parseOwnJson<StreamsPlan>(text ?? '');
    if (plan.version === 1) return plan;
  } catch {
    // Told below, like another version's.
  }
  throw new UsageError(`${dir} holds a run that is damaged, or from another version of Fetchline.`);
}

/** The folder of the run of streams that `dir` is one of, if any. */
export async function wholeOf(dir: string): Promise<string | undefined> {
  const above = join(dir, '..');
  return holdsStreams(above) && (await readPlan(above)).selected.includes(basename(resolve(dir))) ? above : undefined;
}

export const streamsIn = ({ name, definitions, jobFolder: folder }: StreamsPlan): Streams => ({
  name,
  jobs: new Map(definitions.map(([stream, definition]) => [stream, { ...parseJob(definition), folder }])),
});

export async function writeSummary(out: string, run: string, plan: StreamsPlan, streams: Record<string, Summary>) {
  const summary = summaryOfStreams({ run, job: plan.name, startedAt: plan.startedAt }, streams);
  await writeJson(out, layoutOf(out).summary, summary);
  await rm(join(layoutOf(out).work, 'inputs'), { recursive: true, force: true });
  return summary;
}
