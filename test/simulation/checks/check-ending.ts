// Promises 1 and 3: the run ends once, its caller hears, and its files account for every record.
import assert from 'node:assert/strict';
import type { World } from '../models/world.ts';
import { checkRows, expectedOf, linesOf, type Task } from './oracle.ts';

const hasGivenUp = ({ error }: any) => /again and again|could not be written/.test(error?.message ?? '');

function checkStatus({ scenario, stop, troubledWorkers, sqs }: World, summary: any) {
  const { maxFailures, deadline = 7 * 86_400 } = scenario.definition;
  const { status, records, error, startedAt, endedAt } = summary;
  const { total, succeeded, failed, skipped, unfinished } = records;
  assert.equal(succeeded + failed + skipped + unfinished, total, 'the counts do not add up');
  if (status !== 'stopped') {
    assert(unfinished === 0 && failed <= (maxFailures ?? total), 'the run should have stopped');
    return assert.equal(status, failed > (maxFailures ?? 0) ? 'failed' : 'succeeded', `the status is wrong: ${status}`);
  }
  const hasCause =
    (hasGivenUp(summary) && troubledWorkers >= (sqs.deadLetterReceives >= 4 ? 3 : 20)) ||
    (/asked/.test(error.message) && stop.askedAt) ||
    (/maxFailures/.test(error.message) && failed > maxFailures!) ||
    (/deadline/.test(error.message) && Date.parse(endedAt) - Date.parse(startedAt) >= deadline * 1000);
  assert(hasCause, `the run stopped without cause: ${error.message}`);
}

/** A worker that was killed or stalled may leave a file that nothing ever committed. */
function checkWorkFiles({ storage, writers, scenario }: World, folder: string) {
  for (const location of storage.files.keys()) {
    if (!location.startsWith(`${folder}.work/parts/`)) continue;
    const { worker, isAfterSummary } = writers.get(location)!;
    // To save writes, a small run removes its files after it has ended.
    const mayBeLeft = isAfterSummary || !worker.hasWrittenLedger || (scenario.savesWrites && worker.hasEndedRun);
    assert(worker.isTroubled && mayBeLeft, `a work file is left: ${worker.name}`);
  }
}

/** Gives the run's errors, unless it gave up before it could account for every record. */
export function checkEnding(world: World, folder: string, tasks: Task[]): any[] | undefined {
  const { notices, summaries, storage, filesAtNotice, scenario } = world;
  assert(notices.length > 0, 'the caller never heard');
  for (const [key, { text }] of storage.items)
    assert(
      /^#(since|turn|job|gate|places)\/|\/group-/.test(key) || JSON.parse(text).value.ended,
      `a stage never ended: ${key}`,
    );
  for (const notice of notices) checkStatus(world, notice);
  const { inline, result: _, ...summary } = notices[0];
  world.saw(`a run that ${summary.status}`);

  assert(summaries.size <= 1, 'summary.json changed');
  // The caller must hear even if the output can't be written, and that notice differs from the summary.
  if (notices.some(({ error }) => /could not be written/.test(error?.message ?? ''))) return undefined;
  for (const { inline: _inline, result: _result, ...each } of notices)
    assert.deepEqual(each, summary, 'the caller heard two different summaries');
  assert.deepEqual(JSON.parse([...summaries][0]), summary, 'the notice and summary.json differ');
  if (hasGivenUp(summary) && (!summary.output.rows || world.seen.has('an eighth strike'))) return undefined;

  const textOf = (name: string) => {
    const [atNotice, atEnd] = [filesAtNotice!, storage.files].map((files) => files.get(folder + name)?.toString());
    assert.equal(atNotice, atEnd, `a file changed after the caller heard: ${name}`);
    return atEnd;
  };
  const errors = linesOf(textOf('errors.jsonl'));
  // A plan that gives up knows only the records that it has read.
  const known = [...new Set(tasks.map(({ index }) => index))].slice(0, summary.records.total);
  const expected = expectedOf(
    world,
    hasGivenUp(summary) ? tasks.filter(({ index }) => known.includes(index)) : tasks,
    errors,
  );
  const { format } = scenario.definition.output;
  checkRows(format, textOf(`rows.${format}`)!, expected.rows);
  assert.deepEqual(summary.records, expected.records, `the counts are wrong: ${JSON.stringify(summary.records)}`);
  assert.equal(summary.rows, expected.rows.length, 'the count of rows is wrong');
  if (inline) assert.deepEqual(inline, { rows: expected.rows, errors }, "the notice's rows differ from the files");
  if (!world.seen.has('a fourth strike at publishing')) checkWorkFiles(world, folder);
  return errors;
}
