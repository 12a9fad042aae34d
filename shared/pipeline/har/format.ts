// The parts of HAR 1.2 that a replay reads. Names that start with `_` are our own, as the format allows.
import * as z from 'zod';
import manifest from '../../../package.json' with { type: 'json' };
import type { Ledger, Secrets } from '../../core/ports.ts';
import type { Environment } from '../context.ts';

/** What a trace or a replay changes in a run. */
export interface Recording {
  readonly isReplay: boolean;
  /** Called before anything is sent. */
  begin(isResuming: boolean): void;
  /** Called once the run has ended, or has been saved. Gives what went wrong with the file, if anything did. */
  flush(): Promise<string | undefined>;
  secrets(real: Secrets): Secrets;
  /** The rows that an incremental parent stream has kept from earlier runs. */
  keptRows(name: string, real: AsyncIterable<string>): AsyncIterable<string>;
  environment(state: Ledger): Pick<Environment, 'state' | 'sendHop' | 'replay' | 'shownRun'>;
}

/** A file is `HEAD`, the `entryText` of each entry, and `TAIL`. */
export const HEAD = `{"log":{"version":"1.2","creator":{"name":"fetchline","version":"${manifest.version}"},"entries":[`;
export const TAIL = '\n]}}\n';
export const entryText = (json: string, isFirst: boolean): string => `${isFirst ? '' : ','}\n${json}`;

const headers = z.array(z.object({ name: z.string(), value: z.string() }));

export const harEntry = z.object({
  request: z.object({
    method: z.string(),
    url: z.string(),
    headers: headers.default([]),
    postData: z.object({ mimeType: z.string().default(''), text: z.string().default('') }).optional(),
  }),
  response: z.object({
    /** 0 if none came. */
    status: z.int().min(0).max(999),
    statusText: z.string().default(''),
    headers: headers.default([]),
    content: z.object({
      mimeType: z.string().default(''),
      text: z.string().optional(),
      encoding: z.literal('base64').optional(),
      /** Why the body is not here. */
      _omitted: z.string().optional(),
    }),
  }),
  /** The record's place in the input. */
  _record: z.number().optional(),
  _failure: z.object({ kind: z.string(), message: z.string(), sent: z.boolean(), isNetwork: z.boolean() }).optional(),
  /** What the run had read since the entry before, and a replay needs in order to make the same requests. */
  _notes: z.record(z.string(), z.string()).optional(),
});

export type HarEntry = z.output<typeof harEntry>;
export type HarHeaders = HarEntry['request']['headers'];

export const secretNote = (name: string): string => `secret ${name}`;
/** An optional secret that the traced run did without. */
export const missingSecretNote = (name: string): string => `missing ${name}`;
export const stateNote = (key: string): string => `state ${key}`;
export const runNote = (job: string): string => `run ${job}`;
export const keptRowsNote = (name: string): string => `rows ${name}`;
