// What a lane's outcomes add up to: entries not yet saved, counts and log lines.

import type { LogLevel } from '../../core/ports.ts';
import { writeDepth, writeNoteOf } from '../../pipeline/incremental/writes.ts';
import type { Completed, SavedRows } from '../../pipeline/outcome.ts';
import { NO_OUTPUT, outputOf } from '../../pipeline/outcome.ts';
import type { Task } from '../../pipeline/task.ts';
import { fallbackMark } from '../../pipeline/windows/series.ts';
import { BODIES, PARSED_BYTES_PER_BYTE } from '../../response/body-budget.ts';
import { entriesOf, heldRowEntry, watermarkEntry, writeEntry } from '../merge/entries.ts';
import { type Part, withEntries, withParts } from '../merge/parts.ts';
import { uniqueJobIn } from '../merge/unique/index.ts';
import { count, countsOf, notePace, type Tally } from '../publish/tally.ts';
import { noteDelivered } from '../rerun/sent-notes.ts';
import { factsOf, type Run } from '../run.ts';
import type { LaneState, ToDo } from './lane-state.ts';
import { close, type Ended, withOutcome } from './record-progress.ts';
import { WriteBuffer } from './write-buffer.ts';

/** Of all that `count` changes in place. `structuredClone` is too slow for a commit with every POST. */
function copyOf(tally: Tally): Tally {
  const { statuses, paths, timeline } = tally;
  const copy = { ...tally };
  copy.statuses = { ...statuses };
  if (paths) copy.paths = { ...paths };
  copy.timeline = { ...timeline };
  copy.timeline.buckets = timeline.buckets.map((bucket) => bucket.slice());
  return copy;
}

export class Journal {
  readonly state: LaneState;
  /** Whether any outcome has been added since the last save. */
  hasNews = false;
  readonly #run: Run;
  readonly #lane: number;
  readonly #total: number;
  readonly #writeDepth: number;
  readonly #buffer: WriteBuffer;
  /** Those that tasks saved for themselves, and no commit has listed yet. */
  #parts: Part[] = [];
  /** A rerun's, that are being written. */
  readonly #notes: Promise<void>[] = [];
  /** A page whose rows are made once the next page has been asked for. */
  #deferred: { task: Task; outcome: Completed } | undefined;

  constructor(run: Run, lane: number, total: number, state: LaneState) {
    this.#run = run;
    this.#lane = lane;
    this.#total = total;
    this.#writeDepth = writeDepth(run.job);
    this.#buffer = new WriteBuffer(run.sizes.commitBytes);
    this.state = state;
  }

  get isFull(): boolean {
    return this.#parts.length > 0 || this.#buffer.size >= this.#run.sizes.commitBytes;
  }

