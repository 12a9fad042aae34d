import { LRUCache } from 'lru-cache';
import type { JsonObject } from '../core/json.ts';
import type { Log, LogLevel } from '../core/ports.ts';
import { type Job, parseJob } from '../job/index.ts';
import type { RunFacts } from '../pipeline/scope.ts';
import type { Lease } from './lease/lease.ts';
import type { EagerMerge } from './merge/eager-merge.ts';
import type { Delivery, Descent } from './request.ts';
import { inlineState, type Runtime } from './runtime.ts';
import type { Sizes } from './sizes.ts';
import { loadSpec } from './start/spec.ts';
import type { RunState } from './state.ts';
import type { WorkFiles } from './work-files.ts';

/** A run as one lease sees it. */
export interface Run {
  id: string;
  job: Job;
  vars: JsonObject;
  /** For a rerun. */
  descent?: Descent;
  folder: string;
  workFolder: string;
  isNoticeEnough: boolean;
  trace?: RunState['trace'];
  startedAt: number;
  deadline: number;
  runtime: Runtime;
  delivery: Delivery;
  /** Another worker may soon take over, so no request may start. */
  isLeaseEnding?(): boolean;
  work: WorkFiles;
  sizes: Sizes;
  commitEveryMs: number;
  /** When this lease began its work. */
  openedAt: number;
  /** Whether this lease has got anything done. */
  hasProgressed: boolean;
  /** How many of its lane's leases in a row have run out of time with nothing done. */
  shortLeases: number;
  /** The write that created the run logged the intent to send its request, and this lease has yet to send it. */
  hasUnusedIntent?: boolean;
  /** The ledger will still give its job once it has ended, so a few rerun tasks need no files. */
  keepsRerunTasks: boolean;
  /** What this lease has merged while its lane worked. */
  eagerMerge?: EagerMerge;
}

/** What a phase comes to in one lease: the next phase, or its own progress and when to come back. */
export type PhaseEnd<Same, Next> = { next: Next } | { paused: Same; notBefore?: number; isIdle?: boolean };

const MOST_SHORT_LEASES = 3;

const LEVELS: LogLevel[] = ['debug', 'info', 'warn', 'error'];

/** A warm worker takes many leases for the same few jobs. */
const compiled = new LRUCache<string, Job, JsonObject>({
  max: 16,
  memoMethod: (_text, _stale, { context }) => parseJob(context),
});

/** `newJob` saves the lease that created the run from compiling its job again. */
export async function openRun<State>(
  { runtime, delivery, wakeUp, isEnding }: Lease<State>,
  state: RunState,
  work: WorkFiles,
  newJob?: Job,
): Promise<Run> {
  const { definition, vars, descent } = await loadSpec(runtime.ledger, work, state.spec, newJob?.definition);
  const { folder, workFolder, startedAt, deadline, isNoticeEnough = false, isInline } = state;
  const job = newJob ?? compiled.memo(JSON.stringify(definition), { context: definition });
  const log: Log = (level, ...entry) => {
    if (LEVELS.indexOf(level) >= LEVELS.indexOf(job.logLevel)) runtime.log(level, ...entry);
  };
  return {
    id: wakeUp.run,
    job,
    vars,
    descent,
    folder,
    workFolder,
    isNoticeEnough,
    trace: state.trace,
    startedAt,
    deadline,
    runtime: {
      ...runtime,
      ...(isInline && inlineState(runtime)),
      log,
      access: ({ name }) => ({ ...runtime.access({ name, isInline }), isInline }),
    },
    delivery,
    isLeaseEnding: isEnding,
    work,
    sizes: work.sizes,
    commitEveryMs: runtime.commitEveryMs ?? work.sizes.commitEveryMs,
    openedAt: runtime.clock.now(),
    hasProgressed: false,
    shortLeases: 0,
    keepsRerunTasks: runtime.savesWrites === true && !('blob' in state.spec),
  };
}

/**
 * Whether too little of the invocation is left for work that may take `ms`. Until the lease has got something done, half
 * of its time will do, and less after each lease that ran out. Otherwise invocations that are all too short would hop for ever.
 */
export function isOutOfTime({ runtime, delivery, openedAt, hasProgressed, shortLeases }: Run, ms: number): boolean {
  const leftMs = delivery.endsAt - runtime.clock.now();
  if (hasProgressed) return leftMs < ms;
  return (
    shortLeases < MOST_SHORT_LEASES && leftMs < Math.min(ms, (delivery.endsAt - openedAt) / 2 ** (shortLeases + 1))
  );
}

/** Whether the worker should let go sooner than start work that may take `ms`. */
export const mustLeave = (run: Run, ms: number): boolean =>
  run.runtime.interrupted?.aborted === true ||
  (run.delivery.handOverAt !== undefined && run.runtime.clock.now() >= run.delivery.handOverAt) ||
  isOutOfTime(run, ms);

export const factsOf = ({ id, job, vars, startedAt }: Run): RunFacts => ({
  job,
  vars,
  run: { id, startedAt: new Date(startedAt).toISOString() },
});
