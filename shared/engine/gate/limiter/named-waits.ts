// The gate holds everything back for a wait that a 429 names, but not for one that a 503 names. This finds out which it is.

export class NamedWaits {
  /** They hold back no other request, so a refusal costs no more for having one. */
  areFree = false;
  #middleOfLast = { from: 0, to: 0 };

  note(now: number, waitMs: number): void {
    this.#middleOfLast = { from: now + waitMs / 4, to: now + waitMs / 2 };
  }

  noteSent(now: number): void {
    this.areFree ||= now > this.#middleOfLast.from && now < this.#middleOfLast.to;
  }
}