  /** `isLast`: its record has no other task. */
  add(task: Task, outcome: Completed, isLast: boolean): void {
    this.#writeDeferred();
    this.hasNews = this.#run.hasProgressed = true;
    if (outcome.inheritedCookies) this.state.bequest = outcome.inheritedCookies;
    if (typeof outcome.output === 'function') {
      this.#deferred = { task, outcome };
      // The server works on the next page while we work on this one.
      this.#run.runtime.clock.afterSending?.(() => {
        this.#writeDeferred();
        this.showProgress();
      });
    } else this.#write(task, outcome);
    if (outcome.kind !== 'continued') this.#endTask(task, outcome, isLast);
  }

  /** Counts a batch's request. Its records are added one by one. */
  addRequest(batch: Task, outcome: Completed): void {
    const { runtime, startedAt } = this.#run;
    this.hasNews = this.#run.hasProgressed = true;
    if (outcome.inheritedCookies) this.state.bequest = outcome.inheritedCookies;
    count(this.state.tally, batch, outcome, NO_OUTPUT, runtime.clock.now() - startedAt);
  }

  /** Counts the request for a page that was read ahead and not used. */
  addUnused(task: Task, request: Completed['request']): void {
    const { runtime, startedAt } = this.#run;
    if (!request?.mayHaveArrived) return;
    count(
      this.state.tally,
      task,
      { kind: 'skipped', output: NO_OUTPUT, request },
      NO_OUTPUT,
      runtime.clock.now() - startedAt,
    );
  }

  #writeDeferred(): void {
    if (this.#deferred) this.#write(this.#deferred.task, this.#deferred.outcome);
    this.#deferred = undefined;
  }

  #write(task: Task, outcome: Completed): void {
    const { runtime, id, job, startedAt } = this.#run;
    const output = outputOf(outcome);
    let rerunTask = 'rerunTask' in outcome ? outcome.rerunTask : undefined;
    const note = this.#writeDepth > 0 && writeNoteOf(job, this.#writeDepth, task, outcome);
    if (note) this.#buffer.add(writeEntry(task, note));
    if (note && rerunTask) rerunTask = { ...rerunTask, hasBegunWrite: true };
    for (const entry of entriesOf(task, output, outcome.children !== undefined, rerunTask)) this.#buffer.add(entry);
    if (task.heldRow && uniqueJobIn(job)) this.#buffer.add(heldRowEntry(task.heldRow));
    count(this.state.tally, task, outcome, output, runtime.clock.now() - startedAt);
    if (outcome.saved) this.#addSaved(outcome.saved);

    const log = (level: LogLevel, message: string): void =>
      runtime.log(level, message, { run: id, job: job.name, record: task.index });
    if (outcome.kind === 'failed' && outcome.action && outcome.action !== 'ignore')
      log(outcome.action === 'warn' ? 'warn' : 'error', outcome.error.message);
    else if (job.logLevel === 'debug' && outcome.request?.attempted)
      log('debug', `Page ${task.page}: status ${outcome.request.status ?? 'none'}, ${output.rows.length} rows.`);
  }

  #addSaved({ parts, count, masked }: SavedRows): void {
    const { tally } = this.state;
    this.#parts = this.#parts.concat(parts);
    tally.rows += count;
    if (masked) tally.masked = (tally.masked ?? 0) + masked;
  }

  #endTask(task: Task, outcome: Ended, isLast: boolean): void {
    const { tally, outcomes } = this.state;
    const before = outcomes[task.index];
    const progress = withOutcome(before ?? {}, task, outcome);
    if (progress.isFatal && !before?.isFatal) tally.fatal++;
    if (!isLast) {
      outcomes[task.index] = progress;
      return;
    }
    if (before) delete outcomes[task.index];
    const { id, descent, runtime, job } = this.#run;
    if (descent && job.order && progress.ending === 'succeeded')
      this.#notes.push(noteDelivered({ id, descent, runtime }, task.index));
    if (outcome.kind === 'succeeded' && outcome.records) tally.succeeded += outcome.records - 1;
    const watermark = close(tally, progress) ?? (job.incremental && fallbackMark(factsOf(this.#run), task, progress));
    if (watermark) this.#buffer.add(watermarkEntry(task.index, watermark));
  }

  /** Why the lane is held back, for its user, or undefined if it isn't. A text lasts until the next call. */
  notePace(text: string | undefined): void {
    const { runtime, startedAt } = this.#run;
    notePace(this.state.tally, text, runtime.clock.now() - startedAt);
  }

  showProgress(): void {
    this.#run.runtime.onProgress?.({ ...countsOf(this.state.tally), total: this.#total }, this.#lane);
  }

  /** The state at this instant. Outcomes that are added while its part is being written belong to the next one. */
  async save(toDo: ToDo): Promise<LaneState> {
    this.#writeDeferred();
    const { state } = this;
    const saved = Object.assign({}, state, toDo, { outcomes: { ...state.outcomes }, tally: copyOf(state.tally) });
    this.hasNews = false;
    const { work, eagerMerge } = this.#run;
    const parts = this.#parts.splice(0);
    eagerMerge?.addUnread(parts);
    // Rows that wait for slow storage hold back the large bodies that would add to them.
    const room = BODIES.open();
    room.force(PARSED_BYTES_PER_BYTE * Math.max(0, this.#buffer.size - 2 * work.sizes.commitBytes));
    const output = await withEntries(work, state.output, this.#buffer, (part, bytes) =>
      eagerMerge?.add(part, bytes, toDo.positions),
    ).finally(room.release);
    saved.output = state.output = await withParts(work, output, parts);
    if (this.#notes.length > 0) await Promise.all(this.#notes.splice(0));
    return saved;
  }
}
