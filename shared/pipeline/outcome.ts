// All that follows from one task.
import type { ErrorKind } from '../core/errors.ts';
import type { Concealed } from '../secrets/redactor.ts';
import type { Watermark } from './incremental/watermark.ts';
import type { Sample } from './missing-paths.ts';
import type { Task } from './task.ts';

export interface ErrorReport {
  readonly kind: ErrorKind;
  readonly message: string;
  readonly retryable: boolean;
}

/** What a task adds to the run's files, as JSON text. */
export interface Output {
  readonly rows: readonly string[];
  readonly errors: readonly string[];
  /** For `paging.combine`: rows that are kept until the record ends, and where they then go. */
  readonly pieces?: readonly string[];
  readonly gathers?: 'row' | 'error';
  /** How many of its rows or pieces had a credential masked. */
  readonly masked?: number;
}

/** Rows that were too many to hold, and are in sorted work files already. */
export interface SavedRows {
  readonly parts: readonly { blob: string; size: number; firstKey: string }[];
  readonly count: number;
  readonly masked: number;
}

export const NO_OUTPUT: Output = { rows: [], errors: [] };

/** The pages after the next one, for a lane that has room to ask for them early. */
export interface PagesToCome {
  readonly count: number;
  /** How many may be in flight, if the job says. */
  readonly most: number | undefined;
  /** The cursor `pages` after the next one. */
  cursorAt(pages: number): Concealed;
  /** Pages that were asked for before this one came are out of date. */
  readonly hasShifted: boolean;
  /** So may this one be, if it was read ahead. */
  readonly overlaps: boolean;
}

/** What becomes of the task. `rerunTask` is where a rerun would go on. */
export type Ending =
  | { readonly kind: 'continued'; readonly next: Task; readonly ahead?: PagesToCome }
  | {
      readonly kind: 'succeeded';
      /** It stands for this many input records in a row, of one batch. Default: 1. */ readonly records?: number;
      readonly watermark?: Watermark;
      readonly isTruncated?: true;
      readonly mayLackRows?: boolean;
    }
  | { readonly kind: 'skipped'; readonly rerunTask?: Task; readonly isSentElsewhere?: true }
  | {
      readonly kind: 'failed' | 'unfinished';
      readonly error: ErrorReport;
      readonly rerunTask: Task;
      /** What the failure means for the run. */
      readonly action?: 'fail' | 'warn' | 'ignore';
    };

/** A task's ending, and what it made. */
export type Conclusion = Ending & {
  /** A function, which can't fail, if the rows can be made while the next page is on its way. */
  readonly output: Output | (() => Output);
  /** They follow the rows of `output`. */
  readonly saved?: SavedRows;
  /** For `then`. If there are rows too, each is the record of the child at its place. */
  readonly children?: readonly Task[];
  /** Its children are the halves of its window, and its response was dropped. */
  readonly isSplit?: true;
  readonly warnings?: readonly string[];
  /** What its expressions were given, if the job has paths to look for. */
  readonly sample?: Sample;
};

export type Completed = Conclusion & {
  readonly request?: {
    /** It counts as one of the run's requests. */
    readonly attempted: boolean;
    readonly mayHaveArrived: boolean;
    readonly status?: number;
    readonly elapsedMs?: number;
  };
  /** The cookies that later records start with. */
  readonly inheritedCookies?: Concealed[];
};

/** What a batch comes to. */
export interface Divided {
  readonly kind: 'divided';
  /** The request's own outcome, which has no output. Undefined if the batch was only cut up. */
  readonly whole?: Completed;
  /** A record whose outcome is `continued`, is in one of `next`. So is one that no outcome stands for. */
  readonly records: { readonly task: Task; readonly outcome: Completed }[];
  readonly next: readonly Task[];
}

/** A postponed task has done nothing, and is to be taken again. */
export type Outcome = Completed | Divided | { readonly kind: 'postponed'; readonly task: Task };

export const outputOf = ({ output }: Conclusion): Output => (typeof output === 'function' ? output() : output);
