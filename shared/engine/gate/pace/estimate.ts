// Estimates a server's limit by Bayes' rule. Each limit that it may have is weighed by how well it explains which
// requests were refused. The weights carry over from one overload to the next, less a chance that the limit has changed.
import { AT_ONCE, type LimitModel, limitModels, SHARES, type Traffic } from './limit-models.ts';
import { type Counts, Loads } from './loads.ts';

/** One limit that the server may have. */
export interface Candidate {
  /** They add up to 1. */
  weight: number;
  /** Infinity for no limit. */
  perSecond: number;
  atOnce: number | undefined;
  /** It allows no burst at all. */
  isStrict: boolean;
  locksOut: boolean;
}

interface Scored {
  model: LimitModel | undefined;
  threshold: number;
  /** The logarithm of its weight. */
  score: number;
  /** The same for each level of noise. */
  scores: number[];
  /** The requests that it would have let through. */
  under: Counts;
}

/** The shares of requests that a server may refuse at any pace, and how likely each is at first. */
const NOISE = [
  { share: 0.0003, prior: 1 },
  { share: 0.015, prior: 0.015 },
  { share: 0.07, prior: 0.008 },
  { share: 0.2, prior: 0.005 },
  { share: 0.36, prior: 0.0005 },
];
/** The chance of a change between two overloads. It is higher after a surprise. */
const CHANGE = { usual: 0.02, afterSurprise: 0.4 };
/** The share of a new limit's weight that goes by the first odds of noise, and not by those learned since. */
const NOISE_CHANGE = 0.3;
/** Candidates that score this far below the best are dropped. */
const SCORE_RANGE = 10;
/** About the most that a limit can score on the evidence of one cycle. */
const BEST_NEW_SCORE = -4;

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

function logSum(logs: number[]): number {
  const most = logs.reduce((a, b) => Math.max(a, b));
  return most + Math.log(sum(logs.map((each) => Math.exp(each - most))));
}

/** The logarithm of the chance of these answers, if each request is refused with this chance. */
const scoreAt = (share: number, { accepted, refused }: Counts): number =>
  refused * Math.log(share) + accepted * Math.log(1 - share);

let allModels: LimitModel[] | undefined;

export class Estimate {
  /** The last refusals were not where any likely limit would have put them. */
  isSurprised = false;
  /** By model, threshold and level of noise. No model means no limit. */
  #weights = new Map<LimitModel | undefined, Map<number, number[]>>();
  #noise = NOISE.map(({ prior }) => prior);

  /** The share of requests that is refused at any pace. */
  get noise(): number {
    return sum(NOISE.map(({ share }, level) => share * (this.#noise[level] as number)));
  }

  get #chanceOfChange(): number {
    if (this.#weights.size === 0) return 1;
    // A count doesn't rule out a rate beside it, which shows only once its burst is used up.
    const isCount = sum([...(this.#weights.get(AT_ONCE)?.values() ?? [])].flat()) > 0.9;
    return this.isSurprised || isCount ? CHANGE.afterSurprise : CHANGE.usual;
  }

  /**
   * Gives the likely limits for `traffic` that spans several overloads, so with no weight from those. Its weights are not
   * kept: over so long, two limits together would pass for noise.
   */
  across(traffic: Traffic): Candidate[] {
    this.isSurprised = false;
    const fresh = new Estimate();
    fresh.#noise = this.#noise;
    return fresh.update(traffic);
  }

  /** Gives the likely limits, slowest first. */
  update(traffic: Traffic): Candidate[] {
    const change = this.#chanceOfChange;
    const loads = new Loads(traffic);
    const scored: Scored[] = [];
    let best = -Infinity;
    const take = (model: LimitModel | undefined, threshold: number, reachedScore: number, under: Counts): void => {
      if (reachedScore < best - SCORE_RANGE) return;
      const fresh = change * (model?.prior(threshold) ?? SHARES.none);
      const earlier = this.#weights.get(model)?.get(threshold);
      if (!earlier && reachedScore + Math.log(fresh) <= best - SCORE_RANGE) return;
      const scores = NOISE.map(({ share, prior }, level) => {
        const noise = (1 - NOISE_CHANGE) * (this.#noise[level] as number) + NOISE_CHANGE * prior;
        const kept = earlier ? (1 - change) * (earlier[level] as number) + change * prior * sum(earlier) : 0;
        return reachedScore + Math.log(fresh * noise + kept) + scoreAt(share, under);
      });
      const score = logSum(scores);
      best = Math.max(best, score);
      if (score >= best - SCORE_RANGE) scored.push({ model, threshold, score, scores, under });
    };
    take(undefined, 0, 0, loads.all);
    const tryModel = (model: LimitModel): void =>
      loads.tryThresholds(model, Math.max(0, ...(this.#weights.get(model)?.keys() ?? [])), (threshold, score, under) =>
        take(model, threshold, score, under),
      );
    for (const model of this.#weights.keys()) if (model) tryModel(model);
    allModels ??= limitModels();
    // While a limit that was already likely explains the refusals, no new one can do better.
    if (this.isSurprised || best < Math.log(change) + BEST_NEW_SCORE)
      for (const model of allModels) if (!this.#weights.has(model)) tryModel(model);

    const likely = scored.filter(({ model, score }) => !model || score >= best - SCORE_RANGE);
    const total = logSum(likely.map(({ score }) => score));
    const weightOf = ({ score }: Scored): number => Math.exp(score - total);
    this.#weights = new Map();
    for (const { model, threshold, scores } of likely) {
      const weights = scores.map((score) => Math.exp(score - total));
      this.#weights.set(model, (this.#weights.get(model) ?? new Map()).set(threshold, weights));
    }
    this.#noise = NOISE.map((_, level) => sum(likely.map(({ scores }) => Math.exp((scores[level] as number) - total))));
    this.isSurprised = sum(likely.filter(({ under }) => 2 * under.refused > loads.all.refused).map(weightOf)) > 0.5;
    return likely
      .map((each) => ({
        weight: weightOf(each),
        perSecond: each.model?.rateAt(each.threshold, traffic) ?? Infinity,
        atOnce: each.model === AT_ONCE ? each.threshold : undefined,
        isStrict: each.threshold === 1,
        locksOut: each.model?.locksOut === true,
      }))
      .sort((a, b) => a.perSecond - b.perSecond);
  }
}
