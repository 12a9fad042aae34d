// Lets a request through to its destination, as far as the origin's share, its breaker and its limiter allow,
// and tells those what came of it.

import type { Clock } from '../../core/ports.ts';
import { SECOND } from '../../core/units.ts';
import type { Job } from '../../job/index.ts';
import type {
  Answered,
  DeniedPermit,
  LaterPermit,
  Permit,
  Pushback,
  Unanswered,
  Unsent,
} from '../../pipeline/stages.ts';
import { placeOf, type Task } from '../../pipeline/task.ts';
import { LONGEST_WAIT } from '../../response/rate-limit/named-wait.ts';
import { quotasIn } from '../../response/rate-limit/quota-headers.ts';
import { NEVER } from '../lane/waker.ts';
import { LONGEST_IDLE_MS } from '../lease/lease.ts';
import type { Run } from '../run.ts';
import type { Destination, Destinations } from './destinations.ts';
import type { RefusedRequest, RepeatRoom } from './limiter/repeat-room.ts';
import { LONGEST_WINDOW_MS } from './limiter/streak.ts';
import { isLoginLimitOverBy } from './login-pace.ts';
import type { Stamp } from './pace/stamps.ts';
import { later, type Ticket, type Waits } from './ticket.ts';

const QUICK_MS = 1000;
const SHORTEST_OUTAGE_MS = 1000;
/** With the default `retry.delay` that outlasts a minute's window. A job that retries sooner also gives up sooner. */
const DELAYS_FOR_WINDOW = LONGEST_WINDOW_MS / SECOND;

export class Admission {
  readonly #destinations: Destinations;
  readonly #clock: Clock;
  readonly #waits: Waits;
  readonly #run: Run;

  constructor(destinations: Destinations, run: Run, waits: Waits) {
    this.#run = run;
    this.#destinations = destinations;
    this.#clock = run.runtime.clock;
    this.#waits = waits;
  }

  reserve(ticket: Ticket, destination: Destination): void {
    if (destination === this.#destinations.login) return;
    ticket.destination = destination;
    this.#destinations.enter(destination);
  }

  leave(ticket: Ticket): void {
    const { destination, stamp, isProbe } = ticket;
    if (!destination) return;
    if (stamp) {
      destination.limiter.cancel(stamp);
      destination.repeatRoom.noteRoom();
    }
    destination.origin.breaker.end(stamp !== undefined, isProbe);
    this.#destinations.leave(destination);
    ticket.destination = ticket.stamp = undefined;
    ticket.isProbe = false;
    destination.queue[0]?.look();
  }

  #park(ticket: Ticket, destination: Destination): LaterPermit {
    ticket.waitsFor = destination;
    return later({});
  }

