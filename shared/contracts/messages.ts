// What travels on the queues: a producer's message, our own wake-ups, and the notice of a run's end.
import * as z from 'zod';
import { isObject, type JsonObject } from '../core/json.ts';

/** Safe as an S3 key segment and a folder name. */
export const runId = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w.:=@+-]{0,127}$/,
    'must be 1 to 128 letters, digits or _ . : = @ + -, and start with a letter or digit',
  );

// Checked but not copied, so exact numbers and keys such as __proto__ pass through.
const jsonObject = z.custom<JsonObject>(isObject, 'must be a JSON object');
const count = z.int('must be a whole number').nonnegative('must not be negative');
const flag = z.boolean('must be true or false');

const JOB_FORM = 'must be the name of a deployed job, or a whole job';
const OUTPUT_FORM = 'must be an s3:// folder, or false';
const TOKEN_FORM = 'must be a Step Functions task token';

/** A try looks for the run of each earlier one. */
const MOST_RETRIES = 10_000;

export const taskToken = z.string(TOKEN_FORM).min(1, TOKEN_FORM).max(2048, TOKEN_FORM);

const job = z.union([z.string(), jsonObject], JOB_FORM);

export const producerMessage = z
  .strictObject(
    {
      /** A rerun needs none, since it uses the job that its run saved. */
      job: job.optional(),
      record: jsonObject.optional(),
      records: z.array(jsonObject, 'must be a list of JSON objects').optional(),
      input: z.string('must be an s3:// location').optional(),
      sheet: z.string("must be the name of a workbook's sheet").optional(),
      /** For a file with streams: only these, and those that they need. */
      streams: z.array(z.string(), 'must be a list of names').min(1, 'must name a stream').optional(),
      /** The failed and unfinished records of an earlier run. */
      rerun: z
        .strictObject(
          { run: runId, inDoubt: flag.optional(), again: flag.optional(), job: job.optional() },
          'must be like {"run": "id"}',
        )
        .optional(),
      /** The same as `rerun.again`. */
      again: flag.optional(),
      /** Only the Scheduler sends this: an index into the job's `schedule`, and the time that it was due. */
      tick: z
        .strictObject(
          { schedule: count, at: z.iso.datetime({ offset: true, error: 'must be a time in ISO 8601' }) },
          'is for the Scheduler only',
        )
        .optional(),
      vars: jsonObject.optional(),
      offset: count.optional(),
      limit: count.optional(),
      id: runId.optional(),
      output: z.union([z.string(), z.literal(false)], OUTPUT_FORM).optional(),
      /** Write the requests and responses to a HAR file, beside the rows. */
      trace: flag.optional(),
      taskToken: taskToken.optional(),
      failTask: flag.optional(),
      /** Which try of which Step Functions task this is. */
      attempt: z
        .strictObject(
          {
            execution: z.string(),
            state: z.string(),
            enteredAt: z.string(),
            retry: count.max(MOST_RETRIES, `must be at most ${MOST_RETRIES}`),
          },
          'must have "execution", "state", "enteredAt" and "retry"',
        )
        .optional(),
    },
    'must be a JSON object, such as {"job": "name", "record": {}}',
  )
  .refine(({ job, rerun }) => job !== undefined || rerun !== undefined, {
    path: ['job'],
    error: JOB_FORM,
  })
  .refine(
    ({ record, records, input, rerun }) => [record, records, input, rerun].filter((it) => it !== undefined).length <= 1,
    'must have only one of "record", "records", "input" and "rerun"',
  )
  .refine(({ streams, rerun }) => !streams || !rerun, {
    path: ['streams'],
    error: "is not for a rerun, which has its run's streams",
  })
  .refine(({ trace, output }) => !trace || output !== false, {
    path: ['trace'],
    error: 'is written to S3, so it doesn\'t go with "output": false',
  })
  .refine(({ again, rerun }) => again === undefined || rerun !== undefined, {
    path: ['again'],
    error: 'is only for a rerun',
  })
  .refine(
    (message) => !message.tick || (typeof message.job === 'string' && Object.keys(message).length === 2),
    'must have only the name of a job beside "tick"',
  );
export type ProducerMessage = z.infer<typeof producerMessage>;

/** Those that anyone but the Scheduler may send. */
export const PRODUCER_KEYS = Object.keys(producerMessage.shape).filter((key) => key !== 'tick');

