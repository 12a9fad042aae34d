import { expect, test } from 'vitest';
import { runJob } from './run-job.ts';
import { inTurn } from './serve.ts';

test.each([
  { answer: 404, keys: {}, status: 'failed', delayMs: 600_000 },
  { answer: 404, keys: { maxFailures: 0 }, status: 'stopped', delayMs: 600_000 },
  { answer: 404, keys: { maxFailures: 1 }, status: 'succeeded', delayMs: undefined },
  { answer: 200, keys: {}, status: 'succeeded', delayMs: undefined },
])('error.penalty delays the message of a run that $status by $delayMs', async ({ answer, keys, status, delayMs }) => {
  const api = await inTurn({ status: answer });
  const run = await runJob({ request: { url: api.url }, error: { penalty: '10m' }, ...keys }, { records: [{}] });
  expect(run.summary.status).toBe(status);
  expect(run.noticeDelays).toEqual([delayMs]);
});
