// Lists each record's `since`, and changes it by hand.
import { SINCE_PREFIX } from '../../contracts/stack.ts';
import { UsageError } from '../../core/errors.ts';
import { type Json, type JsonObject, mapValues, sortedKeys, textOf } from '../../core/json.ts';
import type { Ledger, LedgerIndex } from '../../core/ports.ts';
import type { Job } from '../../job/index.ts';
import { endpointOf } from './endpoint.ts';
import {
  type ChangeToAll,
  changeToAllKey,
  findPlace,
  keptBy,
  lastMovedAt,
  listedRecord,
  type Place,
  readPlace,
  type Stored,
  sinceKey,
  streamOf,
  writePlace,
} from './places.ts';
import { dropParts } from './row-lists.ts';
import { compare, ifUnambiguous, isDate, numberOf } from './since-order.ts';

export interface RecordState {
  stream: string | null;
  /** Null if it was too large to keep. */
  record: JsonObject | null;
  since: Json;
  /** Those that its runs overrode, if any. */
  vars?: JsonObject;
}

export interface StateChange {
  /** The `since` of the next run. */
  set?: string | number;
  /** The next run begins at `incremental.start`. */
  reset?: boolean;
  /** Only this one is changed and listed. */
  record?: JsonObject;
  /** Only these of a file's streams. */
  streams?: string[];
}

export interface JobState {
  name: string;
  /** Without it, as on a stack, every endpoint under the name counts. */
  job?: Job;
  state: Ledger;
  /** On a stack, nothing says which fields a stream's place is kept by, so a new one can't be made. */
  isStream?: boolean;
  /** They may include other jobs'. */
  keys(): Iterable<string>;
}

type Found = Place & { stored: Stored };

const AT_ONCE = 32;

/** As text, since a CSV cell is text where `--record` may have a number. */
const spelling = (record: JsonObject): string => JSON.stringify(mapValues(record, textOf), sortedKeys);

async function inBatches<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  for (let at = 0; at < items.length; at += AT_ONCE)
    results.push(...(await Promise.all(items.slice(at, at + AT_ONCE).map(work))));
  return results;
}

/** A record's place when no vars are overridden. An earlier release's value can be found only so. */
async function placeOf({ name, job, state }: JobState, record: JsonObject): Promise<Found> {
  const key = sinceKey({ job: job ?? ({ name } as Job), vars: {} }, record);
  const endpoint = job && endpointOf({ job, vars: {} });
  const place = await (endpoint ? findPlace(state, key, endpoint) : readPlace(state, key));
  return {
    ...place,
    stored: {
      format: 1,
      startedAt: 0,
      endpoint,
      record: listedRecord(job ? keptBy(job, record) : record),
      stream: job && streamOf(job),
      ...place.stored,
    },
  };
}

async function findPlaces(owner: JobState, record: JsonObject | undefined): Promise<Found[]> {
  const { name, job, state } = owner;
  const keys = [...owner.keys()].filter((key) => key.startsWith(`${SINCE_PREFIX}${name}/`));
  const listed = (await inBatches(keys.sort(), (key) => readPlace(state, key))).filter((place): place is Found => {
    const { stored } = place;
    if (!stored || (job && stored.endpoint && stored.endpoint !== endpointOf({ job, vars: stored.vars ?? {} })))
      return false;
    return (
      !record || (stored.record ? spelling(stored.record) === spelling(job ? keptBy(job, record) : record) : false)
    );
  });
  const direct = await placeOf(owner, record ?? {});
  const isWanted = direct.version > 0 || (record !== undefined && listed.length === 0 && !owner.isStream);
  if (!isWanted || listed.some(({ key }) => key === direct.key)) return listed;
  const change = direct.version > 0 && !direct.stored.key && (await readPlace(state, changeToAllKey(name))).stored;
  if (change && change.startedAt >= direct.stored.startedAt) direct.stored.value = change.value;
  return [direct, ...listed];
}

/** Text from a command line takes the type of the values that it replaces. */
function typedLike(given: string | number, known: Json | undefined, job: Job | undefined): Json {
  const number = numberOf(given);
  if (given === '') throw new UsageError('The value to set is empty. To begin again at incremental.start, reset it.');
  if (known !== undefined && isDate(known) && !isDate(given) && !(job?.windows && number !== undefined))
    throw new UsageError(`since is a date, such as ${textOf(known)}, and "${given}" is not one.`);
  return known !== undefined && typeof known !== 'string' && number !== undefined ? number : given;
}

