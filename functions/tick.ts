// Lets only the Scheduler start a schedule's runs, and keeps them from overlapping.

import { UsageError } from '../shared/core/errors.ts';
import { Item } from '../shared/engine/lease/item.ts';
import { stageItem } from '../shared/engine/lease/lease.ts';
import type { Delivery, RunRequest } from '../shared/engine/request.ts';
import type { Runtime } from '../shared/engine/runtime.ts';
import { RUN_STAGE, type RunState } from '../shared/engine/state.ts';
import { streamsItem } from '../shared/engine/streams/item.ts';
import type { Job } from '../shared/job/index.ts';
import type { Caller } from './caller.ts';
import type { StreamsRequest, StreamsSpec } from './streams/request.ts';

/** The last tick that was let through. */
interface LastTick {
  run: string;
  /** Until then its worker may still be about to create the run. */
  leaseUntil: number;
  expiresAt?: number;
}

/** SQS itself sets a message's sender, which for a role is its id, a colon and the session's name. */
export const isSentBy = (roleId: string | undefined, senderId: string | undefined): boolean =>
  roleId !== undefined && senderId?.split(':')[0] === roleId;

export function refuseIfScheduledOnly({ name, scheduledOnly }: Job): void {
  if (scheduledOnly) throw new UsageError(`Job "${name}" has scheduledOnly, so only its schedule may start it.`);
}

/** Whether a run is going. Undefined if there is no such run. */
type IsGoing = (run: string) => Promise<boolean | undefined>;

/** A skipped tick is a run too, of its job switched off, so a duplicate finds it and can't start it late. */
function skipped(request: RunRequest, liveRun: string): RunRequest {
  const { job } = request;
  const warnings = [`This tick was skipped, since run "${liveRun}" had not ended.`];
  const definition = { ...job.definition, enabled: false };
  return { ...request, job: { ...job, enabled: false, definition, warnings }, isNoticeEnough: true };
}

/** The earlier run that keeps this tick from starting, if there is one. */
async function runInTheWay(
  runtime: Runtime,
  { run, job }: Caller,
  schedule: number,
  { leaseUntil }: Delivery,
  isGoing: IsGoing,
): Promise<string | undefined> {
  // No run's id can start so.
  const lastTick = new Item<LastTick>(runtime.ledger, `#schedule/${job}/${schedule}`);
  const expiresAt = runtime.retentionMs && runtime.clock.now() + runtime.retentionMs;
  await lastTick.read();
  do {
    // A duplicate of an old tick must not be recorded as the last one.
    if ((await isGoing(run)) !== undefined) return undefined;
    const last = lastTick.value;
    // Before the read, or a run created just as the lease ends could be missed.
    const now = runtime.clock.now();
    if (last && last.run !== run && ((await isGoing(last.run)) ?? last.leaseUntil > now)) return last.run;
  } while (!(await lastTick.write({ run, leaseUntil, expiresAt })));
  return undefined;
}

/** What to start for a tick: its request, or a skipped run in its place. */
export async function admitTick(
  runtime: Runtime,
  request: RunRequest,
  schedule: number,
  delivery: Delivery,
): Promise<RunRequest> {
  const isGoing: IsGoing = async (run) => {
    const phase = (await stageItem<RunState>(runtime, run, RUN_STAGE).read())?.state.phase;
    // Until its `since` has moved, the next run would fetch the same rows.
    return phase && (phase.name === 'publish' ? phase.marks !== undefined : phase.name !== 'ended');
  };
  const live = await runInTheWay(runtime, { run: request.id, job: request.job.name }, schedule, delivery, isGoing);
  return live === undefined ? request : skipped(request, live);
}

/** The same for a file's streams, which are all switched off. */
export async function admitStreamsTick(
  runtime: Runtime,
  request: StreamsRequest,
  schedule: number,
  delivery: Delivery,
): Promise<StreamsRequest> {
  const isGoing: IsGoing = async (run) => {
    const state = await streamsItem(runtime.ledger, run).read();
    return state && !state.endedAt;
  };
  if ((await runInTheWay(runtime, request.caller, schedule, delivery, isGoing)) === undefined) return request;
  const definitions: StreamsSpec['definitions'] = request.spec.definitions.map(([name, keys]) => [
    name,
    { ...keys, enabled: false },
  ]);
  return { ...request, spec: { ...request.spec, definitions } };
}
