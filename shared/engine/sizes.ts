import { fansOut } from '../job/chain.ts';
import type { Job } from '../job/index.ts';
/** Where the protocol cuts things. The simulation's runtime gives smaller ones, so that small runs take every path. */
export const SIZES = Object.freeze({
  /** A run gets a lane for every so many requests in flight. */
  lane: 64,
  /** How many a lane may have if its run has too few records to share out, or must keep them in order. */
  widestLane: 256,
  /** Bounds on how long a request waits for others to share the commit that logs its intent. */
  leastGroupMs: 10,
  mostGroupMs: 250,
  /** How many lanes report to one ledger item. */
  groupLanes: 12,
  sliceRecords: 8192,
  sliceBytes: 2 ** 20,
  /** How much work a crash can lose. */
  commitEveryMs: 30_000,
  /** The most that a run's trace holds. One lease must be able to join its parts, and each entry may be one. */
  traceEntries: 10_000,
  traceMiB: 128,
  commitBytes: 8 * 2 ** 20,
  /** Past this, a blob costs less than the larger ledger write. */
  inlineBytes: 8 * 1024,
  /** So many due tasks, or failed keys of `order`, go to a work file, and are not written again with each commit. */
  spillTasks: 512,
  /** So many bytes of open tasks' records go to a work file in the same way, and a quarter as many of their pages' fingerprints. */
  spillBytes: 16 * 1024,
  partsInItem: 16,
  mergeBlock: 512 * 1024,
  /** The merge holds two blocks each for about this many parts. Past that, the part that is needed last drops its own. */
  mergeOpenParts: 64,
  /** How many keys `output.unique` holds at once. */
  uniqueKeys: 1_000_000,
  uploadPart: 8 * 2 ** 20,
});

export type Sizes = Readonly<Record<keyof typeof SIZES, number>>;

/** The most requests that one lane of a job has in flight. */
export const widestLaneOf = (job: Job, { lane, widestLane }: Sizes = SIZES): number =>
  Math.min(job.concurrency, job.order || fansOut(job) ? Math.max(lane, widestLane) : lane);
