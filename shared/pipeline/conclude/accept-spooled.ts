// The rows of a body that is too large to hold. They are saved a batch at a time, and count only with the task's outcome.
import { crc32 } from 'node:zlib';
import { RecordError } from '../../core/errors.ts';
import type { Json } from '../../core/json.ts';
import type { Scope } from '../../expression/expression.ts';
import { Items } from '../../response/items.ts';
import { mediaTypeOf } from '../../response/media-type.ts';
import { batchesIn } from '../../response/streamed-rows.ts';
import { DEFAULT_MAX_SIZE } from '../../response/unpack.ts';
import { defaultFileName } from '../body-files.ts';
import type { TaskContext } from '../context.ts';
import { valueAfter } from '../incremental/since.ts';
import { notePaths, type PathFindings } from '../missing-paths.ts';
import { type Conclusion, outputOf, type SavedRows } from '../outcome.ts';
import { sampleOf } from '../result.ts';
import type { Answered, Spool } from '../stages.ts';
import { childrenOf, hasOtherPages, zipRows } from './accept.ts';
import { maskEchoes } from './mask-echoes.ts';
import { type AfterPage, afterPage } from './next-page.ts';
import { type GivenBefore, givenBefore, ownRows, rowsAreBodies, rowsOf } from './rows.ts';

/** As many as paging compares with the page before. */
const EDGE_ITEMS = 1000;

/** A page as paging needs it: a list of the right length, with only its first and last items filled in. */
class EdgeItems extends Items {
  readonly #digest: string;

  constructor(first: Json[], last: Json[], count: number, digest: string) {
    super(first);
    for (const [at, item] of last.entries()) first[count - last.length + at] = item;
    this.#digest = digest;
  }

  override get digest(): string {
    return this.#digest;
  }
}

class SpooledPage {
  /** Enough of the items to show every path that any of them has. */
  sampled: Json[] = [];
  readonly #findings: PathFindings = {};
  readonly #context: TaskContext;
  readonly #exchange: Answered;
  readonly #spool: Spool;
  readonly #scope: Scope;
  #reached: Json | undefined;
  #given: GivenBefore | undefined;

  constructor(context: TaskContext, exchange: Answered, spool: Spool, scope: Scope) {
    this.#context = context;
    this.#exchange = exchange;
    this.#spool = spool;
    this.#scope = scope;
    this.#reached = exchange.attempt.task.reached;
  }

