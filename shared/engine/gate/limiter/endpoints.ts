// Notices that an API limits its endpoints separately. An endpoint is the request of one job: a parent, its child, or a stream.
// Under one limit, refusals fall on the endpoints in proportion to their requests.
import type { ReplyHead } from '../../../pipeline/stages.ts';
import { type Quota, quotaSizeIn } from '../../../response/rate-limit/quota-headers.ts';
import { RECORDS_FOR_LOAD, type Stamp } from '../pace/stamps.ts';

/** An endpoint's share is taken over so many requests. */
const LATEST_REQUESTS = 32;
/** So many requests in a row show that the work has moved on to other endpoints. */
const UNTRIED_REQUESTS = 6;
/** The logarithm of the odds against one limit that it takes. A long run has more chances to err, so it takes more. */
const ODDS = 7;
/** An endpoint is by itself, too, if so many of its records in a row fail, while others get through this often in between. */
const ALL_FAILING = { records: RECORDS_FOR_LOAD, passed: 3 };
const MOST_RECORDS = 256;

export class Endpoints {
  /** Once they are known to be separate: the one that keeps the limiter. Each of the others gets its own. */
  owner: string | undefined;
  /** It keeps the limiter in the same way, but only until it gets through again. */
  #failingAlone: string | undefined;
  /** Those of the latest requests. */
  readonly #sent: string[] = [];
  readonly #everRefused = new Set<string>();
  /** The only one that has lately been refused. A record counts once, since it may be the cause itself. */
  #refused: { endpoint: string; records: Set<string>; odds: number; at: number } | undefined;
  /** How often that has changed. */
  #changes = 0;
  /** When the latest accepted request to another endpoint was sent. */
  #otherAcceptedAt = -Infinity;
  /** The only one to have failed since it last got through. `at` is when the last failure that was passed was sent. */
  #failing: { endpoint: string; records: Set<string>; passed: number; at: number } | undefined;
  /** When the latest accepted request was sent. */
  #acceptedAt = -Infinity;
  #quota: { endpoint: string; size: number; remaining: number } | undefined;

  constructor(owner?: string) {
    this.owner = owner;
  }

  sharesLimiter(endpoint: string): boolean {
    return (this.owner ?? this.#failingAlone ?? endpoint) === endpoint;
  }

  /** Whether the latest requests went to endpoints that have never been refused, though another has. */
  get areUntried(): boolean {
    const everRefused = this.#everRefused;
    return everRefused.size > 0 && this.#sent.slice(-UNTRIED_REQUESTS).every((each) => !everRefused.has(each));
  }

  noteSent({ endpoint }: Stamp): void {
    if (this.#sent.push(endpoint) > LATEST_REQUESTS) this.#sent.shift();
  }

  noteRefusal({ endpoint, sentAt }: Stamp, record: string): void {
    this.#everRefused.add(endpoint);
    if (this.#refused?.endpoint !== endpoint) {
      this.#refused = { endpoint, records: new Set(), odds: 0, at: sentAt };
      this.#changes++;
    }
    const refused = this.#refused;
    // While everything is refused, it shows nothing that one endpoint's requests are.
    if (this.#otherAcceptedAt <= refused.at || refused.records.has(record)) return;
    refused.at = sentAt;
    if (refused.records.add(record).size > MOST_RECORDS) refused.records.clear();
    const own = this.#sent.filter((each) => each === endpoint).length;
    refused.odds += Math.log(this.#sent.length / Math.max(1, own));
    if (refused.odds > ODDS + Math.log(this.#changes)) this.owner ??= endpoint;
  }

  /** For a refusal too. */
  noteFailure({ endpoint, sentAt }: Stamp, record: string): void {
    if (this.#failing?.endpoint !== endpoint) this.#failing = { endpoint, records: new Set(), passed: 0, at: sentAt };
    const failing = this.#failing;
    if (failing.records.size < ALL_FAILING.records) failing.records.add(record);
    if (this.#acceptedAt <= failing.at) return;
    [failing.passed, failing.at] = [failing.passed + 1, sentAt];
    if (failing.records.size >= ALL_FAILING.records && failing.passed >= ALL_FAILING.passed)
      this.#failingAlone ??= endpoint;
  }

  /** It is settled at once if one endpoint has far more requests left than the other's quota holds in all. */
  noteAccepted({ endpoint, sentAt }: Stamp, { headers }: ReplyHead, [first]: Quota[]): void {
    if (endpoint !== this.#refused?.endpoint) this.#otherAcceptedAt = Math.max(this.#otherAcceptedAt, sentAt);
    if (endpoint === this.#failing?.endpoint) this.#failing = undefined;
    if (endpoint === this.#failingAlone) this.#failingAlone = undefined;
    this.#acceptedAt = Math.max(this.#acceptedAt, sentAt);
    const earlier = this.#quota;
    if (earlier?.endpoint === endpoint) return;
    const quota = { endpoint, size: quotaSizeIn(headers), remaining: first?.remaining ?? 0 };
    if (earlier && (quota.remaining > 2 * earlier.size || earlier.remaining > 2 * quota.size))
      this.owner ??= earlier.endpoint;
    this.#quota = quota;
  }
}
