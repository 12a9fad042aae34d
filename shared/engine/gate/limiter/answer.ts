import type { Quota } from '../../../response/rate-limit/quota-headers.ts';

/** What a limiter is told of a request that has ended. */
export interface Answer {
  /**
   * refused: a 429 (or what means one) or a 503. failed: no response, a 500, 502 or above, or whatever else the job retries,
   * which may come of load. down: a probe's failure in an outage, or a refusal for days, which say nothing of load.
   */
  kind: 'accepted' | 'refused' | 'failed' | 'down';
  /** Tells records (and children) apart. Not read for a first try that is accepted. */
  record: string;
  /** The wait that a refusal named. The gate itself holds everything for that long after a 429. */
  waitMs: number;
  quotas: Quota[];
  hasTimedOut?: boolean;
  /** The job counts every try, so nothing is gained by waiting for a window to end. */
  isExact?: boolean;
  /** The longest that the job would wait for one, if it says. */
  mostWaitMs?: number;
}
