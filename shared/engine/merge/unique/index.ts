// `output.unique`: takes the duplicates out of the merged entries, and the tags off the rows.
// Too many keys to hold are split into shares. Each share but the last takes a pass of its own over the entries,
// which leaves a verdict of two bits on each of its rows. The last is judged as the rows are first written.
import { arrayBuffer } from 'node:stream/consumers';
import { chainOf } from '../../../job/chain.ts';
import type { Job } from '../../../job/index.ts';
import { hasKey, keyIn, RANK_AT, untagged, versionIn, wasGivenBefore } from '../../../pipeline/rows/tag.ts';
import type { WorkFiles } from '../../work-files.ts';
import { childrenKey, contentOf, keyOf, recordKey } from '../entries.ts';
import { listsPassedOn } from '../new-rows.ts';
import { DigestSet, wordOf } from './digest-set.ts';
import { beginGiven, endGiven, type GivenRows, holdGiven, noteGiven, settle, withHeldRow } from './given-rows.ts';

/** A `REPEATED` row has been given just as it is. A `SUPERSEDED` one has the key of another that was. */
const [FIRST, REPEATED, SUPERSEDED] = [0, 1, 2];

export interface UniqueState {
  shares: number;
  pass: number;
  /** How many rows with a key this pass has seen. */
  seen: number;
  duplicates: number;
  /** How many of the rows that the lanes counted are not written. */
  unwritten: number;
  /** How the keys start of the entries under a parent's row that was dropped. */
  dropping?: string;
  given?: GivenRows;
  /** Work files. */
  digests: string[];
  verdicts?: string;
}

export const uniqueJobIn = (job: Job): Job | undefined => chainOf(job).find(({ output }) => output.unique);

export class UniqueRows {
  readonly state: UniqueState;
  readonly #work: WorkFiles;
  readonly #hasChildren: boolean;
  /** The job, if it remembers its rows for the next run. */
  readonly #incremental: Job | undefined;
  readonly #digests: DigestSet;
  #savedDigests = 0;
  #verdicts = new Uint8Array(1024);

