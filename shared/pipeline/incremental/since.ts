// `incremental`: a record's `since` when it begins, and how far its pages take that.

import { RecordError } from '../../core/errors.ts';
import { isObject, type Json, type JsonObject, textOf } from '../../core/json.ts';
import { valueAs } from '../../expression/condition.ts';
import type { Expression, Scope } from '../../expression/expression.ts';
import { reads } from '../../expression/setting.ts';
import { decodingsIn } from '../../secrets/base64-runs.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { looksLikeKey } from '../../secrets/secret-pieces.ts';
import type { RunFacts } from '../scope.ts';
import type { Task } from '../task.ts';
import type { FieldOrder } from './dates.ts';
import { endpointOf } from './endpoint.ts';
import {
  findPlace,
  keptBy,
  listedRecord,
  type StateOwner,
  type Stored,
  sinceKey,
  streamOf,
  withChangeToAll,
  writePlace,
} from './places.ts';
import {
  cannotOrder,
  compare,
  earlierBy,
  greatest,
  type Incremental,
  ifUnambiguous,
  isDate,
  notAfter,
  numberOf,
} from './since-order.ts';

/** How MySQL writes a date that was never set. */
const ZERO_DATE = /^0000-00-00/;
const OTHER_ENDPOINT =
  "since starts from incremental.start: it was kept for another method or URL under this job's name. If these are different jobs, give each its own name.";

/** Earlier releases stored dates in the future too. Going back to the start of that run brings the rows that one hid. */
export function storedValue({ value = null, startedAt }: Stored, incremental: Incremental): Json {
  // The end of a window is never in the future, though its date may be ahead of UTC's.
  if (!incremental.value) return value;
  const { start = null } = incremental;
  const limited = (order: FieldOrder) => notAfter(startedAt, value, incremental, [start], order);
  return ifUnambiguous([value, start], limited) ?? value;
}

function lookBack(value: Json, incremental: Incremental): Json {
  const { lookback, start = null } = incremental;
  const earlier = lookback ? earlierBy(lookback, value, start) : value;
  if (earlier !== undefined) return earlier;
  if (isDate(value)) throw cannotOrder(incremental, [value]);
  throw new RecordError(
    'input',
    `incremental.lookback needs a date or an epoch time, and the last value is ${textOf(value)}.`,
  );
}

/** An owner lasts for one lease, and need not look again for each new record. */
const withNoChangeForNew = new WeakSet<StateOwner>();

/** For a job that is incremental. */
export async function readSince(owner: StateOwner, record: JsonObject): Promise<{ since: Json; warning?: string }> {
  const incremental = owner.job.incremental as Incremental;
  const [firstKey, endpoint] = [sinceKey(owner, record), endpointOf(owner)];
  for (;;) {
    const place = await findPlace(owner.state, firstKey, endpoint);
    let { stored } = place;
    if (stored ? !stored.key : !withNoChangeForNew.has(owner)) {
      stored = await withChangeToAll(owner, stored);
      if (!stored) withNoChangeForNew.add(owner);
      const claimed = stored && {
        ...stored,
        endpoint,
        record: listedRecord(keptBy(owner.job, record)),
        vars: owner.vars,
        stream: streamOf(owner.job),
      };
      if (claimed && !(await writePlace(owner.state, place, claimed))) continue;
    }
    if (stored?.value !== undefined) return { since: lookBack(storedValue(stored, incremental), incremental) };
    return { since: incremental.start ?? null, warning: stored || place.key === firstKey ? undefined : OTHER_ENDPOINT };
  }
}

/** A number or a date could match one only by chance, and so could any text a short one. */
function holdsSecret(value: Json, redactor: Redactor): boolean {
  if (typeof value === 'boolean' || numberOf(value) !== undefined || isDate(value)) return false;
  const found: string[] = [];
  const texts = [textOf(value), ...decodingsIn(textOf(value))];
  redactor.replace(texts.join('\n'), (_, secret) => String(found.push(secret)));
  return found.some(looksLikeKey);
}

async function valuesIn(
  value: Expression,
  { keep }: Incremental,
  scope: Scope,
  items: Json[] | undefined,
): Promise<Json[]> {
  const values: Json[] = [];
  const itemScope = { ...scope };
  for (const item of items && reads(value, 'item') ? items : [undefined]) {
    itemScope.item = item;
    const found = ((await valueAs('parse', value, itemScope)) ?? '') as Json;
    if (found === '' || (typeof found === 'string' && ZERO_DATE.test(found))) continue;
    if (keep === 'max' && (isObject(found) || Array.isArray(found) || typeof found === 'boolean')) {
      throw new RecordError('parse', `incremental.value, ${value.source}, must give a number, a date or text.`);
    }
    values.push(found);
  }
  return values;
}

/** The record's value once this page is counted. Items that `output.where` drops count too. */
export async function valueAfter(
  incremental: Incremental,
  { task: { reached }, redactor }: { task: Task; redactor: Redactor },
  scope: Scope,
  items: Json[] | undefined,
): Promise<Json | undefined> {
  const { value, keep, start = null } = incremental;
  if (!value) return undefined;
  const found = await valuesIn(value, incremental, scope, items);
  if (found.length === 0) return reached;
  const values = reached === undefined ? found : [reached, ...found];
  const known = [...values, start, scope.since as Json];
  const startedAt = Date.parse((scope.run as RunFacts['run']).startedAt);
  const isFirstRun = start !== null && textOf(scope.since) === textOf(start);

  const best = ifUnambiguous(known, (order) => {
    const latest = keep === 'max' ? greatest(incremental, values, order) : (values.at(-1) as Json);
    // Older items in a first run must not take the next one back before `start`. Other text may be in any order.
    const isOrdered = keep === 'max' && (numberOf(latest) !== undefined || isDate(latest));
    const isBeforeStart =
      isFirstRun &&
      isOrdered &&
      (numberOf(start) !== undefined || isDate(start)) &&
      (compare(latest, start, order) ?? 0) < 0;
    return notAfter(startedAt, isBeforeStart ? start : latest, incremental, known, order);
  });
  if (best === undefined) throw cannotOrder(incremental, values);
  if (holdsSecret(best, redactor))
    throw new RecordError(
      'blocked',
      `incremental.value, ${value.source}, holds a secret, so it can't be stored. Pick out just the cursor or date.`,
    );
  // Once it is stored, a date that the next run can't look back from would fail every run.
  if (isDate(best)) lookBack(best, incremental);
  return best;
}
