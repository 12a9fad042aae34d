// Which task a lane should take next.

import TinyQueue from 'tinyqueue';
import { hasRate } from '../../../job/chain.ts';
import { Gatherer } from '../../../pipeline/batch/gatherer.ts';
import { membersOf } from '../../../pipeline/batch/members.ts';
import type { Completed } from '../../../pipeline/outcome.ts';
import { orderKeyOf } from '../../../pipeline/scope.ts';
import { byPlace, isFresh, type Task } from '../../../pipeline/task.ts';
import type { Destination } from '../../gate/destinations.ts';
import type { LaneGate } from '../../gate/gate.ts';
import { type Slice, tasksIn } from '../../plan/slices.ts';
import { factsOf, type Run } from '../../run.ts';
import type { ToDo } from '../lane-state.ts';
import type { LaneStore } from '../lane-store.ts';
import { NEVER } from '../waker.ts';
import { DueTasks } from './due-tasks.ts';
import { Parking } from './parking.ts';
import { RecordOrder } from './record-order.ts';
import { SavedTasks } from './saved-tasks.ts';
import { SeenFile } from './seen-file.ts';

const WAITING_PER_SLOT = 16;
/** Tasks for an origin that is slow or down make way for the others' until there are this many. */
const PARKED_PER_SLOT = 256;
const WAITING_BYTES = 16 * 2 ** 20;

/** A parent's next page goes ahead of its children while there are fewer than this many of those for each request in flight. */
const CHILDREN_PER_SLOT = 4;

const isUntouched = (task: Task): boolean => isFresh(task) && !task.listed && !task.slot;

export class Backlog {
  readonly #waiting = new TinyQueue<Task>([], (a, b) => (a.notBefore ?? 0) - (b.notBefore ?? 0));
  readonly #due: DueTasks;
  /** The next pages of parents. */
  readonly #parents = new TinyQueue<Task>([], byPlace);
  readonly #parking: Parking;
  readonly #order: RecordOrder | undefined;
  readonly #gatherer: Gatherer | undefined;
  readonly #batchSize: number;
  /** A hold is on one origin and rate key, and a child or another record may have others. */
  readonly #mayEscapeHold: boolean;
  /** By index, how many tasks a record has besides its first. */
  readonly #extra = new Map<number, number>();
  readonly #saved: SavedTasks;
  readonly #seenFile: SeenFile;
  readonly #gate: LaneGate;
  readonly #rounds: number;
  readonly #concurrency: number;
  readonly #mostWaiting: number;
  readonly #mostParked: number;
  /** Those that wait for the job's `rate`. */
  #withSlots = 0;
  #round: number;
  #inSlice: number;
  #loaded: (Slice & { orderKeys: (string | null)[] }) | undefined;
  /** It is read early, so that requests don't wait for it. Undefined if that failed. */
  #nextSlice: Promise<Slice | undefined> | undefined;

