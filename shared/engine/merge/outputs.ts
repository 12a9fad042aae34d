// Sends each merged entry to the file that it belongs in.
import type { Notice, Summary } from '../../contracts/messages.ts';
import { parseOwnJson } from '../../core/json.ts';
import type { Job } from '../../job/index.ts';
import type { Format } from '../../output/format.ts';
import { FORMATS } from '../../output/index.ts';
import { RERUN_TASKS_FILE } from '../rerun/rerun-tasks.ts';
import type { WorkFiles } from '../work-files.ts';
import { asJsonLines, contentOf, entriesIn, recordKey } from './entries.ts';
import { type History, listsNewRows, listsPassedOn, NEW_ROWS_FILE, NewRows, type NewRowsState } from './new-rows.ts';
import { OutputFile, type OutputFileState } from './output-file.ts';
import { UniqueRows, type UniqueState, uniqueJobIn } from './unique/index.ts';

const STREAMS = ['rows', 'errors', 'leftovers', 'marks', 'copy', 'newRows'] as const;
type Stream = (typeof STREAMS)[number];

export interface OutputsState {
  pass: number;
  format: unknown;
  unique?: UniqueState;
  newRows?: NewRowsState;
  /** For `paging.combine`: the rows so far of the record that the merge is in. */
  pieces: string[];
  files: Partial<Record<Stream, OutputFileState>>;
  /** A copy of the rows and errors so far, while it fits in the notice. */
  inline?: { bytes: number; rows: string[]; errors: string[] };
}

/** What the outputs need to know of their run. */
export interface OutputPlan {
  job: Job;
  folder: string;
  workFolder: string;
  isNoticeEnough: boolean;
  keepsRerunTasks?: boolean;
  work: WorkFiles;
}

/** An upload whose parts are all sent. */
export interface Upload {
  location: string;
  id: string;
  receipts: string[];
}

export const INLINE_BYTES = 64 * 1024 - '{"rows":[],"errors":[]}'.length;

/** A parent stream's rows as JSON Lines, if its own format is another. */
export const ROWS_COPY_FILE = '.work/rows.jsonl';
export const copiesRows = ({ stream, output }: Job): boolean => stream?.isParent === true && output.format !== 'jsonl';

export const locationOf = (stream: Stream, { job, folder, workFolder }: OutputPlan): string =>
  ({
    rows: `${folder}rows.${FORMATS[job.output.format].extension}`,
    errors: `${folder}errors.jsonl`,
    leftovers: workFolder + RERUN_TASKS_FILE,
    marks: `${workFolder}.work/parts/marks`,
    copy: workFolder + ROWS_COPY_FILE,
    newRows: workFolder + NEW_ROWS_FILE,
  })[stream];

/** What an entry adds to which file. The pieces of a combined row wait in `state`. */
export function gather(
  state: Pick<OutputsState, 'pieces'>,
  entry: string,
): { stream?: Exclude<Stream, 'copy' | 'newRows'>; rows: string } {
  const { kind, text } = contentOf(entry);
  if (kind === 'rows' || kind === 'errors' || kind === 'leftovers' || kind === 'marks')
    return { stream: kind, rows: text };
  if (kind === 'write') return { stream: 'marks', rows: text };
  if (kind === 'pieces') {
    state.pieces.push(text.replaceAll('\t', ','));
    return { rows: '' };
  }
  const list = `[${state.pieces.join(',')}]`;
  // The error itself comes next, and needs them too.
  if (kind !== 'gatheredErrorRow') state.pieces = [];
  if (kind === 'gatheredRow') return { stream: 'rows', rows: list };
  return { stream: kind === 'gatheredError' ? 'errors' : 'rows', rows: `${text.slice(0, -1)},"rows":${list}}` };
}

export const listOf = <Row>(rows: string[]): Row[] => parseOwnJson(`[${rows.join('\t').replaceAll('\t', ',')}]`);

export class Outputs {
  readonly #run: OutputPlan;
  readonly #format: Format;
  readonly #files: Record<Stream, OutputFile>;
  readonly #state: OutputsState;
  #unique: UniqueRows | undefined;
  #newRows: NewRows | undefined;

  private constructor(run: OutputPlan, files: Record<Stream, OutputFile>, state: OutputsState) {
    this.#run = run;
    this.#format = FORMATS[run.job.output.format];
    this.#files = files;
    this.#state = state;
  }

  /** `rows` is how many the lanes made. `history` is for a job that `listsPassedOn`. */
  static async open(run: OutputPlan, saved: OutputsState | undefined, rows = 0, history?: History): Promise<Outputs> {
    const { work, job } = run;
    const format = FORMATS[job.output.format];
    const inline = format.holdsBodies ? undefined : { bytes: 0, rows: [], errors: [] };
    const state = saved ?? { pass: 0, format: format.start(job), pieces: [], files: {}, inline };
    const open = (stream: Stream, { contentType }: Format = FORMATS.jsonl): Promise<OutputFile> =>
      OutputFile.open(work, locationOf(stream, run), contentType, state.files[stream]);
    const files = {
      rows: await open('rows', format),
      errors: await open('errors'),
      leftovers: await open('leftovers'),
      marks: await open('marks'),
      copy: await open('copy'),
      newRows: await open('newRows'),
    };
    const outputs = new Outputs(run, files, state);
    if (uniqueJobIn(job)) outputs.#unique = new UniqueRows(job, work, rows);
    if (history && listsPassedOn(job)) {
      state.newRows ??= {};
      outputs.#newRows = new NewRows(history, state.newRows);
    }
    if (state.unique) await outputs.#unique?.restore(state.unique);
    return outputs;
  }

