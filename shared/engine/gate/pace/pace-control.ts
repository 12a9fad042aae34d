// What the limiter needs of a way to choose the pace for one origin.
import { newRecordsRefused, type Pace, recordsRefused, type Stamp, shareRefused } from './stamps.ts';

/** A cycle that has ended. */
export interface EndedCycle {
  /** The requests that are remembered, which are all those since `knownSince`. */
  history: Stamp[];
  knownSince: number;
  startedAt: number;
  /** The wait that the refusals cost. */
  waitMs: number;
}

/** What a lane knows of the rest of its run. */
export interface OtherLanes {
  /** How many are at work, with this one. */
  lanes: number;
  /** When the latest wait ends that the API named for a lane's overload, or 0. */
  heldUntil: number;
}

/** Refusals are counted over this many requests, to tell when they mount. */
export const RECENT_REQUESTS = 64;

export abstract class PaceControl {
  pace: Pace;
  /** The average time that an accepted request takes. */
  latencyMs = 0;
  accepted = 0;
  /** A request that is late must not be made up for, since the next would come too soon after it. */
  isStrict = false;
  /** How long all its requests may be refused, though the API is taking requests. */
  readonly crowdedOutMs: number = 0;
  /** No other lane's requests take up the API's room. */
  readonly seesAll: boolean = true;

  constructor(pace: Pace) {
    this.pace = pace;
  }

  /** The least time between two requests. */
  abstract get gapMs(): number;

  /** The share of requests that is refused at any pace. */
  protected abstract get noise(): number;

  /** The pace is known so well that one refusal says nothing. */
  protected get isStaying(): boolean {
    return false;
  }

  /** So many records are refused at any pace that most repeats may be theirs. A refused repeat then says nothing of the limit. */
  get doubtsRepeats(): boolean {
    return false;
  }

  /** For each accepted request that the pace kept waiting. */
  abstract riseIfDue(sentAt: number): void;

  /** Ends any stay, and makes the rise a quick one. */
  hurry(): void {}

  /** For the time from when refusals mount until `fall`. */
  undoRise(): void {}

  /** Gives whether the pace fell. */
  hear(_others: OtherLanes, _now: number): boolean {
    return false;
  }

  abstract fall(cycle: EndedCycle, now: number): void;

  /** Completes "api.example.com …". Undefined with no limit. */
  abstract describe(): string | undefined;

  get isLimited(): boolean {
    return (this.pace.atOnce ?? this.pace.perSecond) !== undefined;
  }

  countAccepted(latencyMs: number): void {
    this.latencyMs += (latencyMs - this.latencyMs) / Math.min(++this.accepted, 30);
  }

  /** `stamps` are the cycle's, up to the latest refusal. It takes fewer once there is a limit, or if each one costs a wait. */
  haveRefusalsMounted(stamps: Stamp[], costsWait: boolean, hasLoadShown: boolean): boolean {
    const recent = stamps.slice(-RECENT_REQUESTS);
    const refused = recordsRefused(recent);
    const byChance = Math.round(this.noise * RECENT_REQUESTS);
    if (this.isLimited) return costsWait || refused > byChance + Number(this.isStaying);
    if (byChance > 0)
      return refused > byChance + 3 * Math.sqrt(byChance) || shareRefused(recent) * recent.length > RECENT_REQUESTS / 2;
    if (costsWait) return newRecordsRefused(stamps) >= 3;
    return hasLoadShown && refused > RECENT_REQUESTS / 10;
  }
}
