import { andThen, type Eventually, mapInTurn } from '../../core/eventually.ts';
import type { Json } from '../../core/json.ts';
import { truthOf } from '../../expression/condition.ts';
import { Expression, type Scope } from '../../expression/expression.ts';
import { reads } from '../../expression/setting.ts';
import type { Job } from '../../job/index.ts';
import { FORMATS } from '../../output/index.ts';
import { Items } from '../../response/items.ts';
import type { TaskContext } from '../context.ts';
import { endpointOf } from '../incremental/endpoint.ts';
import { findPlace, sinceKey } from '../incremental/places.ts';
import { ListSearch, type RankedDigest } from '../incremental/row-lists.ts';
import { shaped } from '../rows/shape.ts';
import { hasKey, markedIfGiven, rankIn, tagged, tagOf, untagged, versionIn, withJson } from '../rows/tag.ts';
import type { Task } from '../task.ts';

/** The output holds the responses themselves, as a ZIP does. */
export const rowsAreBodies = ({ output, then }: Job): boolean => !then && FORMATS[output.format].holdsBodies === true;

/** Its function gives the JSON of the row for what `scope` then holds. Undefined if the job has no `row`. */
function rowMaker(row: Job['output']['row'], scope: Scope): (() => Eventually<string>) | undefined {
  if (!row) return undefined;
  if (row instanceof Expression) return () => andThen(row.evaluate(scope), jsonOf);
  const [names, columns] = [Object.keys(row), Object.values(row)];
  // Filled again for each row. Its keys are its own already, so even a column named __proto__ can be assigned.
  const cells: Record<string, unknown> = { ...row };
  const cellOf = (column: Expression): unknown => column.evaluate(scope);
  const jsonOfCells = (values: unknown[]): string => {
    for (let at = 0; at < names.length; at++) cells[names[at] as string] = values[at] ?? null;
    return JSON.stringify(cells);
  };
  return () => andThen(mapInTurn(columns, cellOf), jsonOfCells);
}

const jsonOf = (value: unknown): string => JSON.stringify(value ?? null);

/** Without `unique`, only the tag's version is of use. */
function tagFor(scope: Scope, unique: Expression | undefined, { incremental, given }: RowOptions): Eventually<string> {
  const values = mapInTurn([unique, incremental?.value], (each) => each?.evaluate(scope)) as Eventually<Json[]>;
  return andThen(values, ([key = null, change = null]) =>
    tagOf(unique ? key : 0, incremental, change, given?.windowEnd),
  );
}

function pickedRows(
  { row, where, unique }: Job['output'],
  scope: Scope,
  items: Items | undefined,
  options: RowOptions,
): Eventually<string[]> {
  if (items && !row && !where && !unique) return items.texts;
  const itemScope = items ? { ...scope } : scope;
  const makeRow = rowMaker(row, itemScope);
  const rowAt = (place: number): Eventually<string> =>
    makeRow ? makeRow() : items ? items.textAt(place) : jsonOf(scope.result);
  const isTagged = unique || (row && options.areRecords && options.incremental?.value);
  const taggedRowAt = (place: number): Eventually<string> =>
    isTagged
      ? andThen(tagFor(itemScope, unique, options), (tag) => andThen(rowAt(place), (json) => tagged(tag, json)))
      : rowAt(place);
  const rows = mapInTurn(items?.values ?? [null], (item, place) => {
    if (items) itemScope.item = item;
    if (items?.records) itemScope.record = items.records[place];
    if (!where) return taggedRowAt(place);
    return andThen(truthOf('rule', where, itemScope), (isWanted) => (isWanted ? taggedRowAt(place) : ''));
  });
  return where ? andThen(rows, (all) => all.filter(Boolean)) : rows;
}

interface RowOptions {
  /** The record has, or may yet have, items on another page. */
  hasOtherItems?: boolean;
  /** The rows are records for `then`, which keep the shape that they came in. */
  areRecords?: boolean;
  incremental?: Job['incremental'];
  given?: GivenBefore;
}

/** For `output.unique`: the rows that earlier runs gave for a task's record. */
export interface GivenBefore {
  search: ListSearch;
  windowEnd?: number;
}

async function markGiven(rows: string[], { search }: GivenBefore): Promise<string[]> {
  const found = await search.find(rows.filter(hasKey).map((row): RankedDigest => [versionIn(row) ?? '', rankIn(row)]));
  return found.size > 0 ? rows.map((row) => markedIfGiven(row, found)) : rows;
}

/** A response's rows as JSON text: one for each item, or one for the result if the job picks no items. */
export function rowsOf(
  output: Job['output'],
  scope: Scope,
  items: Items | undefined,
  options: RowOptions = {},
): Eventually<string[]> {
  const { hasOtherItems, areRecords, given } = options;
  const isKeptEmpty = output.keepEmpty && !hasOtherItems && items?.values.length === 0;
  // There is no item, so a filter on items can't speak of this row.
  const rows = isKeptEmpty
    ? pickedRows(
        { ...output, where: reads(output.where, 'item') ? undefined : output.where },
        scope,
        new Items([null]),
        options,
      )
    : pickedRows(output, scope, items, options);
  const marked = given ? andThen(rows, (all) => markGiven(all, given)) : rows;
  return (output.types || output.flatten) && !areRecords ? andThen(marked, (all) => shapedRows(all, output)) : marked;
}

const shapedRows = (rows: string[], output: Job['output']): string[] =>
  rows.map((row) => withJson(row, (json) => shaped(json, output)));

/** Undefined unless the job drops rows that earlier runs gave. */
export function givenBefore(context: TaskContext, { record, window }: Task): GivenBefore | undefined {
  const { job, state } = context;
  if (!job.output.unique || !job.incremental) return undefined;
  const read = async () => (await findPlace(state, sinceKey(context, record), endpointOf(context))).stored?.given;
  return { search: new ListSearch(state, read), windowEnd: window?.end };
}

/** What a job writes itself of the `rows` that it made. */
export function ownRows({ then, output }: Job, rows: string[]): string[] {
  if (!then) return rows;
  if (output.emit) return shapedRows(output.unique ? rows : rows.map(untagged), output);
  return output.unique ? rows.map((row) => withJson(row, () => '')) : [];
}
