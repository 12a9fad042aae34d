// What a lane has learned of the origins that it calls, and how its requests in flight are shared among them.

import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Ledger } from '../../core/ports.ts';
import { shownTime } from '../../core/units.ts';
import type { PreparedRequest } from '../../pipeline/stages.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { Breaker, type BreakerState } from './breaker.ts';
import { Limiter, type LimiterState } from './limiter/limiter.ts';
import { type Pacing, pacingBy, type SharedLimiters } from './limiter/pacing.ts';
import { LoginPace } from './login-pace.ts';
import { PaceSearch } from './pace/pace-search.ts';
import { SharedPace } from './pace/shared-pace.ts';

const MOST_KEPT = 2000;
/** They are stored in the ledger item. */
const MOST_SAVED = 20;
/** An origin counts as having work until this many tasks have gone elsewhere. */
const RECENT_TASKS = 256;
const TASKS_IN_MEAN = 8;
/** A short queue keeps the limiter busy. In a long one, a request's signature or token would go stale, and a crash would leave its POSTs in doubt. */
const QUEUE = { leastTasks: 2, aloneMs: 1000, amongOthersMs: 100 };

export interface Origin {
  /** Its host, with any secret masked. */
  readonly shown: string;
  readonly savedAs: string;
  readonly breaker: Breaker;
  /** The tasks that are headed there, in flight or about to be. */
  tasks: number;
  /** The number of the latest, among all the lane's. */
  latest: number;
  /** Its latest answer came soon, so the places that it takes are soon free again. */
  isQuick: boolean;
}

/** An origin and a rate key, which is what an API's limits apply to. If those differ by endpoint, it is one endpoint. */
export interface Destination extends Pacing {
  readonly key: string;
  readonly origin: Origin;
  tasks: number;
  /** When the latest long wait ends that a 429 has named. It is only for `describe`. */
  heldUntil?: number;
}

export interface DestinationsState {
  breakers: Record<string, BreakerState>;
  /** `onlyFor` is an endpoint, if the others have limiters of their own. */
  limiters: Record<string, LimiterState & { onlyFor?: string }>;
}

/** A host may come from a secret. */
const savedAs = (name: string): string => hash('sha256', name, 'base64url').slice(0, 10);

const LOGIN = 'the token server';

const originOf = (name: string, shown: string, state: BreakerState | undefined): Origin => ({
  shown,
  savedAs: savedAs(name),
  breaker: new Breaker(name, state),
  tasks: 0,
  latest: 0,
  isQuick: false,
});

/** By ledger, which stands for the process, and then by lane. */
const kept = new WeakMap<Ledger, LRUCache<string, Destinations>>();

export class Destinations {
  /** Those that other runs in this process use too. */
  shared: SharedLimiters | undefined;
  /** Records that have not been read yet may go to other origins. */
  expectsOthers = false;
  /** They call the same origins, each with limiters of its own. */
  hasOtherLanes = false;
  /** Whether the lane has a task, or input, that it could start in place of one that is refused. */
  hasOtherWork = (): boolean => true;
  /** Whether it has any task or input at all that is not running. */
  hasWaitingWork = (): boolean => true;
  /** Stands for wherever tokens come from, once one could not be had. Tasks only wait for it, and never enter it. */
  login: Destination | undefined;
  readonly #concurrency: number;
  readonly #saved: DestinationsState | undefined;
  readonly #origins = new LRUCache<string, Origin>({ max: MOST_KEPT });
  readonly #destinations = new LRUCache<string, Destination>({ max: MOST_KEPT });
  readonly #loginPaces = new LRUCache<string, LoginPace>({ max: MOST_KEPT });
  readonly #withWork = new Set<Origin>();
  /** The one that was added last. */
  #latest: Destination | undefined;
  /** The mean time that a task takes to get as far as the queue, as for a token or a commit. */
  #readyMs = 0;
  #entered = 0;
  #lastSaved = '';
  #keep: (() => void) | undefined;

