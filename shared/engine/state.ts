// What the ledger holds for a run. It moves through these phases in order.
import type { Notice, Summary } from '../contracts/messages.ts';
import type { JsonObject } from '../core/json.ts';
import type { Place } from '../input/place.ts';
import type { Holds } from './gate/pacer.ts';
import type { LaneState } from './lane/lane-state.ts';
import type { OutputsState, Upload } from './merge/outputs.ts';
import type { Cursor } from './merge/part-reader.ts';
import type { Counts } from './publish/tally.ts';
import type { Timeline } from './publish/timeline.ts';
import type { RerunSource, RunRequest, Spec } from './request.ts';
import type { Stored } from './work-files.ts';

export const RUN_STAGE = 'run';
export const laneStage = (lane: number): string => `lane-${lane}`;
export const groupItem = (group: number): string => `group-${group}`;

export type Source = { records: Stored<JsonObject[]> } | { input: string; tag?: string; sheet?: string } | RerunSource;

/** What reading the input has found. */
export interface Plan {
  total: number;
  /** Each round of the input gives every lane one slice. There are none if the records went straight to the lane. */
  rounds: number;
  lanes: number;
  /** How many lanes report to each group's item. Without it, they all report to the run's. */
  groupLanes?: number;
  largestRecordBytes: number;
  /** Fields that the job reads and no record so far has. */
  absentFields: string[];
  /** The run gave up on reading. This tells its user how to submit the rest. */
  unread?: string;
}

/** A place in the input file, and the index of the record that is there. */
export interface Bookmark {
  place: Place;
  index: number;
}

export interface Planning {
  name: 'plan';
  source: Source;
  offset: number;
  limit: number;
  /** At or before the first record that is in no slice yet. Without it, reading begins at the start. */
  bookmark?: Bookmark;
  /** When the intent to send the run's one record was logged, if the write that created the run did so. */
  listed?: number;
  plan: Plan;
}

/** The run's one lane works in the run's own stage. */
export interface Working {
  name: 'work';
  plan: Plan;
  lane: Stored<LaneState>;
  counts?: Counts;
}

/** Each lane is a stage of its own, and this one waits for them. */
export interface Waiting {
  name: 'lanes';
  plan: Plan;
}

export interface Merging {
  name: 'merge';
  /** No record's `since` is to move. */
  keepsSince?: true;
  summary: Summary;
  result: Notice['result'];
  timeline: Timeline;
  parts: Stored<Cursor[]>;
  /** Those whose parts are not in `parts` yet. */
  manifests?: string[];
  /** For a traced run: how many parts of the trace each lane has. */
  traceParts?: number[];
  /** Absent until the merge first saves its place. */
  progress?: Stored<{ cursors: Cursor[]; outputs: OutputsState }>;
}

export interface Publishing {
  name: 'publish';
  notice: Notice;
  /** For `error.penalty`. */
  delayMs?: number;
  uploads: Upload[];
  /** The run gave up before its rows were merged, so the work files are all there is of them. */
  keepsParts?: true;
  /** For `incremental`: the file of new values, and how many of them are stored. */
  marks?: { location: string; stored: number };
  /** The notice holds everything, and no file is wanted. */
  isNoticeOnly?: true;
  /** Those that have no file of their own. */
  rerunTasks?: string[];
  /** If it has no file of its own. */
  timeline?: Timeline;
}

interface Ended {
  name: 'ended';
  /** With its rows, if they were written nowhere else. */
  summary: Notice;
  timeline?: Timeline;
  rerunTasks?: string[];
  /** Its caller is told after this is written, by each delivery of the message that ended it. */
  notify?: { delayMs?: number };
}

export type Phase = Planning | Working | Waiting | Merging | Publishing | Ended;

/** What its caller is told, once that is settled. */
export const noticeOfPhase = (phase: Phase): Notice | undefined =>
  phase.name === 'ended' ? phase.summary : phase.name === 'publish' ? phase.notice : undefined;

/** Once every record has ended. The merge may still change it. */
export const summaryOfPhase = (phase: Phase): Notice | undefined =>
  phase.name === 'merge' ? phase.summary : noticeOfPhase(phase);

/** A copy of what a lane has committed. */
export interface LaneReport {
  /** Counts the lane's commits, so that a stalled worker can't put an older copy over a newer one. */
  commits: number;
  counts: Counts;
  isDone?: true;
}

/** What lanes write to the run's item, or to their group's. */
export interface News {
  /** Why the run must stop. */
  stop?: string;
  /** By lane. If the lanes are in groups, the run's item has none until all have ended, and then one for each group. */
  reports: Record<number, LaneReport>;
  holds?: Holds;
}

/** A spec whose definition is in a ledger item of its own. */
export interface SharedSpec extends Omit<Spec, 'definition'> {
  hash: string;
}

export interface RunState
  extends News,
    Pick<RunRequest, 'isNoticeEnough' | 'isInline' | 'callback' | 'fingerprint' | 'trace'> {
  job: string;
  folder: string;
  workFolder: string;
  startedAt: number;
  deadline: number;
  spec: Stored<Spec> | SharedSpec;
  phase: Phase;
}

export interface LaneStageState extends LaneReport {
  lane: Stored<LaneState>;
}

export const countsOfReports = ({ reports }: News): Record<number, Counts> =>
  Object.fromEntries(Object.entries(reports).map(([lane, { counts }]) => [lane, counts]));

/** What the run's item knows of the counts. */
export function countsIn(state: RunState): Record<number, Counts> {
  const { phase } = state;
  if (phase.name === 'work') return phase.counts ? { 0: phase.counts } : {};
  return countsOfReports(state);
}

export const groupCount = ({ lanes, groupLanes }: Plan): number => (groupLanes ? Math.ceil(lanes / groupLanes) : 0);

/** The lanes that the run's stage wakes. Their messages stay in its item, so it wakes only the first of each group. */
export const firstLanes = (plan: Plan): number[] =>
  Array.from({ length: groupCount(plan) || plan.lanes }, (_, at) => at * (plan.groupLanes ?? 1));

/** The lanes of the group that `lane` is in. Without groups, itself. */
export function lanesInGroup({ lanes, groupLanes = 1 }: Plan, lane: number): number[] {
  const first = lane - (lane % groupLanes);
  return Array.from({ length: Math.min(groupLanes, lanes - first) }, (_, at) => first + at);
}

export const areLanesDone = ({ reports }: RunState, plan: Plan): boolean =>
  Object.values(reports).filter(({ isDone }) => isDone).length === (groupCount(plan) || plan.lanes);
