// Scripts run one at a time in a child process. Python's interpreter is native code, which nothing short of a kill
// can stop and whose crash would end the run; and here a script that loops holds up no request's timers.
import type { ChildProcess } from 'node:child_process';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { forkEntry } from '../core/child-process.ts';
import { wasEndedByWatchdog } from '../core/watchdog.ts';
import { bodyLengthOf, type Failure, type Reply, type SandboxRequest, tooSlow } from './protocol.ts';

/** A trip to the sandbox costs more than most scripts do, so those that are waiting go together. */
const BATCH_SIZE = 64;
/** What a batch doesn't reach is sent again, so a request with more text than this goes alone. */
const BATCHED_LENGTH = 65_536;

interface Waiting {
  request: SandboxRequest;
  isAlone: boolean;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
}

const waiting: Waiting[] = [];
let isWorking = false;
let current: ChildProcess | undefined;

function start(): ChildProcess {
  const child = forkEntry('sandbox', import.meta.url);
  const forget = () => {
    if (current === child) current = undefined;
  };
  return child.on('error', forget).on('exit', forget);
}

/** Gives a failure if the sandbox never replies. */
function ask(child: ChildProcess, batch: SandboxRequest[]): Promise<Reply[] | Failure> {
  return new Promise((resolve) => {
    function settle(answer: Reply[] | Failure) {
      child.off('message', settle).off('exit', onExit).off('error', onError);
      resolve(answer);
    }
    const onError = (error: Error) => settle({ message: `the sandbox can't be reached: ${error.message}.` });
    function onExit(code: number | null, signal: string | null) {
      if (wasEndedByWatchdog(child)) settle(tooSlow(batch[0]?.call));
      else settle({ message: `the script crashed its sandbox (${signal ?? `exit status ${code}`}).` });
    }
    child.on('message', settle).on('exit', onExit).on('error', onError).send(batch);
  });
}

function takeBatch(): Waiting[] {
  const end = waiting.findIndex(({ isAlone }, at) => isAlone || at === BATCH_SIZE);
  return waiting.splice(0, end < 0 ? waiting.length : Math.max(end, 1));
}

async function runBatch(batch: Waiting[]): Promise<void> {
  current ??= start();
  const child = current;
  child.ref();
  const answer = await ask(
    child,
    batch.map(({ request }) => request),
  );
  // An idle sandbox must not keep the program running.
  child.unref();
  child.channel?.unref();
  const isLost = !Array.isArray(answer);
  if (isLost || answer.at(-1)?.failure?.isFatal) {
    current = undefined;
    child.kill('SIGKILL');
  }
  // Nothing says which of several scripts was to blame. They have no effects, so each can run again by itself.
  if (isLost) for (const each of batch) each.isAlone = true;
  const replies = isLost ? (batch.length > 1 ? [] : [{ failure: answer }]) : answer;
  for (const reply of replies) batch.shift()?.resolve(reply);
  waiting.unshift(...batch);
}

async function work(): Promise<void> {
  isWorking = true;
  while (waiting.length > 0) {
    // Lets the other responses that have arrived join the batch.
    await nextTurn();
    const batch = takeBatch();
    await runBatch(batch).catch((error) => {
      for (const { reject } of batch) reject(error);
    });
  }
  isWorking = false;
}

export function askSandbox(request: SandboxRequest): Promise<Reply> {
  const { call } = request;
  const isAlone = call !== undefined && bodyLengthOf(call) + call.values.length > BATCHED_LENGTH;
  return new Promise((resolve, reject) => {
    waiting.push({ request, isAlone, resolve, reject });
    if (!isWorking) void work();
  });
}
