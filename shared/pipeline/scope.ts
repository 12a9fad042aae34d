// The names that every expression of a record sees.

import { hash } from 'node:crypto';
import { RecordError } from '../core/errors.ts';
import type { Json, JsonObject } from '../core/json.ts';
import { exactNumber, JSON_NUMBER, textOf } from '../core/json.ts';
import { suggestion } from '../core/nearest.ts';
import { truthOf, valueAs } from '../expression/condition.ts';
import { ABOVE, Expression, type Scope } from '../expression/expression.ts';
import { reads, settle } from '../expression/setting.ts';
import { withSpellings } from '../job/columns.ts';
import type { Job } from '../job/index.ts';
import { ifKnown } from '../request/static-origins.ts';
import type { Task } from './task.ts';

export interface RunFacts {
  job: Job;
  run: { id: string; startedAt: string };
  /** Override the job's. */
  vars: JsonObject;
  /** For a job under `then`. */
  above?: RunFacts;
}

const isEmpty = (map: object): boolean => Object.keys(map).length === 0;

type ScopeSource = Pick<Task, 'record' | 'ancestors' | 'since' | 'window'>;

/** Only the input's columns are found in any letter case. A child's record is a row that the job itself shaped. */
export const recordFor = ({ job, above }: RunFacts, record: JsonObject): JsonObject =>
  above ? record : withSpellings(record, job.recordFields);

export interface ScopeOptions {
  /** In place of the one that `instance` picks. */
  datasource?: JsonObject;
  /** Wraps the working out of each var. */
  attempt?(work: () => Promise<Json>): Promise<Json | undefined>;
}

async function datasourceOf({ datasources, instance }: Job, scope: Scope): Promise<JsonObject | undefined> {
  if (instance === undefined) return Object.values(datasources)[0];
  const name = await settle(instance, { scope });
  if (Object.hasOwn(datasources, name)) return datasources[name];
  throw new RecordError(
    'input',
    `instance gives "${name}", which is not a datasource. ${suggestion(name, Object.keys(datasources))}`,
  );
}

export function scopeOf(facts: RunFacts, subject: ScopeSource, options?: ScopeOptions): Scope | Promise<Scope> {
  const { job, run, vars, above } = facts;
  if (above || job.instance !== undefined || !isEmpty(job.vars) || !isEmpty(job.datasources))
    return workOutScope(facts, subject, options);
  const { since = null } = subject;
  const record = recordFor(facts, subject.record);
  return {
    record,
    vars,
    run,
    since,
    window: subject.window?.names,
    timestamp: undefined,
    page: undefined,
    cursor: undefined,
  };
}

/** A command line has only text, so an override takes the type of the job's own value if it can. */
function typedLike(own: unknown, given: Json | undefined): Json | undefined {
  if (typeof given !== 'string') return given;
  if (typeof own === 'number' && JSON_NUMBER.test(given)) return exactNumber(given);
  return typeof own === 'boolean' && /^(true|false)$/.test(given) ? given === 'true' : given;
}

/** Vars are worked out in order, so each can use those before it. The datasource is picked when one first needs it. */
async function workOutScope(
  facts: RunFacts,
  { record, ancestors = [], since = null, window }: ScopeSource,
  options: ScopeOptions = {},
): Promise<Scope> {
  const { job, run, vars: overrides } = facts;
  // Until the range is cut, a var that reads the window has no value.
  const { attempt = job.windows && !window && reads(job.vars, 'window') ? ifKnown : undefined } = options;
  const above =
    facts.above &&
    (await scopeOf(
      facts.above,
      { record: ancestors.at(-1) ?? {}, ancestors: ancestors.slice(0, -1), since, window },
      options,
    ));
  const vars: Record<string, Json | undefined> = { ...overrides, ...(above?.vars as JsonObject | undefined) };
  for (const name in overrides) vars[name] = typedLike(job.vars[name], vars[name]);
  const datasource = options.datasource ?? (job.levelsUp.instance > 0 ? above?.datasource : undefined);
  const scope = {
    record: recordFor(facts, record),
    vars,
    run,
    datasource,
    since,
    window: window?.names,
    parent: above?.record,
    [ABOVE]: above,
  };
  for (const [name, template] of Object.entries(job.vars)) {
    if (Object.hasOwn(overrides, name)) continue;
    if (reads(template, 'datasource')) scope.datasource ??= await datasourceOf(job, scope);
    vars[name] = await (attempt ? attempt(async () => settle(template, { scope })) : settle(template, { scope }));
  }
  scope.datasource ??= await datasourceOf(job, scope);
  return scope;
}

/** Whether the record passes `when`, and with several rules, which of them it matched. */
export async function admit(
  facts: RunFacts,
  subject: ScopeSource,
): Promise<{ isAdmitted: boolean; matched?: number[] }> {
  const { when } = facts.job;
  if (!when) return { isAdmitted: true };
  const { record, ancestors, since = null } = subject;
  const parent = facts.above && recordFor(facts.above, ancestors?.at(-1) ?? {});
  // A record that is to be skipped may lack what the vars need.
  const scope = reads(when, 'vars', 'datasource')
    ? await scopeOf(facts, subject)
    : { record: recordFor(facts, record), since, window: subject.window?.names, parent, run: facts.run };
  if (when instanceof Expression) return { isAdmitted: (await truthOf('input', when, scope)) === true };
  const matched: number[] = [];
  for (const [index, rule] of when.rules.entries()) if (await truthOf('input', rule, scope)) matched.push(index);
  return { isAdmitted: matched.length >= (when.mustMatch ?? when.rules.length), matched };
}

/** The same for records with the same value of `order`. It is saved, so it is a hash. */
export async function orderKeyOf(facts: RunFacts, order: Expression, record: JsonObject): Promise<string> {
  const value = (await valueAs('input', order, await scopeOf(facts, { record }))) ?? undefined;
  if (value === undefined) throw new RecordError('input', `order, ${order.source}, gives nothing for this record.`);
  return hash('sha256', textOf(value as Json), 'base64url').slice(0, 16);
}
