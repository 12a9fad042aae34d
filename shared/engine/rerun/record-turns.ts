// Keeps the runs and reruns of an incremental job from both sending a write: see `pipeline/incremental/writes.ts`.
//
// A run lists its writes only as it ends, so runs take turns at each record. One waits only for a run that began before
// it, so no two wait for each other. A run that reads `since` also takes over what earlier ones left of the record.
import { LRUCache } from 'lru-cache';
import { RecordError } from '../../core/errors.ts';
import { MINUTE } from '../../core/units.ts';
import { membersOf, withoutMembers } from '../../pipeline/batch/members.ts';
import { classify } from '../../pipeline/classify/index.ts';
import { leftInDoubt } from '../../pipeline/conclude/fail.ts';
import { conclude, postpone } from '../../pipeline/conclude/index.ts';
import { contextAt, type TaskContext } from '../../pipeline/context.ts';
import { rerunTaskOf } from '../../pipeline/idempotency.ts';
import { endpointOf } from '../../pipeline/incremental/endpoint.ts';
import { findPlace, sinceKey } from '../../pipeline/incremental/places.ts';
import { ListSearch } from '../../pipeline/incremental/row-lists.ts';
import { asBegun, startsWrite, writeDepth, writeOf } from '../../pipeline/incremental/writes.ts';
import { type Completed, NO_OUTPUT, type Outcome } from '../../pipeline/outcome.ts';
import { unprepared, unsent } from '../../pipeline/prepare/build.ts';
import type { Batch, Task } from '../../pipeline/task.ts';
import { Redactor } from '../../secrets/redactor.ts';
import { Item } from '../lease/item.ts';
import { stageItem } from '../lease/lease.ts';
import type { Run } from '../run.ts';
import type { Runtime, TurnHolder, TurnState } from '../runtime.ts';
import { RUN_STAGE, type RunState } from '../state.ts';
import { sentElsewhere } from './sent-notes.ts';

interface Turn {
  holder: TurnHolder;
  /** The last to read the record's `since`. Its reruns are those whose tasks have that `firstRun`. */
  reader: { firstRun: string; name: string };
  expiresAt?: undefined;
}

/** What a run finds at a record. `takenOverBy` is the name of a run that has read `since` after this rerun's first. */
type Standing =
  { kind: 'own'; earlier: ListSearch; takenOverBy?: string } | { kind: 'wait' | 'later' | 'cutShort'; other: string };

const [SHORTEST_WAIT_MS, LONGEST_WAIT_MS] = [1000, MINUTE];
const SKIPPED: Completed = { kind: 'skipped', output: NO_OUTPUT };

const nameOf = ({ run, place }: TurnHolder): string => place?.name ?? run;
const isBefore = (one: TurnHolder, other: TurnHolder): boolean =>
  one.startedAt === other.startedAt ? one.run < other.run : one.startedAt < other.startedAt;
const keyOf = (context: TaskContext, { ancestors, record }: Task): string =>
  sinceKey(context, ancestors?.[0] ?? record);
const turnAt = (context: TaskContext, task: Task): Item<Turn> =>
  new Item(context.state, `#turn/${keyOf(context, task)}/${endpointOf(context)}`);

/** Where all runs share a ledger, every run ends by itself. */
async function stateInLedger(runtime: Runtime, { run, startedAt }: TurnHolder): Promise<TurnState> {
  const state = (await stageItem<RunState>(runtime, run, RUN_STAGE).read())?.state;
  if (state?.startedAt !== startedAt) return 'over';
  const { phase } = state;
  return phase.name === 'ended' || (phase.name === 'publish' && !phase.marks) ? 'over' : 'going';
}

/** For a record that a run may work on. `reader` is undefined if no run has had a turn at it. */
function ownStanding(context: TaskContext, task: Task, reader: Turn['reader'] | undefined): Standing & { kind: 'own' } {
  const { state } = context;
  const read = async () => (await findPlace(state, keyOf(context, task), endpointOf(context))).stored?.passedOn;
  const isTakenOver = !readsSince(task) && reader?.firstRun !== task.firstRun;
  return { kind: 'own', earlier: new ListSearch(state, read), takenOverBy: isTakenOver ? reader?.name : undefined };
}

/** Whether a task is a first run's, or a rerun's for a record that has yet to be given a `since`. */
const readsSince = ({ firstRun, ancestors, since }: Task): boolean => !firstRun || (!ancestors && since === undefined);

/** What becomes of a task that is not to be sent, given what other runs have done. */
async function leftOut(
  context: TaskContext,
  task: Task,
  { earlier, takenOverBy }: Standing & { kind: 'own' },
): Promise<Completed | undefined> {
  const { job } = context;
  const depth = writeDepth(job);
  const write = writeOf(job, depth, task);
  const begun = write && asBegun(write);
  const found = await earlier.find([write, begun].flatMap((digest) => (digest ? [[digest, null] as const] : [])));
  const [isFinished, isBegun] = [found.has(write ?? ''), found.has(begun ?? '')];
  const isStart = startsWrite(job, depth, task);
  // No run takes over a write that has begun, so it is still the rerun's to finish.
  if (takenOverBy && (isFinished || !isBegun || isStart))
    return sentElsewhere(
      `Records that a later run (${takenOverBy}) has taken over were skipped. To send what it left, rerun that one or run the job again. --again sends them all the same.`,
    );
  // Only a task that a rerun was given has `repeatableMs`. That rows come again needs no warning.
  if (isFinished && isStart && task.repeatableMs === undefined) return SKIPPED;
  if (isFinished) return sentElsewhere('Rows that another run has finished were skipped. --again sends them too.');
  if (!isBegun || !isStart) return undefined;
  const left = leftInDoubt(rerunTaskOf(context, task, undefined, 'inDoubt'));
  const warning =
    'An earlier run left a row\'s requests in doubt or partly done, so since stays. To finish them, rerun that run, with --in-doubt if they are in doubt. A rerun of this one would start the row again. If nothing is missing, move since past the row with "fetchline state --set".';
  return { ...left, warnings: [...(left.warnings ?? []), warning] };
}

