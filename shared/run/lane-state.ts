import type { JarState } from '../http/cookies.ts';
import type { JsonObject } from '../job/json.ts';
import type { Position } from '../step/position.ts';
import type { Outcome } from './outcomes.ts';
import type { Holds } from './pacer.ts';
import type { PartList } from './parts.ts';
import { emptyTally, type Tally } from './tally.ts';

/** All that a lane needs to go on in another process. */
export interface LaneState {
  /** The next record to take. */
  round: number;
  inSlice: number;
  /** Records taken and not ended. */
  positions: (Position & { lineage?: number })[];
  /** Siblings have the same ancestors, so each list is kept once, and a position gives its number. */
  lineages: JsonObject[][];
  /** By index, for records that have ended in part. */
  outcomes: Record<number, Outcome>;
  output: PartList;
  tally: Tally;
  /** With one request at a time: the jar as the latest step left it, and whose it is. */
  jar?: { index: number; state: JarState };
  holds?: Holds;
  /** Why it is leaving records unfinished, if it is. */
  stopped?: string;
}

/** A position with the cookies that it is due: its record's latest, or what the record before it has left. */
export function withLatestCookies({ jar }: LaneState, position: Position): Position {
  if (jar?.index === position.index) return { ...position, cookies: jar.state };
  const bequest = jar?.state.bequest;
  return bequest?.length && !position.cookies ? { ...position, cookies: { cookies: bequest, bequest } } : position;
}

export const emptyLane = (): LaneState => ({
  round: 0,
  inSlice: 0,
  positions: [],
  lineages: [],
  outcomes: {},
  output: { entries: [], parts: [] },
  tally: emptyTally(),
});
