import { randomUUID } from 'node:crypto';
import { folderBlobs } from '../adapters/fs/blobs.ts';
import { folderLedger } from '../adapters/fs/ledger.ts';
import { DEFAULT_STATE } from '../adapters/fs/state-folder.ts';
import { systemClock } from '../core/ports.ts';
import { senderOf, withRepeatable } from '../engine/rerun/sent-notes.ts';
import { inBatches } from '../pipeline/batch/in-turn.ts';
import { BodyFiles } from '../pipeline/body-files.ts';
import { openContext } from '../pipeline/context.ts';
import { type DryRunResult, dryRunTask } from '../pipeline/dry-run.ts';
import { withSinceUntouched } from '../pipeline/incremental/places.ts';
import { writeDepth } from '../pipeline/incremental/writes.ts';
import type { Task } from '../pipeline/task.ts';
import { recordsOf } from './records.ts';
import { accessFor, type RunSpec } from './run-spec.ts';

/** What each record would send first, in input order. It sends nothing and writes nothing. */
export async function* dryRunLocally(spec: RunSpec): AsyncIterable<DryRunResult> {
  const { job, vars = {} } = spec;
  const access = await accessFor(spec);
  const facts = { job, vars, run: { id: randomUUID(), startedAt: new Date().toISOString() } };
  // With no response, nothing is ever saved there.
  const files = new BodyFiles(folderBlobs('.'), 'files/', () => '');
  const ledger = withSinceUntouched(folderLedger(spec.state ?? DEFAULT_STATE));
  const context = await openContext(facts, { access: () => access, clock: systemClock, ledger, isDry: true }, files);
  const descent = spec.rerunOf?.descent;
  const rerun = descent && { id: facts.run.id, descent, runtime: { blobs: folderBlobs('.'), clock: systemClock } };
  const turns = descent && !descent.again && writeDepth(job) > 0 && (await import('../engine/rerun/record-turns.ts'));
  async function* toSend(): AsyncIterable<Task> {
    for await (const tasks of recordsOf(spec)) {
      const [first] = rerun ? await withRepeatable(facts, tasks) : [];
      // One that another rerun has sent is skipped, like one in doubt.
      if (rerun && first && (await senderOf(rerun, first))) yield { ...first, isDoubtful: true };
      else if (turns)
        for (const task of tasks) yield (await turns.isLeftOut(context, task)) ? { ...task, isDoubtful: true } : task;
      else yield* tasks;
    }
  }
  for await (const task of inBatches(context, toSend())) yield await dryRunTask(context, task);
}