/** For a dry run, which takes no turn. */
export async function isLeftOut(context: TaskContext, task: Task): Promise<boolean> {
  const turn = await turnAt(context, task).read();
  return (await leftOut(context, task, ownStanding(context, task, turn?.reader))) !== undefined;
}

/** Lasts for one lease of a lane. */
export class RecordTurns {
  readonly #run: Run;
  readonly #context: TaskContext;
  readonly #own: TurnHolder;
  /** By the record's index. */
  readonly #standings = new LRUCache<number, Promise<Standing>>({ max: 1000 });
  /** Most records were last had by the same run, and one that is over stays so. */
  readonly #ended = new Set<string>();
  #hasToldOfWait = false;

  constructor(run: Run, context: TaskContext) {
    this.#run = run;
    this.#context = context;
    this.#own = { run: run.id, startedAt: run.startedAt, place: run.runtime.turns?.place };
  }

  /** The outcome of a task that may not be executed now, or of a batch that has one. */
  async objection(task: Task): Promise<Outcome | undefined> {
    const outcomes = new Map<Task, Completed>();
    const members = membersOf(task);
    for (const each of members) {
      if (each.problem || each.isDoubtful) continue;
      const standing = await this.#standingOf(each);
      if (standing.kind === 'wait') return this.#wait(task, standing.other);
      const outcome = await this.#outcomeOf(each, standing);
      if (outcome) outcomes.set(each, outcome);
    }
    if (!task.members || outcomes.size === 0) return outcomes.get(task);
    return withoutMembers(task as Batch, (_, at) => outcomes.get(members[at] as Task));
  }

  async #outcomeOf(task: Task, standing: Standing): Promise<Completed | undefined> {
    if (standing.kind === 'cutShort') return this.#refuse(task, standing.other);
    if (this.#run.descent?.again) return undefined;
    if (standing.kind === 'own') return leftOut(this.#context, task, standing);
    return sentElsewhere(`Records that a later run (${standing.other}) was working on were skipped.`);
  }

  async #standingOf(task: Task): Promise<Standing> {
    const standings = this.#standings;
    const pending = standings.get(task.index) ?? this.#takeTurn(task);
    standings.set(task.index, pending);
    const standing = await pending;
    if (standing.kind === 'wait') standings.delete(task.index);
    return standing;
  }

  /** May be repeated. */
  async #takeTurn(task: Task): Promise<Standing> {
    const [{ runtime }, own] = [this.#run, this.#own];
    const turn = turnAt(this.#context, task);
    if (this.#context.replay) return ownStanding(this.#context, task, undefined);
    await turn.read();
    for (;;) {
      const { holder, reader: last } = turn.value ?? {};
      const isOwn = holder?.run === own.run && holder.startedAt === own.startedAt;
      if (holder && !isOwn) {
        const state = await this.#stateOf(holder);
        const other = nameOf(holder);
        if (state === 'cutShort') return { kind: 'cutShort', other };
        if (state === 'going') return { kind: isBefore(holder, own) ? 'wait' : 'later', other };
      }
      const reader = last && !readsSince(task) ? last : { firstRun: task.firstRun ?? own.run, name: nameOf(own) };
      if (isOwn && last?.firstRun === reader.firstRun) return ownStanding(this.#context, task, reader);
      await runtime.turns?.beforeTaking();
      await turn.write({ holder: own, reader });
    }
  }

  async #stateOf(holder: TurnHolder): Promise<TurnState> {
    const [{ runtime }, key] = [this.#run, `${holder.run}/${holder.startedAt}`];
    if (this.#ended.has(key)) return 'over';
    const state = await (runtime.turns?.stateOf(holder) ?? stateInLedger(runtime, holder));
    if (state === 'over') this.#ended.add(key);
    return state;
  }

  #wait(task: Task, other: string): Outcome {
    const { runtime, id, job, startedAt } = this.#run;
    if (!this.#hasToldOfWait && task.notBefore === undefined)
      runtime.log('info', `Waiting for another run (${other}) to end.`, { run: id, job: job.name });
    this.#hasToldOfWait = true;
    const now = runtime.clock.now();
    const waitMs = Math.min(Math.max((now - startedAt) / 4, SHORTEST_WAIT_MS), LONGEST_WAIT_MS);
    return postpone(task, { notBefore: now + waitMs });
  }

  async #refuse(task: Task, folder: string): Promise<Completed> {
    const context = contextAt(this.#context, task);
    const error = new RecordError(
      'stopped',
      `The run in ${folder} was cut short while it had this record, and this one would repeat its requests. Repeat its command with --out ${folder}, or end it with "fetchline stop".`,
    );
    const attempt = unprepared({ task, savedTask: task, inherited: [], redactor: new Redactor() });
    return conclude(context, await classify(context, unsent(attempt, error)));
  }
}
