// An incremental parent's turn, on a stack. A ledger item names the stream that took it last, and it is free once that
// has ended, which every stream does. Until then the wake-up that starts another goes back to the queue.
import type { WakeUp } from '../../shared/contracts/messages.ts';
import { MINUTE } from '../../shared/core/units.ts';
import { Item } from '../../shared/engine/lease/item.ts';
import { stageItem } from '../../shared/engine/lease/lease.ts';
import { storeWatermarks } from '../../shared/engine/publish/watermarks.ts';
import type { Delivery } from '../../shared/engine/request.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { RUN_STAGE, type RunState } from '../../shared/engine/state.ts';
import {
  type Stream,
  type StreamsState,
  streamIn,
  streamRunId,
  streamsItem,
  withStream,
} from '../../shared/engine/streams/item.ts';
import { jobOf, readSpec } from './records.ts';

interface Turn {
  run: string;
  stream: string;
  /** Of the whole, since its id may be used again. */
  startedAt: string;
  expiresAt?: number;
}

const [SHORTEST_WAIT_MS, LONGEST_WAIT_MS] = [1000, MINUTE];

/** For a stream that is telling of its end: the watermarks that its workers gave up on storing, if any. */
export async function unstoredMarks(runtime: Runtime, run: string, name: string): Promise<Stream['unstored']> {
  const { phase, startedAt = 0 } =
    (await stageItem<RunState>(runtime, streamRunId(run, name), RUN_STAGE).read())?.state ?? {};
  return phase?.name === 'publish' && phase.marks ? { ...phase.marks, startedAt } : undefined;
}

/** If the last stream's children got rows that its `since` has not moved past, this moves it. */
async function isOver(runtime: Runtime, { run, stream, startedAt }: Turn): Promise<boolean> {
  const state = await streamsItem(runtime.ledger, run).read();
  if (state?.startedAt !== startedAt) return true;
  const { summary, unstored } = streamIn(state, stream) ?? {};
  if (unstored && (await runtime.blobs.describe(unstored.location))) {
    const spec = await readSpec(runtime.blobs, state);
    const marked = { runtime, job: jobOf(spec, stream), vars: spec.vars ?? {}, startedAt: unstored.startedAt };
    await storeWatermarks(marked, unstored, () => false);
  }
  return summary !== undefined;
}

/** Gives the run that has the turn, if it is not this one's now. May be repeated. */
export async function takeTurn(
  runtime: Runtime,
  key: string,
  own: Omit<Turn, 'expiresAt'>,
  expiresAt: number | undefined,
): Promise<string | undefined> {
  const turn = new Item<Turn>(runtime.ledger, key);
  await turn.read();
  do {
    const last = turn.value;
    if (last?.run === own.run && last.stream === own.stream) {
      if (last.startedAt === own.startedAt) return undefined;
    } else if (last && !(await isOver(runtime, last))) return last.run;
  } while (!(await turn.write({ ...own, expiresAt })));
  return undefined;
}

/** Sends the wake-up again, later. Of its copies only one does, or they would multiply. */
export async function askAgain(
  { queue, clock }: Runtime,
  item: Item<StreamsState>,
  name: string,
  holder: string,
  wakeUp: WakeUp,
  { id }: Delivery,
): Promise<void> {
  const generation = wakeUp.generation + 1;
  await item.update((state) =>
    (streamIn(state, name)?.waiting?.generation ?? 0) < generation
      ? withStream(state, name, (stream) => ({ ...stream, waiting: { generation, by: id, holder } }))
      : undefined,
  );
  const { waiting } = streamIn(item.value, name) ?? {};
  if (waiting?.generation !== generation || waiting.by !== id) return;
  const waitedMs = clock.now() - Date.parse(item.value?.startedAt ?? '');
  await queue.send([{ ...wakeUp, generation }], Math.min(Math.max(waitedMs / 4, SHORTEST_WAIT_MS), LONGEST_WAIT_MS));
}
