// Spaces requests out by the pace, and knows whether the pace is what holds them back.

/** A request that waited, and goes this little after its time, keeps its place in the schedule, since timers are late. */
const TIMER_SLACK_MS = 25;
const USUAL_SLACK_MS = 2;

export class Schedule {
  nextAt = 0;
  /** When the pace last kept a request waiting. It rises only while it does. */
  heldAt = -Infinity;

  /** Infinity if it `isFull`, since an answer must then come first. */
  readyAt(now: number, isFull: boolean): number {
    const at = isFull ? Infinity : this.nextAt;
    if (at > now) this.heldAt = now;
    return at;
  }

  /** `isStrict`: a late request must not bring the next one closer. `isSteady`: a rate has been found, and is not overloading the API. */
  noteSent(now: number, gapMs: number, isStrict: boolean, isSteady: boolean): void {
    const isOnSchedule = isSteady && now - this.heldAt <= gapMs + TIMER_SLACK_MS;
    const slackMs = isStrict ? 0 : isOnSchedule ? TIMER_SLACK_MS : USUAL_SLACK_MS;
    this.nextAt = Math.max(this.nextAt, now - slackMs) + gapMs;
  }
}
