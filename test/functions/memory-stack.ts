// The worker's message handling on ports in memory, with one message at a time in the order that a test picks.
import { handleMessage } from '../../functions/handle-message.ts';
import { readMessage } from '../../functions/read-message.ts';
import { withStreams } from '../../functions/streams/notifier.ts';
import { hasStreams, loadDefinition } from '../../shared/job/load.ts';
import { memoryRuntime } from '../engine/memory-runtime.ts';

export function memoryStack(definition, options?) {
  const { runtime, sent, notices, skip } = memoryRuntime(options);
  Object.assign(runtime, { savesWrites: true, retentionMs: 86_400_000 });
  runtime.notifier = withStreams(runtime.notifier, () => runtime, 'data');
  const loaded = loadDefinition(definition);
  const jobs = hasStreams(loaded) ? [...loaded.jobs.values()] : [loaded];
  const stack: any = {
    bucket: 'data',
    inputBuckets: [],
    outputBuckets: [],
    jobs: new Map(jobs.map((job) => [job.name, { job, networks: [] }])),
  };
  let deliveries = 0;

  function deliver(body, more = {}) {
    const id = `message-${deliveries++}`;
    const delivery = { id, endsAt: Infinity, leaseUntil: runtime.clock.now() + 900_000, ...more };
    return handleMessage(runtime, stack, readMessage(JSON.stringify(body), id, stack, 'tick' in body), delivery, 1);
  }

  /** Until the queue is empty. */
  async function drain() {
    for (let next = sent.shift(); next; next = sent.shift()) {
      skip(next.delayMs && next.delayMs + 1000);
      await deliver(next.wakeUp);
    }
  }
  return { runtime, sent, notices, skip, deliver, drain };
}