  /** May write over `lines`. */
  write(lines: Buffer): Promise<void> {
    if (this.#unique?.isSurveying) return Promise.resolve(this.#unique.survey(lines));
    if (this.#unique) return this.#writeEach(this.#unique.filter(entriesIn(lines)));
    const rows = this.#format === FORMATS.jsonl && !this.#state.inline && !this.#newRows && asJsonLines(lines);
    return rows ? this.#files.rows.write(rows) : this.#writeEach(entriesIn(lines));
  }

  async #writeEach(entries: string[], isLast = false): Promise<void> {
    const state = this.#state;
    const batches: Record<Stream, string[]> = { rows: [], errors: [], leftovers: [], marks: [], copy: [], newRows: [] };
    const newRows = state.pass === 0 ? this.#newRows : undefined;
    for (const entry of entries) {
      const { stream, rows } = gather(state, entry);
      if (!stream || (state.pass > 0 && stream !== 'rows')) continue;
      if (newRows && (stream === 'marks' || stream === 'rows'))
        await newRows.take(recordKey(entry), stream, rows, batches);
      if (!newRows || stream !== 'marks') batches[stream].push(rows);
      if (!state.inline || state.pass > 0 || stream === 'leftovers' || stream === 'marks') continue;
      state.inline[stream].push(rows);
      state.inline.bytes += Buffer.byteLength(rows) + 1;
      if (state.inline.bytes > INLINE_BYTES) state.inline = undefined;
    }
    if (isLast) newRows?.endRecord(batches);
    if (state.pass === 0 && copiesRows(this.#run.job)) batches.copy = batches.rows;
    const read = (name: string): AsyncIterable<Uint8Array> => this.#run.work.blobs.read(this.#run.folder + name);
    for (const stream of STREAMS) {
      if (batches[stream].length === 0) continue;
      const format = stream === 'rows' ? this.#format : FORMATS.jsonl;
      const written = format.write(state.format, batches[stream].join('\t'), state.pass, read);
      for await (const piece of typeof written === 'string' ? [written] : written)
        await this.#files[stream].write(piece);
    }
  }

  /** Gives whether the format needs another. */
  async endPass(): Promise<boolean> {
    const isSurveying = this.#unique?.isSurveying;
    await this.#writeEach(this.#unique?.lastEntries() ?? [], true);
    this.#unique?.endPass();
    if (isSurveying) return true;
    await this.#files.rows.write(await this.#format.endPass(this.#state.format, this.#state.pass));
    return ++this.#state.pass < this.#format.passes(this.#run.job);
  }

  /** Resolves once nothing is on its way out. */
  async sent(): Promise<void> {
    await Promise.allSettled(STREAMS.map((stream) => this.#files[stream].sent));
  }

  async save(): Promise<OutputsState> {
    const files: OutputsState['files'] = {};
    for (const stream of STREAMS) files[stream] = await this.#files[stream].save();
    return { ...this.#state, files, unique: await this.#unique?.save() };
  }

  /** Once every pass has ended: the summary, less the rows that `output.unique` dropped. */
  counted(summary: Summary): Summary {
    if (!this.#unique) return summary;
    const { duplicates, unwritten } = this.#unique.state;
    return { ...summary, rows: summary.rows - unwritten, duplicates };
  }

  async end(): Promise<{
    uploads: Upload[];
    inline: Notice['inline'];
    /** If they are too few for a file. */
    rerunTasks: string[] | undefined;
    hasRerunFile: boolean;
    hasWatermarks: boolean;
  }> {
    const uploads: Upload[] = [];
    const isNoticeOnly = this.#run.isNoticeEnough && this.#state.inline !== undefined;
    const { keepsRerunTasks, work } = this.#run;
    const { errors, leftovers, marks } = this.#files;
    const few = keepsRerunTasks ? leftovers.textWithin(work.sizes.inlineBytes) : undefined;
    const isWanted = {
      rows: !isNoticeOnly,
      errors: !isNoticeOnly && errors.size > 0,
      leftovers: leftovers.size > 0 && !few,
      marks: marks.size > 0,
      copy: copiesRows(this.#run.job),
      newRows: this.#newRows !== undefined && listsNewRows(this.#run.job),
    };
    for (const stream of STREAMS) {
      const upload = isWanted[stream] ? await this.#files[stream].end() : undefined;
      if (upload) uploads.push({ location: locationOf(stream, this.#run), ...upload });
    }
    const { inline } = this.#state;
    return {
      uploads,
      inline: inline && { rows: listOf(inline.rows), errors: listOf(inline.errors) },
      hasWatermarks: isWanted.marks,
      rerunTasks: few ? few.trimEnd().split('\n') : undefined,
      hasRerunFile: isWanted.leftovers,
    };
  }
}
