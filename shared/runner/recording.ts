// What stands between a local run and the network: a trace that is being written, or one that is replayed.
import { UsageError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import type { Recording } from '../pipeline/har/format.ts';

/** The file's code is loaded, and the file is opened, when a run first asks. */
export function recordingOf({ trace, replay }: { trace?: string; replay?: string }) {
  if (trace !== undefined && replay !== undefined)
    throw new UsageError('A replay sends nothing that could be traced. Give trace or replay, not both.');
  if (replay !== undefined) return once<Recording>(async () => (await import('./har/replay.ts')).openReplay(replay));
  if (trace === undefined) return undefined;
  return once<Recording>(async () => {
    const [{ Trace }, { HarWriter }] = await Promise.all([import('../pipeline/har/trace.ts'), import('./har/file.ts')]);
    return new Trace(new HarWriter(trace));
  });
}
