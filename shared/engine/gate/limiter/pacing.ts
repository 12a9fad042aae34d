import { Endpoints } from './endpoints.ts';
import type { Limiter } from './limiter.ts';
import { RepeatRoom } from './repeat-room.ts';

/** The part of a destination that runs in one process can share. */
export interface Pacing {
  readonly limiter: Limiter;
  readonly repeatRoom: RepeatRoom;
  readonly endpoints: Endpoints;
  /** The requests that wait for the limiter, in order. Each is told to look again when it is first. */
  readonly queue: { ticket: object; look(): void; isLetGo: boolean }[];
}

/** By destination. */
export type SharedLimiters = Map<string, Pacing>;

export const pacingBy = (limiter: Limiter, owner?: string): Pacing => ({
  limiter,
  repeatRoom: new RepeatRoom(limiter),
  endpoints: new Endpoints(owner),
  queue: [],
});
