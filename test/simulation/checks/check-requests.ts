// Promises 2 and 4, and the job's limits, as the API saw them.
import assert from 'node:assert/strict';
import type { Job } from '../../../shared/job/index.ts';
import { jobAt } from '../chains.ts';
import { type Scenario, TIMEOUT_MS } from '../jobs.ts';
import type { Call } from '../models/api.ts';
import type { World } from '../models/world.ts';
import { orderKeyOf, readsAhead } from '../pace.ts';

/** How late a request may follow the decision to send it: a slot's wait, and a few port calls. */
const SLACK_MS = 3000;

const byPage = (calls: Call[]) => Map.groupBy(calls, ({ id, page }) => `record ${id}, page ${page}`);
const isCarriedOut = ({ answer }: Call) => answer === 200 || answer === 'reset' || answer === 'ignored';

/** Each poll of a page has retries of its own. */
function byPoll(calls: Call[]): Call[][] {
  const polls: Call[][] = [[]];
  for (const call of calls) {
    polls.at(-1)!.push(call);
    if (call.answer === 202) polls.push([]);
  }
  return polls;
}

function checkRepeats(world: World, page: string, calls: Call[]) {
  const { scenario, troubledWorkers } = world;
  const [{ request }, { retry }] = [jobAt(scenario, calls[0].id), scenario.definition];
  const isIdempotent = request.method === 'GET' || request.idempotencyKey;
  // Work that a worker had not committed when it failed is done again.
  if (isIdempotent && troubledWorkers > 0) return;
  // A page that was read ahead is dropped when the lane lets go.
  if (readsAhead(jobAt(scenario, calls[0].id)) && calls[0].page > 2) return;
  const retriesAll = retry.on ? retry.on.includes('network') : isIdempotent;
  const mayFollow = ({ answer, worker, timedOut }: Call) =>
    (retry.on ?? [429, 'refused']).includes(answer) ||
    (retriesAll && (answer !== 200 || timedOut || worker.isTroubled));
  // Reading ahead may be what drew the 429, so the page is asked for again by itself.
  const isBesideLaterPage = ({ id, page, answer, at, worker }: Call) =>
    answer === 429 &&
    world.api
      .callsFor(id, page + 1)
      .some((later) => later.worker === worker && Math.abs(later.at - at) <= TIMEOUT_MS) &&
    readsAhead(jobAt(scenario, id));
  for (const tries of byPoll(calls)) {
    const asked = Math.min(
      (retry.max ?? Infinity) + tries.filter(isBesideLaterPage).length,
      tries.filter(mayFollow).length,
    );
    assert(tries.length <= 1 + asked, `a ${request.method} was sent again unasked: ${page}`);
  }
}

function checkKeyAge({ scenario }: World, page: string, calls: Call[]) {
  const { idempotencyKey } = jobAt(scenario, calls[0].id).request;
  if (!idempotencyKey || scenario.definition.retry.on?.includes('network')) return;
  const age = calls.at(-1)!.at - (calls.find(isCarriedOut)?.at ?? Number.POSITIVE_INFINITY);
  assert(age <= idempotencyKey.ttl * 1000 + SLACK_MS, `a key was used past its ttl: ${page}`);
}

function checkPolls(world: World, page: string, calls: Call[]) {
  const { poll } = jobAt(world.scenario, calls[0].id);
  if (!poll || world.troubledWorkers > 0) return;
  const endsAt = calls[0].at + poll.timeout * 1000;
  for (const [at, next] of calls.slice(1).entries()) {
    if (calls[at].answer !== 202) continue;
    assert(next.at >= Math.min(calls[at].at + poll.every * 1000, endsAt), `a poll came early: ${page}`);
    world.saw('a poll');
  }
}

/** A request may follow its slot by 150 ms. */
export function checkRate(calls: { at: number }[], intervalMs: number) {
  for (const [from, first] of calls.entries())
    for (const [count, { at }] of calls.slice(from).entries())
      assert(count <= (at - first.at + 151) / intervalMs, 'the rate was exceeded');
}

/** A GET that a takeover repeats changes nothing, so it may come after a later record's request. */
function checkOrder(world: World, calls: Call[]) {
  const latest = new Map<number, number>();
  for (const { id, page } of calls) {
    const { request, paging } = jobAt(world.scenario, id);
    if (request.method === 'GET' && (world.troubledWorkers > 0 || (paging?.ahead && page > 1))) continue;
    const index = Number.parseInt(id, 10);
    const key = orderKeyOf(index);
    assert(index >= (latest.get(key) ?? 0), `record ${id} was sent after a later one with its key`);
    latest.set(key, index);
  }
}

export function checkRequests(world: World, { rate, deadline, order }: Job) {
  const { api, stop, notices, sizes } = world;
  const timely = api.calls.filter(({ worker }) => !worker.wasStalled);
  for (const [page, calls] of byPage(api.calls)) {
    checkRepeats(world, page, calls);
    checkPolls(world, page, calls);
  }
  for (const [page, calls] of byPage(timely)) checkKeyAge(world, page, calls);
  if (order) checkOrder(world, timely);
  if (rate)
    checkRate(
      timely.filter((call) => (call.batch?.[0] ?? call) === call),
      rate.limit,
    );
  const lastAt = timely.at(-1)?.at ?? 0;
  assert(lastAt <= Date.parse(notices[0].startedAt) + deadline, 'a request went out after the deadline');
  if (stop.confirmedAt) assert(lastAt <= stop.confirmedAt + sizes.commitEveryMs + SLACK_MS, 'a stop was not obeyed');
}

function checkBatchKeys(calls: Call[]) {
  const setOf = ({ batch }: Call) => batch!.map(({ id }) => id).join();
  for (const same of Map.groupBy(calls, ({ key }) => key).values())
    assert(new Set(same.map(setOf)).size === 1, `two sets of records share a key: ${setOf(same[0])}`);
  for (const [set, same] of Map.groupBy(calls, setOf))
    assert(new Set(same.map(({ key }) => key)).size === 1, `a batch's key changed: ${set}`);
}

/** What must hold over a run and its rerun together. */
export function checkAcrossRuns(scenario: Scenario, calls: Call[]) {
  const mayRepeat = scenario.rerunsInDoubt || scenario.definition.retry.on?.includes('network');
  const keys = new Set<unknown>();
  checkBatchKeys(calls.filter(({ key, batch }) => key && batch));
  for (const [page, each] of byPage(calls)) {
    const [{ id, key }] = each;
    const { request, batch } = jobAt(scenario, id);
    if (request.idempotencyKey && batch) {
      const carriedOut = new Set(each.filter(isCarriedOut).map((call) => call.key));
      // A key always gets the same answers, so a record that it turns away was also turned away when the answer was lost.
      for (const call of each) if (call.answer === 429 && call.batch![0].answer === 200) carriedOut.delete(call.key);
      assert(mayRepeat || carriedOut.size <= 1, `a record was carried out under two keys: ${page}`);
    } else if (request.idempotencyKey) {
      assert(key && each.every((other) => other.key === key), `a page's key changed: ${page}`);
      assert(!keys.has(key), 'two pages share a key');
      keys.add(key);
    } else if (request.method === 'POST' && !mayRepeat)
      assert(each.filter(isCarriedOut).length <= 1, `a rerun sent a POST that was carried out: ${page}`);
  }
}
