// Tells a folder that must outlive its process: only it knows which rows a child has written.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { layoutOf } from '../../adapters/fs/layout.ts';
import { HELD_WATERMARKS_FILE } from '../../contracts/messages.ts';

export const handOverFile = (dir: string): string => join(layoutOf(dir).work, 'hand-over');

export const isCutShortInHandOver = (dir: string): boolean =>
  existsSync(handOverFile(dir)) && (!existsSync(layoutOf(dir).summary) || existsSync(join(dir, HELD_WATERMARKS_FILE)));
