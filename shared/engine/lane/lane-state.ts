import type { JsonObject } from '../../core/json.ts';
import type { Task } from '../../pipeline/task.ts';
import type { Concealed } from '../../secrets/redactor.ts';
import type { JarState } from '../../transport/cookies.ts';
import type { DestinationsState } from '../gate/destinations.ts';
import type { Holds } from '../gate/pacer.ts';
import type { PartList } from '../merge/parts.ts';
import { emptyTally, type Tally } from '../publish/tally.ts';
import type { OrderState } from './backlog/record-order.ts';
import type { RecordProgress } from './record-progress.ts';

/** A work file of tasks, and which of its records. */
export interface RecordPlace {
  blob: string;
  at: number;
}

export interface SavedTask extends Task {
  members?: SavedTask[];
  /** If its `record` is left empty: the round whose slice has it, or its place in a work file. */
  recordIn?: number | RecordPlace;
  /** The earlier part of its `seen` is in `seenFile`. */
  hasSeenMore?: true;
  /** In place of `ancestors`: their number in `lineages`. */
  lineage?: number;
  /** In place of a child's `cookies`: their number in `jars`. */
  jar?: number;
  /** In place of `members`: so many records from `index` on, which is in this round's slice. */
  sliced?: { round: number; count: number };
}

/** A work file of tasks, of which those `from` a place on are still to do. */
export interface Spill {
  blob: string;
  from: number;
}

/** What a lane has still to do. */
export interface ToDo {
  /** The next record to take. */
  round: number;
  inSlice: number;
  /** The tasks of records that are taken and not ended. */
  positions: SavedTask[];
  /** More of them. None comes before the first of `positions`. */
  spills?: Spill[];
  /** Siblings have the same ancestors, so each list is kept once, and a task gives its number. */
  lineages: JsonObject[][];
  /** By the same number, the `concealedAncestors` of the lineages that have any. */
  concealedLineages?: Record<number, Task['concealedAncestors']>;
  /** Siblings also start with the same cookies, which may be many times the size of a record. */
  jars?: JarState[];
  order?: OrderState;
  seenFile?: string;
}

/** How much of its run's trace a lane has saved. */
export interface LaneTrace {
  parts: number;
  entries: number;
  bytes: number;
  isFull?: true;
  /** What it lacks, for the summary. */
  problem?: string;
}

/** All that a lane needs to go on in another process. */
export interface LaneState extends ToDo {
  /** By index, for records that have ended in part. */
  outcomes: Record<number, RecordProgress>;
  output: PartList;
  tally: Tally;
  /** The cookies that the next record inherits. */
  bequest?: Concealed[];
  holds?: Holds;
  /** How long pauses have held it, as of `countedAt`. One holds it until its next request goes. */
  paused?: { ms: number; countedAt: number; isHeld: boolean };
  /** Since when it has found no place under `rate.inFlight`. */
  crowdedSince?: number;
  /** How far ahead it asks for a slot. At a slow rate each worker gets only one, and a new worker would miss that too. */
  slotLeadMs?: number;
  /** How many leases in a row have run out of time with nothing done. */
  shortLeases?: number;
  destinations?: DestinationsState;
  /** By depth in the chain, how many records in a row have had their login refused, or -1 once one was accepted. */
  refusedLogins?: number[];
  /** Why it is leaving records unfinished, if it is. */
  stopped?: string;
  trace?: LaneTrace;
}

/** A record that has no cookies yet starts with those that the one before it has left. */
export const withInheritedCookies = ({ bequest }: LaneState, task: Task): Task =>
  bequest?.length && !task.cookies ? { ...task, cookies: { cookies: bequest, bequest } } : task;

export const emptyLane = (): LaneState => ({
  round: 0,
  inSlice: 0,
  positions: [],
  lineages: [],
  outcomes: {},
  output: { entries: [], parts: [] },
  tally: emptyTally(),
});
