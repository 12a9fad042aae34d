// Where in S3 a run may read its input and its job's files, and where it may write.
import { hasDotSegment } from '../../shared/adapters/aws/s3-location.ts';
import { INLINE_RUNS_PREFIX, INPUTS_PREFIX, RUNS_PREFIX } from '../../shared/contracts/stack.ts';
import { UsageError } from '../../shared/core/errors.ts';
import type { RunRequest } from '../../shared/engine/request.ts';
import type { Stack } from '../load-stack.ts';

type Buckets = Pick<Stack, 'bucket' | 'inputBuckets'>;

export const inputPrefixes = ({ bucket, inputBuckets }: Buckets): string[] => [
  `s3://${bucket}/${INPUTS_PREFIX}`,
  ...inputBuckets.map((name) => `s3://${name}/`),
];

export const isInput = (location: string, buckets: Buckets): boolean =>
  inputPrefixes(buckets).some((prefix) => location.startsWith(prefix)) && !hasDotSegment(location);

/** An earlier run's rows may be a message's input. Its work files may not, and a job may send neither. */
export function isRowsFile(location: string, { bucket }: Pick<Stack, 'bucket'>): boolean {
  const runs = [INLINE_RUNS_PREFIX, RUNS_PREFIX].map((prefix) => `s3://${bucket}/${prefix}`);
  const rowsOfRun = /^[^/.][^/]*\/[^/.][^/]*\/rows\.(jsonl|json|csv|parquet)$/;
  return runs.some((folder) => location.startsWith(folder) && rowsOfRun.test(location.slice(folder.length)));
}

/** Whether a run may have written it. An input bucket may be an output bucket too. */
export const mayBeOutput = (
  location: string,
  { bucket, outputBuckets }: Pick<Stack, 'bucket' | 'outputBuckets'>,
): boolean =>
  [`${bucket}/${RUNS_PREFIX}`, ...outputBuckets.map((name) => `${name}/`)].some((root) =>
    location.startsWith(`s3://${root}`),
  );

/** Half of what S3 allows a key, which leaves room for the run's id and a file's name. */
const MAX_OUTPUT_BYTES = 512;

/** A message's `output`, ending in `/`. */
export function checkedOutput(output: string, { outputBuckets }: Pick<Stack, 'outputBuckets'>): string {
  const folder = output.endsWith('/') ? output : `${output}/`;
  const roots = outputBuckets.map((name) => `s3://${name}/`);
  if (!roots.some((root) => folder.startsWith(root))) {
    const allowed = roots.length > 0 ? `under ${roots.join(' or ')}` : 'in an output bucket, and the stack has none';
    throw new UsageError(`"output" must be a folder ${allowed}. Add its bucket to the stack's outputBuckets.`);
  }
  if (hasDotSegment(folder) || /[\p{Cc}\p{Cs}]/u.test(folder) || Buffer.byteLength(folder) > MAX_OUTPUT_BYTES) {
    throw new UsageError(
      `"output" must be at most ${MAX_OUTPUT_BYTES} bytes, with no control characters and no folder named "." or "..".`,
    );
  }
  return folder;
}

/** Work files always stay in the stack's own bucket. */
export function placesFor(
  { id, job, isInline, trace }: Pick<RunRequest, 'id' | 'job' | 'isInline' | 'trace'>,
  output: string | false | undefined,
  { bucket }: Pick<Stack, 'bucket'>,
): Pick<RunRequest, 'folder' | 'workFolder' | 'isNoticeEnough'> {
  const own = `s3://${bucket}/${isInline ? INLINE_RUNS_PREFIX : RUNS_PREFIX}${job.name}/${id}/`;
  const wantsNoFiles = output === false || (output === undefined && !job.output.files);
  if (wantsNoFiles && !trace) return { folder: own, isNoticeEnough: true };
  return output ? { folder: `${output}${id}/`, workFolder: own } : { folder: own };
}
