// A lane of a traced run. Each commit follows the entries of the requests that it accounts for.
import type { Environment } from '../../pipeline/context.ts';
import { Trace } from '../../pipeline/har/trace.ts';
import { type LaneEnd, workLane } from '../lane/lane.ts';
import type { LaneState } from '../lane/lane-state.ts';
import type { LaneStore } from '../lane/lane-store.ts';
import { linesOf } from '../merge/lines.ts';
import type { Run } from '../run.ts';
import { TraceParts } from './parts.ts';

/** A worker keeps tokens for each `secrets`, so with these it logs in anew, and a replay finds the login. */
function tracedEnvironment({ runtime, job }: Run, trace: Trace): Environment {
  const real = runtime.access(job);
  const access = { ...real, secrets: trace.secrets(real.secrets) };
  return { ...runtime, ...trace.environment(runtime.state ?? runtime.ledger), access: () => access };
}

export async function workTracedLane(run: Run, before: LaneState, store: LaneStore): Promise<LaneEnd> {
  if (before.trace?.isFull) return workLane(run, before, store);
  const parts = await TraceParts.open(run, store, before.trace);
  const trace = new Trace(parts);
  const kept = store.lane === 0 && !before.trace && run.trace?.keptRows;
  if (kept) for await (const _ of trace.keptRows(kept.name, linesOf(run.runtime.blobs.read(kept.location))));

  const save = () => parts.save(trace.takeNotes());
  const commit: LaneStore['commit'] = async (state, hasProgress) =>
    store.commit({ ...state, trace: await save() }, hasProgress);
  const end = await workLane(run, before, { ...store, commit }, tracedEnvironment(run, trace));
  const problem = await trace.flush();
  return { ...end, state: { ...end.state, trace: { ...(await save()), problem } } };
}
