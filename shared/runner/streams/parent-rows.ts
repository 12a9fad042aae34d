// A parent stream's rows, on a disk.
import { resolve } from 'node:path';
import { folderBlobs } from '../../adapters/fs/blobs.ts';
import { folderLedger } from '../../adapters/fs/ledger.ts';
import { DEFAULT_STATE } from '../../adapters/fs/state-folder.ts';
import { KeptRows } from '../../engine/streams/kept-rows.ts';
import { type Lines, linesIn, type ParentFolders, rowsFile } from '../../engine/streams/parent-rows.ts';
import { parentOf, type Streams } from '../../job/compose/selection.ts';
import type { Job } from '../../job/index.ts';
import type { RunSpec } from '../run-spec.ts';

type Keeper = Pick<RunSpec, 'job' | 'vars' | 'state' | 'recording'>;

export function foldersOf(out: string, stream: string): ParentFolders {
  const folder = `${resolve(out, stream)}/`;
  return { folder, workFolder: folder };
}

const keptRowsOf = ({ job, vars, state = DEFAULT_STATE }: Keeper): KeptRows =>
  new KeptRows({ ledger: folderLedger(state), blobs: folderBlobs(state), folder: 'streams/' }, job, vars);

/** A replay's are those that the traced run had. */
export async function* readKeptRows(parent: Keeper): Lines {
  const kept = keptRowsOf(parent);
  yield* (await parent.recording?.())?.keptRows(kept.name, kept.read()) ?? kept.read();
}

/** Once an incremental parent has ended. May be repeated. */
const keepRows = (parent: Keeper, folders: ParentFolders, children: Job[]): Promise<void> =>
  keptRowsOf(parent).add(() => linesIn(folderBlobs(folders.folder), rowsFile(parent.job, folders)), children);

/** An incremental parent's rows must be kept before its `since` moves past them. */
export async function keepForChildren(
  whole: Pick<RunSpec, 'vars' | 'state'>,
  { jobs }: Streams,
  name: string,
  out: string,
) {
  const job = jobs.get(name) as Job;
  const children = [...jobs.values()].filter((each) => parentOf(each) === name);
  if (job.enabled && job.incremental && children.length > 0)
    await keepRows({ ...whole, job }, foldersOf(out, name), children);
}
