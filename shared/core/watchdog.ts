// A time limit for a child process's synchronous work. A thread ends the process, so it stops native code too, and
// does so even if the parent has been killed. `vm`'s timeout would start a thread for each piece of work.
import { Worker } from 'node:worker_threads';
// Node 20 may crash if this sets its flag while the thread is starting, so it is set first.
import './raw-json.ts';

/** Windows has no such signal, and reports a killed process as exit status 1. */
const SIGNAL = process.platform === 'win32' ? 'SIGKILL' : 'SIGALRM';

const WATCH = `
  const { deadline, signal } = require('node:worker_threads').workerData;
  setInterval(() => {
    const now = process.hrtime.bigint();
    const at = Atomics.load(deadline, 0);
    if (at !== 0n && now > at) process.kill(process.pid, signal);
  }, 100);`;

/** Gives a function that runs `work`, and ends this process within 0.1 s of `limitMs` if it hasn't returned. */
export function startWatchdog(): <Value>(limitMs: number, work: () => Value) => Value {
  const deadline = new BigInt64Array(new SharedArrayBuffer(8));
  new Worker(WATCH, { eval: true, workerData: { deadline, signal: SIGNAL } }).unref();
  return (limitMs, work) => {
    Atomics.store(deadline, 0, process.hrtime.bigint() + BigInt(Math.ceil(limitMs * 1e6)));
    try {
      return work();
    } finally {
      Atomics.store(deadline, 0, 0n);
    }
  };
}

export const wasEndedByWatchdog = (child: { exitCode: number | null; signalCode: string | null }): boolean =>
  process.platform === 'win32' ? child.exitCode === 1 : child.signalCode === SIGNAL;
