import { hash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Ledger } from '../../core/ports.ts';
import { ifPresentSync } from './durable.ts';
import { layoutOf } from './layout.ts';
import { ItemFolder } from './ledger/item-folder.ts';

export interface FolderLedger extends Ledger {
  /** Leaves each item that was appended to as one file, without the earlier versions and the records in them. */
  compact(): Promise<void>;
  /** The text of every item. Their keys are not kept. */
  texts(): Iterable<string>;
}

/** `dir` is the run's folder, or the state folder. `appends` makes frequent writes cheap: call `compact` after the last. */
export function folderLedger(dir: string, { appends = false } = {}): FolderLedger {
  const { ledger, scratch } = layoutOf(dir);
  // Many lanes report to one item. Writing one at a time, those that lose find out before they sync a file.
  const items = new LRUCache<string, { item: ItemFolder; inTurn: LimitFunction }>({
    max: 1000,
    memoMethod: (key) => ({
      // Keys may be long, hold slashes, or differ only in case.
      item: new ItemFolder(join(ledger, hash('sha256', key).slice(0, 32)), scratch),
      inTurn: pLimit(1),
    }),
    dispose: ({ item, inTurn }) => void inTurn(() => item.close()),
  });

  return {
    read: async (key) => items.memo(key).item.read(),

    write(key, text, expected) {
      const { item, inTurn } = items.memo(key);
      return inTurn(() => item.write(text, expected, appends));
    },

    *texts() {
      for (const name of ifPresentSync(() => readdirSync(ledger)) ?? []) {
        const item = new ItemFolder(join(ledger, name), scratch).read();
        if (item) yield item.text;
      }
    },

    async compact() {
      const used = [...items.values()];
      for (const { item, inTurn } of used) await inTurn(() => item.close());
      for (const { item, inTurn } of used) {
        const latest = item.isLogged && item.read();
        if (latest) await inTurn(() => item.write(latest.text, latest.version, false));
      }
    },
  };
}
