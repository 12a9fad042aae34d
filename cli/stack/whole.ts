import type { LiveRun, Summary } from '../../shared/contracts/messages.ts';
import { STREAM_SEPARATOR } from '../../shared/engine/streams/item.ts';

/** The run of streams that `id` is one of, if any. A producer's own id may have the separator too. */
export async function wholeOnStack(id: string, lookUp: (id: string) => Promise<Summary | LiveRun | undefined>) {
  const at = id.lastIndexOf(STREAM_SEPARATOR);
  const whole = at > 0 ? await lookUp(id.slice(0, at)) : undefined;
  return whole?.status === 'running' || whole?.streams ? whole : undefined;
}
