// Many single messages for one job, handled in batches by a few warm workers, in virtual time.
import { startRun, wakeRun } from '../../../shared/engine/index.ts';
import { parseJob } from '../../../shared/job/index.ts';
import { memoryLedger, memoryPace, memoryRuntime } from '../../engine/memory-runtime.ts';
import { VirtualClock } from '../models/virtual-clock.ts';
import { randomFrom } from '../random.ts';

const INVOCATION_MS = 890_000;
/** Ends traffic that would never end. */
const MOST_MESSAGES = 5000;

export interface Request {
  path: string;
  /** From the start. */
  at: number;
  endedAt: number;
}

export interface Conditions {
  seed?: number;
  workers?: number;
  batch?: number;
  /** The most that a trip to or from the ledger takes. */
  portMs?: number;
  /** How late the queue delivers. */
  lagMs?: number;
  answerMs?: number;
  answer?(number: number): { status: number; headers?: object } | undefined;
}

export class Traffic {
  readonly clock = new VirtualClock();
  readonly ledger = memoryLedger();
  readonly requests: Request[] = [];
  readonly notices: any[] = [];
  readonly calls = { read: 0, write: 0, reserve: 0, send: 0 };
  /** Workers take no messages until then. */
  busyUntil = 0;
  readonly workers: { runtime: any; isBusy: boolean; isDead: boolean }[] = [];
  readonly #start = this.clock.now();
  readonly #conditions: Conditions;
  readonly #random;
  readonly #ready: { id: string; body: any }[] = [];
  readonly #shared = memoryRuntime().runtime;
  readonly #pace = memoryPace();
  #sent = 0;

  constructor(conditions: Conditions = {}) {
    this.#conditions = conditions;
    this.#random = randomFrom(conditions.seed ?? 1, 'traffic');
    for (let count = 0; count < (conditions.workers ?? 4); count++) this.#addWorker();
  }

  get now() {
    return this.clock.now() - this.#start;
  }

  /** Sends `count` messages, from `at`, each with `records` records. */
  produce(definition: object, count: number, { at = 0, everyMs = 0, records = 1 } = {}) {
    const job = parseJob({ request: { url: 'https://api.example.com/', method: 'POST' }, ...definition });
    for (let number = 0; number < count; number++) {
      const id = `${job.name}-${this.#sent}`;
      const body = { id, job, source: { records: Array(records).fill({}) }, folder: `${id}/`, isNoticeEnough: true };
      this.#send(body, at + number * everyMs);
    }
  }

  async run() {
    await this.clock.run(() => this.#sent > MOST_MESSAGES);
    return this;
  }

  #send(body: any, delayMs: number, id = `m${++this.#sent}`) {
    this.clock.after(delayMs + this.#random.between(1, 20) + (this.#conditions.lagMs ?? 0), () => {
      this.#ready.push({ id, body });
      this.#poll();
    });
  }

  #poll() {
    if (this.now < this.busyUntil) return void this.clock.after(this.busyUntil - this.now, () => this.#poll());
    for (const worker of this.workers)
      if (!worker.isBusy && !worker.isDead && this.#ready.length > 0) this.#invoke(worker);
  }

  async #invoke(worker: Traffic['workers'][number]) {
    worker.isBusy = true;
    const endsAt = this.clock.now() + INVOCATION_MS;
    const handle = async ({ id, body }) => {
      const delivery = { id, endsAt, leaseUntil: endsAt };
      const handled = await (body.wakeUp ? wakeRun : startRun)(worker.runtime, body, delivery);
      if (!handled.acknowledge) this.#send(body, handled.retryAt - this.clock.now(), id);
    };
    await Promise.all(this.#ready.splice(0, this.#conditions.batch ?? 10).map(handle));
    worker.isBusy = false;
    this.#poll();
  }

  #addWorker() {
    const { portMs = 5, answerMs = 50, answer } = this.#conditions;
    const worker = { runtime: undefined as any, isBusy: false, isDead: false };
    const after = (ms: number, callback: () => void) => this.clock.after(ms, () => worker.isDead || callback());
    const sleep = (ms: number) => new Promise<void>((resolve) => after(ms, resolve));
    const port =
      (name: keyof Traffic['calls'], effect) =>
      async (...given) => {
        this.calls[name]++;
        await sleep(this.#random.between(portMs / 2, portMs));
        const result = await effect(...given);
        await sleep(this.#random.between(portMs / 2, portMs));
        return result;
      };
    const send = (wakeUps, delayMs) => {
      for (const wakeUp of wakeUps) this.#send(wakeUp, Math.min(Math.ceil(delayMs / 1000), 900) * 1000);
    };
    worker.runtime = {
      ...this.#shared,
      ledger: { read: port('read', this.ledger.read), write: port('write', this.ledger.write) },
      pace: { reserve: port('reserve', this.#pace.reserve) },
      queue: { send: port('send', send) },
      notifier: { notify: async (notice) => void this.notices.push(notice) },
      clock: { now: this.clock.now, after },
      sendHop: async ({ url }) => {
        const { status = 200, headers = {} } = answer?.(this.requests.length) ?? {};
        this.requests.push({ path: url.pathname, at: this.now, endedAt: this.now + answerMs });
        await sleep(answerMs);
        return { status, statusText: '', headers, body: (async function* () {})() };
      },
    };
    this.workers.push(worker);
  }
}
