// Moves `since` for the records that fully succeeded. It comes after the rows are delivered, so none is ever skipped.
import { parseOwnJson } from '../../core/json.ts';
import { type NewPart, storePart } from '../../pipeline/incremental/row-lists.ts';
import { storeWatermark, type Watermark } from '../../pipeline/incremental/watermark.ts';
import { linesOf } from '../merge/lines.ts';
import type { Run } from '../run.ts';
import type { Runtime } from '../runtime.ts';
import type { Publishing } from '../state.ts';

const AT_ONCE = 32;

type MarkedRun = Pick<Run, 'job' | 'vars' | 'startedAt'> & { runtime: Pick<Runtime, 'blobs' | 'ledger' | 'state'> };

/** Gives how many are stored by now, or nothing once all are. `mustPause` is asked after each batch. */
export async function storeWatermarks(
  { runtime, job, vars, startedAt }: MarkedRun,
  { location, stored }: NonNullable<Publishing['marks']>,
  mustPause: () => boolean,
): Promise<number | undefined> {
  const owner = { job, vars, state: runtime.state ?? runtime.ledger };
  const batch: Watermark[] = [];
  const storeBatch = () => Promise.all(batch.splice(0).map((mark) => storeWatermark(owner, mark, startedAt)));
  let seen = 0;
  for await (const line of linesOf(runtime.blobs.read(location))) {
    if (seen++ < stored) continue;
    const mark = parseOwnJson<Watermark | NewPart>(line);
    if ('part' in mark) await storePart(owner.state, mark);
    else if (batch.push(mark) < AT_ONCE) continue;
    await storeBatch();
    if (mustPause()) return seen;
  }
  await storeBatch();
  return undefined;
}
