// A run that is asked for a trace loads the code that makes one. Any other loads only this.
import { workLane } from '../lane/lane.ts';

export const workLaneOrTrace: typeof workLane = (run, state, store) =>
  run.trace
    ? import('./lane.ts').then(({ workTracedLane }) => workTracedLane(run, state, store))
    : workLane(run, state, store);
