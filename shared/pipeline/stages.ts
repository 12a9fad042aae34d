// What each stage of `execute` gives to the next.

import type { RecordError } from '../core/errors.ts';
import type { Json } from '../core/json.ts';
import type { Scope } from '../expression/expression.ts';
import type { Pager } from '../paging/index.ts';
import type { Credential } from '../request/credentials.ts';
import type { HttpRequest } from '../request/request.ts';
import type { Room } from '../response/body-budget.ts';
import type { Decoded } from '../response/formats/decoder.ts';
import type { Markup } from '../response/markup/index.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { SecretScope } from '../secrets/secret-scope.ts';
import type { Jar } from '../transport/cookies.ts';
import type { Cutoff } from '../transport/cutoff.ts';
import type { ResultLink } from '../transport/exchange.ts';
import type { HttpFailure } from '../transport/failure.ts';
import type { Reply } from '../transport/undici/wire.ts';
import type { SavedFile } from './body-files.ts';
import type { RecordScripts } from './scripts.ts';
import type { Task } from './task.ts';

// After prepare

/** A task, and the credentials of the requests above it if it is a child. */
export interface Subject {
  /** With its real record. */
  readonly task: Task;
  /** As it is stored, with any credential in its record masked. */
  readonly savedTask: Task;
  readonly inherited: readonly Credential[];
  readonly redactor: Redactor;
}

interface WorkedOut extends Subject {
  readonly scope: Scope;
  readonly since: Json | undefined;
  readonly matched: number[] | undefined;
  /** For the summary, however the task ends. */
  readonly warning: string | undefined;
}

export interface PreparedRequest extends WorkedOut {
  readonly kind: 'prepared';
  readonly request: HttpRequest;
  /** An earlier attempt has had `request` carried out, so only this GET is sent. */
  readonly resultLink: ResultLink | undefined;
  readonly jar: Jar;
  readonly pager: Pager;
  readonly cursor: Json;
  readonly scripts: RecordScripts;
  /** Its idempotency key, not its method, is what makes it safe to repeat. */
  readonly isKeyed: boolean;
  /** `intervalMs` is 0 if only `inFlight` is limited. */
  readonly rate: { readonly key: string; readonly intervalMs: number; readonly inFlight?: number } | undefined;
  /** What a 429 holds back: its origin and rate key. */
  readonly holdKey: string;
  readonly secretScope: SecretScope;
  /** Has the next request get a new token. */
  readonly expireToken: (() => void) | undefined;
}

/** As far as it got, for a task that has no request. */
export interface Unprepared extends WorkedOut {
  readonly kind: 'unprepared' | 'skipped';
  readonly pager: Pager | undefined;
  /** It has no request only because it is to join a batch. */
  readonly isAdmitted?: true;
  readonly request?: undefined;
}

export type Attempt = PreparedRequest | Unprepared;

/** Some of a range's windows, and the task that cuts the others. */
export interface Cut {
  readonly tasks: Task[];
  readonly rest: Task | undefined;
}

/** It sends nothing. With `cut`, its windows do. */
export type Skipped = Unprepared & { readonly kind: 'skipped'; readonly cut?: Cut };

// At the gate

/** The request may go now. */
export interface SendPermit {
  readonly kind: 'send';
  /** Cutting it with an error of kind `stopped` postpones the task, if its request is idempotent. */
  readonly cutoff: Cutoff;
  /** The attempt must be over by then, whatever `connection.timeout` says. Epoch milliseconds. */
  readonly endsAt: number;
  /** When the intent to send it was logged, if that was needed. */
  readonly loggedAt: number | undefined;
  readonly release: Release;
}

/** What a response says of the server's load, besides its status. */
export interface Pushback {
  readonly isRateLimited?: boolean;
  /** How long the server asked to wait. */
  readonly waitMs?: number;
  /** The job's rules take it for a passing failure. */
  readonly isRetried?: boolean;
}

/** Tells the gate what came of a request. Gives true if overload or an outage caused a failure, which then uses up no retry. */
export type Release = (exchange: Answered | Unanswered, pushback: Pushback) => boolean;

/** Not now. The task goes back to the backlog with these changes. */
export interface LaterPermit {
  readonly kind: 'later';
  readonly changes: Pick<Task, 'notBefore' | 'slot'>;
}

