// What `import … from 'fetchline'` gives. No AWS client is loaded until a FetchlineClient is used.
export { FetchlineClient } from './client/client.ts';
export { defineJob } from './client/define-job.ts';
export { SubmitError, WaitTimeoutError } from './client/errors.ts';
export type { FailedResult } from './client/output.ts';
export { type FinishedRun, type RunOptions, run } from './client/run.ts';
export type { RunHandle, RunReference } from './client/run-reference.ts';
export type { AwsSettings, ClientSettings, StackOutputs } from './client/settings.ts';
export type { RerunOptions, Submission } from './client/submission.ts';
export type { WaitOptions } from './client/wait.ts';
export { type ErrorKind, UsageError } from './job/errors.ts';
export type { JobDefinition } from './job/index.ts';
export type { LiveRun, Notice, Summary } from './messages.ts';
