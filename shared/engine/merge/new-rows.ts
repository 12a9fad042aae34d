// For an incremental parent stream: which of its rows no earlier run has passed on to its children.
// A record that fails keeps its `since`, so its rows come again, and a child that writes must not get them twice.
// The writes of a job's own `then` go into the same list.
import { parseOwnJson } from '../../core/json.ts';
import type { Job } from '../../job/index.ts';
import { endpointOf } from '../../pipeline/incremental/endpoint.ts';
import { findPlace, lastMovedAt, type StateOwner, type Stored } from '../../pipeline/incremental/places.ts';
import {
  addDigest,
  emptyList,
  endList,
  type GrowingList,
  isEmptyList,
  ListSearch,
  type NewPart,
  type RankedDigest,
} from '../../pipeline/incremental/row-lists.ts';
import type { Watermark } from '../../pipeline/incremental/watermark.ts';
import { asBegun, type WriteNote, writeDepth } from '../../pipeline/incremental/writes.ts';
import { digestOf } from '../../pipeline/rows/tag.ts';

export const NEW_ROWS_FILE = '.work/new-rows.jsonl';
export const listsNewRows = ({ stream, incremental }: Job): boolean => Boolean(stream?.feedsWriter && incremental);
export const listsPassedOn = (job: Job): boolean => listsNewRows(job) || writeDepth(job) > 0;

/** For the record that the merge is in. */
export interface NewRowsState {
  /** How its entries' keys start. */
  record?: string;
  /** It waits for the record's last row. */
  mark?: Watermark;
  list?: GrowingList;
  /** What the tasks so far of one write have come to. */
  note?: WriteNote;
  /** This is a rerun, and a later run has moved the record's `since`. That run passed on the rows up to there, and the next will the rest. */
  isOutdated?: true;
}

export interface History extends StateOwner {
  /** For a rerun: when the run that first had its records began. */
  firstRunAt?: number;
  /** No `since` may move, and `output.unique` may remember nothing. */
  keepsSince?: boolean;
}

/** The lines that are to be added to two of the run's files. */
type Lines = Record<'marks' | 'newRows', string[]>;

/** Whether a run that began after `time` has moved `since`. A summary's times are whole milliseconds. */
const hasMovedAfter = (time: number, stored: Stored | undefined): boolean =>
  Math.floor((stored && lastMovedAt(stored)) ?? 0) > time;

export class NewRows {
  readonly #history: History;
  readonly #state: NewRowsState;
  /** Null if the record has no rows to leave out. */
  #earlier: ListSearch | null | undefined;

  constructor(history: History, state: NewRowsState) {
    this.#history = history;
    this.#state = state;
  }

  /** Takes each watermark and each entry's rows. A record's watermark comes first. */
  async take(record: string, kind: 'marks' | 'rows', text: string, lines: Lines): Promise<void> {
    if (record !== this.#state.record) this.endRecord(lines);
    this.#state.record = record;
    if (kind === 'marks') return this.#takeMark(text, lines);
    if (!listsNewRows(this.#history.job)) return;
    const rows = await this.#newAmong(text.split('\t'), lines);
    if (rows.length > 0) lines.newRows.push(rows.join('\t'));
  }

  endRecord({ marks }: Lines): void {
    this.#endWrite(marks);
    const { mark, list, isOutdated } = this.#state;
    Object.assign(this.#state, { record: undefined, mark: undefined, list: undefined, isOutdated: undefined });
    this.#earlier = undefined;
    // With no watermark, `output.unique` lets the next run give these rows too.
    if (isOutdated) return;
    const part = list && endList(list);
    const passedOn = isEmptyList(list) ? undefined : list;
    if (part) marks.push(JSON.stringify(part));
    if (mark) marks.push(JSON.stringify({ ...mark, passedOn }));
  }

  #takeMark(text: string, { marks }: Lines): void {
    const mark = parseOwnJson<Watermark | NewPart | WriteNote>(text);
    const { keepsSince } = this.#history;
    if ('write' in mark) this.#takeNote(mark, marks);
    else if (!('part' in mark))
      this.#state.mark = keepsSince ? { ...mark, value: undefined, given: undefined, isPartial: true } : mark;
    else if (!keepsSince && !this.#state.isOutdated) marks.push(text);
  }

  /** The notes of one write come one after another. */
  #takeNote(note: WriteNote, marks: string[]): void {
    const state = this.#state;
    if (note.write !== state.note?.write) this.#endWrite(marks);
    if (state.note?.isFinished !== false) state.note = note;
  }

  #endWrite(marks: string[]): void {
    const { note, mark } = this.#state;
    this.#state.note = undefined;
    if (note && mark?.isPartial) this.#list([note.isFinished ? note.write : asBegun(note.write), null], marks);
  }

  #list(digest: RankedDigest, marks: string[]): void {
    this.#state.list ??= emptyList();
    const part = addDigest(this.#state.list, digest);
    if (part) marks.push(JSON.stringify(part));
  }

  async #newAmong(rows: string[], { marks }: Lines): Promise<string[]> {
    const state = this.#state;
    if (!state.mark) return rows;
    if (this.#earlier === undefined) await this.#lookUp(state.mark);
    if (state.isOutdated) return [];
    if (!this.#earlier && !state.mark.isPartial) return rows;
    const digests = rows.map((row): RankedDigest => [digestOf(row), null]);
    const found = await this.#earlier?.find(digests);
    const isNew = (_: unknown, at: number): boolean => !found?.has((digests[at] as RankedDigest)[0]);
    for (const digest of state.mark.isPartial ? digests.filter(isNew) : []) this.#list(digest, marks);
    return rows.filter(isNew);
  }

  async #lookUp({ key, isPartial }: Watermark): Promise<void> {
    const { state, firstRunAt = Infinity } = this.#history;
    const read = async () => (await findPlace(state, key, endpointOf(this.#history))).stored;
    const stored = await read();
    if (isPartial && hasMovedAfter(firstRunAt, stored)) this.#state.isOutdated = true;
    this.#earlier = stored?.passedOn ? new ListSearch(state, async () => (await read())?.passedOn) : null;
  }
}
