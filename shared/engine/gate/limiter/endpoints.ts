// Notices that an API limits its endpoints separately. An endpoint is the request of one job: a parent, its child, or a stream.
// Under one limit, refusals fall on the endpoints in proportion to their requests.

import type { ReplyHead } from '../../../pipeline/stages.ts';
import { quotaNameIn } from '../../../response/rate-limit.ts';

/** An endpoint's share is taken over so many requests. */
const LATEST_REQUESTS = 32;
/** The logarithm of the odds against one limit that it takes. A long run has more chances to err, so it takes more. */
const ODDS = 7;
/** So many requests in a row show that the work has moved on to other endpoints. */
const UNTRIED_REQUESTS = 6;
const MOST_RECORDS = 256;

export class Endpoints {
  areSeparate: boolean;
  /** Those of the latest requests. */
  readonly #sent: string[] = [];
  /** The only one that has lately been refused. A record counts once, since it may be the cause itself. */
  #refused: { endpoint: string; records: Set<string>; odds: number; at: number } | undefined;
  /** How often that has changed. */
  #changes = 0;
  /** When the latest request to another endpoint that was accepted was sent. */
  #otherAcceptedAt = -Infinity;
  readonly #everRefused = new Set<string>();
  #quota: { endpoint: string; name: string | undefined } | undefined;

  constructor(areSeparate = false) {
    this.areSeparate = areSeparate;
  }

  /** Whether it is the one whose refusals showed that. */
  isLimited(endpoint: string): boolean {
    return endpoint === this.#refused?.endpoint;
  }

  /** Whether the latest requests went to endpoints that have never been refused, though another has. */
  get areUntried(): boolean {
    const everRefused = this.#everRefused;
    return everRefused.size > 0 && this.#sent.slice(-UNTRIED_REQUESTS).every((each) => !everRefused.has(each));
  }

  noteSent(endpoint: string): void {
    if (this.#sent.push(endpoint) > LATEST_REQUESTS) this.#sent.shift();
  }

  noteRefusal(endpoint: string, record: string, sentAt: number): void {
    if (this.areSeparate) return;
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
    this.areSeparate ||= refused.odds > ODDS + Math.log(this.#changes);
  }

  /** Headers that count down different quotas settle it at once. */
  noteReply(endpoint: string, { headers }: ReplyHead, sentAt: number): void {
    if (endpoint !== this.#refused?.endpoint) this.#otherAcceptedAt = Math.max(this.#otherAcceptedAt, sentAt);
    if (this.#quota?.endpoint === endpoint) return;
    const [earlier, name] = [this.#quota?.name, quotaNameIn(headers)];
    this.areSeparate ||= earlier !== undefined && name !== undefined && name !== earlier;
    this.#quota = { endpoint, name };
  }
}
