// Fits V8 to a run. Left alone, it sizes its heap for the machine, and a long run would hold ten times what is alive.
import nodeModule from 'node:module';
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { MIB } from '../shared/core/units.ts';
import type { Job } from '../shared/job/index.ts';

/** A command that ends within so many collections has no use for any flag. */
const FIRST_COLLECTIONS = 8;
/**
 * V8's best compiler takes a third of a short run's CPU time, and saves little of it. So it waits for ten times the
 * usual number of calls, unless the run is known to be long. Before Node 24 no quicker compiler would fill that time.
 */
const CALLS_TO_OPTIMIZE = { short: 30_000, long: 3000 };
const LONG_RUN_REQUESTS = 40_000;
const HAS_QUICK_COMPILER = Number.parseInt(process.versions.node, 10) >= 24;

/** `young` is both halves of that generation. Up to a process of `roomy`, the old one may grow further between collections. */
const HEAPS = {
  // With much less, requests in flight outlive the young generation, which costs time.
  usual: { young: 32 * MIB, roomy: 0 },
  // Files' buffers count against the heap's room, and with little room they force one full collection after another.
  uploads: { young: 32 * MIB, roomy: 300 * MIB },
  // A long download would fill all the room that it got.
  downloads: { young: 32 * MIB, roomy: 180 * MIB },
  // Thousands of records are in flight.
  batches: { young: 64 * MIB, roomy: 300 * MIB },
};

let heap = HEAPS.usual;
let calls = CALLS_TO_OPTIMIZE.short;
let recordsInRequest = 1;

export function expectRecords(total = 0): void {
  if (total / recordsInRequest >= LONG_RUN_REQUESTS) calls = CALLS_TO_OPTIMIZE.long;
}

export function sizeHeapFor(jobs: Job[]): void {
  recordsInRequest = Math.max(1, ...jobs.map(({ batch }) => batch?.size ?? 1));
  if (recordsInRequest > 1) heap = HEAPS.batches;
  else if (jobs.some(({ response }) => response.as === 'file')) heap = HEAPS.downloads;
  else if (jobs.some(({ request: { body } }) => body?.file || body?.multipart)) heap = HEAPS.uploads;
}

/**
 * The flags that set a size are read only at start-up, but those that say how to grow are read each time.
 * None is set until it is needed, because V8 refuses code that was cached under other flags, Node's own included.
 */
export function tuneV8(): void {
  let current: string | undefined;
  let collections = 0;
  new PerformanceObserver((list) => {
    collections += list.getEntries().length;
    if (collections < FIRST_COLLECTIONS) return;
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    // It shrinks during a wait, and must then be let grow again.
    const factor = (young?.space_size ?? 0) < heap.young ? 2 : 1;
    // maxRSS is the peak, in KiB, so a process that has once been large keeps the slower growth.
    const percent = process.resourceUsage().maxRSS * 1024 < heap.roomy ? 150 : 50;
    const compiler = HAS_QUICK_COMPILER ? `--invocation-count-for-turbofan=${calls}` : '';
    const wanted = `--heap-growing-percent=${percent} --semi-space-growth-factor=${factor} ${compiler}`;
    if (wanted === current) return;
    nodeModule.flushCompileCache?.();
    setFlagsFromString(wanted);
    current = wanted;
  }).observe({ type: 'gc' });
}
