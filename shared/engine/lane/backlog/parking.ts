// The tasks that wait for room at their destination, or for it to come back up.

import { type Task, triesOf } from '../../../pipeline/task.ts';
import type { Destination } from '../../gate/destinations.ts';
import type { LaneGate } from '../../gate/gate.ts';
import { NEVER } from '../waker.ts';

/** Its multiples spread evenly over a list. */
const GOLDEN_RATIO = 0.618;

const USUAL_TRIES = 4;

/**
 * Every other probe is a record from anywhere in the list, or a stretch of bad records would pass for an outage.
 * The rest give a record its usual tries, for an API that fails each record at first.
 */
function probeIn(tasks: Task[], probes: number): number {
  const tries = tasks.map((task) => triesOf(task) % USUAL_TRIES);
  return probes % 2 === 0
    ? tries.indexOf(Math.max(...tries))
    : Math.floor(((probes * GOLDEN_RATIO) % 1) * tasks.length);
}

function nextIn(tasks: Task[], { origin, limiter }: Destination): number {
  const { outage } = origin.breaker.state;
  if (outage) return probeIn(tasks, outage.probes);
  const repeat = limiter.wantsRepeat ? tasks.findIndex(({ firstTriedAt }) => firstTriedAt) : -1;
  return Math.max(0, repeat);
}

export interface Unparked {
  task: Task;
  destination: Destination;
}

export class Parking {
  size = 0;
  readonly #tasks = new Map<Destination, Task[]>();
  readonly #gate: LaneGate;

  constructor(gate: LaneGate) {
    this.#gate = gate;
  }

  add(task: Task, destination: Destination): void {
    const tasks = this.#tasks.get(destination) ?? [];
    this.#tasks.set(destination, tasks);
    tasks.push(task);
    this.size++;
  }

  /** `now` is infinite to take them all. `isSpare`: an origin may go beyond its share. */
  take(now: number, isSpare: boolean): Unparked | undefined {
    for (const [destination, tasks] of this.#tasks) {
      if (this.#gate.opensAt(destination, isSpare) > now) continue;
      const [task] = tasks.splice(nextIn(tasks, destination), 1) as [Task];
      // It goes to the back, so that destinations take turns.
      this.#tasks.delete(destination);
      if (tasks.length > 0) this.#tasks.set(destination, tasks);
      this.size--;
      return { task, destination };
    }
    return undefined;
  }

  /** When the next may be taken, unless an answer must come first. */
  opensAt(isSpare: boolean): number {
    let at = NEVER;
    for (const destination of this.#tasks.keys()) at = Math.min(at, this.#gate.opensAt(destination, isSpare));
    return at;
  }

  get all(): Task[] {
    return [...this.#tasks.values()].flat();
  }
}
