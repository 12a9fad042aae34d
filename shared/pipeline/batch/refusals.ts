// What it means for the pace and for retries when `batch.retryIf` turns away some of a batch's records.
import type { Job } from '../../job/index.ts';
import type { Verdict } from '../stages.ts';

/** Such a batch counts as a 429. A smaller one is often turned away by chance, and the pace would fall for nothing. */
const REFUSED = { share: 0.75, records: 16 };
/** Above this share, it counts as a failure that may come of load. */
const FAILED_SHARE = 0.03;
/** Fewer may be refused for themselves, and are left to their retries. */
const RECORDS_TO_EXCUSE = 8;

interface Weighed {
  /** The try uses up no retry. */
  isExcused: boolean;
  leastWaitMs: number;
}

/** Tells the gate too. */
export function weighRefusals(
  { retry }: Job,
  { tellGate, exchange }: Extract<Verdict, { kind: 'accept' }>,
  refused: number,
  size: number,
): Weighed {
  const isRateLimited = refused >= REFUSED.records && refused > REFUSED.share * size;
  if (tellGate?.({ isRateLimited, isRetried: refused > FAILED_SHARE * size }))
    return { isExcused: true, leastWaitMs: 0 };
  const hasLoadShown = refused >= RECORDS_TO_EXCUSE || Boolean(exchange.attempt.task.excused);
  // The batch gets smaller with each such try, so they come to an end.
  const isExcused = !retry.isExact && hasLoadShown && refused < size;
  return { isExcused, leastWaitMs: isExcused ? retry.delay : 0 };
}
