// What it means for the pace and for retries when `batch.retryIf` turns away some of a batch's records.
import type { Job } from '../../job/index.ts';
import type { Verdict } from '../stages.ts';

/** Fewer may be refused for themselves, and are left to their retries. */
const RECORDS_FOR_LOAD = 8;

interface Weighed {
  /** The try uses up no retry. */
  isExcused: boolean;
  leastWaitMs: number;
}

/** Tells the gate. A few records in every batch are no sign of load, so a batch counts as refused only if most are. */
export function weighRefusals(
  { retry }: Job,
  { tellGate }: Extract<Verdict, { kind: 'accept' }>,
  refused: number,
  size: number,
): Weighed {
  if (tellGate?.({ isRateLimited: refused > size / 2 })) return { isExcused: true, leastWaitMs: 0 };
  // The batch gets smaller with each such try, so they come to an end.
  const isExcused = !retry.isExact && refused >= RECORDS_FOR_LOAD && refused < size;
  return { isExcused, leastWaitMs: isExcused ? retry.delay : 0 };
}
