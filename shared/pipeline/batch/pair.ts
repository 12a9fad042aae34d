// Finds each record's items among a batch's results.

import { RecordError } from '../../core/errors.ts';
import { andThen, type Eventually, mapInTurn } from '../../core/eventually.ts';
import { type Json, textOf } from '../../core/json.ts';
import type { Expression, Scope } from '../../expression/expression.ts';
import type { Job } from '../../job/index.ts';
import { pickItems } from '../../response/items.ts';
import { isSuccess } from '../stages.ts';

export interface Pairing {
  /** By the record's place in the batch. Undefined if the records share the response. */
  readonly items?: (Json[] | RecordError)[];
  readonly warning?: string;
}

function keysOf(key: Expression, scope: Scope, name: string, values: unknown[]): Eventually<(string | undefined)[]> {
  const own = { ...scope };
  return mapInTurn(values, (each) => {
    own[name] = each;
    return andThen(key.evaluate(own), (value) => (value === undefined || value === null ? undefined : textOf(value)));
  });
}

/** Throws if no record's items can be told. */
export async function pair(batch: NonNullable<Job['batch']>, scope: Scope, records: unknown[]): Promise<Pairing> {
  const { results, key } = batch;
  if (!results) return {};
  if (!isSuccess(scope.status as number)) return { items: records.map(() => []) };
  const all = await pickItems(results, scope, Boolean(batch.failIf ?? batch.retryIf));
  if (!key) {
    if (all.length === records.length) return { items: all.map((item) => [item]) };
    throw new RecordError(
      'parse',
      `batch.results (${results.source}) has ${all.length} for ${records.length} records, so they can't be paired by position. To pair them by value, set batch.key.`,
    );
  }

  const recordKeys = await keysOf(key.record, scope, 'record', records);
  const itemKeys = await keysOf(key.item, scope, 'item', all);
  if (all.length > 0 && itemKeys.every((each) => each === undefined))
    throw new RecordError('parse', `batch.key.item (${key.item.source}) gives nothing for any of the results.`);
  const byKey = new Map<string | undefined, Json[]>(recordKeys.map((each) => [each, []]));
  byKey.delete(undefined);
  for (const [at, item] of all.entries()) byKey.get(itemKeys[at])?.push(item);
  const keyless = (): RecordError =>
    new RecordError('input', `batch.key.record (${key.record.source}) gives nothing for this record.`);
  return {
    items: recordKeys.map((each) => byKey.get(each) ?? keyless()),
    warning: itemKeys.every((each) => byKey.has(each))
      ? undefined
      : `Some results were left out, because batch.key.item (${key.item.source}) matched no record.`,
  };
}
