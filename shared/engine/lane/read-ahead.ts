// Pages that are asked for before their turn. They are only kept in memory, and each is still classified and concluded
// after the one before it. So nothing that is saved depends on them, and the checks on paging hold as they are.

import { RecordError } from '../../core/errors.ts';
import { MIB } from '../../core/units.ts';
import { jobAt } from '../../job/chain.ts';
import type { Job } from '../../job/index.ts';
import { mayComeOfCrowding } from '../../pipeline/classify/retry-policy.ts';
import type { EarlyPage } from '../../pipeline/execute.ts';
import type { Completed, PagesToCome } from '../../pipeline/outcome.ts';
import type { Task } from '../../pipeline/task.ts';
import { BODIES } from '../../response/body-budget.ts';
import type { Concealed } from '../../secrets/redactor.ts';
import { Cutoff } from '../../transport/cutoff.ts';
import type { Journal } from './journal.ts';
import { NEVER } from './waker.ts';

/**
 * With a known total, pages that have come may wait behind a slow one, this many for each in flight. They may all be
 * for nothing if the list has changed before, or the slow one keeps failing.
 */
const HELD_PER_REQUEST = { usual: 32, atRisk: 3 };
const PAGES_PER_RISE = 50;
const MOST_HELD_BYTES = 64 * MIB;
/** About what a page holds besides its body. */
const PAGE_BYTES = 8 * 1024;
const TOO_MANY_REQUESTS = 429;
/** How long a page waits each time for those that were read ahead to end. After a 429 it is always the first. */
const EARLY_PAGES_END_MS = [100, 500, 2500, 10_000];

export interface Prefetch {
  readonly task: Task;
  readonly cutoff: Cutoff;
  /** Once it has come. */
  page?: EarlyPage;
  isDropped?: true;
}

/** The paging of one record or child. */
interface Sequence {
  /** Its task for the page that is awaited. */
  next: Task;
  ahead: PagesToCome;
  /** How many pages may be in flight. It halves when a cursor was foreseen wrongly, and grows when it was right. */
  window: number;
  /** The window's limit. It falls with each refusal, and rises slowly. */
  ceiling: number;
  /** It doesn't ask for more until that has come. */
  pausedFor: 'anyPage' | 'awaitedPage' | undefined;
  /** Of the awaited page. */
  retries: number;
  /** How many of `EARLY_PAGES_END_MS` it has waited. */
  repeats: number;
  /** A later page has been in flight during the awaited one's latest try. */
  hasOverlapped: boolean;
  /** The early request that was that try, if one was. */
  claimed: Prefetch | undefined;
  /** A cursor has been foreseen wrongly. */
  hasMissed: boolean;
  readonly pages: EarlyPages;
}

/** A sequence's early requests, by page number. */
class EarlyPages {
  readonly all = new Map<number, Prefetch>();
  readonly inFlight = new Set<Prefetch>();
  /** No page between the awaited one and this is missing. */
  #firstGap = 0;

