// What an incremental job's later runs must not send again: a row's first POST under `then`, and all below it.
import assert from 'node:assert/strict';
import { jobAt } from '../chains.ts';
import { itemsOf, type Scenario } from '../jobs.ts';
import type { World } from '../models/world.ts';

/** The id of the child that starts the write which `id` is part of, if any. */
function startOf(scenario: Scenario, id: string): string | undefined {
  const parts = id.split('.');
  for (let length = 3; scenario.definition.incremental && length <= parts.length; length += 2) {
    const start = parts.slice(0, length).join('.');
    if (jobAt(scenario, start).request.method === 'POST') return start;
  }
  return undefined;
}

/** On another night, another row may have the same id. */
function keyOf({ subjects }: Scenario, start: string): string {
  const [index, page, item] = start.split('.').map(Number);
  return `${start} ${itemsOf(subjects[index], page)[item].stamp}`;
}

export const hasWrites = ({ definition: { incremental, then } }: Scenario): boolean =>
  Boolean(incremental) && [then, then?.then].some((job) => job?.request.method === 'POST');

/** For a child with no error: what earlier runs did that made this one leave it out, if it did. */
export function leftOutAs({ scenario, api, writes }: World, id: string): 'finished' | 'begun' | undefined {
  const earlier = startOf(scenario, id) === id ? writes.get(keyOf(scenario, id)) : undefined;
  if (!earlier || (earlier === 'tried' && api.callsFor(id, 1).length > 0)) return undefined;
  return earlier === 'finished' ? earlier : 'begun';
}

/** For a run that has been checked. `left` has the ids that failed, or that it left in doubt. */
export function noteWrites({ scenario, api, writes }: World, left: string[], isRerun: boolean) {
  const unfinished = new Set(left.map((id) => startOf(scenario, id)));
  const isLostAnswerRetried = scenario.definition.retry.on?.includes('network');
  for (const start of new Set([...unfinished, ...api.calls.map(({ id }) => startOf(scenario, id))])) {
    if (!start) continue;
    const key = keyOf(scenario, start);
    const answers = api.callsFor(start, 1).map(({ answer }) => answer);
    const earlier = writes.get(key) ?? 'tried';
    assert(isRerun || earlier === 'tried' || answers.length === 0, `a later run repeated a write: ${key}`);
    if (!unfinished.has(start)) writes.set(key, 'finished');
    else if (earlier === 'tried') writes.set(key, answers.includes(200) && !isLostAnswerRetried ? 'begun' : 'tried');
  }
}
