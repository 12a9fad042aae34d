import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_STREAMS, s3Blobs } from '../../../shared/adapters/aws/blobs.ts';
import { s3Client } from '../../../shared/adapters/aws/clients.ts';
import { DeniedError } from '../../../shared/core/errors.ts';
import { startServices } from '../../emulators/aws/services.ts';
import { scriptedAws } from './scripted-aws.ts';

const bytes = Buffer.from('hello');
const refusal = (status: number, code: string) => ({ status, body: `<Error><Code>${code}</Code></Error>` });

async function scriptedBlobs(...replies: any[]) {
  const { endpoint, calls } = await scriptedAws(...replies);
  return { blobs: s3Blobs(s3Client({ endpoint })), calls };
}

test.each([
  [{}, true],
  [refusal(412, 'PreconditionFailed'), false],
])('create tries again after a 409, to learn who won (%#)', async (second, created) => {
  const { blobs, calls } = await scriptedBlobs(refusal(409, 'ConditionalRequestConflict'), second);
  expect(await blobs.create('s3://bucket/key', bytes)).toBe(created);
  expect(calls.map((call) => call.headers['if-none-match'])).toEqual(['*', '*']);
});

test('a streamed body is sent again after a 500', async () => {
  const { blobs, calls } = await scriptedBlobs(refusal(500, 'InternalError'), {});
  await blobs.put('s3://bucket/key', ReadableStream.from([bytes]));
  expect(calls.map((call) => call.headers['content-length'])).toEqual(['5', '5']);
});

test('only so many streams are read at once', async () => {
  const { blobs, calls } = await scriptedBlobs({});
  const gate = Promise.withResolvers<void>();
  let started = 0;
  async function* body() {
    started++;
    await gate.promise;
    yield bytes;
  }
  const puts = Array.from({ length: MAX_STREAMS + 5 }, (_, n) => blobs.put(`s3://bucket/${n}`, body()));
  await vi.waitUntil(() => started >= MAX_STREAMS, 30_000);
  await setImmediate();
  expect(started).toBe(MAX_STREAMS);
  gate.resolve();
  await Promise.all(puts);
  expect(calls).toHaveLength(MAX_STREAMS + 5);
});

test('a 403 is not taken for a missing blob', async () => {
  const { blobs } = await scriptedBlobs({ status: 403 });
  await expect(blobs.describe('s3://bucket/key')).rejects.toThrow('s3://bucket/key (status 403)');
});

test('an upload that has vanished without leaving a blob is an error', async () => {
  const { blobs } = await scriptedBlobs(refusal(404, 'NoSuchUpload'), { status: 404 });
  await expect(blobs.completeUpload('s3://bucket/key', 'id', ['tag'])).rejects.toMatchObject({ name: 'NoSuchUpload' });
});

test('a delete that fails inside a 200 throws', async () => {
  const { blobs } = await scriptedBlobs(
    { body: '<ListBucketResult><Contents><Key>work/a</Key></Contents></ListBucketResult>' },
    { body: '<DeleteResult><Error><Key>work/a</Key><Code>AccessDenied</Code></Error></DeleteResult>' },
  );
  await expect(blobs.removeFolder('s3://bucket/work/')).rejects.toThrow('s3://bucket/work/a: AccessDenied');
});

test.each(['s3://bucket/a/../b', 's3://bucket/..', 's3://bucket/./a', 's3://bucket/', '/tmp/a'])(
  '%s is refused before any call',
  async (location) => {
    const { blobs, calls } = await scriptedBlobs({});
    await expect(blobs.put(location, bytes)).rejects.toThrow(location);
    expect(calls).toEqual([]);
  },
);

test('a folder of more than one listing is removed', async () => {
  const { s3, endpoints, stop } = await startServices();
  onTestFinished(stop);
  await s3.createBucket({ Bucket: 'bucket' });
  const client = s3Client({ endpoint: endpoints.s3 });
  // Two keys to a listing stand in for S3's thousand.
  client.middlewareStack.add((next) => (call: any) => next({ ...call, input: { ...call.input, MaxKeys: 2 } }));
  const blobs = s3Blobs(client);
  for (const name of 'abcde') await blobs.put(`s3://bucket/work/${name}`, bytes);
  await blobs.removeFolder('s3://bucket/work/');
  expect((await s3.listObjectsV2({ Bucket: 'bucket' })).KeyCount).toBe(0);
});

test('the emulator stores a blob as large as the rows of a large page', async () => {
  const { s3, endpoints, stop } = await startServices();
  onTestFinished(stop);
  await s3.createBucket({ Bucket: 'bucket' });
  const blobs = s3Blobs(s3Client({ endpoint: endpoints.s3 }));
  await blobs.put('s3://bucket/key', Buffer.alloc(12 * 2 ** 20));
  expect((await blobs.describe('s3://bucket/key'))?.size).toBe(12 * 2 ** 20);
});

test.each([refusal(403, 'AccessDenied'), refusal(400, 'KMS.DisabledException')])(
  'a refused read is told from an outage (%#)',
  async (reply) => {
    const { blobs } = await scriptedBlobs(reply);
    await expect(Array.fromAsync(blobs.read('s3://bucket/key'))).rejects.toThrow(DeniedError);
  },
);

test('all bytes go with a checksum, which a bucket with Object Lock insists on', async () => {
  const { blobs, calls } = await scriptedBlobs({});
  await blobs.put('s3://bucket/key', bytes);
  await blobs.put('s3://bucket/key', ReadableStream.from([bytes]));
  await blobs.create('s3://bucket/key', bytes);
  await blobs.uploadPart('s3://bucket/key', 'upload', { number: 1, offset: 0, bytes });
  expect(calls.map(({ headers }) => headers['content-md5'])).toEqual(Array(4).fill('XUFAKrxLKna5cZ2REBfFkg=='));
});

test('a write that is refused says so', async () => {
  const { blobs } = await scriptedBlobs(refusal(403, 'AccessDenied'));
  await expect(blobs.put('s3://bucket/key', bytes)).rejects.toThrow(DeniedError);
});