  constructor(run: Run, { plan, lane }: LaneStore, state: ToDo, gate: LaneGate, concurrency: number) {
    const { order } = run.job;
    this.#saved = new SavedTasks(run.work, lane);
    this.#due = new DueTasks(run.work, this.#saved, () => this.#round);
    this.#seenFile = new SeenFile(run.work);
    this.#gate = gate;
    this.#parking = new Parking(gate);
    this.#order = order && new RecordOrder(run.work, (record) => orderKeyOf(factsOf(run), order, record), state.order);
    this.#gatherer = Gatherer.of(run.job);
    this.#mayEscapeHold = hasRate(run.job) || run.job.then !== undefined;
    this.#batchSize = run.job.batch?.size ?? 1;
    const fitting = Math.max(1, WAITING_BYTES / (plan.largestRecordBytes * this.#batchSize));
    this.#rounds = plan.rounds;
    this.#round = state.round;
    this.#inSlice = state.inSlice;
    this.#concurrency = concurrency;
    this.#mostWaiting = concurrency === 1 ? 1 : Math.min(WAITING_PER_SLOT * concurrency, fitting);
    this.#mostParked = concurrency === 1 ? 1 : Math.min(PARKED_PER_SLOT * concurrency, fitting);
  }

  /** Takes up the tasks that were saved. */
  async restore(toDo: ToDo): Promise<void> {
    await this.#order?.restore();
    const records = new Map<number, Task[]>();
    const added = new Set<Task>();
    for await (const spilled of this.#due.restore(toDo.spills))
      for (const task of spilled) {
        // It has been through the gatherer before, which now only counts it.
        this.#gatherer?.add(task);
        // One stands for its record, so that the others can leave memory.
        for (const each of membersOf(task))
          if (records.has(each.index)) this.#countExtra(each.index, 1);
          else {
            records.set(each.index, [each]);
            added.add(each);
          }
      }
    const positions = await this.#seenFile.restore(toDo);
    for (const task of await this.#saved.restore({ ...toDo, positions })) {
      if (task.members) this.add(task);
      for (const each of membersOf(task)) {
        const tasks = records.get(each.index) ?? [];
        records.set(each.index, tasks);
        tasks.push(each);
        if (task.members) added.add(each);
      }
    }
    for (const [, tasks] of [...records].sort(([a], [b]) => a - b))
      this.#addRecord(tasks, this.#order ? await this.#order.keyOf(tasks) : null, added);
  }

  /** Those that have been `added`, alone or in a batch, are only counted. */
  #addRecord(tasks: Task[], orderKey: string | null, added?: Set<Task>): void {
    if (tasks[1]) this.#countExtra(tasks[1].index, tasks.length - 1);
    for (const task of this.#order?.admit(tasks, orderKey) ?? tasks) if (!added?.has(task)) this.add(task);
  }

  /** Gives whether the record has any task left. */
  #countExtra(index: number, change: number): boolean {
    const extra = (this.#extra.get(index) ?? 0) + change;
    if (extra > 0) this.#extra.set(index, extra);
    else this.#extra.delete(index);
    return extra >= 0;
  }

  /** Puts what a task led to in its place. Gives whether that was the last of its record. */
  replace(task: Task, outcome: Completed): boolean {
    const { children = [] } = outcome;
    const next = outcome.kind === 'continued' ? outcome.next : undefined;
    if (next && outcome.children && this.#concurrency > 1) this.#parents.push(this.#gatherer?.add(next) ?? next);
    else if (next) this.add(next);
    for (const child of children) this.add(child);
    if (children.length > 0) this.#due.noteChildren(children);
    const isLast = !this.#countExtra(task.index, children.length - (next ? 0 : 1));
    if (this.#order) for (const following of this.#order.after(task, outcome, isLast)) this.add(following);
    return isLast;
  }

  /** Call it for a task that was taken, once all that it led to is here. */
  done(task: Task): void {
    this.#gatherer?.done(task);
  }

  /** Lets go the batches that will get no fuller. Records that `order` keeps back may be waiting for one. */
  #closeBatches(): void {
    if (!this.#gatherer || this.#gatherer.isEmpty) return;
    for (const batch of this.#gatherer.takeRest(this.#round < this.#rounds && !this.#isOrderFull)) this.add(batch);
  }

  get #isOrderFull(): boolean {
    return (this.#order?.size ?? 0) >= this.#mostWaiting * this.#batchSize;
  }

  add(given: Task, waitsFor?: Destination): void {
    const task = this.#gatherer ? this.#gatherer.add(given) : given;
    if (!task) return;
    if (waitsFor) this.#parking.add(task, waitsFor);
    else if (task.notBefore === undefined) this.#due.push(task);
    else {
      if (task.slot) this.#withSlots++;
      this.#waiting.push(task);
    }
  }

  /** When too many wait, no new record is taken, so an API that is down isn't called once for every record. */
  #isFull(now: number): boolean {
    const parked = this.#parking.size;
    const nextAt = this.#waiting.peek()?.notBefore ?? now;
    const isWaiting = nextAt > now;
    if (now === NEVER || !(isWaiting || parked > 0)) return false;
    if (parked >= this.#concurrency && !this.#gate.destinations.isWorthLookingAhead) return true;
    const { heldUntil, destinations } = this.#gate;
    const isHeld = heldUntil > now;
    // Under a hold on all work, a record would only join the tasks that every commit holds. One that is due by its end wakes the lane.
    if (isHeld && !destinations.mayBeSeveral && !this.#mayEscapeHold && isWaiting && nextAt <= heldUntil) return true;
    return (
      this.#waiting.length >= (isHeld && destinations.mayBeSeveral ? this.#mostParked : this.#mostWaiting) ||
      parked >= (this.#gate.destinations.areSeveral ? this.#mostParked : this.#mostWaiting) ||
      this.#withSlots >= this.#concurrency
    );
  }

  #hasRoomForRecord(now: number): boolean {
    return !this.#isFull(now) && !this.#isOrderFull;
  }

  #nextDue(now: number): TinyQueue<Task> | DueTasks | undefined {
    const [parent, next] = [this.#parents.peek(), this.#due.peek()];
    if (parent && !this.#isFull(now)) {
      // It also goes in its own turn. Otherwise each of a long list of parents would leave a page here, for every commit to hold.
      const isInTurn = !next || byPlace(parent, next) < 0;
      if (isInTurn || this.#due.length < CHILDREN_PER_SLOT * this.#concurrency) return this.#parents;
    }
    return !next || (this.#isFull(now) && (this.#concurrency === 1 || isUntouched(next))) ? undefined : this.#due;
  }

  /** With no other work in sight, an origin may go beyond its share. While input remains, a few places stay free for the others. */
  #isSpare(now: number, load: number): boolean {
    const hasInput = this.#round < this.#rounds || this.#due.length + this.#parents.length > 0;
    const keepsPlaces = hasInput && this.#gate.destinations.areSeveral;
    return (
      !this.needsLoad(now) &&
      (!keepsPlaces || load === 0 || load < this.#concurrency - Math.ceil(this.#concurrency / 8))
    );
  }

  /** `now` is infinite to take them all. `load` is how many tasks are running. */
  take(now: number, load: number): { task: Task; destination?: Destination } | undefined {
    for (let next = this.#waiting.peek(); next && (next.notBefore as number) <= now; next = this.#waiting.peek()) {
      if (next.slot) this.#withSlots--;
      this.#due.push(this.#waiting.pop() as Task);
    }
    const parked = this.#parking.size > 0 && this.#parking.take(now, false);
    if (parked) return parked;
    this.#closeBatches();
    let queue = this.#nextDue(now);
    while (!queue && this.#loaded && this.#hasRoomForRecord(now)) {
      const { firstIndex, lines, orderKeys } = this.#loaded;
      const line = lines[this.#inSlice];
      if (line !== undefined)
        this.#addRecord(tasksIn(firstIndex + this.#inSlice, line), orderKeys[this.#inSlice] ?? null);
      if (++this.#inSlice >= lines.length) [this.#round, this.#inSlice, this.#loaded] = [this.#round + 1, 0, undefined];
      queue = this.#nextDue(now);
    }
    if (!queue && this.#gatherer) {
      this.#closeBatches();
      queue = this.#nextDue(now);
    }
    if (queue === this.#due && this.#due.needsLoad) return undefined;
    if (queue) return { task: queue.pop() as Task };
    return this.#parking.size > 0 && this.#isSpare(now, load) ? this.#parking.take(now, true) : undefined;
  }

  /** Whether `take` is short of a slice, or of spilled tasks. */
  needsLoad(now: number): boolean {
    return this.#due.needsLoad || (!this.#loaded && this.#round < this.#rounds && this.#hasRoomForRecord(now));
  }

  /** It must come before a load. */
  get needsCommit(): boolean {
    return this.#due.needsCommit;
  }

  load(): Promise<void> {
    return this.#due.needsLoad ? this.#due.load() : this.#loadSlice();
  }

  async #loadSlice(): Promise<void> {
    const round = this.#round;
    const { firstIndex, lines } = (await this.#nextSlice) ?? (await this.#saved.readSlice(round));
    this.#nextSlice = round + 1 < this.#rounds ? this.#saved.readSlice(round + 1).catch(() => undefined) : undefined;
    const orderKeys: (string | null)[] = [];
    if (this.#order)
      for (const [at, line] of lines.entries()) orderKeys.push(await this.#order.keyOf(tasksIn(firstIndex + at, line)));
    this.#loaded = { firstIndex, lines, orderKeys };
  }

  /** Whether any task waits for the gate, in which case there is no room to read pages ahead. */
  get isHeldUp(): boolean {
    return this.#parking.size > 0 || this.#withSlots > 0;
  }

  /** Whether it could fill `concurrency` with tasks other than a few that wait for a retry. */
  get hasOtherWork(): boolean {
    if (this.#round < this.#rounds && !this.#isOrderFull) return true;
    return this.#due.length + this.#parking.size > 0 || this.#waiting.length >= this.#concurrency;
  }

  /** When a task that waits will next be ready. */
  dueAt(now: number, load: number): number {
    const parkedAt = this.#parking.size > 0 ? this.#parking.opensAt(this.#isSpare(now, load)) : NEVER;
    return Math.min(this.#waiting.peek()?.notBefore ?? NEVER, parkedAt);
  }

  /** Whether it has nothing to give until `dueAt`. */
  isIdle(now: number): boolean {
    this.#closeBatches();
    return !this.#nextDue(now) && !(this.#round < this.#rounds && this.#hasRoomForRecord(now));
  }

  get isEmpty(): boolean {
    return (
      this.#waiting.length + this.#due.length + this.#parents.length + this.#parking.size === 0 &&
      this.#gatherer?.isEmpty !== false &&
      this.#round >= this.#rounds
    );
  }

  /** As it is at this instant. `spill` moves what is large to work files, and gives the changes to `toDo`. */
  snapshot(inFlight: Task[]): { toDo: ToDo; spill(): Promise<Partial<ToDo>> } {
    const [storeDue, storeOrder] = [this.#due.spill(), this.#order?.save()];
    const tasks = inFlight.concat(
      this.#due.unspilled,
      this.#parents.data,
      this.#waiting.data,
      this.#parking.all,
      this.#order?.held ?? [],
      this.#gatherer?.held ?? [],
    );
    const saved = this.#saved.save(tasks, this.#round);
    const round = this.#round;
    return {
      toDo: { round, inSlice: this.#inSlice, ...saved },
      spill: async () => ({
        spills: await storeDue(),
        order: storeOrder && (await storeOrder()),
        ...(await this.#seenFile.shorten(await this.#saved.withoutRecords(saved.positions, round))),
      }),
    };
  }
}
