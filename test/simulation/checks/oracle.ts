// What a run's output must be, worked out from the records and the API's own log, without the engine.
import assert from 'node:assert/strict';
import { isChild, jobAt, subjectAt } from '../chains.ts';
import { itemsOf, type Scenario, TIMEOUT_MS } from '../jobs.ts';
import type { World } from '../models/world.ts';
import { orderKeyOf } from '../pace.ts';
import { leftOutAs } from './writes.ts';

/** A record or a child that a run must account for, and the page that it starts on. */
export interface Task {
  index: number;
  id: string;
  page: number;
  isLeftInDoubt?: boolean;
}

export const firstTasks = ({ subjects, offset, limit }: Scenario): Task[] =>
  subjects.map((_, index) => ({ index, id: `${index}`, page: 1 })).slice(offset, limit ? offset + limit : undefined);

/** A child's error has the row that it was made for. */
export const idOf = ({ index, record }: any): string => record?.name ?? `${index}`;

/** Each goes on from the first page that gave no rows, so the two runs' rows make the whole with none doubled. */
export const rerunTasks = (scenario: Scenario, errors: any[]): Task[] =>
  errors.map((failure) => {
    const { index, page, error } = failure;
    const { request, paging } = jobAt(scenario, idOf(failure));
    const wouldRepeatPages = request.method === 'POST' && !request.idempotencyKey && paging?.combine;
    return {
      index,
      id: idOf(failure),
      page: paging?.combine ? 1 : page,
      isLeftInDoubt: !scenario.rerunsInDoubt && (error.kind === 'inDoubt' || (wouldRepeatPages && page > 1)),
    };
  });

const followsFailure = ({ error }: any) => /same value of order/.test(error.message);

/** Whether something happened that accounts for this error. */
function isExplained(world: World, id: string, { page, status, error }) {
  const { scenario, api, troubledWorkers, notices, isLaterRun } = world;
  if (/has been down/.test(error.message)) {
    world.saw('an outage that was given up on');
    return (
      new Set(api.calls.filter(({ answer }) => ![200, 202, 404, 429].includes(answer as number)).map((call) => call.id))
        .size >= 8
    );
  }
  if (followsFailure({ error })) return true;
  const { request, poll } = jobAt(scenario, id);
  const calls = api.callsFor(id, page);
  const got = (...answers: unknown[]) => calls.some(({ answer }) => answers.includes(answer));
  const isKeyOld = request.idempotencyKey && (isLaterRun || got(503));
  const isPollOver = got(202) && calls.at(-1)!.at + TIMEOUT_MS - calls[0].at >= poll.timeout * 1000;
  // Where invocations are too short for their own storage calls and a request, the run can only end by cutting one short.
  const wasCutShort = calls.some(({ timedOut, worker }) => timedOut && worker.followsShortLease);
  return {
    input: subjectAt(scenario, id).id === undefined,
    status: got(status),
    rule: got(429),
    network: got('refused', 'reset'),
    timeout: got('ignored') || isPollOver || wasCutShort || calls.some(({ worker }) => worker.wasStalled),
    inDoubt: request.method === 'POST' && (troubledWorkers > 0 || got('reset', 'ignored') || isKeyOld || wasCutShort),
    stopped: notices[0].status === 'stopped',
  }[error.kind];
}

export const wasServed = ({ api }: World, id: string, page: number) =>
  api.callsFor(id, page).some(({ answer }) => answer === 200);