/** Such a change skips rows, and doesn't ask for any to be written again. */
function isForward(value: Json | undefined, before: Json | undefined): boolean {
  if (value === undefined || before === undefined) return value !== undefined;
  return ifUnambiguous([value, before], (order) => (compare(value, before, order) ?? 0) > 0) === true;
}

async function change(owner: JobState, places: Found[], { set, record }: StateChange): Promise<Found[]> {
  const { name, job, state } = owner;
  const known = places.find(({ stored }) => stored.value !== undefined)?.stored.value ?? job?.incremental?.start;
  const value = set === undefined ? undefined : typedLike(set, known ?? undefined, job);
  const changed = { format: 1, value, startedAt: Date.now(), isByHand: true } as const;
  if (!record) {
    const key = changeToAllKey(name);
    const isForNew = set !== undefined && places.every(({ stored }) => stored.value === undefined);
    const text = JSON.stringify({
      ...changed,
      isForNew,
      endpoint: job && endpointOf({ job, vars: {} }),
    } satisfies ChangeToAll);
    while (!(await state.write(key, text, (await state.read(key))?.version ?? 0)));
  }
  // A job that reads no input has one record, which is empty.
  const isAlone = places.length === 0 && job?.recordFields.length === 0 && !job.readsWholeRecord;
  return inBatches(isAlone ? [await placeOf(owner, {})] : places, async (place) => {
    // Only these fields stay, so that whatever else runs have noted about the old value goes with it.
    const { endpoint, record, vars, stream } = place.stored;
    const passedOn = isForward(value, place.stored.value) ? place.stored.passedOn : undefined;
    const stored = { ...changed, endpoint, record, vars, stream, passedOn, movedAt: lastMovedAt(place.stored) };
    for (let latest: Place = place; !(await writePlace(state, latest, stored)); )
      latest = await readPlace(state, place.key);
    await dropParts(state, [place.stored.given, place.stored.passedOn], [passedOn]);
    return { ...place, stored };
  });
}

/** Makes the change, if there is one, and gives the records that then have a `since`. */
export async function recordStates(owner: JobState, asked: StateChange): Promise<RecordState[]> {
  if (asked.set !== undefined && asked.reset) throw new UsageError('Give a value to set, or reset, not both.');
  const found = await findPlaces(owner, asked.record);
  const places = asked.set !== undefined || asked.reset ? await change(owner, found, asked) : found;
  return places.flatMap(({ stored: { record = null, value, vars = {}, stream } }) =>
    value === undefined
      ? []
      : [{ stream: stream?.name ?? null, record, since: value, ...(Object.keys(vars).length > 0 && { vars }) }],
  );
}

/** The same on a stack, for a deployed job or a file of streams. */
export async function deployedStates(
  state: Ledger & LedgerIndex,
  name: string,
  asked: StateChange,
): Promise<RecordState[]> {
  const jobs = new Map<string, { stream: string; keys: string[] }>();
  for await (const { key, note } of state.list(SINCE_PREFIX + name, '0')) {
    // A whole job from a message is listed here too, under keys of its own.
    if (!key.startsWith(SINCE_PREFIX)) continue;
    const [, job = ''] = key.split('/');
    if (!jobs.has(job)) jobs.set(job, { stream: note, keys: [] });
    jobs.get(job)?.keys.push(key);
  }
  const unknown = asked.streams?.find((wanted) => ![...jobs.values()].some(({ stream }) => stream === wanted));
  if (unknown !== undefined)
    throw new UsageError(`"${name}" has no since for a stream "${unknown}". List them all to see which it has.`);
  if (jobs.size === 0) jobs.set(name, { stream: '', keys: [] });
  const lists: RecordState[][] = [];
  for (const [job, { stream, keys }] of [...jobs].sort(([a], [b]) => a.localeCompare(b)))
    if (asked.streams?.includes(stream) ?? true)
      lists.push(await recordStates({ name: job, state, isStream: stream !== '', keys: () => keys }, asked));
  return lists.flat();
}
