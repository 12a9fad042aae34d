// What a run stores for a record once its rows are delivered: its next `since`, and the rows to recognise next time.
import type { Json, JsonObject } from '../../core/json.ts';
import type { Ledger } from '../../core/ports.ts';
import { endpointOf } from './endpoint.ts';
import {
  findPlace,
  keptBy,
  listedRecord,
  type Owner,
  type StateOwner,
  type Stored,
  sinceKey,
  streamOf,
  writePlace,
} from './places.ts';
import { dropParts, joined, type RowList } from './row-lists.ts';
import { storedValue } from './since.ts';
import { compare, type Incremental, ifUnambiguous } from './since-order.ts';

export interface Watermark extends Pick<Stored, 'record' | 'given' | 'passedOn'> {
  key: string;
  /** Without it, `since` stays. */
  value?: Json;
  keep: Incremental['keep'];
  /** The run didn't finish the record, so the next will bring its rows again. */
  isPartial?: boolean;
  /** A child that succeeded may lack rows, and the merge can't tell which. */
  mayLackRows?: true;
}

export const watermarkOf = (owner: Owner, record: JsonObject, value: Json | undefined): Watermark => ({
  key: sinceKey(owner, record),
  value,
  keep: (owner.job.incremental as Incremental).keep,
  record: listedRecord(keptBy(owner.job, record)),
});

/** Where the values don't say, the run that started later wins. That skips nothing, since it did get that far. */
function replaces({ value, keep }: Watermark, startedAt: number, stored: Stored, incremental: Incremental): boolean {
  if (value === undefined || stored.value === undefined) return value !== undefined;
  const before = storedValue(stored, incremental);
  const isGreater = ifUnambiguous([value, before, incremental.start ?? null], (order) => {
    const sign = keep === 'max' ? compare(value, before, order) : undefined;
    return sign === undefined ? undefined : sign > 0;
  });
  return isGreater ?? startedAt > stored.startedAt;
}

/** A run that finished the record has seen all that `since` brings back. Any other only adds to the lists. */
async function listsAfter(state: Ledger, stored: Stored, mark: Watermark, startedAt: number, moves: boolean) {
  const { isPartial } = mark;
  // Parts can't be compared, so a `since` that stays would gain the same rows in every run.
  const isRenewed = !isPartial && (moves || (startedAt > stored.startedAt && Boolean(mark.given?.parts.length)));
  const given = isRenewed ? mark.given : await joined(state, stored.given, mark.given);
  const passedOn = !isPartial && moves ? undefined : await joined(state, stored.passedOn, mark.passedOn);
  return { given, passedOn };
}

const listsOf = ({ given, passedOn }: Pick<Stored, 'given' | 'passedOn'>): (RowList | undefined)[] => [given, passedOn];

/** Safe to repeat, and to race with another run. The parts of its lists must have been stored. */
export async function storeWatermark(owner: StateOwner, mark: Watermark, startedAt: number): Promise<void> {
  const { job, vars, state } = owner;
  const endpoint = endpointOf(owner);
  const unmoved: Stored = { format: 1, startedAt, endpoint, record: mark.record ?? null, vars, stream: streamOf(job) };
  for (;;) {
    const place = await findPlace(state, mark.key, endpoint);
    const { stored = unmoved } = place;
    // A run that was under way must not undo a change by hand.
    if (stored.isByHand && startedAt < stored.startedAt) return dropParts(state, listsOf(mark), listsOf(stored));
    const moves = replaces(mark, startedAt, stored, job.incremental as Incremental);
    const lists = await listsAfter(state, stored, mark, startedAt, moves);
    const isSame = Object.entries(lists).every(([name, each]) => each === stored[name as keyof typeof lists]);
    if (!moves && isSame) return;
    const next = { ...(moves ? { ...unmoved, value: mark.value } : stored), ...lists };
    if (await writePlace(state, place, next)) return dropParts(state, listsOf(stored), listsOf(next));
  }
}