  constructor(concurrency: number, saved: DestinationsState | undefined) {
    this.#concurrency = concurrency;
    // Stored JSON keeps a long number exact, as an object. These must be plain numbers.
    this.#saved = saved && JSON.parse(JSON.stringify(saved));
    if (saved?.breakers[savedAs(LOGIN)]?.outage) this.openLogin();
  }

  openLogin(): Destination {
    if (this.login) return this.login;
    const { breakers } = this.save();
    // An API that has answered was sent a token.
    const hasAnswered = Object.values(breakers).find((each) => each.hasAnswered)?.hasAnswered;
    const origin = originOf(LOGIN, LOGIN, { hasAnswered, ...breakers[savedAs(LOGIN)] });
    this.login = { key: LOGIN, origin, tasks: 0, ...pacingBy(new Limiter()) };
    return this.login;
  }

  loginPaceOf(server: string): LoginPace {
    const name = savedAs(`${LOGIN} ${server}`);
    const pace = this.#loginPaces.get(name) ?? new LoginPace(this.#newLimiter(this.#saved?.limiters[name]));
    this.#loginPaces.set(name, pace);
    return pace;
  }

  /** A limiter knows more than it saves. So a lane that comes back to the same process goes on with the one that it had. */
  static resume(ledger: Ledger, lane: string, concurrency: number, saved: DestinationsState | undefined): Destinations {
    const lanes = kept.get(ledger) ?? new LRUCache<string, Destinations>({ max: 32 });
    const earlier = lanes.get(lane);
    const destinations =
      earlier && earlier.#lastSaved === JSON.stringify(saved) ? earlier : new Destinations(concurrency, saved);
    kept.set(ledger, lanes);
    // Two workers must never share one, so it is handed back only by `suspend`.
    lanes.delete(lane);
    destinations.#keep = () => void lanes.set(lane, destinations);
    return destinations;
  }

  /** Call it when the lane lets go, with nothing in flight. */
  suspend(): void {
    this.#lastSaved = JSON.stringify(this.save());
    this.#keep?.();
  }

  of({ holdKey, redactor }: PreparedRequest, endpoint: string): Destination {
    const whole = this.#destinations.get(holdKey) ?? this.#add(holdKey, this.#originOf(holdKey, redactor));
    if (whole.endpoints.sharesLimiter(endpoint)) return whole;
    const key = `${holdKey}\n${endpoint}`;
    return this.#destinations.get(key) ?? this.#add(key, whole.origin);
  }

  #originOf(holdKey: string, redactor: Redactor): Origin {
    const name = holdKey.slice(0, holdKey.indexOf(' '));
    const origin =
      this.#origins.get(name) ??
      originOf(name, redactor.mask(name).replace(/^\w+:\/\//, ''), this.#saved?.breakers[savedAs(name)]);
    this.#origins.set(name, origin);
    return origin;
  }

  #newLimiter(saved: LimiterState | undefined): Limiter {
    return new Limiter(saved, this.hasOtherLanes ? SharedPace : PaceSearch);
  }

  #add(key: string, origin: Origin): Destination {
    const saved = this.#saved?.limiters[savedAs(key)];
    const pacing = this.shared?.get(key) ?? pacingBy(this.#newLimiter(saved), saved?.onlyFor);
    if (this.shared && this.shared.size < MOST_KEPT) this.shared.set(key, pacing);
    const destination = { key, origin, tasks: 0, ...pacing };
    this.#destinations.set(key, destination);
    this.#latest = destination;
    return destination;
  }

  get areSeveral(): boolean {
    return this.#withWork.size > 1;
  }

  get mayBeSeveral(): boolean {
    return this.expectsOthers || this.#destinations.size > 1;
  }

  /** Whether reading further into the input may turn up a task that can go now. */
  get isWorthLookingAhead(): boolean {
    const [only] = this.#withWork;
    return (
      this.#withWork.size > 1 ||
      only?.breaker.state.outage !== undefined ||
      (this.expectsOthers && only?.isQuick === false) ||
      this.#destinations.size > this.#origins.size
    );
  }