  firstMissing(from: number): number {
    this.#firstGap = Math.max(this.#firstGap, from);
    while (this.all.has(this.#firstGap)) this.#firstGap++;
    return this.#firstGap;
  }

  add(prefetch: Prefetch): void {
    this.all.set(prefetch.task.page, prefetch);
    this.inFlight.add(prefetch);
  }

  remove(prefetch: Prefetch): void {
    this.all.delete(prefetch.task.page);
    this.inFlight.delete(prefetch);
  }

  /** Removes one that is to be asked for again. */
  forget(prefetch: Prefetch): void {
    this.remove(prefetch);
    this.#firstGap = Math.min(this.#firstGap, prefetch.task.page);
  }
}

const NOT_NEEDED = new RecordError('stopped', 'The page is not needed.');

const keyOf = ({ index, path }: Task): string => `${index}/${path}`;
const isSame = (a: Concealed | undefined, b: Concealed | undefined): boolean => JSON.stringify(a) === JSON.stringify(b);
const bytesOf = ({ page }: Prefetch): number =>
  page?.exchange ? PAGE_BYTES + (page.exchange.content?.bytes.length ?? 0) : 0;

export class ReadAhead {
  readonly #sequences = new Map<string, Sequence>();
  readonly #job: Job;
  readonly #concurrency: number;
  readonly #journal: Journal;
  #heldBytes = 0;

  constructor(job: Job, concurrency: number, journal: Journal) {
    this.#job = job;
    this.#concurrency = concurrency;
    this.#journal = journal;
  }

  /** Follows a task's outcome. */
  update(task: Task, outcome: Completed): void {
    const ahead = outcome.kind === 'continued' && this.#concurrency > 1 ? outcome.ahead : undefined;
    if (!ahead && this.#sequences.size === 0) return;
    const key = keyOf(task);
    const before = this.#sequences.get(key);
    const next = outcome.kind === 'continued' ? outcome.next : undefined;
    if (next?.page === task.page) {
      if (before) before.retries = next.retries;
      return;
    }
    const wasForeseen =
      ahead &&
      !ahead.hasShifted &&
      before &&
      isSame(before.ahead.cursorAt(1), next?.cursor) &&
      isSame(before.ahead.cursorAt(2), ahead.cursorAt(1));
    if (before && !wasForeseen) this.#dropAll(before);
    if (!next || !ahead) return void this.#sequences.delete(key);
    const most = Math.min(ahead.most ?? NEVER, this.#concurrency - 1);
    const ceiling = Math.min(most, (before?.ceiling ?? most) + 1 / PAGES_PER_RISE);
    const window = Math.floor(Math.min(ceiling, !before ? most : wasForeseen ? before.window + 1 : before.window / 2));
    const hasMissed = before !== undefined && (before.hasMissed || !wasForeseen);
    const pages = before?.pages ?? new EarlyPages();
    this.#sequences.set(key, {
      next,
      ahead,
      window,
      ceiling,
      pausedFor: undefined,
      retries: 0,
      repeats: 0,
      hasOverlapped: false,
      claimed: undefined,
      hasMissed,
      pages,
    });
  }

  /** A page to ask for now, if there is one. */
  take(): Prefetch | undefined {
    if (this.#sequences.size === 0 || this.#heldBytes > MOST_HELD_BYTES || BODIES.isShort) return undefined;
    for (const sequence of this.#sequences.values()) {
      const { next, ahead, window, pausedFor, retries, hasMissed, pages } = sequence;
      if (pausedFor || pages.inFlight.size >= window) continue;
      const held = HELD_PER_REQUEST[hasMissed || retries > 1 ? 'atRisk' : 'usual'];
      // Without a total, each page beyond the window could be one more past the end.
      const reach = Math.min(ahead.count, ahead.most === undefined ? held * window : window);
      const page = pages.firstMissing(next.page + 1);
      if (page > next.page + reach) continue;
      const prefetch = { task: { ...next, page, cursor: ahead.cursorAt(page - next.page) }, cutoff: new Cutoff() };
      pages.add(prefetch);
      sequence.hasOverlapped = true;
      return prefetch;
    }
    return undefined;
  }

  arrived(prefetch: Prefetch, page: EarlyPage): void {
    prefetch.page = page;
    const sequence = this.#sequences.get(keyOf(prefetch.task));
    if (prefetch.isDropped || !page.exchange) this.#discard(prefetch);
    if (!sequence?.pages.inFlight.delete(prefetch)) return;
    this.#heldBytes += bytesOf(prefetch);
    if (page.wasTooMany) sequence.window = sequence.ceiling = Math.max(0, sequence.window - 1);
    if (!page.exchange) sequence.pages.forget(prefetch);
    if (sequence.pausedFor !== 'awaitedPage') sequence.pausedFor = page.exchange ? undefined : 'anyPage';
  }

  /** Hands over the early request for a task's page, if there is one. */
  claim(task: Task): Prefetch | undefined {
    const sequence = this.#sequences.size > 0 ? this.#sequences.get(keyOf(task)) : undefined;
    if (!sequence) return undefined;
    const { pages } = sequence;
    const prefetch = pages.all.get(task.page);
    if (prefetch) pages.remove(prefetch);
    sequence.hasOverlapped = pages.inFlight.size > 0;
    sequence.claimed = prefetch;
    if (prefetch) this.#heldBytes -= bytesOf(prefetch);
    return prefetch;
  }

  /**
   * How long to wait before asking for the page again, if reading ahead may have spoilt this outcome. No more pages are
   * then asked for, so that it can be tried by itself.
   */
  waitToRepeat(task: Task, outcome: Completed): number | undefined {
    const sequence = this.#sequences.size > 0 ? this.#sequences.get(keyOf(task)) : undefined;
    if (!sequence) return undefined;
    const early = sequence.claimed?.page;
    const status = outcome.request?.status;
    const isStale = outcome.kind === 'continued' && outcome.ahead?.overlaps && early?.exchange;
    const mayRepeat = sequence.repeats < EARLY_PAGES_END_MS.length && !jobAt(this.#job, task).retry.isExact;
    const wasCrowded =
      outcome.kind === 'failed' &&
      (sequence.hasOverlapped || early?.exchange) &&
      (status === TOO_MANY_REQUESTS || (mayRepeat && mayComeOfCrowding(status)));
    if (!isStale && !wasCrowded) return undefined;
    if (isStale) this.#dropAll(sequence);
    // An early refusal lowered the window as it came.
    if (wasCrowded && !early?.wasTooMany) sequence.window = sequence.ceiling = Math.max(0, sequence.window - 1);
    sequence.pausedFor = 'awaitedPage';
    this.#journal.addUnused(task, outcome.request);
    if (!wasCrowded || sequence.pages.inFlight.size === 0) return 0;
    return EARLY_PAGES_END_MS[status === TOO_MANY_REQUESTS ? 0 : sequence.repeats++];
  }

  get isHolding(): boolean {
    return this.#heldBytes > 0;
  }

  /** Before the lane ends. */
  clear(): void {
    for (const sequence of this.#sequences.values()) this.#dropAll(sequence);
    this.#sequences.clear();
  }

  #dropAll({ pages }: Sequence): void {
    for (const prefetch of pages.all.values()) {
      pages.forget(prefetch);
      prefetch.isDropped = true;
      prefetch.cutoff.cut(NOT_NEEDED);
      this.#heldBytes -= bytesOf(prefetch);
      this.#discard(prefetch);
    }
  }

  #discard({ task, page }: Prefetch): void {
    page?.exchange?.content?.room?.release();
    if (page) this.#journal.addUnused(task, page.request);
  }
}
