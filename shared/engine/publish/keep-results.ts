// Keeps the results of a run that can't write them where it should, since its requests have been sent.
import type { Notice } from '../../contracts/messages.ts';
import { byKey, keyOf } from '../merge/entries.ts';
import { gather, INLINE_BYTES, listOf } from '../merge/outputs.ts';
import type { Runtime } from '../runtime.ts';
import type { Merging, Publishing, RunState } from '../state.ts';
import type { WorkFiles } from '../work-files.ts';
import { abandonedSummary } from './summary.ts';

/** Starts the merge again, into the work folder. */
export function divertedToWorkFolder({ blobs }: Runtime, state: RunState, phase: Merging, why: string): RunState {
  const { folder, workFolder } = state;
  const [from, to] = [blobs.uri(folder), blobs.uri(workFolder)];
  const { output, error } = phase.summary;
  const message = `The run's output could not be written to ${from}, and is kept under ${to}. ${why} ${error?.message ?? ''}`;
  const summary: Merging['summary'] = {
    ...phase.summary,
    status: 'stopped',
    error: { kind: 'stopped', message: message.trimEnd() },
    output: { ...output, rows: output.rows?.replace(from, () => to), errors: output.errors?.replace(from, () => to) },
  };
  return { ...state, folder: workFolder, phase: { ...phase, summary, progress: undefined } };
}

/** The entries that were too few for a part, and so are in no work file. `isAll`: there is no part. */
async function looseEntries({ phase }: RunState, work: WorkFiles): Promise<{ entries: string[]; isAll: boolean }> {
  const parts = phase.name === 'merge' ? await work.load(phase.parts) : [];
  const entries = parts.flatMap((part) => ('entries' in part ? part.entries : []));
  const sorted = entries.map((entry) => ({ key: keyOf(entry), entry })).sort(byKey);
  const hasManifests = phase.name === 'merge' && phase.manifests !== undefined;
  return {
    entries: sorted.map(({ entry }) => entry),
    isAll: !hasManifests && parts.every((part) => 'entries' in part),
  };
}

function resultsIn(entries: string[]): { inline: Notice['inline']; rerunTasks: string[] | undefined } {
  const texts = { rows: [] as string[], errors: [] as string[], leftovers: [] as string[], marks: [] as string[] };
  const state = { pieces: [] };
  for (const entry of entries) {
    const { stream, rows } = gather(state, entry);
    if (stream) texts[stream].push(rows);
  }
  const { rows, errors, leftovers } = texts;
  return { inline: { rows: listOf(rows), errors: listOf(errors) }, rerunTasks: leftovers[0] ? leftovers : undefined };
}

/** How a run ends that can't be merged. A small result goes in its notice, and a larger one stays in its work files. */
export async function abandoned(runtime: Runtime, run: string, state: RunState, work: WorkFiles): Promise<Publishing> {
  const { entries, isAll } = await looseEntries(state, work).catch(() => ({ entries: [], isAll: false }));
  const lines = Buffer.from(entries.map((entry) => `${entry}\n`).join(''));
  const ending = (where: string, more?: Partial<Notice>): Publishing => {
    const notice = { ...abandonedSummary(run, state, runtime.clock.now(), where), ...more };
    return { name: 'publish', notice, uploads: [], keepsParts: true };
  };
  if (runtime.savesWrites && state.phase.name === 'merge' && isAll && lines.length <= INLINE_BYTES) {
    const { inline, rerunTasks } = resultsIn(entries);
    const phase = ending(`in the "inline" of its message on the result queue, and in the stack's table`, {
      inline,
      result: state.phase.result,
    });
    return { ...phase, rerunTasks: 'blob' in state.spec ? undefined : rerunTasks };
  }
  // The caller must hear even if this fails too.
  if (lines.length > 0) await work.add(lines).catch(() => {});
  return ending('under .work/parts/');
}
