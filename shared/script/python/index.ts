// Python, in monty. Nothing is mounted and no system call is answered, so a script has no files, clock or environment.
import { Monty, MontyError, MontyRuntimeError } from '@pydantic/monty';
import { LRUCache } from 'lru-cache';
import {
  type Call,
  type Failure,
  MEMORY_BYTES,
  type SandboxOutput,
  ScriptFailure,
  STATE_BYTES,
  timeLimitMs,
  tooBig,
  tooSlow,
} from '../protocol.ts';
import { memoryOf, outputOf, urlViewOf } from '../script-input.ts';
import { settleUrl } from '../url-view.ts';
import { type KeptNames, keep, NOTHING_KEPT } from './kept-names.ts';
import { programFor, rewrittenScript } from './program.ts';

const MAX_RECURSION = 200;
const PAGING_MARK = 'PagingException: ';

/** The innermost line that is the script's own, and not the prelude's. */
function lineOf(error: MontyError, code: string, linesBefore: number): number | undefined {
  // A syntax error has no frames, only this text.
  const traceback = (error as MontyRuntimeError).display('traceback');
  const lines = [...traceback.matchAll(/^ {2}File "main\.py", line (\d+)/gm)].map(([, at]) => Number(at) - linesBefore);
  return lines.findLast((line) => line >= 1 && line <= code.split('\n').length);
}

function failureOf(error: MontyError, call: Call, { dropped }: KeptNames): Failure {
  const { typeName, message } = error.exception;
  if (message.startsWith(PAGING_MARK)) return { message: message.slice(PAGING_MARK.length), isPaging: true };
  if (typeName === 'TimeoutError' && message.startsWith('time limit')) return tooSlow(call);
  if (typeName === 'MemoryError') return tooBig;
  const wasDropped = typeName === 'NameError' && dropped.some((name) => message.includes(`'${name}'`));
  const why = `. It was not kept from the last script: only plain data is, up to ${STATE_BYTES / 1024} KiB in all.`;
  return { message: error.message + (wasDropped ? why : '') };
}

export function check(code: string): void {
  try {
    new Monty(rewrittenScript(code));
  } catch (error) {
    if (!(error instanceof MontyError)) throw error;
    throw new ScriptFailure({ message: error.message.trim(), line: lineOf(error, code, 0) });
  }
}

/** What the prelude needs before every script. monty is slow to take an object, and slower to start reading JSON. */
const INPUTS: Record<string, (call: Call) => unknown> = {
  __method: ({ request }) => request.method,
  __content_type: ({ request }) => request.contentType,
  __request_body: ({ request }) => request.body,
  __status: ({ response }) => response?.status,
  __status_message: ({ response }) => response?.statusMessage,
  __network_error: ({ response }) => response?.networkError,
  __values_json: ({ values }) => values,
  __state_json: (call) => memoryOf(call).state,
};

function inputsOf(call: Call): Record<string, unknown> {
  const inputs: Record<string, unknown> = {};
  for (const name in INPUTS) inputs[name] = INPUTS[name]?.(call) ?? null;
  return inputs;
}

/** A `Monty` is only compiled code: each of its runs has a new heap. */
const compiled = new LRUCache<string, { monty: Monty } & Omit<ReturnType<typeof programFor>, 'source'>>({
  max: 100,
  maxSize: 2 ** 20,
  sizeCalculation: (_, key) => key.length,
});

function compile(code: string, kept: KeptNames) {
  const key = JSON.stringify([code, kept]);
  const known = compiled.get(key);
  if (known) return known;
  // Alone first: an open bracket would be blamed on the code that follows the script.
  check(code);
  const { source, linesBefore, definitions } = programFor(code, kept);
  const program = { monty: new Monty(source, { inputs: Object.keys(INPUTS) }), linesBefore, definitions };
  compiled.set(key, program);
  return program;
}

const hostFor = (call: Call) => ({
  __host_settle_url: settleUrl,
  __host_url_view: () => JSON.stringify(urlViewOf(call)),
  __host_request_headers: () => call.request.headers,
  __host_response_headers: () => call.response?.headers,
  __host_response_body: () => call.response?.body ?? null,
});

export function run(code: string, call: Call): SandboxOutput {
  const kept = (memoryOf(call).python as KeptNames | undefined) ?? NOTHING_KEPT;
  const { monty, linesBefore, definitions } = compile(code, kept);
  try {
    const [outcome, reprs] = monty.run({
      inputs: inputsOf(call),
      limits: { maxDurationSecs: timeLimitMs(call) / 1000, maxMemory: MEMORY_BYTES, maxRecursionDepth: MAX_RECURSION },
      externalFunctions: hostFor(call),
    });
    return outputOf(outcome, call, (room) => keep(reprs, { definitions, dropped: kept.dropped }, room));
  } catch (error) {
    if (!(error instanceof MontyRuntimeError)) throw error;
    throw new ScriptFailure({ ...failureOf(error, call, kept), line: lineOf(error, code, linesBefore) });
  }
}
