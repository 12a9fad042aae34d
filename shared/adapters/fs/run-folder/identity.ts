// `.work/run.json`: which run a folder holds, so that only the same command resumes it.
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import type { Summary } from '../../../contracts/messages.ts';
import { UsageError } from '../../../core/errors.ts';
import { mapValues } from '../../../core/json.ts';
import { ifPresent, replaceFile } from '../durable.ts';
import { layoutOf } from '../layout.ts';

const identitySchema = z.object({
  /** 2: the ledger may have logs. A reader that missed them would repeat POSTs. */
  version: z.literal([1, 2]),
  run: z.string(),
  /** A digest for each thing that must not change, by the name that a user knows it by. */
  fingerprint: z.record(z.string(), z.string()),
  /** For `rerun`: where the job's relative paths start, and the ranges that were allowed. */
  jobFolder: z.string().optional(),
  networks: z.array(z.string()).optional(),
  /** For `rerun`, and for `stop`, which may have to end the run itself. */
  state: z.string().optional(),
});
export type Identity = z.infer<typeof identitySchema>;
export type Fingerprint = Identity['fingerprint'];

export const fingerprintOf = (parts: Record<string, unknown>): Fingerprint =>
  mapValues(parts, (value) => hash('sha256', JSON.stringify(value)));

export const isReplay = ({ fingerprint }: Identity): boolean => '--replay' in fingerprint;

export async function readIdentity(dir: string): Promise<Identity | undefined> {
  const text = await ifPresent(readFile(layoutOf(dir).identity, 'utf8'));
  if (text === undefined) return undefined;
  try {
    return identitySchema.parse(JSON.parse(text));
  } catch {
    throw new UsageError(
      `${dir} holds a run that is damaged, or from another version of Fetchline. Use another folder.`,
    );
  }
}

export function writeIdentity(dir: string, identity: Identity): Promise<void> {
  const layout = layoutOf(dir);
  return replaceFile(layout.scratch, layout.identity, `${JSON.stringify(identity, null, 2)}\n`);
}

export interface FoundRun extends Identity {
  /** Once it has finished. */
  summary: Summary | undefined;
}

export async function readSummary(dir: string): Promise<Summary | undefined> {
  const file = layoutOf(dir).summary;
  const text = await ifPresent(readFile(file, 'utf8'));
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    throw new UsageError(`${file} is damaged: it is not JSON.`);
  }
}

export async function findRun(dir: string): Promise<FoundRun> {
  const identity = await readIdentity(dir);
  if (!identity) throw new UsageError(`${dir} holds no run. Give the folder that was the run's --out.`);
  return { ...identity, summary: await readSummary(dir) };
}