  askBreaker(ticket: Ticket, destination: Destination, retry: Job['retry']): Permit | undefined {
    const { breaker } = destination.origin;
    if (ticket.isProbe || !breaker.state.outage) return undefined;
    const admission = ticket.isEarly ? 'wait' : breaker.admit(retry, this.#clock.now());
    ticket.isProbe = admission === 'probe';
    if (typeof admission !== 'string') return { kind: 'denied', cause: admission };
    return admission === 'wait' ? this.#park(ticket, destination) : undefined;
  }

  /** Tasks that start together share one token request, which is then the probe. Undefined unless there is an outage or overload. */
  withoutToken(ticket: Ticket, unsent: Unsent, retry: Job['retry']): LaterPermit | DeniedPermit | undefined {
    const login = this.#destinations.openLogin();
    const { breaker } = login.origin;
    const now = this.#clock.now();
    if (breaker.note(unsent, retry, breaker.isDeclared, now)) return this.#park(ticket, login);
    const { failure } = unsent;
    if (retry.isExact) return undefined;
    if (breaker.isDeclared) return { kind: 'denied', cause: failure };
    if (!isLoginLimitOverBy(failure, now + retry.outage) || !failure.isExcused) return undefined;
    return later({ notBefore: failure.retryAt });
  }

  enter(ticket: Ticket, destination: Destination, retry: Job['retry']): Permit | undefined {
    const notBefore = ticket.task.firstTriedAt ? destination.limiter.repeatsWaitUntil(this.#clock.now()) : 0;
    if (notBefore > 0) return later({ notBefore, slot: undefined });
    if (ticket.destination !== destination) {
      this.leave(ticket);
      if (this.#destinations.isFull(destination) || this.#destinations.hasItsShare(destination, ticket.isEarly))
        return this.#park(ticket, destination);
      this.reserve(ticket, destination);
    }
    return this.askBreaker(ticket, destination, retry);
  }

  /** Several runs may share a limiter, so this and a record's name hold the run's id. */
  endpointOf({ ancestors }: Task): string {
    return ancestors ? `${this.#run.id}/${ancestors.length}` : this.#run.id;
  }

  #recordOf(task: Task): string {
    return [this.#run.id, ...placeOf(task)].join('/');
  }

  /** With other work to take its place, more records would be refused, and the limiter would see to it. */
  #crowdedOut({ task }: Ticket, { repeatRoom }: Destination): RefusedRequest | undefined {
    if (!task.firstTriedAt || this.#destinations.hasOtherWork()) return undefined;
    return repeatRoom.crowdedOut(this.#recordOf(task));
  }

  /** False if the wait was cut short. */
  #makeRoom(ticket: Ticket, room: RepeatRoom, refused: RefusedRequest, retry: Job['retry']): Promise<boolean> {
    const { retries, firstTriedAt = 0 } = ticket.task;
    const leftMs = Math.min(firstTriedAt + (retry.timeout ?? NEVER), this.#run.deadline) - this.#clock.now();
    const repeat = { retries, isLastTry: retries >= retry.max, leftMs };
    return this.#waits.for(ticket, (done) => room.make(refused, repeat, this.#clock, done));
  }

  /** Waits until it is first in the queue and the limiter is ready. Call `leaveQueue` after it. */
  async queue(ticket: Ticket, destination: Destination, retry: Job['retry']): Promise<LaterPermit | undefined> {
    const clock = this.#clock;
    const { queue, limiter, repeatRoom } = destination;
    const refused = this.#crowdedOut(ticket, destination);
    if (refused && refused.readyAt === undefined && !(await this.#makeRoom(ticket, repeatRoom, refused, retry)))
      return later({});
    const place = { ticket, look: (): void => {}, isLetGo: false };
    // One that has been let go doesn't count as in flight yet, so another that went ahead of it would find room too.
    if (refused) queue.splice(Number(queue[0]?.isLetGo ?? 0), 0, place);
    else queue.push(place);
    for (;;) {
      const now = clock.now();
      const readyAt =
        queue[0] === place ? Math.max(limiter.readyAt(now), refused?.readyAt ?? repeatRoom.keptUntil) : NEVER;
      place.isLetGo = readyAt <= now;
      if (place.isLetGo) return undefined;
      if (readyAt < NEVER && readyAt - now > LONGEST_IDLE_MS)
        return later({ notBefore: Math.floor(readyAt), slot: undefined });
      const isOver = await this.#waits.for(ticket, (done) => {
        const cancel = readyAt < NEVER ? clock.after(readyAt - now, done) : () => {};
        place.look = () => {
          cancel();
          done();
        };
        return cancel;
      });
      if (!isOver) return later({});
    }
  }

  leaveQueue(ticket: Ticket, { queue, limiter, repeatRoom }: Destination): void {
    const at = queue.findIndex((place) => place.ticket === ticket);
    if (at >= 0) queue.splice(at, 1);
    // It didn't use the room, and no answer is to come that would let the next repeat go.
    if (limiter.inFlight === 0) repeatRoom.noteRoom();
    queue[0]?.look();
  }

  mustQueue(ticket: Ticket, destination: Destination): boolean {
    const { queue, limiter, repeatRoom } = destination;
    const now = this.#clock.now();
    if (queue.length > 0 || limiter.readyAt(now) > now || repeatRoom.keptUntil > now) return true;
    return this.#crowdedOut(ticket, destination) !== undefined;
  }

  /** Counts the request as in flight. */
  send(ticket: Ticket, { limiter, repeatRoom, endpoints, origin }: Destination): void {
    const { task } = ticket;
    const now = this.#clock.now();
    ticket.stamp = limiter.send(now, task.firstTriedAt !== undefined, this.endpointOf(task));
    repeatRoom.noteSent(ticket.stamp.isRepeat ? this.#recordOf(task) : '', now);
    endpoints.noteSent(ticket.stamp);
    if (endpoints.areUntried) limiter.doubtPace();
    origin.breaker.begin(ticket.isProbe);
  }

  /** Gives whether overload or an outage explains its failure, which then uses up no retry. */
  answer(
    ticket: Ticket,
    { limiter, repeatRoom, endpoints, origin }: Destination,
    retry: Job['retry'],
    exchange: Answered | Unanswered,
    { isRateLimited, waitMs = 0, isRetried }: Pushback,
  ): boolean {
    const {
      reply,
      attempt: { task },
    } = exchange;
    const { isProbe } = ticket;
    const stamp = ticket.stamp as Stamp;
    const { breaker } = origin;
    origin.isQuick = exchange.elapsedMs < QUICK_MS;
    const now = this.#clock.now();
    const isRefused = isRateLimited || reply?.status === 503;
    const isDown = !reply || reply.status >= 502;
    const hasFailed = isDown || reply.status === 500 || isRetried;
    // A burst of 503s that is over by the first probe was load.
    const wasOutage = isProbe && (isDown || now - (breaker.state.outage?.since ?? now) > SHORTEST_OUTAGE_MS);
    if (wasOutage && !isRateLimited) limiter.forgetOutage(now);
    const record = isRefused || hasFailed || stamp.isRepeat ? this.#recordOf(task) : '';
    const quotas = reply ? quotasIn(reply.headers, now, exchange.sentAt) : [];
    if (isRefused) endpoints.noteRefusal(stamp, record);
    if (isRefused || hasFailed) endpoints.noteFailure(stamp, record);
    else endpoints.noteAccepted(stamp, reply, quotas);
    // An outage's 503s say nothing of the load that the API takes when it is up, nor does a refusal that no run waits out.
    const failure = isProbe ? 'down' : isRefused ? 'refused' : 'failed';
    const refusal = waitMs < LONGEST_WAIT ? 'refused' : 'down';
    const isOverload = limiter.answer(stamp, now, {
      kind: isRateLimited ? refusal : hasFailed ? failure : 'accepted',
      record,
      waitMs,
      hasTimedOut: exchange.failure?.kind === 'timeout',
      isExact: retry.isExact,
      mostWaitMs: Math.min(DELAYS_FOR_WINDOW * retry.delay, retry.timeout ?? NEVER),
      quotas: endpoints.sharesLimiter(stamp.endpoint) ? quotas : [],
    });
    if (isRefused) repeatRoom.noteRefusal(record, now, waitMs);
    else repeatRoom.noteRoom();
    breaker.end(true, isProbe);
    [ticket.stamp, ticket.isProbe] = [undefined, false];
    const isOutage = breaker.note(exchange, retry, isProbe, now);
    return !retry.isExact && (isOutage || (isOverload && (task.excused ?? 0) < limiter.mostExcused(now)));
  }
}
