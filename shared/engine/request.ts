// How an entry point talks to the engine.
import type { JsonObject } from '../core/json.ts';
import type { Job } from '../job/index.ts';
import type { Callback } from './runtime.ts';

/** Where a rerun comes from. It is saved with the job. */
export interface Descent {
  /** The ids of the runs that it descends from. */
  ancestors: string[];
  /** For notes: in the first run's folder, and in that of the run being rerun, which may outlast it. */
  folders: string[];
  /** When the first of those runs began. Earlier releases stored none. */
  startedAt?: number;
  /** How users are told of this rerun. Default: its id. */
  name?: string;
  /** Send even what another rerun has. */
  again?: boolean;
}

/** Frozen when the run is created, so that a deploy can't change it. */
export interface Spec {
  definition: JsonObject;
  vars: JsonObject;
  /** For a rerun. */
  descent?: Descent;
}

/** What an earlier run left to do. */
export interface RerunSource {
  /** Its work folder. */
  rerun: string;
  inDoubt: boolean;
  /** Its rerun tasks, if it kept them in its ledger item and not in a file. */
  tasks?: string[];
}

/** What a producer's message or a command line asks for. */
export interface RunRequest {
  id: string;
  job: Job;
  /** Records, the location of a file of them, or an earlier run's folder. With no input, pass one empty record. */
  source: { records: JsonObject[] } | { input: string; sheet?: string } | RerunSource;
  /** For a rerun. */
  descent?: Descent;
  /** Override the job's. They are data, and never evaluated. */
  vars?: JsonObject;
  offset?: number;
  /** 0 is none. */
  limit?: number;
  /** Put before every location of the run's output, so it ends in `/` or is empty. */
  folder: string;
  /** Where `.work/` goes. Default: `folder`. */
  workFolder?: string;
  /** A result that fits in the notice is written nowhere else. */
  isNoticeEnough?: boolean;
  /** The job came whole in a message, so nothing that it says is trusted. */
  isInline?: boolean;
  callback?: Callback;
  /** Write a HAR file with the results. A replay of a stream also needs the rows that its parent had kept. */
  trace?: { keptRows?: { name: string; location: string } };
  /** A hash of what was asked for. A request whose id has a run with another one gets `IdInUse`. */
  fingerprint?: string;
}

export class IdInUse extends Error {}

/** One delivery of a queue message to a worker. */
export interface Delivery {
  /** The message's id, which a redelivery keeps. */
  id: string;
  /** Epoch milliseconds by which the engine should have returned. `Infinity` on one machine. */
  endsAt: number;
  /** Epoch milliseconds at which the worker is certainly dead, so another may take over. */
  leaseUntil: number;
  /** Leases last only this long, and are renewed while the work goes on. Default: until `leaseUntil`. */
  leaseMs?: number;
  /** Epoch milliseconds after which no request is to start. What is left goes to the queue, for another worker. */
  handOverAt?: number;
  /** Other messages are at work in the same process, and would die with it. */
  hasNeighbours?: boolean;
  /** It comes from the dead-letter queue, by itself. */
  isDeadLetter?: boolean;
}

/** Either acknowledge the message, or leave it on the queue to come back at `retryAt`. A throw means the latter too. */
export type Handled = { acknowledge: true } | { acknowledge: false; retryAt: number };
