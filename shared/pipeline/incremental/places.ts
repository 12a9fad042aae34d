// Where each record's `since` is stored: one ledger item for each job, endpoint and record.
import { hash } from 'node:crypto';
import { SINCE_PREFIX } from '../../contracts/stack.ts';
import { type Json, type JsonObject, parseOwnJson, sortedKeys } from '../../core/json.ts';
import type { Ledger } from '../../core/ports.ts';
import { requestFields } from '../../job/compose/request-fields.ts';
import type { RunFacts } from '../scope.ts';
import { endpointOf } from './endpoint.ts';
import type { RowList } from './row-lists.ts';

export interface Stored {
  format: 1;
  /** None after a reset. */
  value?: Json;
  /** Of the run that stored it, or when it was changed by hand. */
  startedAt: number;
  isByHand?: true;
  /** After a change by hand: `startedAt` of the last run that moved it. */
  movedAt?: number;
  /** For `fetchline state`. Earlier releases stored none of these. A large record is null. */
  key?: string;
  record?: JsonObject | null;
  vars?: JsonObject;
  stream?: { file: string; name: string };
  /** Earlier releases stored none. The first endpoint to use such a value takes it for its own. */
  endpoint?: string;
  /** For `output.unique`: the rows that runs have given, and `value` brings back. */
  given?: RowList;
  /** What children that write got from runs that didn't finish the record. */
  passedOn?: RowList;
}

/** A change to all of a job's records. It waits for those that can't be listed, until a run reads them. */
export interface ChangeToAll extends Stored {
  /** It is for records with nothing stored too. */
  isForNew?: boolean;
}

export interface Place {
  key: string;
  version: number;
  stored?: Stored;
}

export type Owner = Pick<RunFacts, 'job' | 'vars'>;

export type StateOwner = Owner & { state: Ledger };

const MOST_RECORD_CHARACTERS = 2000;

/** When the last run began that moved `since`, if any has. */
export const lastMovedAt = ({ value, startedAt, isByHand, movedAt }: Stored): number | undefined =>
  isByHand || value === undefined ? movedAt : startedAt;

/** The fields that tell a record's place from another's. */
export const keptBy = (job: Owner['job'], record: JsonObject): JsonObject =>
  job.stream ? requestFields(job, record) : record;

/** Overriding vars change what is fetched, so they keep a place of their own. */
export const sinceKey = ({ job, vars }: Owner, record: JsonObject): string =>
  `${SINCE_PREFIX}${job.name}/${hash('sha256', JSON.stringify([keptBy(job, record), vars], sortedKeys))}`;

/** The record as `fetchline state` shows it. */
export const listedRecord = (record: JsonObject): JsonObject | null =>
  JSON.stringify(record).length > MOST_RECORD_CHARACTERS ? null : record;

/** For a preview or a dry run, which must not even claim a value for its endpoint. */
export const withSinceUntouched = (state: Ledger): Ledger => ({
  read: (key) => state.read(key),
  write: async (key, ...rest) => key.startsWith(SINCE_PREFIX) || state.write(key, ...rest),
});

export const streamOf = ({ stream }: Owner['job']): Stored['stream'] =>
  stream && { file: stream.file, name: stream.name };

export const changeToAllKey = (name: string): string => `${SINCE_PREFIX}${name}/all`;

/** Stores it, and puts it in the ledger's index under its job's name, or for a stream its file's. */
export function writePlace(state: Ledger, { key, version }: Place, stored: Stored): Promise<boolean> {
  const { stream } = stored;
  const [, name, ...rest] = key.split('/');
  const listing = { group: SINCE_PREFIX + (stream?.file ?? name), order: rest.join('/'), note: stream?.name ?? '' };
  return state.write(key, JSON.stringify({ ...stored, key }), version, undefined, listing);
}

export async function readPlace(state: Ledger, key: string): Promise<Place> {
  const { version = 0, text } = (await state.read(key)) ?? {};
  const stored = text === undefined ? undefined : parseOwnJson<Stored>(text);
  if (stored && stored.format !== 1) throw new Error(`${key} was stored by a later version of Fetchline.`);
  return { key, version, stored };
}

/** The first endpoint has the key itself, and any other has one below it. */
export async function findPlace(state: Ledger, key: string, endpoint: string): Promise<Place> {
  const first = await readPlace(state, key);
  return (first.stored?.endpoint ?? endpoint) === endpoint ? first : readPlace(state, `${key}/${endpoint}`);
}

/** For a value that no list holds, or none: what it is once the last change to all of its job's records is counted. */
export async function withChangeToAll(
  { job, state }: { job: Owner['job']; state: Ledger },
  stored: Stored | undefined,
): Promise<Stored | undefined> {
  const changeTo = async (name: string) => (await readPlace(state, changeToAllKey(name))).stored;
  // A stack's client knows only the file's name until a stream has stored something.
  const change: ChangeToAll | undefined =
    (await changeTo(job.name)) ?? (job.stream && (await changeTo(job.stream.file)));
  if (!change || (stored ? stored.startedAt > change.startedAt : !change.isForNew)) return stored;
  if (change.endpoint && change.endpoint !== endpointOf({ job, vars: {} })) return stored;
  return { format: 1, value: change.value, startedAt: change.startedAt, isByHand: true };
}