/** Never: its origin has been down for too long. */
export interface DeniedPermit {
  readonly kind: 'denied';
  readonly cause: RecordError;
}

export type Permit = SendPermit | LaterPermit | DeniedPermit;

/** The one place that decides when a request may go. */
export interface SendGate {
  acquire(request: PreparedRequest): Promise<Permit>;
  /** For a task whose token could not be had. Undefined unless the token server is down or overloaded. */
  withoutToken(unsent: Unsent): LaterPermit | DeniedPermit | undefined;
  /** For a task that waits for another's request. It takes no place in `concurrency` meanwhile, so it must not send one afterwards. */
  standAside(until: Promise<unknown>): Promise<void>;
}

// After send

/** An unpacked body in a work file. */
export interface Spool {
  readonly size: number;
  read(): AsyncIterable<Uint8Array>;
  remove(): Promise<void>;
}

export interface Content {
  /** Unpacked. Empty if the body went to a file, and only its start if it went to a spool. */
  readonly bytes: Buffer;
  readonly file?: SavedFile;
  /** `conclude` removes the one and releases the other. */
  readonly spool?: Spool;
  readonly room?: Room;
}

export type ReplyHead = Omit<Reply, 'body'>;

interface Sent {
  readonly attempt: PreparedRequest;
  /** Where the last reply came from, after redirects. */
  readonly url: URL;
  readonly sentAt: number;
  readonly elapsedMs: number;
  /** The server carried out the request and redirected us to its result, so starting over would do it twice. */
  readonly resultLink?: ResultLink;
  /** False if it was refused here, such as for its address. */
  readonly attempted: boolean;
}

export interface Answered extends Sent {
  readonly kind: 'answered';
  readonly reply: ReplyHead;
  readonly content: Content;
  readonly failure?: undefined;
}

/** No whole response came. */
export interface Unanswered extends Sent {
  readonly kind: 'unanswered';
  readonly reply: ReplyHead | undefined;
  readonly content?: undefined;
  readonly failure: HttpFailure;
  /** A download got further, and can go on from there. */
  readonly hasKeptBytes?: boolean;
}

/** It could not be prepared, or it is `lost`: it may have been sent before, and can't safely be sent again. */
export interface Unsent
  extends Partial<Record<'reply' | 'content' | 'sentAt' | 'elapsedMs' | 'resultLink', undefined>> {
  readonly kind: 'unsent' | 'lost';
  readonly attempt: Attempt;
  readonly failure: RecordError;
  readonly attempted: boolean;
}

export type Exchange = Answered | Unanswered | Unsent;

// After classify

/** A response's body, decoded as the job asks. */
export interface Reading {
  /** Masked, unless it is a success that parsed. */
  readonly decoded?: Decoded;
  /** `conclude` disposes of it. */
  readonly markup?: Markup;
  /** A success that isn't what the job reads. */
  readonly unreadable?: RecordError;
  /** The same, for one that may only be saying "not yet". It counts once `poll` has stopped waiting. */
  readonly unreadableIfReady?: RecordError;
}

export type Decision =
  | {
      readonly kind: 'accept';
      readonly exchange: Answered;
      readonly scope: Scope;
      /** Set if the gate has yet to hear whether a batch's records were turned away. */
      readonly tellGate?: (pushback: Pushback) => boolean;
    }
  | {
      readonly kind: 'retry';
      readonly cause: RecordError;
      readonly notBefore: number;
      readonly firstTriedAt: number;
      readonly isExcused: boolean;
    }
  | { readonly kind: 'renew' }
  | { readonly kind: 'resume' }
  | { readonly kind: 'poll'; readonly notBefore: number; readonly firstPolledAt: number }
  | { readonly kind: 'fail'; readonly cause: RecordError; readonly retryable: boolean };

export type Verdict = Decision & {
  readonly exchange: Exchange;
  readonly reading: Reading;
};

/** Whether what the attempt sends can be sent again, and so be cut off at any point. */
export const sendsIdempotent = ({ request, resultLink }: PreparedRequest): boolean =>
  request.idempotent || resultLink !== undefined;

export const isSuccess = (status: number): boolean => status >= 200 && status < 300;
