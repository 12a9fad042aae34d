// The requests that wait for a lane's next commit to log their intent. Each commit is paid for, so they wait for
// one another, but only for a small part of the time that a request takes: their places are idle meanwhile.
import type { Clock } from '../../core/ports.ts';
import type { Ticket } from '../gate/ticket.ts';
import type { Sizes } from '../sizes.ts';
import { NEVER } from './waker.ts';

/** The group's mean wait, as a share of the mean time from a commit to an answer. */
const WAIT_SHARE = 1 / 8;
/** That mean follows about this many of the latest answers. */
const ANSWERS_IN_MEAN = 64;

interface Member {
  ticket: Ticket;
  needsLog: boolean;
  joinedAt: number;
  letGo(): void;
}

export class CommitGroup {
  #members: Member[] = [];
  #answers = 0;
  #meanAnswerMs = 0;
  readonly #clock: Clock;
  readonly #sizes: Sizes;

  constructor(clock: Clock, sizes: Sizes) {
    this.#clock = clock;
    this.#sizes = sizes;
  }

  get size(): number {
    return this.#members.length;
  }

  /** When it has waited long enough for others. */
  get dueAt(): number {
    const [first] = this.#members;
    if (!first) return NEVER;
    const { leastGroupMs, mostGroupMs } = this.#sizes;
    const meanLateness = this.#members.reduce((sum, { joinedAt }) => sum + joinedAt - first.joinedAt, 0) / this.size;
    const waitMs = this.#answers > 0 ? meanLateness + WAIT_SHARE * this.#meanAnswerMs : mostGroupMs;
    return first.joinedAt + Math.min(mostGroupMs, Math.max(leastGroupMs, waitMs));
  }

  /** Gives the function with which it leaves again. */
  join(ticket: Ticket, needsLog: boolean, letGo: () => void): () => void {
    this.#members.push({ ticket, needsLog, joinedAt: this.#clock.now(), letGo });
    return () => {
      this.#members = this.#members.filter((each) => each.ticket !== ticket);
    };
  }

  /** Marks its requests as logged, and empties it. Call the function that it gives once that commit is made. */
  beginCommit(): () => void {
    const members = this.#members.splice(0);
    for (const { ticket, needsLog } of members) if (needsLog) ticket.loggedAt ??= this.#clock.now();
    return () => {
      for (const { letGo } of members) letGo();
    };
  }

  /** For a request that was let go at `committedAt`. */
  noteAnswer(committedAt: number): void {
    this.#answers = Math.min(ANSWERS_IN_MEAN, this.#answers + 1);
    this.#meanAnswerMs += (this.#clock.now() - committedAt - this.#meanAnswerMs) / this.#answers;
  }
}
