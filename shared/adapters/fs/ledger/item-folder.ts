// An item is a folder. It holds one version in a file named by its number, and any later ones in that file's log.
// Only one writer can create a file, or be first in a log, so compare-and-set holds across processes, with no lock
// for a killed one to leave behind.
import { closeSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createFile, ifPresentSync, syncData, syncFolder } from '../durable.ts';
import { VersionLog } from './version-log.ts';

const MOST_LOG_BYTES = 4 * 2 ** 20;

const versionOf = (name: string) => Number.parseInt(name, 10);

/** Takes one write at a time. */
export class ItemFolder {
  readonly #folder: string;
  readonly #scratch: string;
  #log: VersionLog | undefined;
  /** The log whose name is known to be on the disk. */
  #named: VersionLog | undefined;
  #open: { log: VersionLog; fd: number } | undefined;

  constructor(folder: string, scratch: string) {
    this.#folder = folder;
    this.#scratch = scratch;
  }

  /** Whether this process has appended to its latest log. */
  get isLogged(): boolean {
    return this.#named !== undefined && this.#named === this.#log;
  }

  read(): { version: number; text: string } | undefined {
    const log = this.#latest();
    return log && { version: log.version, text: log.text };
  }

  /** `mayAppend`: it need not be a new file, which takes ten times the work. The log then stays open until `close`. */
  async write(text: string, expected: number, mayAppend: boolean): Promise<boolean> {
    const log = this.#log?.version === expected ? this.#log : this.#latest();
    if ((log?.version ?? 0) !== expected) return false;
    if (!log) return this.#create(text, 1);
    let isKeptOpen = false;
    try {
      // A log is sealed before it is superseded, so an entry in one that has stayed open can't count wrongly.
      const fd = this.#open?.log === log ? this.#open.fd : this.#openLog(log);
      if (fd === undefined || log.version !== expected) return false;
      if (mayAppend && !log.isSealed && log.size < MOST_LOG_BYTES) {
        if (!log.append(fd, text)) return false;
        await syncData(fd);
        if (this.#named !== log) await syncFolder(this.#folder);
        this.#named = log;
        isKeptOpen = true;
        return true;
      }
      log.seal(fd);
    } finally {
      if (!isKeptOpen) this.close();
    }
    return log.version === expected && this.#create(text, expected + 1);
  }

  /** Undefined if it has been superseded. */
  #openLog(log: VersionLog): number | undefined {
    this.close();
    const fd = ifPresentSync(() => openSync(this.#logFile(log), 'a+'));
    if (fd === undefined) return undefined;
    this.#open = { log, fd };
    // A log is removed only once there is a later file, so after this the open one is no late copy.
    if (this.#latestFile() !== log.base) return undefined;
    log.catchUp(fd);
    return fd;
  }

  close(): void {
    if (this.#open) closeSync(this.#open.fd);
    this.#open = undefined;
  }

  async #create(text: string, version: number): Promise<boolean> {
    if (!(await createFile(this.#scratch, join(this.#folder, String(version)), text))) return false;
    // A slow writer can create a version that has come and gone. The later one is still there to show it.
    const latest = this.#latestFile();
    for (const name of this.#names()) if (versionOf(name) < latest) rmSync(join(this.#folder, name), { force: true });
    if (latest !== version) return false;
    this.#log = new VersionLog(version, text);
    return true;
  }

  #latest(): VersionLog | undefined {
    for (let base = this.#latestFile(); base > 0; ) {
      const log = this.#log?.base === base ? this.#log : this.#load(base);
      const fd = log && ifPresentSync(() => openSync(this.#logFile(log), 'r'));
      try {
        // If it was superseded meanwhile, its files are gone, or were made again by a writer that is about to lose.
        base = this.#latestFile();
        if (log?.base !== base) continue;
        if (fd !== undefined) log.catchUp(fd);
        this.#log = log;
        return log;
      } finally {
        if (fd !== undefined) closeSync(fd);
      }
    }
    this.#log = undefined;
    return undefined;
  }

  #load(base: number): VersionLog | undefined {
    const text = ifPresentSync(() => readFileSync(join(this.#folder, String(base)), 'utf8'));
    return text === undefined ? undefined : new VersionLog(base, text);
  }

  #logFile({ base }: VersionLog): string {
    return `${this.#folder}/${base}.log`;
  }

  #names(): string[] {
    return ifPresentSync(() => readdirSync(this.#folder)) ?? [];
  }

  #latestFile(): number {
    return Math.max(0, ...this.#names().map(Number).filter(Number.isInteger));
  }
}
