// All that the engine asks of the place where it runs: Lambda, or one machine.

import type { Notice, Queue } from '../contracts/messages.ts';
import type { Blobs, Ledger, Log, Pace, Progress } from '../core/ports.ts';
import type { Environment } from '../pipeline/context.ts';
import type { SharedLimiters } from './gate/limiter/pacing.ts';
import type { Sizes } from './sizes.ts';

/** A Step Functions task that waits for a run. */
export interface Callback {
  taskToken: string;
  /** Whether a failed or stopped run fails the task. */
  failTask: boolean;
  /** How many times a `Retry` has run the task before, if it has. */
  retry?: number;
}

export interface Notifier {
  /** Tells the run's caller that it has ended. May be repeated. `delayMs` holds back a queue message, for up to 15 minutes. */
  notify(notice: Notice, options?: { delayMs?: number; callback?: Callback }): Promise<void>;
  /** Tells a task that the id it gave belongs to another caller's run. May be repeated. */
  turnAway?(callback: Callback, run: string): Promise<void>;
}

/** A run that has had the turn at a record. */
export interface TurnHolder {
  run: string;
  startedAt: number;
  /** On one machine: its folder, and the one that users know it by, which for a stream is the whole's. */
  place?: { folder: string; name: string };
}

/** `over`: it has stored all that it will. `cutShort`: it has not, and won't until someone resumes or stops it. */
export type TurnState = 'going' | 'over' | 'cutShort';

export interface Runtime extends Environment {
  queue: Queue;
  pace: Pace;
  blobs: Blobs;
  notifier: Notifier;
  log: Log;
  /** How long a finished run's ledger items are kept, and so how long its id can't be used again. Default: for ever. */
  retentionMs?: number;
  /** Every write is paid for, and files expire by themselves. So runs share their job, and small ones keep to the ledger. */
  savesWrites?: boolean;
  /** A ledger item may be of any size, and costs no more than a blob. So a lane's state need not be measured. */
  hasRoomyLedger?: boolean;
  /** Even a small run commits before it shows its summary, since whoever sees that may go by the ledger at once. */
  commitsBeforeSummary?: boolean;
  /** In place of the defaults. */
  sizes?: Partial<Sizes>;
  /** How often a lane saves. Default: as often as every other phase, `sizes.commitEveryMs`. */
  commitEveryMs?: number;
  /** How often a run's only lane looks for the stop flag. Default: when it saves. */
  stopPollMs?: number;
  /** Whether a run's only lane merges its rows as it goes. An upload that is given up must cost nothing. */
  mergesEarly?: boolean;
  /** The rows are still to be handed on when the run ends, so the runtime moves `since` itself, after that. */
  holdsSince?: boolean;
  /** For a runtime whose runs each have a ledger of their own. `place` is this run's. */
  turns?: {
    place: TurnHolder['place'];
    stateOf(holder: TurnHolder): Promise<TurnState>;
    beforeTaking(): Promise<void>;
  };
  /** Runs in one process that have the same map keep to one pace for each destination. */
  limiters?: SharedLimiters;
  /** One lane's counts, and the run's total. Called often, so it must be cheap. */
  onProgress?(progress: Progress, lane: number): void;
  /** Asks every stage to save and release at once, leaving the run resumable. */
  interrupted?: AbortSignal;
}

const own = (key: string): string => `#inline/${key}`;
/** The same object for every run, since a worker keeps what it has read by ledger. */
const inlineLedgers = new WeakMap<Ledger, Ledger>();

/**
 * A job sent whole in a message may take any name, so what outlives its run is kept apart from the deployed jobs'.
 * This covers `since`, token locks and rate keys, at every depth of a chain.
 */
export function inlineState({ ledger, state = ledger, pace }: Runtime): Pick<Runtime, 'state' | 'pace'> {
  const apart: Ledger = inlineLedgers.get(state) ?? {
    read: (key) => state.read(own(key)),
    write: (key, ...rest) => state.write(own(key), ...rest),
  };
  inlineLedgers.set(state, apart);
  return {
    state: apart,
    pace: { reserve: (key, ...rest) => pace.reserve(own(key), ...rest) },
  };
}
