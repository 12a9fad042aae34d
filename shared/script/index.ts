// A job's own code, run in a sandbox that is loaded the first time a script needs it.
import { RecordError, UsageError } from '../core/errors.ts';
import type { Call, Failure, SandboxOutput, SandboxRequest, ScriptInput, ScriptOutput } from './protocol.ts';
import { askSandbox } from './sandbox-process.ts';

/** JavaScript, or Python. */
export type Script = string | { python: string };

const requestFor = (script: Script, call?: Call): SandboxRequest =>
  typeof script === 'string'
    ? { language: 'javascript', code: script, call }
    : { language: 'python', code: script.python, call };

const describe = (key: string, { line, message }: Failure): string =>
  `${key}${line ? `, line ${line}` : ''}: ${message}`;

/** `key` says where the job has the script. Throws a RecordError: `paging` for a PagingException, else `script`. */
export async function runScript(script: Script, key: string, input: ScriptInput): Promise<ScriptOutput> {
  const { request, response, record, vars, pageSize, state } = input;
  // Exact numbers cross to another process only as text.
  const call = { request, response, values: JSON.stringify({ record, vars, pageSize }), state };
  const { output, failure } = await askSandbox(requestFor(script, call));
  if (failure) throw new RecordError(failure.isPaging ? 'paging' : 'script', describe(key, failure));
  const left = output as SandboxOutput;
  if (left.request === undefined) left.request = request;
  return left as ScriptOutput;
}

/** Throws a UsageError for a syntax error. Runs nothing. */
export async function checkScript(script: Script, key: string): Promise<void> {
  const { failure } = await askSandbox(requestFor(script));
  if (failure) throw new UsageError(describe(key, failure));
}
