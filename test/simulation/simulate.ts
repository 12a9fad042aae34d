// One seed: a run under faults, then a rerun of what it left, and for an incremental job two more nights' runs.
import { parseJob } from '../../shared/job/index.ts';
import { withBatches } from './batches/jobs.ts';
import { onNight, withChains } from './chains.ts';
import { checkEnding } from './checks/check-ending.ts';
import { checkAcrossRuns, checkRequests } from './checks/check-requests.ts';
import { firstTasks, idOf, rerunTasks, type Task, wasServed } from './checks/oracle.ts';
import { hasWrites, noteWrites } from './checks/writes.ts';
import type { Engine } from './engine.ts';
import { runEvents } from './events.ts';
import { inputFileOf, scenarioFrom } from './jobs.ts';
import type { Call } from './models/api.ts';
import { conditionsFrom, NO_FAULTS, sizesFrom } from './models/faults.ts';
import { Storage } from './models/storage.ts';
import { VirtualClock } from './models/virtual-clock.ts';
import { type Setting, World } from './models/world.ts';
import { withPace } from './pace.ts';
import { randomFrom } from './random.ts';
import { runWindows } from './windows.ts';

export interface Options {
  /** Takes the place of the seed's own faults. */
  planted?: Setting['planted'];
  trace?: Setting['trace'];
  /** The seed's job sends its records in batches. */
  batches?: boolean;
}

const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;

/** Stamps each line with the time, and numbers the claims, whose tokens are the one thing that the seed doesn't fix. */
function tracer(clock: VirtualClock, print: (line: string) => void) {
  const startedAt = clock.now();
  const claims = new Map<string, string>();
  const numbered = (token: string) => claims.get(token) ?? claims.set(token, `lease${claims.size + 1}`).get(token)!;
  return (line: string) => print(`${((clock.now() - startedAt) / 1000).toFixed(3)} ${line.replace(UUID, numbered)}`);
}

function settingOf(engine: Engine, seed: number, { planted, trace, batches }: Options): Setting {
  const sizes = sizesFrom(randomFrom(seed, 'sizes'));
  const conditions = conditionsFrom(randomFrom(seed, 'weather'));
  const chained = withChains(scenarioFrom(randomFrom(seed, 'job')), randomFrom(seed, 'chains'));
  const paced = withPace(chained, randomFrom(seed, 'pace'));
  const scenario = asJson(batches ? withBatches(paced, randomFrom(seed, 'batches')) : paced);
  const clock = new VirtualClock();
  trace?.(
    JSON.stringify({ scenario, sizes, conditions }, (_, value) => (value instanceof RegExp ? `${value}` : value)),
  );
  return {
    engine,
    scenario,
    sizes,
    conditions: planted ? { ...conditions, faultShare: 0, brokenCalls: undefined } : conditions,
    random: randomFrom(seed, 'events'),
    clock,
    storage: new Storage(sizes.uploadPart),
    seen: new Set(),
    writes: new Map(),
    isLaterRun: false,
    planted,
    trace: trace && tracer(clock, trace),
  };
}

async function runAndCheck(world: World, id: string, request: any, tasks: Task[]) {
  const job = parseJob(world.scenario.definition);
  await world.run({ id, job, folder: `${id}/`, ...request });
  if (world.violation) throw new Error(world.violation);
  const errors = checkEnding(world, `${id}/`, tasks);
  checkRequests(world, job);
  const inDoubt = tasks.filter(({ isLeftInDoubt }) => isLeftInDoubt).map((task) => task.id);
  if (errors) noteWrites(world, [...errors.map(idOf), ...inDoubt], 'descent' in request);
  else world.saw('a run whose errors are unknown');
  return errors;
}

/** Nothing stops a later run, and half the time nothing goes wrong in it, so that it must finish every record. */
function laterWorld(first: Setting) {
  const { scenario, conditions, random } = first;
  const { deadline: _deadline, maxFailures: _maxFailures, ...definition } = scenario.definition;
  return new World({
    ...first,
    scenario: { ...scenario, definition: definition as any },
    conditions: { ...conditions, brokenCalls: undefined, ...(random.chance(0.5) && NO_FAULTS) },
    isLaterRun: true,
    planted: undefined,
  });
}

/** Where each record's next run must begin: after the rows that a run output in full. Undefined if that can't be told. */
function sincesAfter(world: World, id: string, errors: any[] | undefined): number[] | undefined {
  const { scenario, storage, seen } = world;
  const hasOutput = storage.files.has(`${id}/rows.${scenario.definition.output.format}`);
  if (hasOutput && (!errors || seen.has('a fourth strike at publishing'))) return undefined;
  const mayHaveLostWrites = seen.has('a run whose errors are unknown') || seen.has('a fourth strike at publishing');
  if (hasWrites(scenario) && mayHaveLostWrites) return undefined;
  return scenario.subjects.map(({ since, stamps, pages }, index) => {
    const isWhole =
      errors?.every((error) => error.index !== index) &&
      !world.recordsInDoubt.has(index) &&
      wasServed(world, `${index}`, pages);
    if (isWhole && stamps!.length > 0) world.saw('a since that moved');
    return isWhole ? Math.max(since!, ...stamps!) : since!;
  });
}

async function runLaterNights(setting: Setting, request: object, firstSinces: number[] | undefined) {
  let sinces = firstSinces;
  for (let night = 1; sinces && night <= 2; night++) {
    const id = `night${night}`;
    const world = laterWorld({ ...setting, scenario: onNight(setting.scenario, night, sinces) });
    sinces = sincesAfter(world, id, await runAndCheck(world, id, request, firstTasks(setting.scenario)));
  }
}

export async function simulate(engine: Engine, seed: number, options: Options = {}) {
  const setting = settingOf(engine, seed, options);
  const { scenario, storage, seen } = setting;
  const { subjects, isFile, offset, limit, definition } = scenario;
  const firstNight = { ...setting, scenario: onNight(scenario, 0, []) };
  const first = new World(firstNight);
  if (isFile) storage.files.set('input.jsonl', inputFileOf(scenario));
  if (definition.then) seen.add(definition.then.then ? 'a nested chain' : 'a chain');
  try {
    const request = { source: isFile ? { input: 'input.jsonl' } : { records: subjects }, offset, limit };
    const errors = await runAndCheck(first, 'first', request, firstTasks(scenario));
    const calls: Call[] = [...first.api.calls];
    if (errors?.length) {
      const rerun = laterWorld(firstNight);
      const { rerunTasks: tasks } = JSON.parse(storage.items.get('first/run')!.text).value.state.phase;
      const leftovers = { rerun: 'first/', inDoubt: scenario.rerunsInDoubt, tasks };
      const descent = { ancestors: ['first'], folders: ['first/.work/reruns/'] };
      await runAndCheck(rerun, 'rerun', { source: leftovers, descent }, rerunTasks(scenario, errors));
      calls.push(...rerun.api.calls);
      seen.add('a rerun');
    }
    checkAcrossRuns(scenario, calls);
    if (definition.incremental) await runLaterNights(setting, request, sincesAfter(first, 'first', errors));
    const hasExtras = !options.planted && !options.batches;
    if (seed % 2 === 0 && hasExtras) await runEvents(setting, randomFrom(seed, 'single messages'));
    if (seed % 4 === 1 && hasExtras) await runWindows(setting, randomFrom(seed, 'windows'));
    return { seen, portCalls: first.portCalls };
  } catch (error) {
    return { seen, portCalls: first.portCalls, violation: error.message as string };
  }
}
