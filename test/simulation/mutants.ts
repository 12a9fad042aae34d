/** The protocol's rules: where each is in shared/run/, and the code as it would be without it. */
export const MUTANTS: Record<string, { file: string; rule: string; without: string }> = {
  'the owner check on commit': {
    file: 'stage.ts',
    rule: 'this.isHeld\n        ? { ...stage, strikes',
    without: 'true ? { ...stage, strikes',
  },
  'listing a POST before it is sent': { file: 'flights.ts', rule: 'if (needsListing)', without: 'if (false)' },
  'the generation check': {
    file: 'stage.ts',
    rule: 'stage.generation > wakeUp.generation',
    without: 'stage.ended',
  },
  'sending the follow-up again': { file: 'stage.ts', rule: 'stage.released?.by === delivery.id', without: 'false' },
  'not acknowledging after a lost claim': {
    file: 'stage.ts',
    rule: 'instanceof LostClaim) return { acknowledge: false',
    without: 'instanceof LostClaim) return { acknowledge: true',
  },
  'committing before publishing': {
    file: 'run-stage.ts',
    rule: '!(followsFromCommit && isTidy())',
    without: 'false',
  },
  'waiting for a live lease': { file: 'stage.ts', rule: 'leaseUntil > home.clock.now()', without: 'false' },
  'giving up after four strikes': { file: 'stage.ts', rule: 'const STRIKES = 4', without: 'const STRIKES = Infinity' },
  'releasing for a long wait': {
    file: 'lane.ts',
    rule: 'dueAt > Math.max(now, this.#busyAt + LONGEST_IDLE_MS)',
    without: 'false',
  },
  'sorting a part': { file: 'unsaved.ts', rule: '.sort(byKey)', without: '' },
  'dropping the read-ahead with a merge block': {
    file: 'part-reader.ts',
    rule: '[Buffer.alloc(0), undefined]',
    without: '[Buffer.alloc(0), this.#coming]',
  },
  'merging early only what is settled': { file: 'head-start.ts', rule: 'merge.next(bound)', without: 'merge.next()' },
  'keeping since after a failed child': {
    file: 'outcomes.ts',
    rule: "ending === 'succeeded' && !isTruncated && !mayLackRows ? mark : undefined",
    without: 'mark',
  },
  'removing the work files': { file: 'run-stage.ts', rule: 'await work.removeAll()', without: '' },
};