/** Asks a worker to leave the names of the deployed jobs in the ledger, as a JSON list under `JOB_NAMES_KEY`. */
export const LIST_JOBS = { listJobs: 1 } as const;
export const JOB_NAMES_KEY = '#jobs';

export const wakeUp = z.strictObject({
  /** The version of this format. It also tells a wake-up from a producer's message. */
  wakeUp: z.literal(1),
  run: runId,
  /** For fair queuing between jobs. */
  job: z.string(),
  stage: z.string(),
  generation: z.int().nonnegative(),
});
export type WakeUp = z.infer<typeof wakeUp>;

export interface Queue {
  /**
   * Delivers each wake-up at least once, or throws. It may arrive before the delay is over
   * (SQS stops at 900 s), in which case the engine sends it on again.
   */
  send(wakeUps: WakeUp[], delayMs: number): Promise<void>;
}

/** Each is there only in a job that has them. */
export interface WindowsAndBatches {
  /** The job's own that have ended. One that was `split` counts again as its halves. */
  windows?: { succeeded: number; failed: number; split: number };
  /** The requests that held a batch, less their retries. */
  batches?: number;
}

export const TRACE_FILE = 'trace.har';

export interface Summary extends WindowsAndBatches {
  version: 1;
  run: string;
  job: string;
  status: 'succeeded' | 'failed' | 'stopped' | 'skipped';
  records: { total: number; succeeded: number; failed: number; skipped: number; unfinished: number; truncated: number };
  requests: number;
  retries: number;
  rows: number;
  /** The rows that `output.unique` dropped, in a job that has it. */
  duplicates?: number;
  statuses: Record<string, number>;
  warnings: string[];
  /** Why the run as a whole failed or stopped, such as a message or input file that can't be read. */
  error?: { kind: string; message: string };
  /** `delimiter` is that of a CSV file, if it is no comma. `trace` is there if a run on a stack was asked for one. */
  output: { rows?: string; errors?: string; delimiter?: string; trace?: string };
  startedAt: string;
  endedAt: string;
  /** For a file with streams: the summary of each. The counts above are then their sums. */
  streams?: Record<string, Summary>;
}

/** A summary as the run's caller gets it. Write it with `JSON.stringify`, which keeps its numbers exact. */
export interface Notice extends Summary {
  /** There when it fits in 64 KiB. */
  inline?: { rows: unknown[]; errors: JsonObject[] };
  /** There for a run of one record. */
  result?: { status?: number; error?: { kind: string; message: string; retryable: boolean } };
}

export const summaryIn = ({ inline: _inline, result: _result, ...summary }: Notice): Summary => summary;

/** Where the watermarks wait, in a runtime that hands the rows on after the run has ended. */
export const HELD_WATERMARKS_FILE = '.work/marks.jsonl';

export const LEFT_IN_DOUBT =
  'Requests that may have been carried out were skipped. A rerun of this run with --in-doubt sends them.';

export const SENT_BY_RERUN = "sent these records, or may have, and their requests aren't idempotent.";

/** Whether a rerun would have records to take up. Those that are passed on in doubt are counted as skipped. */
export const hasRecordsToRerun = ({ records, warnings }: Summary): boolean =>
  records.failed + records.unfinished > 0 || warnings.includes(LEFT_IN_DOUBT);

/** A run that has not ended. The counts are those of its last save. */
export interface LiveRun extends WindowsAndBatches {
  run: string;
  job: string;
  status: 'running';
  phase: 'reading' | 'sending' | 'writing';
  /** Why, if it is. */
  stopping?: string;
  records: { total?: number; succeeded: number; failed: number; skipped: number; unfinished: number };
  requests: number;
  rows: number;
  startedAt: string;
  /** When its next request is due, in a long wait. */
  waitingUntil?: string;
  /** Why it is held back, if it is: "api.example.com allows about 15 at once". */
  pace?: string;
}

/** The ledger item that tells a waiting client of a refused message. A run with the same id counts for more. */
export const refusalKey = (run: string): string => `${run}/refused`;
export interface RefusalItem {
  format: 1;
  notice: Notice;
}

/** What a Step Functions `Catch` or `Retry` can match. */
export const TASK_ERRORS = {
  failed: 'Fetchline.Failed',
  stopped: 'Fetchline.Stopped',
  runExists: 'Fetchline.RunExists',
} as const;