/** The rows and errors of a record or child, and of all below it, in the order that they must be output. */
function* resultsOf(
  world: World,
  errors: any[],
  id: string,
  firstPage: number,
): Iterable<{ row?: any; failure?: any; isLeftInDoubt?: boolean }> {
  const [subject, { paging, output, then }] = [subjectAt(world.scenario, id), jobAt(world.scenario, id)];
  const failure = errors.find((each) => idOf(each) === id);
  if (!failure && !subject.isWanted) return;
  assert(failure || subject.id !== undefined, `a bad record has no error: ${id}`);
  const combined: unknown[] = [];
  for (let page = firstPage; page <= (failure ? failure.page - 1 : subject.pages); page++) {
    assert(wasServed(world, id, page), `a page counts as done, and was never served: ${id}/${page}`);
    for (const row of itemsOf(subject, page)) {
      if (paging?.combine) combined.push(row);
      else if (!then || output.emit) yield { row };
      if (!then) continue;
      const earlier = errors.some((each) => idOf(each) === row.name) ? undefined : leftOutAs(world, row.name);
      if (earlier) world.saw(`a write that an earlier run had ${earlier}`);
      if (earlier === 'begun') yield { isLeftInDoubt: true };
      if (!earlier) yield* resultsOf(world, errors, row.name, 1);
    }
  }
  if (!failure) return yield* paging?.combine ? [{ row: combined }] : [];
  assert(isExplained(world, id, failure), `an error has no cause: ${JSON.stringify(failure)}`);
  assert.deepEqual(failure.rows ?? [], combined, `a failed record lost its rows so far: ${id}`);
  world.saw(`${isChild(id) ? "a child's" : 'an'} error of kind ${failure.error.kind}`);
  yield { failure };
}

/** Which records fail is up to chance, so that is taken from `errors`, once each one is shown to have a cause. */
export function expectedOf(world: World, tasks: Task[], errors: any[]) {
  const records = { total: 0, succeeded: 0, failed: 0, skipped: 0, unfinished: 0, truncated: 0 };
  const [rows, failures]: any[][] = [[], []];
  const failedKeys = new Set<number>();
  for (const ofRecord of Map.groupBy(tasks, ({ index }) => index).values()) {
    const taken = ofRecord.filter(({ isLeftInDoubt }) => !isLeftInDoubt);
    const results = taken.flatMap(({ id, page }) => [...resultsOf(world, errors, id, page)]);
    const own = results.flatMap(({ failure }) => failure ?? []);
    rows.push(...results.flatMap(({ row }) => (row ? [row] : [])));
    failures.push(...own);
    const hasBegunWrite = results.some(({ isLeftInDoubt }) => isLeftInDoubt);
    if (hasBegunWrite) world.recordsInDoubt.add(ofRecord[0].index);
    const isSkipped =
      hasBegunWrite ||
      ofRecord.some(
        ({ id, isLeftInDoubt }) => isLeftInDoubt || (!isChild(id) && !subjectAt(world.scenario, id).isWanted),
      );
    if (world.scenario.definition.order && subjectAt(world.scenario, `${ofRecord[0].index}`).id !== undefined) {
      const key = orderKeyOf(ofRecord[0].index);
      if (failedKeys.has(key))
        assert(results.length === own.length, `a record went on after a failure with its key: ${ofRecord[0].id}`);
      else assert(!own.some(followsFailure), `a record was held back with no failure before it: ${ofRecord[0].id}`);
      if (own.some(followsFailure)) world.saw('a record held back by order');
      if (own.length > 0 || hasBegunWrite || taken.length < ofRecord.length) failedKeys.add(key);
    }
    records.total++;
    if (own.length > 0)
      records[
        own.every((failure) => failure.error.kind === 'stopped' && !followsFailure(failure)) ? 'unfinished' : 'failed'
      ]++;
    else records[isSkipped ? 'skipped' : 'succeeded']++;
  }
  assert.deepEqual(errors, failures, `errors are doubled, stray or out of order: ${errors.map(idOf)}`);
  return { records, rows };
}

function csvOf(rows: any[]) {
  const objects = rows.map((row) => (Array.isArray(row) ? { value: JSON.stringify(row) } : row));
  const columns = [...new Set(objects.flatMap(Object.keys))];
  const cellOf = (value = '') => (/[",]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
  const lines = [columns, ...objects.map((row) => columns.map((column) => cellOf(row[column])))];
  return rows.length > 0 ? lines.map((cells) => `${cells.join(',')}\r\n`).join('') : '';
}

export const linesOf = (text = '') =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

export function checkRows(format: string, text: string, rows: unknown[]) {
  const [actual, expected] =
    format === 'csv' ? [text, csvOf(rows)] : [format === 'json' ? JSON.parse(text) : linesOf(text), rows];
  assert.deepEqual(actual, expected, `the rows are wrong: ${text}`);
}
