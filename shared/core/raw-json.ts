// `JSON.rawJSON` and `JSON.isRawJSON`. Node 20 has them only behind a flag of V8, which loading this module sets.
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

export interface ExactNumber {
  readonly rawJSON: string;
}

interface RawJson {
  rawJSON(text: string): ExactNumber;
  isRawJSON(value: unknown): value is ExactNumber;
}

function rawJsonFunctions(): RawJson {
  if ('rawJSON' in JSON) return JSON as unknown as RawJson;
  // The flag takes effect in new contexts.
  setFlagsFromString('--harmony-json-parse-with-source');
  return runInNewContext('JSON');
}

export const { rawJSON, isRawJSON } = rawJsonFunctions();
