// Scores a limit by how well it explains which of a cycle's requests were refused.
import type { LimitModel, Traffic } from './limit-models.ts';

export interface Counts {
  accepted: number;
  refused: number;
}

/** The chance that a request over the limit gets through, and how many may before that limit is ruled out. */
const LEAK = { chance: 0.03, most: 20 };
/** Near a limit, few refusals are likelier than many (below 1 for `bias`), and many runs of them suggest noise. */
const NEAR = { bias: 0.4, eachFurtherRun: 0.3 };

/** The logarithm of the chance of these answers, too near the limit to tell. Their chance of refusal is unknown. */
function scoreNear(accepted: number, runs: number): number {
  let score = -NEAR.bias * Math.log(1 + accepted);
  for (let before = 0; before < runs; before++)
    score += Math.log((before + NEAR.bias) / (accepted + before + NEAR.bias + 1));
  return score + Math.max(0, runs - 1) * Math.log(NEAR.eachFurtherRun);
}

/** What came of a request. A refusal that directly follows another says less than the first of a run. */
const [ACCEPTED, REFUSED, REFUSED_AGAIN, ANSWERS] = [0, 1, 2, 3];

/** Counts requests by their load, so that one replay serves for every threshold. */
export class Loads {
  readonly all: Counts = { accepted: 0, refused: 0 };
  readonly #traffic: Traffic;
  /** `overtakers` are the accepted requests that were sent after a refused one, and may have arrived before it. */
  readonly #requests: ({ answer: number; overtakers: number } | undefined)[];
  /** By load and answer: how many requests have that as their least load, and as their most. */
  readonly #byLeast: Int32Array;
  readonly #byMost: Int32Array;
  /** Stands for an infinite load. */
  readonly #endless: number;
  #highest = 0;

  constructor(traffic: Traffic) {
    const { stamps, acceptedBefore, from, knownUntil, lagMs } = traffic;
    this.#traffic = traffic;
    this.#endless = stamps.length + 1;
    this.#byLeast = new Int32Array(ANSWERS * (this.#endless + 1));
    this.#byMost = this.#byLeast.slice();
    this.#requests = stamps.map(({ sentAt, endedAt, refusal }, at) => {
      if (at < from || (endedAt === Infinity && sentAt > knownUntil)) return undefined;
      let next = at;
      while (refusal && (stamps[next]?.sentAt ?? Infinity) <= sentAt + lagMs / 2) next++;
      // Before anything was accepted, there was no load.
      if (refusal && acceptedBefore[next] === 0) return undefined;
      this.all[refusal ? 'refused' : 'accepted']++;
      if (!refusal) return { answer: ACCEPTED, overtakers: 0 };
      const overtakers = (acceptedBefore[next] as number) - (acceptedBefore[at] as number);
      return { answer: at > from && stamps[at - 1]?.refusal ? REFUSED_AGAIN : REFUSED, overtakers };
    });
  }

  readonly #note = (at: number, least: number, most: number): void => {
    const request = this.#requests[at];
    if (!request) return;
    const endless = this.#endless;
    const low = Math.min(endless, Math.max(0, least));
    const high = Math.min(endless, Math.max(0, most + request.overtakers));
    this.#highest = Math.max(this.#highest, low % endless, high % endless);
    (this.#byLeast[ANSWERS * low + request.answer] as number)++;
    (this.#byMost[ANSWERS * high + request.answer] as number)++;
  };

  /** Gives each threshold that is worth trying, from `first` or higher down, with the score of the requests that may have reached it. */
  tryThresholds(
    model: LimitModel,
    first: number,
    take: (threshold: number, score: number, under: Counts) => void,
  ): void {
    const [byLeast, byMost, endless] = [this.#byLeast, this.#byMost, this.#endless];
    this.#highest = 0;
    model.replay(this.#traffic, this.#note);
    const top = Math.min(endless - 1, Math.max(first, this.#highest + 1));
    // Those that were surely over the threshold, and those that may have been.
    const over = { accepted: 0, runs: 0 };
    const reached = { accepted: 0, runs: 0, again: 0 };
    for (let load = endless; load > 0; load = Math.min(top, load - 1)) {
      const at = ANSWERS * load;
      over.accepted += byLeast[at + ACCEPTED] as number;
      over.runs += byLeast[at + REFUSED] as number;
      if (over.accepted > LEAK.most) break;
      reached.accepted += byMost[at + ACCEPTED] as number;
      reached.runs += byMost[at + REFUSED] as number;
      reached.again += byMost[at + REFUSED_AGAIN] as number;
      if (load === endless) continue;
      const score =
        over.accepted * Math.log(LEAK.chance) + scoreNear(reached.accepted - over.accepted, reached.runs - over.runs);
      take(load, score, {
        accepted: this.all.accepted - reached.accepted,
        refused: this.all.refused - reached.runs - reached.again,
      });
    }
    for (const counts of [byLeast, byMost]) counts.fill(0, 0, ANSWERS * (top + 1)).fill(0, ANSWERS * endless);
  }
}
