// What the engine and the sandbox's process say to each other, and the limits that both apply.
import type { Json, JsonObject } from '../core/json.ts';
import { MIB } from '../core/units.ts';

export interface ScriptRequest {
  method: string;
  url: string;
  /** By lower-case name. */
  headers: Record<string, string[]>;
  contentType: string | null;
  body: string | null;
}

export interface ScriptResponse {
  status: number | null;
  statusMessage: string | null;
  headers: Record<string, string[]>;
  body: string | null;
  networkError: boolean;
}

export interface ScriptInput {
  request: ScriptRequest;
  response?: ScriptResponse;
  record: JsonObject;
  vars: JsonObject;
  pageSize: number | null;
  /** What the record's last script gave back. */
  state: Json | undefined;
}

export interface ScriptOutput {
  request: ScriptRequest | null;
  retry: boolean;
  error: boolean;
  state: Json;
}

/** A request that has not changed may be left out. */
export type SandboxOutput = Omit<ScriptOutput, 'request'> & Partial<Pick<ScriptOutput, 'request'>>;

export interface Call {
  request: ScriptRequest;
  response: ScriptResponse | undefined;
  /** `record`, `vars` and `pageSize`, in that order, as a JSON object. */
  values: string;
  state: Json | undefined;
}

/** With no call, the code is only compiled. */
export interface SandboxRequest {
  language: 'javascript' | 'python';
  code: string;
  call?: Call;
}

export interface Failure {
  message: string;
  line?: number;
  isPaging?: boolean;
  /** The interpreter may be broken or bloated, so the next script gets a new process. */
  isFatal?: boolean;
}

export interface Reply {
  output?: SandboxOutput;
  failure?: Failure;
}

/** The sandbox starts no more of a batch's requests after this long, or after a fatal failure. It replies to those it ran. */
export const BATCH_MS = 25;

export interface Language {
  check(code: string): void;
  run(code: string, call: Call): SandboxOutput;
}

export class ScriptFailure extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

export const MEMORY_BYTES = 256 * MIB;
export const STATE_BYTES = 256 * 1024;
export const MESSAGE_LENGTH = 2000;

export const bodyLengthOf = (call: Call | undefined): number =>
  (call?.response?.body?.length ?? 0) + (call?.request.body?.length ?? 0);

/** A second, and a quarter more for each MiB that the script may have to parse. */
export function timeLimitMs(call: Call | undefined): number {
  return 1000 + 250 * Math.floor(bodyLengthOf(call) / MIB);
}

export const tooSlow = (call: Call | undefined): Failure => ({
  message: `the script ran for over ${timeLimitMs(call) / 1000} s, and was stopped.`,
});

export const tooBig: Failure = {
  message: `the script needed over ${MEMORY_BYTES / MIB} MiB of memory, and was stopped.`,
  isFatal: true,
};
