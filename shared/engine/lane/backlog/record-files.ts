// Work files that hold open tasks' records. A commit has every open task, and POSTs need a commit for every few,
// so large records are written once, and commits give only their place.
import type { JsonObject } from '../../../core/json.ts';
import type { WorkFiles } from '../../work-files.ts';
import type { RecordPlace, SavedTask } from '../lane-state.ts';

/** A later lease reads every file that the open tasks name. So the records left in an older one are written again. */
export const MOST_FILES_NAMED = 8;

interface TaskFile {
  positions: readonly Pick<SavedTask, 'record' | 'members'>[];
}

/** A batch's are those of its members. */
export const recordsIn = (positions: TaskFile['positions']): JsonObject[] =>
  positions.flatMap((task) => task.members ?? [task]).map(({ record }) => record);

export const encode = (file: TaskFile): Buffer => Buffer.from(JSON.stringify(file));

export class RecordFiles {
  readonly #work: WorkFiles;
  readonly #places = new WeakMap<JsonObject, RecordPlace>();
  #latest: string[] = [];

  constructor(work: WorkFiles) {
    this.#work = work;
  }

  placeOf(record: JsonObject): RecordPlace | undefined {
    const place = this.#places.get(record);
    return place && this.#latest.includes(place.blob) ? place : undefined;
  }

  /** Gives the file's name. */
  async write(file: TaskFile): Promise<string> {
    const blob = await this.#work.add(encode(file));
    this.#note(blob, file);
    return blob;
  }

  async read<File extends TaskFile>(blob: string): Promise<File> {
    const file = await this.#work.load<File>({ blob });
    this.#note(blob, file);
    return file;
  }

  #note(blob: string, { positions }: TaskFile): void {
    for (const [at, record] of recordsIn(positions).entries()) this.#places.set(record, { blob, at });
    this.#latest = [...this.#latest.filter((each) => each !== blob), blob].slice(-MOST_FILES_NAMED);
  }
}
