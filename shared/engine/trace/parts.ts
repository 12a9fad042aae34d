// A lane's share of a trace: numbered work files, with an entry on each line. Whoever creates a number first has it,
// so what a dead worker had saved stays, though it was never committed. Those requests were sent.
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import type { HarEntry } from '../../pipeline/har/format.ts';
import type { TraceStore } from '../../pipeline/har/trace.ts';
import type { LaneTrace } from '../lane/lane-state.ts';
import type { LaneStore } from '../lane/lane-store.ts';
import type { Run } from '../run.ts';

const PART_CHARACTERS = 4 * 2 ** 20;
const READS_AT_ONCE = 8;
/** Starts a line that is no entry. Its notes go with the next one, which another worker may make. */
const NOTES = '{"_notes":';

/** The time is there because a run's id can be used again. */
const partAt = ({ work, startedAt }: Run, lane: number, number: number): string =>
  work.locate(`trace-${startedAt}-${lane}-${number}`);

export class TraceParts implements TraceStore {
  /** A worker's memory is shared by many runs. */
  readonly maxBodyMiB = 8;
  readonly #run: Run;
  readonly #store: LaneStore;
  readonly #state: LaneTrace;
  readonly #inTurn = pLimit(1);
  #unsaved = '';

  private constructor(run: Run, store: LaneStore, state: LaneTrace) {
    this.#run = run;
    this.#store = store;
    this.#state = state;
  }

  static async open(run: Run, store: LaneStore, saved: LaneTrace | undefined): Promise<TraceParts> {
    const parts = new TraceParts(run, store, { parts: 0, entries: 0, bytes: 0, ...saved });
    while (await run.work.blobs.describe(parts.#next)) parts.#pass(await parts.#readNext());
    return parts;
  }

  get isFull(): boolean {
    return this.#state.isFull === true;
  }

  get problem(): string | undefined {
    return this.#state.problem;
  }

  get #next(): string {
    return partAt(this.#run, this.#store.lane, this.#state.parts);
  }

  #readNext(): Promise<string> {
    return text(this.#run.work.blobs.read(this.#next));
  }

  /** Goes past a part that is stored: ours, perhaps by a call whose reply was lost, or another worker's. */
  #pass(part: string): void {
    const state = this.#state;
    state.parts++;
    if (this.#unsaved.startsWith(part)) this.#unsaved = this.#unsaved.slice(part.length);
    else {
      state.entries += part.split('\n').length - 1;
      state.bytes += Buffer.byteLength(part);
    }
  }

  add(entry: object): void {
    const [state, { lanes }, { traceEntries, traceMiB }] = [this.#state, this.#store.plan, this.#run.sizes];
    const line = `${JSON.stringify(entry)}\n`;
    const [entries, bytes] = [state.entries + 1, state.bytes + Buffer.byteLength(line)];
    if (state.isFull || entries * lanes > traceEntries || bytes * lanes > traceMiB * 2 ** 20) {
      state.isFull = true;
      state.problem = `The trace lacks the later requests: it has room for ${traceEntries.toLocaleString('en')}, or ${traceMiB} MiB. Trace fewer records.`;
      return;
    }
    Object.assign(state, { entries, bytes });
    this.#unsaved += line;
    // If it fails, the next commit tries again.
    if (this.#unsaved.length >= PART_CHARACTERS && this.#inTurn.activeCount === 0) this.save().catch(() => {});
  }

  /** Gives what is to be committed. */
  save(notes?: HarEntry['_notes']): Promise<LaneTrace> {
    if (notes && !this.isFull) {
      const line = `${NOTES}${JSON.stringify(notes)}}\n`;
      this.#unsaved += line;
      this.#state.bytes += Buffer.byteLength(line);
    }
    return this.#inTurn(async () => {
      for (let isCreated = false; !isCreated && this.#unsaved; ) {
        const part = this.#unsaved;
        isCreated = await this.#run.work.blobs.create(this.#next, Buffer.from(part));
        this.#pass(isCreated ? part : await this.#readNext());
      }
      return { ...this.#state };
    });
  }
}

async function* savedLines(run: Run, counts: number[]): AsyncIterable<string> {
  const locations = counts.flatMap((length, lane) => Array.from({ length }, (_, number) => partAt(run, lane, number)));
  while (locations.length > 0) {
    const reads = locations.splice(0, READS_AT_ONCE).map((location) => text(run.work.blobs.read(location)));
    for (const part of await Promise.all(reads)) yield* part.split('\n').slice(0, -1);
  }
}

/** Lane after lane. `counts` says how many parts each has. */
export async function* savedEntries(run: Run, counts: number[]): AsyncIterable<string> {
  let held: HarEntry['_notes'];
  for await (const line of savedLines(run, counts)) {
    const entry: Partial<HarEntry> | undefined = held || line.startsWith(NOTES) ? JSON.parse(line) : undefined;
    const _notes = entry && { ...entry._notes, ...held };
    held = entry?.request ? undefined : _notes;
    if (!held) yield entry ? JSON.stringify({ ...entry, _notes }) : line;
  }
}
