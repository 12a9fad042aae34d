// A Step Functions state that starts a run, and waits for its summary on a task token.
import { Duration, type IResolvable } from 'aws-cdk-lib';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { SqsSendMessage } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import * as z from 'zod';
import { UsageError } from '../../shared/core/errors.ts';
import { mapValues } from '../../shared/core/json.ts';
import { suggestion } from '../../shared/core/nearest.ts';
import { toJson } from '../../shared/core/to-json.ts';
import { HOUR } from '../../shared/core/units.ts';
import type { Job } from '../../shared/job/index.ts';
import { checkOptions, type ShapeOf } from '../../shared/job/options.ts';
import { section } from '../../shared/job/schema/building-blocks.ts';
import { type Buckets, isInExpressMachine, isKnownLater, problemsWith } from '../checks/task.ts';

/** Values may come from the state's input: `JsonPath.stringAt('$.name')`, `JsonPath.objectAt('$.order')`. */
export interface FetchlineTaskProps
  extends Omit<sfn.TaskStateBaseProps, 'integrationPattern' | 'timeout' | 'heartbeat' | 'heartbeatTimeout'> {
  /** The name of one of the stack's jobs. */
  readonly job: string;

  /** @default - `records` or `input`, else one empty record */
  readonly record?: Record<string, unknown> | IResolvable | string;

  /** @default - `record` or `input`, else one empty record */
  readonly records?: Record<string, unknown>[] | string[] | IResolvable | string;

  /**
   * An `s3://` file of records, such as an earlier task's `output.rows`.
   *
   * @default - `record` or `records`, else one empty record
   */
  readonly input?: string;

  /**
   * For a file with streams: only these, and those that they need.
   *
   * @default - all
   */
  readonly streams?: string[];

  /** @default - the job's own */
  readonly vars?: Record<string, unknown> | IResolvable | string;

  /** @default 0 */
  readonly offset?: number;

  /** @default - every record */
  readonly limit?: number;

  /**
   * The run's id. A second task with it, a retry of this one included, fails with `Fetchline.RunExists`.
   *
   * @default - made from the execution and the state, so a retry takes up only what the last try left
   */
  readonly id?: string;

  /**
   * An `s3://` folder in one of the stack's `outputBuckets`, or `false` to keep small results out of S3.
   *
   * @default - `runs/<job>/<run>/` in the stack's bucket
   */
  readonly output?: string | false;

  /**
   * Whether to write the requests and responses to a HAR file, with secrets masked. The summary's `output.trace` names it.
   *
   * @default false
   */
  readonly trace?: boolean;

  /**
   * Whether a `failed` or `stopped` run fails the task. If not, its summary is the task's output.
   *
   * @default true
   */
  readonly failTask?: boolean;
}

/** A value may be a token or a path, so it is checked later, if it is known by then. */
const any = z.unknown().optional();
const taskProps = section({
  job: z.string(),
  record: any,
  records: any,
  input: any,
  streams: any,
  vars: any,
  offset: any,
  limit: any,
  id: any,
  output: any,
  trace: any,
  failTask: any,
  stateName: any,
  comment: any,
  queryLanguage: any,
  inputPath: any,
  outputPath: any,
  resultPath: any,
  resultSelector: any,
  outputs: any,
  assign: any,
  taskTimeout: any,
  credentials: any,
} satisfies ShapeOf<FetchlineTaskProps>);

/** For the wait in the queue, the merge after the deadline, and the 3.5 hours that it takes to give up on a run. */
const MARGIN_MS = 6 * HOUR;

const ATTEMPT_PATHS = {
  execution: 'Execution.Id',
  state: 'State.Name',
  enteredAt: 'State.EnteredTime',
  retry: 'State.RetryCount',
};

function jobsItMayRun(name: string, jobs: Job[], refuse: (why: string) => never): Job[] {
  if (isKnownLater(name)) return jobs;
  const job = jobs.find((each) => each.name === name);
  const names = jobs.map((each) => each.name);
  if (!job) return refuse(`the stack has no job "${name}". ${suggestion(name, names)}`);
  if (job.scheduledOnly) refuse(`job "${name}" is scheduledOnly, so nothing else may start it.`);
  return [job];
}

export function addTask(
  scope: Construct,
  stateId: string,
  props: FetchlineTaskProps,
  { queue, jobs, buckets }: { queue: IQueue; jobs: Job[]; buckets: Buckets },
): sfn.TaskStateBase {
  checkOptions(`Task "${stateId}"`, taskProps, props);
  const { job, record, records, input, streams, vars, offset, limit, id, output, trace, failTask, ...state } = props;
  const refuse = (why: string): never => {
    throw new UsageError(`Task "${stateId}": ${why}`);
  };
  const candidates = jobsItMayRun(job, jobs, refuse);
  if ([record, records, input].filter((source) => source !== undefined).length > 1) {
    refuse('give only one of record, records and input.');
  }
  const values = { record, records, input, vars, offset, limit, id, output, trace, failTask };
  toJson(values, `Task "${stateId}"`);
  for (const problem of problemsWith(values, buckets)) refuse(problem);

  const longestMs = Math.max(...candidates.map(({ deadline, error }) => deadline + (error.penalty ?? 0)));
  const { queryLanguage = sfn.QueryLanguage.JSON_PATH } = state;
  const fromContext = (path: string): string =>
    queryLanguage === sfn.QueryLanguage.JSONATA ? `{% $states.context.${path} %}` : sfn.JsonPath.stringAt(`$$.${path}`);
  const taskToken = fromContext('Task.Token');
  // A Retry has a new token. This lets the worker find what the earlier tries sent.
  const attempt = id === undefined ? mapValues(ATTEMPT_PATHS, fromContext) : undefined;
  const task = new SqsSendMessage(scope, stateId, {
    ...state,
    queryLanguage,
    // With none, a lost answer would hold the execution for a year.
    taskTimeout: state.taskTimeout ?? sfn.Timeout.duration(Duration.seconds(Math.ceil((longestMs + MARGIN_MS) / 1000))),
    integrationPattern: sfn.IntegrationPattern.WAIT_FOR_TASK_TOKEN,
    queue,
    messageBody: sfn.TaskInput.fromObject({ job, ...values, streams, taskToken, attempt }),
    // For fair queuing between jobs.
    messageGroupId: job,
  });
  const notExpress = `Task "${stateId}" waits on a task token, which an Express state machine can't. Use a Standard one.`;
  task.node.addValidation({ validate: () => (isInExpressMachine(task) ? [notExpress] : []) });
  return task;
}
