// What to run locally, for real or dry, and the secrets and files that it may reach.

import { resolve } from 'node:path';
import { findOnDisk } from '../adapters/fs/disk-file.ts';
import { withRotatedSecrets } from '../adapters/fs/rotated-secrets.ts';
import { localSecrets } from '../adapters/fs/secrets.ts';
import { DEFAULT_STATE } from '../adapters/fs/state-folder.ts';
import { UsageError } from '../core/errors.ts';
import { type JsonObject, textOf } from '../core/json.ts';
import type { Access, JobFiles, Secrets } from '../core/ports.ts';
import { checkJob } from '../engine/index.ts';
import type { Descent } from '../engine/request.ts';
import { rotatesSecrets } from '../job/chain.ts';
import { hasOwnRecords, listedRecords } from '../job/compose/own-records.ts';
import { isS3 } from '../job/file-path.ts';
import type { Job } from '../job/index.ts';
import type { Recording } from '../pipeline/har/format.ts';

/** The AWS client is slow to load, and few local jobs need it. */
async function loadS3Files(): Promise<JobFiles> {
  const [{ s3Files }, { s3Client }] = await Promise.all([
    import('../adapters/aws/s3-files.ts'),
    import('../adapters/aws/clients.ts'),
  ]);
  return s3Files(s3Client());
}

/** Whatever the user can read, on disk or in S3. `folder` is the job's. */
export function localFiles(folder: string): JobFiles {
  let inS3: Promise<JobFiles> | undefined;
  return {
    async find(path) {
      if (!isS3(path.location)) return findOnDisk(path, (each) => resolve(folder, each));
      inS3 ??= loadS3Files();
      return (await inS3).find(path);
    },
  };
}

export interface RunSpec {
  job: Job;
  /** A file's path, or a stream. Without it, `records` are run: by default one empty one. */
  input?: string | AsyncIterable<Uint8Array>;
  /** Of a workbook. Default: the first. */
  sheet?: string;
  records?: JsonObject[];
  /** In place of those, what an earlier run left. `folder` is absolute and ends in `/`. */
  rerunOf?: { run: string; folder: string; inDoubt: boolean; descent: Descent };
  vars?: JsonObject;
  offset?: number;
  limit?: number;
  secretsFile?: string;
  /** By name, tried first. They are never written to disk. */
  secrets?: JsonObject;
  /** In place of those two. Runs that have the same one share their tokens. */
  openSecrets?: Secrets;
  /** What outlives a run. Default: `.fetchline`. */
  state?: string;
  /** Private ranges that requests may reach, as CIDR. */
  networks?: string[];
  /** A trace to write, or to replay. */
  recording?: () => Promise<Recording>;
}

function withGiven(given: JsonObject, others: Secrets): Secrets {
  const values = new Map(Object.entries(given));
  return {
    async read(name) {
      const text = textOf(values.get(name));
      return text ? { text } : others.read(name);
    },
    howToSupply: (name) => `Add "${name}" to the "secrets" option.`,
  };
}

export async function secretsFor(spec: Omit<RunSpec, 'job'>, jobs: Job[]): Promise<Secrets> {
  const local = await localSecrets(process.env, spec.secretsFile);
  const given = spec.secrets ? withGiven(spec.secrets, local) : local;
  const recording = await spec.recording?.();
  const secrets = recording?.secrets(given) ?? given;
  return jobs.some(rotatesSecrets) && !recording?.isReplay
    ? withRotatedSecrets(secrets, spec.state ?? DEFAULT_STATE)
    : secrets;
}

/** The records of a run that was given none. */
export const ownRecords = (job: Job, vars?: JsonObject): JsonObject[] => listedRecords(job, vars) ?? [{}];

/** Throws a UsageError if the job could not run with it. */
export async function accessFor(spec: RunSpec): Promise<Access> {
  const { job, networks = [] } = spec;
  if (hasOwnRecords(job) && (spec.input !== undefined || spec.records?.length))
    throw new UsageError(`${job.name} has its own input, so it takes no other records. Leave out one of the two.`);
  const secrets = spec.openSecrets ?? (await secretsFor(spec, [job]));
  if (job.enabled) await checkJob(job, secrets);
  return {
    secrets,
    files: localFiles(job.folder),
    networks,
    trustsJob: true,
  };
}
