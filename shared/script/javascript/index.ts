// JavaScript, in QuickJS. The interpreter is set up once, and every script starts from a snapshot of it.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import variant from '@jitl/quickjs-singlefile-mjs-release-sync';
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSSyncVariant,
} from 'quickjs-emscripten-core';
import {
  type Call,
  type Failure,
  MEMORY_BYTES,
  type SandboxOutput,
  ScriptFailure,
  timeLimitMs,
  tooBig,
  tooSlow,
} from '../protocol.ts';
import { HTTP_METHODS, memoryOf, outputOf, urlViewOf } from '../script-input.ts';
import { settleUrl } from '../url-view.ts';
import { snapshotOf } from './snapshot.ts';

// QuickJS's JSON.parse rounds. So an integer that a double can't hold goes in as marked text, and becomes a BigInt.
/** Random, so that no server's text can pass for a number. */
const BIG_INT_MARK = `${randomUUID()}:`;

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

function markBigInts(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  return json.replace(STRING_OR_NUMBER, (token) =>
    /^-?[1-9]\d{15,}$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${BIG_INT_MARK}${token}"` : token,
  );
}

const PRELUDE = readFileSync(new URL('prelude.js', import.meta.url), 'utf8');
const FILE = 'script';
const PAGE_BYTES = 65_536;
/** Small enough that QuickJS reports an overflow before V8 does. */
const STACK_BYTES = 256 * 1024;

// Node's types leave WebAssembly out.
declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => { buffer: ArrayBuffer } };

// QuickJS's own memory limit misses large blocks. The size of its memory can't.
const wasmMemory = new WebAssembly.Memory({ initial: 256, maximum: MEMORY_BYTES / PAGE_BYTES });
const quickJs = await newQuickJSWASMModuleFromVariant(
  newVariant(variant as unknown as QuickJSSyncVariant, { wasmMemory: wasmMemory as never }),
);

/** In a function, so that it can `return`; and on the same line, so that line numbers hold. */
const wrap = (code: string) => `(function () {${code}\n})()`;

function failureOf(thrown: unknown, call: Call | undefined): Failure {
  const { name = 'Error', message = JSON.stringify(thrown), stack = '' } = Object(thrown) as Partial<Error>;
  const line = Number(new RegExp(`\\b${FILE}:(\\d+)`).exec(stack)?.[1]) || undefined;
  if (name === 'PagingException') return { line, message: String(message), isPaging: true };
  if (name === 'InternalError' && message === 'interrupted') return { line, ...tooSlow(call) };
  // With no memory left for an error, QuickJS throws null. With none left to copy it out, what comes is empty text.
  const isLost = typeof thrown !== 'object' && wasmMemory.buffer.byteLength > 0.9 * MEMORY_BYTES;
  if (thrown === null || isLost || message === 'out of memory') return { line, ...tooBig };
  return { line, message: `${name}: ${message}` };
}

let current: Call | undefined;
let deadline = Number.POSITIVE_INFINITY;

const context = quickJs
  .newRuntime({ maxStackSizeBytes: STACK_BYTES, interruptHandler: () => Date.now() > deadline })
  .newContext();

// No handle is disposed of: restoring the snapshot frees all that were made after it.
function unwrap(result: ReturnType<QuickJSContext['evalCode']>): QuickJSHandle {
  if (result.error) throw new ScriptFailure(failureOf(context.dump(result.error), current));
  return result.value;
}

// Text crosses as a C string, which ends at a NUL. JSON has none.
const HOST: Record<string, (...texts: string[]) => string> = {
  markBigInts,
  settleUrl,
  seed: () => JSON.stringify(Array.from({ length: 4 }, () => (Math.random() * 2 ** 32) | 0)),
  urlView: () => markBigInts(JSON.stringify(current && urlViewOf(current))),
  requestHeaders: () => JSON.stringify(current?.request.headers),
  responseHeaders: () => JSON.stringify(current?.response?.headers),
  responseBody: () => JSON.stringify(current?.response?.body ?? null),
  responseJson() {
    const body = current?.response?.body;
    return !body || body.includes('\0') ? 'null' : markBigInts(body);
  },
};

function runPrelude(): { begin: QuickJSHandle; finish: QuickJSHandle } {
  const host = context.newObject();
  for (const [name, work] of Object.entries(HOST)) {
    const bridge = (...args: QuickJSHandle[]) => context.newString(work(...args.map((arg) => context.getString(arg))));
    context.setProp(host, name, context.newFunction(name, bridge));
  }
  const texts = [JSON.stringify(HTTP_METHODS), BIG_INT_MARK].map((text) => context.newString(text));
  const prelude = unwrap(context.evalCode(PRELUDE, 'prelude', { type: 'global' }));
  const steps = unwrap(context.callFunction(prelude, context.undefined, host, ...texts));
  return { begin: context.getProp(steps, 'begin'), finish: context.getProp(steps, 'finish') };
}

const { begin, finish } = runPrelude();
const restore = snapshotOf(wasmMemory);

function reset(call: Call | undefined): void {
  restore();
  current = call;
  deadline = Date.now() + timeLimitMs(call);
}

export function check(code: string): void {
  reset(undefined);
  unwrap(context.evalCode(wrap(code), FILE, { compileOnly: true }));
}

/** What the prelude needs before every script. It asks for the rest if the script reads it. */
function inputJsonOf(call: Call): string {
  const { request, response, values } = call;
  const sent = [request.method, request.contentType, request.body];
  const plain = JSON.stringify([...sent, response?.status, response?.statusMessage, response?.networkError]);
  return `${plain.slice(0, -1)},${markBigInts(values)},${markBigInts(memoryOf(call).state)}]`;
}

export function run(code: string, call: Call): SandboxOutput {
  reset(call);
  unwrap(context.callFunction(begin, context.undefined, context.newString(inputJsonOf(call))));
  unwrap(context.evalCode(wrap(code), FILE, { type: 'global' }));
  if (context.runtime.hasPendingJob()) {
    throw new ScriptFailure({ message: "a script can't wait for a promise. Leave out async and await." });
  }
  const outcome = context.getString(unwrap(context.callFunction(finish, context.undefined)));
  return outputOf(outcome, call, () => memoryOf(call).python);
}
