import type { Json, JsonObject } from '../core/json.ts';
import type { Learned } from '../paging/paginator.ts';
import type { SeenPages } from '../paging/seen-pages.ts';
import type { Concealed } from '../secrets/redactor.ts';
import type { JarState } from '../transport/cookies.ts';
import type { ResultLink } from '../transport/exchange.ts';
import type { ResponseHeaders } from '../transport/undici/wire.ts';

/** What a record's scripts remember, and the secrets that they have been shown, by placeholder. */
export interface ScriptState {
  state: Json;
  shown: Record<string, string>;
}

/** How far a file has got. Its bytes are in the parts of an upload, and then in the work file `tail`. */
export interface Download {
  name: string;
  contentType?: string;
  /** For If-Range. */
  validator: string;
  /** Those of the first reply that describe the file. */
  headers: ResponseHeaders;
  total?: number;
  /** Where the latest 206 said that its bytes end. */
  rangeEnd?: number;
  /** Of the bytes that are saved. */
  size: number;
  crc: number;
  partBytes: number;
  upload?: string;
  receipts: string[];
  tail?: string;
}

/** One of `windows`, in epoch milliseconds. */
export interface Window {
  start: number;
  end: number;
  /** What expressions see as `window`. */
  names: { from: Json; to: Json; last: Json };
}

/** A request that is still to be made. It is plain JSON, so any worker can pick it up, and it holds no secret. */
export interface Task {
  /** The record's place in the input. */
  index: number;
  record: JsonObject;
  /** For `batch`: the tasks of the records that share this request. Its own `record` is then empty. */
  members?: Task[];
  /** It has been looked at by itself, and may join a batch. */
  admitted?: { warning?: string };
  /** The batch that it may have arrived in, whose idempotency key only that same set of records has. */
  sentWith?: { id: string; size: number };
  /** For a child of `then`: the page and row that it came from at each level, and the records above it. */
  path?: number[];
  ancestors?: JsonObject[];
  /** Where a server echoed a credential, the record or ancestor has it masked, and these give it back. */
  concealed?: Concealed;
  concealedAncestors?: (Concealed | null)[];
  page: number;
  /** Of this page. */
  retries: number;
  /** Its tries that overload or an outage caused to fail, which used up no retry. */
  excused?: number;
  /** For `order`: an earlier record with the same value has failed, so it is not to be sent. */
  followsFailure?: true;
  /** For `poll`: how often this page was not ready, and when it was first asked for. */
  polls?: number;
  firstPolledAt?: number;
  /** For `incremental`: where the last run got to, and where this record's pages have. */
  since?: Json;
  reached?: Json;
  /** For `windows`: its own, or the one that it is a child of. */
  window?: Window;
  /** For the task that cuts them: the whole range, and how far it has got. */
  uncut?: { start: number; end: number; steps: number; reached: number };
  cursor?: Concealed;
  seen?: SeenPages;
  learned?: Learned;
  /** For `paging.combine`: the size of the earlier pages' rows. */
  combinedBytes?: number;
  /** Those pages, or the batch that it is in, can't safely be asked for again. */
  isUnrepeatable?: true;
  /** It is replaced while the task runs, so that a commit holds the download's progress. */
  download?: Download;
  /** The most bytes that it has had saved, though it may have started again since. */
  furthest?: number;
  /** This page's request isn't idempotent and has been carried out. Only the GET of its result is left. */
  resultLink?: ResultLink<Concealed>;
  cookies?: JarState;
  /** Its tries so far failed before a request could be made, so the job's own cookies are not among those yet. */
  lacksOwnCookies?: true;
  scriptState?: ScriptState;
  /** The rules of `when` that the record matched. */
  matched?: number[];
  /** When this page was first asked for, if it is being retried. */
  firstTriedAt?: number;
  /** Epoch milliseconds. */
  notBefore?: number;
  /** Why the input gave no record here. */
  problem?: string;
  /** This page has had its one repeat with fresh credentials. */
  renewed?: true;
  /** When the intent to send it was logged in the ledger. A worker that loads such a task can't know whether it was sent. */
  listed?: number;
  /** When this page was first sent with its idempotency key and may have taken effect. */
  doubtSince?: number;
  /** The run that this record first belonged to, which its idempotency keys are made from. */
  firstRun?: string;
  /** Its turn to ask for one of the rate's slots, or less than 0 if it waits without one. */
  slot?: number;
  /** In a rerun: its request isn't idempotent and may have been carried out, so it is only passed on to the next. */
  isDoubtful?: true;
  /** In a rerun, if its record's work isn't idempotent: how long its keys make it safe for another rerun to repeat. */
  repeatableMs?: number;
  /** Under an incremental job: that of its row, which `output.row` may have left `incremental.value` out of. */
  rowVersion?: string;
  /** Under an incremental job, for its row at each depth: how many before it on its page are the same. Left out if all are 0. */
  twins?: number[];
  /** In a rerun: its write was begun by a run that it descends from. */
  hasBegunWrite?: true;
  /**
   * In a rerun, on one task below a row that `output.unique` has yet to remember: its tag, and how its children's keys start.
   * Every task below a row that was dropped as a duplicate has one too, with no tag.
   */
  heldRow?: { tag: string | null; childrenKey: string };
}

export type Batch = Task & { members: Task[] };

/** What a task keeps of its admission to a batch. */
export const admitted = ({
  since,
  matched,
  warning,
}: Pick<Task, 'since' | 'matched'> & { warning?: string }): Partial<Task> => ({
  since,
  matched,
  admitted: { warning },
});

/** Nothing has been tried for its record, or its child. */
export const isFresh = ({ page, retries, excused, polls, resultLink }: Task): boolean =>
  page === 1 && retries === 0 && !excused && !polls && !resultLink;

export const needsOwnCookies = (task: Task): boolean => isFresh(task) || task.lacksOwnCookies === true;

/** The numbers that tell a page from every other of its run, and put it in order. */
export const placeOf = ({ index, path = [], page }: Task): number[] => [index, ...path, page];

/** How many of its requests have failed and been repeated. */
export const triesOf = ({ retries, excused = 0 }: Task): number => retries + excused;

/** Output order. */
export function byPlace(a: Task, b: Task): number {
  if (a.index !== b.index) return a.index - b.index;
  const others = placeOf(b);
  return placeOf(a).reduce((order, number, at) => order || number - (others[at] ?? 0), 0);
}

export const firstTask = (index: number, record: JsonObject): Task => ({ index, record, page: 1, retries: 0 });
