import type { JobDefinition } from '../../job/index.ts';
import type { Records } from '../records.ts';

interface CommonKeys {
  /** The run's id. A second message with it starts nothing. Default: a new UUID. */
  id?: string;
  /** Override the job's. */
  vars?: object;
  offset?: number;
  /** 0 is none. */
  limit?: number;
  /** An `s3://` folder in one of the stack's `outputBuckets`. `false` keeps a small result out of S3. */
  output?: string | false;
  /** Also write the requests and responses to a HAR file, with secrets masked. The summary's `output.trace` names it. */
  trace?: boolean;
  /** A Step Functions task to answer when the run ends. */
  taskToken?: string;
  failTask?: boolean;
}

/** With none of `record`, `records`, `input` and `file`, there is one empty record. */
interface NewRun extends CommonKeys {
  /** A deployed job's name, or a whole job. */
  job: string | JobDefinition;
  /** For a file with streams: only these, and those that they need. */
  streams?: string[];
  record?: object;
  /** They go through S3 if they are large, or not an array. */
  records?: Records;
  /** A file of records that is in S3 already. */
  input?: string;
  /** The path or the bytes of a file of records, to upload. */
  file?: string | AsyncIterable<Uint8Array>;
  /** Of a workbook. Default: the first. */
  sheet?: string;
}

interface Rerun extends CommonKeys {
  rerun: { run: string; inDoubt?: boolean; again?: boolean; job?: string | object };
}

interface Ordered {
  /** Sends it to the stack's ordered queue, where submissions with one group run one at a time, in order. */
  group?: string;
}

export type Submission = (NewRun | Rerun) & Ordered;

export interface RerunOptions extends CommonKeys {
  /** Also send requests that may have been carried out already. */
  inDoubt?: boolean;
  /** Also send records that another rerun of the same run has sent. */
  again?: boolean;
  /** In place of the job that the run saved: its name, for the job as it is deployed now, or a whole job if it had one. */
  job?: string | JobDefinition;
}
