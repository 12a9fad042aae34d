// What one seed's world is like: how small the protocol cuts things, and what goes wrong how often.
import { TIMEOUT_MS } from '../jobs.ts';
import type { Random } from '../random.ts';

export const FAULTS = [
  'kill before',
  'kill after',
  'stall before',
  'stall after',
  'throttle',
  /** The call applies, and then fails. */
  'lost reply',
  /** The call applies, its reply is lost, and the SDK makes it again. */
  'repeat',
  /** The call fails, and applies a little later. */
  'late',
] as const;
export type Fault = (typeof FAULTS)[number];

export type Conditions = ReturnType<typeof conditionsFrom>;

export const sizesFrom = ({ pick }: Random) => ({
  lane: pick(1, 2, 3, 64),
  sliceRecords: pick(1, 2, 5, 4096),
  sliceBytes: pick(200, 2 ** 20, 2 ** 20),
  commitEveryMs: pick(40, 300, 2000, 30_000),
  commitBytes: pick(60, 500, 2 ** 23),
  inlineBytes: pick(40, 700, 8192),
  partsInItem: pick(0, 2, 16),
  mergeBlock: pick(40, 300, 2 ** 19),
  mergeOpenParts: pick(1, 2, 64),
  uploadPart: pick(200, 1000, 2 ** 23),
  groupLanes: pick(1, 2, 2, 12),
  spillTasks: pick(2, 4, 512),
  spillBytes: pick(1, 60, 16_384),
});

/** Each seed has only some kinds of fault, on some calls, since a rare sequence is drowned when all happen at once. */
export function conditionsFrom({ between, chance, pick }: Random) {
  return {
    /** From an invocation's start to `endsAt`. */
    invocationMs: pick(TIMEOUT_MS + 2100, TIMEOUT_MS + 4000, 40_000, 890_000),
    portMs: pick(2, 20, 120),
    maxReceives: pick(1, 3, 10),
    faults: FAULTS.filter(() => chance(0.45)),
    faultyCalls: pick(/./, /./, /ledger/, /ledger\.write|queue/, /queue|notif|blobs\.(put|create|remove|complete)/),
    faultShare: pick(0, 0.01, 0.04, 0.15, 0.3),
    /** Faults end, or no run could. */
    faultBudget: between(1, 10),
    queueTrouble: pick(0, 0.1, 0.3),
    apiTrouble: pick(0, 0.1, 0.35),
    /** Calls that fail every time in the first run, so that it has to give up. */
    brokenCalls: chance(0.06)
      ? pick(/read .*input/, /read .*slice-1/, /put .*slice-1/, /(put|Part) .*rows/, /create .*summary/)
      : undefined,
  };
}

export const NO_FAULTS = { faultShare: 0, queueTrouble: 0, apiTrouble: 0, brokenCalls: undefined };
