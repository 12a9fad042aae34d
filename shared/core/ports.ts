// How the engine reaches the world. `adapters/aws` and `adapters/fs` each implement the set.

/** Small items of text, read consistently and changed only by compare-and-set. */
export interface Ledger {
  read(key: string): Promise<{ version: number; text: string } | undefined>;
  /**
   * Stores `text` as version `expected + 1` if the item is at version `expected` (0: there is none).
   * False may mean that our own first try applied and its reply was lost.
   * After `expiresAt` (epoch milliseconds) the runtime may delete the item.
   * With a `listing`, the item is in the ledger's index, if it has one, until it is written without.
   */
  write(key: string, text: string, expected: number, expiresAt?: number, listing?: Listing): Promise<boolean>;
}

export interface Listing {
  group: string;
  order: string;
  /** What a list gives in place of the item's text. */
  note: string;
}

export type ListedItem = Omit<Listing, 'group'> & { key: string };

export interface LedgerIndex {
  /** A group's items, from the greatest `order` down to `least`. It may lag a moment behind the writes. */
  list(group: string, least: string): AsyncIterable<ListedItem>;
}

/** The rate limiter: for each key, the time of the next free slot. */
export interface Pace {
  /**
   * Gives the first free time at or after `now`, and takes `ms` from there unless that is after `latest`.
   * Doing it twice only wastes slots.
   */
  reserve(key: string, now: number, ms: number, latest?: number): Promise<number>;
}

export type Bytes = Uint8Array | AsyncIterable<Uint8Array>;

interface UploadPart {
  /** From 1. */
  number: number;
  /** Where it starts in the whole. */
  offset: number;
  /** At least 5 MiB, except in the last part. */
  bytes: Uint8Array;
}

/**
 * Files. A location is `s3://bucket/key` with the key as it is, or on one machine a path,
 * absolute or from the run's folder.
 */
export interface Blobs {
  /** How users are told of a location: an `s3:` or `file:` URI. */
  uri(location: string): string;
  /** All or nothing: if `body` throws, the same error comes out and nothing is left behind. */
  put(location: string, body: Bytes, contentType?: string): Promise<void>;
  /** Like `put`, but gives false and changes nothing if there is a blob already. */
  create(location: string, body: Uint8Array, contentType?: string): Promise<boolean>;
  /** `tag` changes whenever the content does. */
  describe(location: string): Promise<{ size: number; tag: string } | undefined>;
  /** Throws if there is no such blob, or it no longer has `tag`. A range is never empty or past the end. */
  read(
    location: string,
    options?: { range?: { start: number; length: number }; tag?: string },
  ): AsyncIterable<Uint8Array>;
  /** A missing blob is no error. */
  remove(location: string): Promise<void>;
  /** Removes everything under a location that ends in `/`. */
  removeFolder(location: string): Promise<void>;

  /** Starts a blob that is written in parts, perhaps by several processes in turn. Gives the upload's id. */
  beginUpload(location: string, contentType: string): Promise<string>;
  /** May be repeated with the same part. Gives a receipt for `completeUpload`. */
  uploadPart(location: string, upload: string, part: UploadPart): Promise<string>;
  /** Makes the blob appear. May be repeated. */
  completeUpload(location: string, upload: string, receipts: string[]): Promise<void>;
}

export interface StoredSecret {
  text: string;
  /** Where the stack lets it go. Absent on one machine, where the job says. */
  hosts?: string[];
}

export interface Secrets {
  /**
   * Undefined if there is no such secret, or this runtime doesn't grant it. Called for every request, so it caches.
   * `fresh` follows a 401 and asks for a value newer than the cache's, which the adapter may ration. `latest` is never rationed.
   * With `optional`, the caller can do without it, so the cache may say that it is missing.
   */
  read(
    name: string,
    options?: { fresh?: boolean; latest?: boolean; optional?: boolean },
  ): Promise<StoredSecret | undefined>;
  /** Keeps a secret whose refresh token has rotated. */
  write?(name: string, text: string): Promise<void>;
  /** Completes "Secret "x" is missing. …" with how to supply it here. */
  howToSupply(name: string): string;
}

export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** Calls back after `ms`. Gives a function that cancels it. */
  after(ms: number, callback: () => void): () => void;
  /** Calls back once the requests that are being made have left, for work that can wait until then. */
  afterSending?(callback: () => void): void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    // Past 2^31 ms, setTimeout fires at once.
    const timer = setTimeout(callback, Math.min(ms, 2 ** 31 - 1));
    return () => clearTimeout(timer);
  },
  // undici writes in an immediate, which it has asked for by the next tick.
  afterSending: (callback) => process.nextTick(setImmediate, callback),
};

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';
export type Log = (level: LogLevel, message: string, fields: { run: string; job?: string; record?: number }) => void;

/** Where a job says that a file is, once a record has filled the path in. */
export interface FilePath {
  /** `s3://bucket/key`, or a path, absolute or from the job's folder. */
  location: string;
  /**
   * The folders that it may not leave, outermost first. Each is how `location` starts, and the first is the job's
   * own text, where `''` is the job's folder. There are none if the job's text gives the whole path.
   */
  within: string[];
}

export interface StoredFile {
  size: number;
  /** Its bytes from the start. */
  open(): AsyncIterable<Uint8Array>;
}

/** The files that a job names: bodies to send, and key stores. Every failure is a RecordError. */
export interface JobFiles {
  /** A file that is out of bounds is `blocked`, whether or not it exists. */
  find(path: FilePath): Promise<StoredFile>;
}

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** What a runtime lets one job reach. */
export interface Access {
  /** One of the stack's `signingRoles`, and where requests signed with it may go. Undefined if the job may not use it. */
  assumeRole?(role: string): Promise<{ keys: AwsKeys; hosts: string[] } | undefined>;
  secrets: Secrets;
  files: JobFiles;
  /** Private ranges, as CIDR. */
  networks: string[];
  /** True on one machine: the job's author is the user, so the origins that it names may be private and get its secrets. */
  trustsJob: boolean;
  /** The job came in a message, so not even a proxy that it names may see a secret. The engine sets this. */
  isInline?: boolean;
}

export interface Progress {
  /** Undefined while the input is being read. */
  total?: number;
  succeeded: number;
  failed: number;
  skipped: number;
  unfinished: number;
  requests: number;
  rows: number;
  /** Why the run is held back, if it is: "api.example.com allows about 15 at once". */
  pace?: string;
}