  /** How many more tasks are worth starting. With several destinations, a task must start to show where it goes, and `isFull` decides. */
  get room(): number {
    const only = this.mayBeSeveral ? undefined : this.#latest;
    if (!only?.limiter.gapMs) return Infinity;
    const { gapMs, inFlight } = only.limiter;
    return Math.max(QUEUE.leastTasks, (QUEUE.aloneMs + this.#readyMs) / gapMs) + inFlight - only.tasks;
  }

  noteReady(ms: number): void {
    this.#readyMs += (ms - this.#readyMs) / TASKS_IN_MEAN;
  }

  isFull({ tasks, limiter, queue }: Destination): boolean {
    // Requests that wait for a slow rate would take the places of those that can go.
    // The queue may be full of another run's, but only a task of this lane wakes it by ending.
    const isQueueLong =
      queue.length >= QUEUE.leastTasks &&
      queue.length * limiter.gapMs > Math.max(QUEUE.amongOthersMs, limiter.latencyMs);
    return tasks >= 2 * limiter.limit || (isQueueLong && tasks > 0 && this.#destinations.size > 1);
  }

  /**
   * A request can't be called back. So an origin that may be slow leaves room for another, until the lane has looked
   * ahead and found none. A page that is read ahead (`isEarly`) goes only once there is nothing else to start.
   */
  hasItsShare({ origin }: Destination, isEarly = false): boolean {
    if (isEarly && !this.hasWaitingWork() && [...this.#withWork].every((each) => each === origin || each.tasks === 0))
      return false;
    const known = this.#withWork.size + Number(!this.#withWork.has(origin));
    const sharers = known === 1 && this.expectsOthers && !origin.isQuick && !isEarly ? 2 : known;
    return sharers > 1 && origin.tasks >= Math.max(1, Math.floor(this.#concurrency / sharers));
  }

  enter(destination: Destination): void {
    const { origin } = destination;
    destination.tasks++;
    origin.tasks++;
    origin.latest = ++this.#entered;
    this.#withWork.add(origin);
    if (this.#entered % 16 > 0) return;
    for (const each of this.#withWork)
      if (each.tasks === 0 && this.#entered - each.latest > RECENT_TASKS) this.#withWork.delete(each);
  }

  leave(destination: Destination): void {
    destination.tasks--;
    destination.origin.tasks--;
  }

  /** Why the run is slower than `concurrency` allows, if that is down to an API. */
  describe(now: number): string | undefined {
    for (const { origin, limiter, heldUntil = 0 } of this.#recent()) {
      const host = origin.shown;
      if (origin.breaker.isDeclared) return `waiting out an outage of ${host}`;
      const limit = heldUntil > now ? `asked for a wait until ${shownTime(heldUntil, now)}` : limiter.describe(now);
      if (limit) return `${host} ${limit}`;
    }
    return undefined;
  }

  save(): DestinationsState {
    const earlier = this.#destinations.size === 0 ? this.#saved : undefined;
    const state: DestinationsState = { breakers: { ...earlier?.breakers }, limiters: { ...earlier?.limiters } };
    for (const { key, origin, limiter, endpoints } of this.#recent()) {
      state.breakers[origin.savedAs] = { ...origin.breaker.state };
      const [learned, onlyFor] = [limiter.save(), endpoints.owner];
      if (learned || onlyFor) state.limiters[savedAs(key)] = { ...learned, onlyFor };
    }
    for (const [name, { limiter }] of [...this.#loginPaces.entries()].slice(0, MOST_SAVED)) {
      const learned = limiter.save();
      if (learned) state.limiters[name] = learned;
    }
    return state;
  }

  #recent(): Destination[] {
    const recent = this.login ? [this.login] : [];
    for (const destination of this.#destinations.values()) if (recent.push(destination) === MOST_SAVED) break;
    return recent;
  }
}
