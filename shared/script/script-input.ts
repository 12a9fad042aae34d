// The JSON that each language's prelude builds a script's objects from, and the JSON that it gives back.
import { exactNumber, isObject, type Json, type JsonObject, parseOwnJson, textOf } from '../core/json.ts';
import { type Call, type SandboxOutput, ScriptFailure, type ScriptRequest, STATE_BYTES } from './protocol.ts';
import { type UrlView, viewOf } from './url-view.ts';

/** What lasts from one of a record's scripts to the next. */
export type Memory = {
  /** The script's `state`, as JSON. */
  state: string;
  /** The args that a script set to numbers, so that `+= 1` on the next page adds and doesn't append. */
  numericArgs: string[];
  python?: Json;
};

interface PreludeResult {
  /** It may leave out a URL and headers that the script never read, or all of it if nothing has changed. */
  request?: { method: Json; url?: UrlView; headers?: JsonObject; contentType: Json; body: Json } | null;
  retry: boolean;
  error: boolean;
  state: string;
}

const METHODS = ['DELETE', 'GET', 'HEAD', 'OPTIONS', 'PATCH', 'POST', 'PUT', 'TRACE'];
export const HTTP_METHODS = Object.fromEntries(METHODS.map((method) => [method, method]));

export const memoryOf = ({ state }: Call): Memory => (state as Memory | undefined) ?? { state: '{}', numericArgs: [] };

export const sizeOf = (value: Json): number => Buffer.byteLength(JSON.stringify(value));

export function urlViewOf(call: Call): UrlView {
  const url = viewOf(call.request.url);
  for (const name of memoryOf(call).numericArgs) {
    const value = url.args[name];
    if (typeof value === 'string' && /^-?(0|[1-9]\d*)(\.\d+)?$/.test(value)) url.args[name] = exactNumber(value);
  }
  return url;
}

function refuse(message: string): never {
  throw new ScriptFailure({ message });
}

function textOrNull(name: string, value: Json = null): string | null {
  return value === null || typeof value === 'string' ? value : refuse(`request.${name} must be text.`);
}

function listsOf(headers: JsonObject): ScriptRequest['headers'] {
  const lists = Object.entries(headers).map(([name, values]): [string, string[]] => [
    name,
    (Array.isArray(values) ? values : [values]).filter((value) => value !== null).map((value) => textOf(value)),
  ]);
  return Object.fromEntries(lists.filter(([, values]) => values.length > 0));
}

function requestOf(left: NonNullable<PreludeResult['request']>, given: ScriptRequest): ScriptRequest {
  const { method, url, headers, contentType, body } = left;
  if (typeof method !== 'string' || !/^[\w-]+$/.test(method)) refuse('request.method must be a method, such as GET.');
  return {
    method,
    url: (url ?? given).url,
    headers: headers === undefined ? given.headers : listsOf(headers),
    contentType: textOrNull('contentType', contentType),
    body: textOrNull('body', body),
  };
}

/** `keepPython` is told how many bytes are left for Python's variables. */
export function outputOf(
  resultJson: string,
  call: Call,
  keepPython: (room: number) => Json | undefined,
): SandboxOutput {
  const { request, retry, error, state } = parseOwnJson<PreludeResult>(resultJson);
  if (!state?.startsWith('{')) refuse('state must stay an object.');
  const isNumber = (value: Json) => !isObject(value) && /^-?\d/.test(JSON.stringify(value));
  // With no numeric args before, a URL that the script never read has none, and need not be parsed.
  const url = request?.url ?? (request !== null && memoryOf(call).numericArgs.length > 0 ? urlViewOf(call) : undefined);
  const numericArgs = Object.entries(url?.args ?? {}).flatMap(([name, value]) => (isNumber(value) ? name : []));
  const memory: Memory = { state, numericArgs };
  const size = sizeOf(memory);
  if (size > STATE_BYTES) {
    refuse(`state has grown to ${Math.ceil(size / 1024)} KiB, and may hold ${STATE_BYTES / 1024} KiB.`);
  }
  const python = keepPython(STATE_BYTES - size);
  if (python) memory.python = python;
  return { request: request && requestOf(request, call.request), retry, error, state: memory };
}
