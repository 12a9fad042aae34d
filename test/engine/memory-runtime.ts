// The ports in memory, for running the real engine inside a test.

import { ledgerPace } from '../../shared/adapters/fs/pace.ts';
import { type Listing, systemClock } from '../../shared/core/ports.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { localFiles } from '../../shared/runner/run-spec.ts';

export function memoryLedger() {
  const items = new Map<string, { version: number; text: string }>();
  const listings = new Map<string, Listing | undefined>();
  return {
    items,
    read: async (key: string) => items.get(key),
    async write(key: string, text: string, expected: number, _expiresAt?: number, listing?: Listing) {
      if (text.length > 400_000) throw new Error('the item is too large for DynamoDB');
      if ((items.get(key)?.version ?? 0) !== expected) return false;
      items.set(key, { version: expected + 1, text });
      listings.set(key, listing);
      return true;
    },
    async *list(group: string, least: string) {
      const listed = [...listings].flatMap(([key, each]) =>
        each?.group === group && each.order >= least ? { key, ...each } : [],
      );
      yield* listed.sort((a, b) => (a.order < b.order ? 1 : -1));
    },
  };
}

/** Its clock stands still, so it forgets no key whatever clock the test runs on. */
export const memoryPace = () => ledgerPace(memoryLedger(), { now: () => 0 });

export function memoryBlobs() {
  const files = new Map<string, Buffer>();
  const uploads = new Map<string, Uint8Array[]>();
  let uploadCount = 0;
  return {
    files,
    uri: (location: string) => `memory:${location}`,
    async put(location: string, body) {
      files.set(location, body instanceof Uint8Array ? Buffer.from(body) : Buffer.concat(await Array.fromAsync(body)));
    },
    async create(location: string, body: Uint8Array) {
      return !files.has(location) && !!files.set(location, Buffer.from(body));
    },
    async describe(location: string) {
      const size = files.get(location)?.length;
      return size === undefined ? undefined : { size, tag: String(size) };
    },
    async *read(location: string, { range } = {} as any) {
      const bytes = files.get(location);
      if (!bytes) throw new Error(`no blob at ${location}`);
      yield range ? bytes.subarray(range.start, range.start + range.length) : bytes;
    },
    remove: async (location: string) => void files.delete(location),
    async removeFolder(folder: string) {
      for (const location of files.keys()) if (location.startsWith(folder)) files.delete(location);
    },
    async beginUpload() {
      uploads.set(String(++uploadCount), []);
      return String(uploadCount);
    },
    async uploadPart(_: string, upload: string, { number, bytes }) {
      const parts = uploads.get(upload);
      if (!parts) throw new Error('no such upload');
      parts[number - 1] = Buffer.from(bytes);
      return `part ${number}`;
    },
    async completeUpload(location: string, upload: string, receipts: string[]) {
      const parts = uploads.get(upload);
      if (parts) files.set(location, Buffer.concat(parts.slice(0, receipts.length)));
      uploads.delete(upload);
    },
  };
}

/** Waits are skipped: `sent` holds each wake-up with its delay, and `skip` moves the clock. */
export function memoryRuntime({ secrets = {} as Record<string, any>, networks = [] as string[] } = {}) {
  let skipped = 0;
  const sent: { wakeUp: any; delayMs: number }[] = [];
  const notices: any[] = [];
  const noticeDelays: (number | undefined)[] = [];
  const logs: string[] = [];
  const read = async (name: string) => {
    const value = secrets[name];
    return value === undefined ? undefined : { text: typeof value === 'string' ? value : JSON.stringify(value) };
  };
  const secretScope = { read, howToSupply: () => 'Supply it.' };
  const runtime = {
    queue: { send: async (wakeUps, delayMs) => void sent.push(...wakeUps.map((wakeUp) => ({ wakeUp, delayMs }))) },
    ledger: memoryLedger(),
    pace: memoryPace(),
    blobs: memoryBlobs(),
    notifier: {
      async notify(notice, { delayMs }) {
        notices.push(notice);
        noticeDelays.push(delayMs);
      },
    },
    clock: { ...systemClock, now: () => Date.now() + skipped },
    log: (_, message) => void logs.push(message),
    access: () => ({
      secrets: secretScope,
      files: localFiles(process.cwd()),
      networks,
      trustsJob: true,
    }),
  } satisfies Runtime;
  const skip = (ms: number) => {
    skipped += ms;
  };
  return { runtime, sent, notices, noticeDelays, logs, skip };
}