  /** Each batch has its own `result`, and with it its own budget for expressions. */
  async *#batches(bytes = this.#spool.read()): AsyncGenerator<[Json[], Scope]> {
    for await (const items of batchesIn(this.#context.job, bytes, mediaTypeOf(this.#exchange.reply.headers)))
      yield [items, { ...this.#scope, result: { ...(this.#scope.result as object) } }];
  }

  async #observe(items: Json[], scope: Scope): Promise<void> {
    const [{ job }, { attempt }] = [this.#context, this.#exchange];
    if (job.incremental) this.#reached = await valueAfter(job.incremental, this.#attempt(), scope, items);
    const sample = sampleOf(job, attempt, { scope, items, isSuccess: true });
    if (!sample) return;
    const before = JSON.stringify(this.#findings);
    notePaths(this.#findings, sample);
    if (JSON.stringify(this.#findings) !== before) this.sampled = this.sampled.concat(items);
  }

  #attempt(): Answered['attempt'] {
    const { attempt } = this.#exchange;
    return { ...attempt, task: { ...attempt.task, reached: this.#reached } };
  }

  /** Call it once every item has been observed. */
  after(items: Items): Promise<AfterPage> {
    const exchange = { ...this.#exchange, attempt: this.#attempt() };
    return afterPage(this.#context, exchange, { ...this.#scope, body: items.values }, items);
  }

  /** Reads the body through without making rows, since paging decides which of them are new. */
  async survey(): Promise<Items> {
    let [first, last, count, crc]: [Json[], Json[], number, number] = [[], [], 0, 0];
    async function* summed(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
      for await (const chunk of chunks) {
        crc = crc32(chunk, crc);
        yield chunk;
      }
    }
    for await (const [items, scope] of this.#batches(summed(this.#spool.read()))) {
      await this.#observe(items, scope);
      first = first.concat(items.slice(0, EDGE_ITEMS - first.length));
      last = last.concat(items).slice(-EDGE_ITEMS);
      count += items.length;
    }
    return new EdgeItems(first, last, count, `${crc} ${this.#spool.size}`);
  }

  /** Without `skip` there has been no survey, so this observes the items too. */
  async *rows(skip: number | undefined, hasOtherItems: boolean): AsyncGenerator<string[]> {
    let [left, count] = [skip ?? 0, 0];
    for await (const [items, scope] of this.#batches()) {
      if (skip === undefined) await this.#observe(items, scope);
      if (left < items.length) yield await this.#rowsOf(items.slice(left), scope);
      left = Math.max(0, left - items.length);
      count += items.length;
    }
    if (count === 0 && !hasOtherItems) yield await this.#rowsOf([], this.#scope);
  }

  async #rowsOf(items: Json[], scope: Scope): Promise<string[]> {
    const { job } = this.#context;
    this.#given ??= givenBefore(this.#context, this.#exchange.attempt.task);
    const options = { areRecords: job.then !== undefined, incremental: job.incremental, given: this.#given };
    return rowsOf(job.output, scope, new Items(items), options);
  }
}

async function rowsForChildren(batches: AsyncIterable<string[]>, most: number): Promise<string[]> {
  const rows: string[] = [];
  let size = 0;
  for await (const batch of batches) {
    for (const row of batch) size += row.length;
    if (size > most)
      throw new RecordError(
        'size',
        `The rows for "then" come to over ${most} bytes. Keep less with output.row or output.where, or run the child as a job of its own, with these rows as its input.`,
      );
    for (const row of batch) rows.push(row);
  }
  return rows;
}

/** The first batch goes the usual way, which gives a preview something to show. */
async function saveRows(
  { job, files }: TaskContext,
  { attempt }: Answered,
  batches: AsyncIterable<string[]>,
): Promise<{ rows: string[]; saved: SavedRows }> {
  let first: string[] = [];
  let [count, masked] = [0, 0];
  async function* rest(): AsyncGenerator<readonly string[]> {
    for await (const rows of batches) {
      if (first.length === 0) first = rows;
      else if (rows.length > 0) {
        const output = outputOf(maskEchoes(job, attempt, { kind: 'succeeded', output: { rows, errors: [] } }));
        count += rows.length;
        masked += output.masked ?? 0;
        yield output.rows;
      }
    }
  }
  const parts = await files.saveRows(attempt.task, rest());
  return { rows: first, saved: { parts, count, masked } };
}

async function zipRowsOf({ files }: TaskContext, exchange: Answered, spool: Spool): Promise<string[]> {
  const { attempt, reply, content } = exchange;
  const name = await defaultFileName(attempt.task, reply);
  const file = await files.save(name, spool.read(), mediaTypeOf(reply.headers).essence || undefined);
  return zipRows({ ...exchange, content: { ...content, file } });
}

export async function acceptSpooled(
  context: TaskContext,
  exchange: Answered,
  spool: Spool,
  scope: Scope,
): Promise<Conclusion> {
  const { job } = context;
  const { attempt } = exchange;
  const page = new SpooledPage(context, exchange, spool, scope);
  const surveyed = attempt.pager.paginator || rowsAreBodies(job) ? await page.survey() : undefined;
  const paged = surveyed && (await page.after(surveyed));
  const batches = page.rows(
    surveyed && surveyed.values.length - (paged?.items?.values.length ?? 0),
    hasOtherPages(attempt.task, paged?.ending),
  );

  let made: { rows: string[]; saved?: SavedRows };
  if (rowsAreBodies(job)) made = { rows: paged?.isRepeat ? [] : await zipRowsOf(context, exchange, spool) };
  else if (job.then) made = { rows: await rowsForChildren(batches, job.response.maxSize ?? DEFAULT_MAX_SIZE) };
  else made = await saveRows(context, exchange, batches);

  const { ending, warning } = paged ?? (await page.after(new Items(scope.body as Json[])));
  if (ending.kind === 'continued') ending.next.seen?.catchUp?.();
  return {
    output: { rows: ownRows(job, made.rows), errors: [] },
    saved: made.saved,
    children: job.then && childrenOf(job.then, exchange, made.rows),
    warnings: warning ? [warning] : undefined,
    sample: sampleOf(job, attempt, { scope, items: page.sampled, isSuccess: true }),
    ...ending,
  };
}
