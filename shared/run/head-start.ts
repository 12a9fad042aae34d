// The merge, begun while a run's only lane is still at work. Nothing of it is committed or shown, so a claim that
// ends sooner than the lane loses only time: the merge then starts from the parts, as it does after several lanes.
import type { Position } from '../step/position.ts';
import { placeKey } from './entries.ts';
import { Merge } from './merge.ts';
import { Outputs } from './outputs.ts';
import type { Cursor } from './part-reader.ts';
import type { Part } from './parts.ts';
import type { Run } from './run.ts';
import { SIZES } from './sizes.ts';

export class HeadStart {
  /** What is not merged yet of the parts so far. */
  cursors: Cursor[] = [];
  /** Undefined until there is a part. */
  outputs: Outputs | undefined;
  readonly #run: Run;

  constructor(run: Run) {
    this.#run = run;
  }

  /** Merges what no position that is still `open` can come before. May write over `bytes`, which are the part's. */
  async add(part: Part, bytes: Buffer, open: Position[]): Promise<void> {
    this.outputs ??= await Outputs.open(this.#run, undefined);
    const [bound] = open.map(placeKey).sort();
    const merge = new Merge(this.#run.work, [...this.cursors, { ...part, bytes }]);
    // The lane's commit waits for this, so a backlog behind a slow record is worked off a little at a time.
    for (let merged = 0; merged < 2 * SIZES.turnBytes; ) {
      const entries = await merge.next(bound);
      if (!entries) break;
      merged += entries.length;
      await this.outputs.write(entries);
    }
    this.cursors = merge.cursors();
  }
}
