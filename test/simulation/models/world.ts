// One run, from the producer's message until nothing more can happen, and what was seen on the way.
import type { Notice } from '../../../shared/contracts/messages.ts';
import type { RunRequest } from '../../../shared/engine/request.ts';
import type { Engine } from '../engine.ts';
import type { Scenario } from '../jobs.ts';
import { PATHS } from '../paths.ts';
import type { Random } from '../random.ts';
import { Api } from './api.ts';
import type { Conditions, Fault, sizesFrom } from './faults.ts';
import { invoke } from './lambda.ts';
import { runtimeOf } from './runtime.ts';
import { Sqs } from './sqs.ts';
import type { Storage } from './storage.ts';
import type { VirtualClock } from './virtual-clock.ts';
import { Worker } from './worker.ts';

const MOST_CALLS = 50_000;

export interface Setting {
  engine: Engine;
  scenario: Scenario;
  sizes: ReturnType<typeof sizesFrom>;
  conditions: Conditions;
  random: Random;
  clock: VirtualClock;
  storage: Storage;
  /** Gathers the faults and paths that came up. */
  seen: Set<string>;
  isLaterRun: boolean;
  /** What earlier runs did. A write that was only `tried` may be sent again, or be in doubt, as when a worker died. */
  writes: Map<string, 'finished' | 'begun' | 'tried'>;
  /** One fault, at the port call with this number. */
  planted?: { call: number; fault: Fault };
  trace?: (line: string) => void;
}

export interface World extends Setting {}
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the constructor copies the setting in.
export class World {
  readonly api = new Api(this);
  readonly sqs: Sqs;
  readonly notices: Notice[] = [];
  /** Each text that summary.json has had. */
  readonly summaries = new Set<string>();
  readonly writers = new Map<string, { worker: Worker; isAfterSummary: boolean }>();
  /** Those with a write that an earlier run had only begun. */
  readonly recordsInDoubt = new Set<number>();
  violation: string | undefined;
  troubledWorkers = 0;
  portCalls = 0;
  /** When a stop from outside was first tried, and when it was confirmed. */
  stop: { askedAt?: number; confirmedAt?: number } = {};
  /** The run's files as they were when its caller first heard. */
  filesAtNotice: Map<string, Buffer> | undefined;
  #faults = 0;
  #workers = 0;

  constructor(setting: Setting) {
    Object.assign(this, setting);
    this.sqs = new Sqs(this, (message) => invoke(this, message));
  }

  async run(request: RunRequest) {
    this.sqs.send(request, 0);
    const { stopAfterMs } = this.scenario;
    if (stopAfterMs && !this.isLaterRun) this.clock.after(stopAfterMs, () => this.#askToStop(request.id));
    await this.clock.run(() => this.violation !== undefined);
  }

  async #askToStop(run: string) {
    this.stop.askedAt = this.clock.now();
    const isStopping = await this.engine.stopRun(runtimeOf(this, this.newWorker()), run).catch(() => false);
    if (isStopping) this.stop.confirmedAt = this.clock.now();
  }

  newWorker() {
    return new Worker(this, `w${++this.#workers}`);
  }

  violate(what: string) {
    this.violation ??= what;
  }

  saw(what: string) {
    this.seen.add(what);
  }

  faultFor(call: string): Fault | undefined {
    const { random, planted } = this;
    const { faults, faultyCalls, faultShare, faultBudget, brokenCalls } = this.conditions;
    if (++this.portCalls > MOST_CALLS) this.violate('the run does not end');
    if (planted?.call === this.portCalls) return planted.fault;
    if (brokenCalls?.test(call)) return random.pick('throttle', 'throttle', 'kill before');
    if (this.#faults >= faultBudget || !random.chance(faultShare) || !faultyCalls.test(call)) return undefined;
    this.#faults++;
    const fault = random.pick(...faults);
    if (fault) this.saw(fault);
    return fault;
  }

  noteWrite(worker: Worker, text: string) {
    worker.hasWrittenLedger = true;
    worker.hasEndedRun ||= /"name":"ended"/.test(text);
    worker.followsShortLease ||= /"shortLeases"/.test(text);
    this.trace?.(`  ${text}`);
    for (const [path, signs] of PATHS)
      if (!this.seen.has(path) && signs.every((sign) => sign.test(text))) this.saw(path);
  }

  /** A lane's state is in a blob if it is too large for its item. */
  noteRead(worker: Worker, bytes: Buffer) {
    worker.followsShortLease ||= bytes.includes('shortLeases');
  }

  notePut(worker: Worker, location: string, bytes: Buffer) {
    if (location.endsWith('summary.json')) this.summaries.add(bytes.toString());
    this.writers.set(location, { worker, isAfterSummary: this.summaries.size > 0 || this.notices.length > 0 });
  }

  noteNotice(notice: Notice) {
    this.notices.push(JSON.parse(JSON.stringify(notice)));
    this.filesAtNotice ??= new Map(this.storage.files);
  }
}
