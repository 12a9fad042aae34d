// A task remembers every earlier page of its record, and POSTs for pages take a commit each.
// So those fingerprints go to a work file now and then, and commits hold only the ones that came since.
import type { SeenPages } from '../../../paging/seen-pages.ts';
import type { Task } from '../../../pipeline/task.ts';
import { placeKey } from '../../merge/entries.ts';
import type { WorkFiles } from '../../work-files.ts';
import type { SavedTask, ToDo } from '../lane-state.ts';

type Buckets = SeenPages['buckets'];
type Paging = SavedTask & { seen: SeenPages };

/** The same for all the pages of a record or a child. */
const listOf = (task: Task): string => placeKey({ ...task, page: 0 });

const isPaging = (task: SavedTask): task is Paging => task.seen !== undefined;

export class SeenFile {
  readonly #work: WorkFiles;
  #blob: string | undefined;
  /** The last commit may still name it. */
  #replaced: string | undefined;
  #lists: Record<string, Buckets> = {};

  constructor(work: WorkFiles) {
    this.#work = work;
  }

  /** Call it once for each commit. */
  async shorten(positions: SavedTask[]): Promise<Pick<ToDo, 'positions' | 'seenFile'>> {
    const paging = positions.filter(isPaging);
    if (paging.length === 0) return { positions, seenFile: undefined };
    const unsaved = paging.flatMap((task) => this.#shortened(task).seen.buckets).join('');
    if (unsaved.length > this.#work.sizes.spillBytes / 4) {
      if (this.#replaced) await this.#work.drop({ blob: this.#replaced });
      this.#lists = Object.fromEntries(paging.map((task) => [listOf(task), task.seen.buckets]));
      [this.#replaced, this.#blob] = [this.#blob, await this.#work.add(Buffer.from(JSON.stringify(this.#lists)))];
    }
    return {
      positions: positions.map((task) => (isPaging(task) ? this.#shortened(task) : task)),
      seenFile: this.#blob,
    };
  }

  #shortened(task: Paging): Paging {
    const { last, buckets } = task.seen;
    const earlier = this.#lists[listOf(task)];
    // `startsWith` takes many times as long.
    if (!earlier?.every((bucket, at) => !bucket || buckets[at]?.slice(0, bucket.length) === bucket)) return task;
    const since = Array.from(buckets, (bucket, at) => bucket?.slice(earlier[at]?.length) ?? '');
    return { ...task, seen: { last, buckets: since }, hasSeenMore: true };
  }

  async restore({ positions, seenFile: blob }: ToDo): Promise<SavedTask[]> {
    if (!blob) return positions;
    [this.#blob, this.#lists] = [blob, await this.#work.load({ blob })];
    return positions.map(({ hasSeenMore, ...task }) => {
      if (!hasSeenMore || !isPaging(task)) return task;
      const earlier = this.#lists[listOf(task)] as Buckets;
      const buckets = task.seen.buckets.map((since, at) => (earlier[at] ?? '') + since);
      return { ...task, seen: { ...task.seen, buckets } };
    });
  }
}