  /** `rows` is about how many there will be. */
  constructor(job: Job, work: WorkFiles, rows: number) {
    const owner = uniqueJobIn(job);
    this.#work = work;
    this.#hasChildren = owner?.then !== undefined;
    this.#incremental = owner?.incremental && owner;
    const keys = rows * (this.#incremental ? 2 : 1);
    const shares = Math.max(1, Math.ceil(keys / work.sizes.uniqueKeys));
    this.#digests = new DigestSet(keys / shares);
    this.state = { shares, pass: 0, seen: 0, duplicates: 0, unwritten: 0, digests: [] };
  }

  get heldKeys(): number {
    return this.#digests.size;
  }

  get isSurveying(): boolean {
    return this.state.pass < this.state.shares - 1;
  }

  /** Takes every entry of a pass that surveys. It reads only the tags, each of which follows a tab. */
  survey(lines: Buffer): void {
    const text = lines.toString('latin1');
    for (let at = text.indexOf('\t') + 1; at > 0; at = text.indexOf('\t', at) + 1) {
      const start = text.slice(at, at + RANK_AT);
      if (hasKey(start)) this.#verdictOn(start);
    }
  }

  /** Takes every entry of any other pass. */
  filter(entries: string[]): string[] {
    const kept: string[] = [];
    for (const entry of entries) {
      const { given } = this.state;
      if (given && recordKey(entry) !== recordKey(given.key)) kept.push(...this.lastEntries());
      const rest = this.#filterEntry(entry, kept);
      if (rest) kept.push(rest);
    }
    return kept;
  }

  /** What has waited for the end of a record. */
  lastEntries(): string[] {
    const { given } = this.state;
    this.state.given = undefined;
    return given && this.#incremental ? [...settle(given, undefined, this.#incremental), ...endGiven(given)] : [];
  }

  endPass(): void {
    Object.assign(this.state, { pass: this.state.pass + 1, seen: 0, dropping: undefined, digests: [] });
    this.#digests.clear();
    this.#savedDigests = 0;
  }

  /** Only the digests that are new since the last save are written. */
  async save(): Promise<UniqueState> {
    const { state } = this;
    if (this.#digests.size > this.#savedDigests)
      state.digests.push(await this.#work.add(this.#digests.bytesAfter(this.#savedDigests)));
    this.#savedDigests = this.#digests.size;
    return { ...state, verdicts: await this.#work.add(this.#verdicts.slice()) };
  }

  async restore(saved: UniqueState): Promise<void> {
    const read = (name: string): Promise<ArrayBuffer> => arrayBuffer(this.#work.blobs.read(this.#work.locate(name)));
    Object.assign(this.state, saved);
    for (const name of saved.digests) this.#digests.addBytes(await read(name));
    this.#savedDigests = this.#digests.size;
    if (saved.verdicts) this.#verdicts = new Uint8Array(await read(saved.verdicts));
  }

  /** A format may take several passes, and only its first one counts. */
  get #isCounting(): boolean {
    return this.state.pass === this.state.shares - 1;
  }

  /** Entries for the file of watermarks are added to `marks`. */
  #filterEntry(entry: string, marks: string[]): string | undefined {
    const { state } = this;
    const { kind, text } = contentOf(entry);
    const job = this.#incremental;
    if (kind === 'marks' && job && this.#isCounting) {
      state.given = beginGiven(entry, job);
      // The list of what was passed on needs it now. Its second copy, with the versions, replaces this one there.
      return listsPassedOn(job) ? entry : undefined;
    }
    const { given } = state;
    const dropped = state.dropping !== undefined && entry.startsWith(state.dropping) ? state.dropping : undefined;
    const rerunTask = kind === 'leftovers' && (dropped || job?.then) ? withHeldRow(given, entry, dropped) : undefined;
    if (given && job) marks.push(...settle(given, entry, job));
    if (kind === 'heldRow') {
      const tag: string | null = JSON.parse(text);
      if (tag === null) state.dropping = childrenKey(entry);
      else if (given) holdGiven(given, tag, childrenKey(entry));
      return undefined;
    }
    if (kind !== 'rows' && kind !== 'pieces' && kind !== 'gatheredRow') return rerunTask ?? entry;
    if (kind === 'gatheredRow' && !dropped) return entry;
    const rows = text.split('\t');
    // If the record failed, its pieces may have gone into its error, and its rows may lack their children's.
    const isSettled = !given?.mark.isPartial || (kind === 'rows' && !this.#hasChildren);
    const kept: string[] = [];
    for (const row of dropped ? [] : rows) {
      const verdict = hasKey(row) ? this.#verdictOn(row) : FIRST;
      if (given && job && verdict !== SUPERSEDED && hasKey(row)) {
        if (isSettled) marks.push(...noteGiven(given, row, job));
        else if (verdict === FIRST || !given.hasLoss)
          holdGiven(given, row, this.#hasChildren ? childrenKey(entry) : undefined);
      }
      if (verdict === FIRST) {
        const json = untagged(row);
        if (json) kept.push(json);
        continue;
      }
      if (this.#isCounting) state.duplicates++;
      if (this.#hasChildren) state.dropping = childrenKey(entry);
    }
    if (this.#isCounting && kind !== 'pieces') state.unwritten += rows.length - kept.length;
    return kept.length > 0 ? `${keyOf(entry)}\t${kept.join('\t')}` : undefined;
  }

  #verdictOn(row: string): number {
    const { state } = this;
    const [at, shift] = [Math.floor(state.seen / 4), 2 * (state.seen % 4)];
    state.seen++;
    if (at === this.#verdicts.length) {
      const earlier = this.#verdicts;
      this.#verdicts = new Uint8Array(2 * at);
      this.#verdicts.set(earlier);
    }
    const key = keyIn(row);
    if (wordOf(key, 0) % state.shares === state.pass)
      this.#verdicts[at] = (this.#verdicts[at] as number) | (this.#judge(row, key) << shift);
    return ((this.#verdicts[at] as number) >> shift) & 3;
  }

  #judge(row: string, key: string): number {
    const version = versionIn(row);
    if (version === undefined) return this.#digests.add(key) ? FIRST : REPEATED;
    if (this.#digests.has(version)) return REPEATED;
    // An earlier run's row doesn't use up its key, since a changed copy may follow it.
    if (!wasGivenBefore(row) && !this.#digests.add(key)) return SUPERSEDED;
    this.#digests.add(version);
    return wasGivenBefore(row) ? REPEATED : FIRST;
  }
}
