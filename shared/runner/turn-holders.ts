// On one machine, a run that has a record's turn is known by its folder.
import { existsSync } from 'node:fs';
import { stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { ifPresent } from '../adapters/fs/durable.ts';
import { layoutOf } from '../adapters/fs/layout.ts';
import { readIdentity } from '../adapters/fs/run-folder/identity.ts';
import { isLocked } from '../adapters/fs/run-folder/lock.ts';
import { HELD_WATERMARKS_FILE } from '../contracts/messages.ts';
import { once } from '../core/once.ts';
import type { Runtime, TurnHolder, TurnState } from '../engine/runtime.ts';
import { handOverFile } from './streams/cut-short.ts';
import { holdsStreams } from './streams/folder.ts';

/** The library stores a temporary run's watermarks just after it has unlocked the folder. */
const STORING_MS = 10_000;

async function stateOf({ run, place }: TurnHolder): Promise<TurnState> {
  if (!place) return 'over';
  const { folder, name: whole } = place;
  // First, or a run that ends meanwhile would seem to be cut short.
  const isAlive = await ifPresent(isLocked(whole));
  if ((await readIdentity(folder))?.run !== run) return 'over';
  const summary = await ifPresent(stat(layoutOf(folder).summary));
  if (summary && !existsSync(join(folder, HELD_WATERMARKS_FILE))) return 'over';
  return isAlive || (summary && Date.now() - summary.mtimeMs < STORING_MS) ? 'going' : 'cutShort';
}

export function turnsFor(out: string): Runtime['turns'] {
  const [folder, above] = [resolve(out), resolve(out, '..')];
  // A stream's watermarks are stored by the whole.
  const whole = holdsStreams(above) ? above : folder;
  return { place: { folder, name: whole }, stateOf, beforeTaking: once(() => writeFile(handOverFile(whole), '')) };
}
