// Refuses at synth a task that could never work, as far as its values are known by then.
import { Stack, Token } from 'aws-cdk-lib';
import { CfnStateMachine, type State, StateMachineType } from 'aws-cdk-lib/aws-stepfunctions';
import { producerMessage } from '../../shared/contracts/messages.ts';
import type { FetchlineProps } from '../construct/props.ts';
import { mayBeIn, mayBeInput, notReadable } from './s3-places.ts';

export type Buckets = Pick<FetchlineProps, 'inputBuckets' | 'outputBuckets'>;
type Values = { [Key in keyof typeof producerMessage.shape]?: unknown };

export const isKnownLater = (value: unknown): boolean =>
  Token.isUnresolved(value) || (typeof value === 'string' && value.startsWith('{%'));

/** The CDK leaves these out of a state's definition. It keeps a null in a list. */
function nullFields(value: unknown, path: string): string[] {
  if (typeof value !== 'object' || value === null || isKnownLater(value)) return [];
  return Object.entries(value).flatMap(([key, each]) =>
    each === null && !Array.isArray(value) ? [`${path}.${key}`] : nullFields(each, `${path}.${key}`),
  );
}

export function* problemsWith(values: Values, { inputBuckets, outputBuckets }: Buckets): Iterable<string> {
  if (values.trace === true && values.output === false)
    yield "trace is written to S3, so it doesn't go with output: false.";
  for (const [key, value] of Object.entries(values)) {
    if (value === undefined || isKnownLater(value)) continue;
    const known = Array.isArray(value) ? value.filter((each) => !isKnownLater(each)) : value;
    const issue = producerMessage.shape[key as keyof Values].safeParse(known).error?.issues[0];
    if (issue) yield `${key} ${issue.message}.`;
    for (const field of nullFields(value, key)) {
      yield `${field} is null, and the CDK would drop it. Leave it out, or take it from the state's input.`;
    }
    if (typeof value !== 'string') continue;
    if (key === 'input' && !mayBeInput(value, inputBuckets)) yield `input ${notReadable(value)}`;
    if (key === 'output' && !mayBeIn(value, outputBuckets)) {
      yield `output must be an s3:// folder in one of the stack's outputBuckets, and ${value} is not.`;
    }
  }
}

/** A state doesn't know its machine, so this looks for it in the definitions of the Express ones. */
export function isInExpressMachine(task: State): boolean {
  return task.node.root.node.findAll().some((machine) => {
    if (!(machine instanceof CfnStateMachine) || machine.stateMachineType !== StateMachineType.EXPRESS) return false;
    const definition = JSON.stringify(Stack.of(machine).resolve(machine.definitionString) ?? '');
    return definition.includes('.waitForTaskToken') && definition.includes(`\\"${task.stateId}\\":{`);
  });
}
