// Fingerprints of a record's earlier pages, as plain JSON: ten bytes each, in buckets so that a look-up stays quick.
import { hash } from 'node:crypto';

export interface SeenPages {
  last: string;
  /** By a fingerprint's first character, the rest of each, joined. */
  buckets: (string | null)[];
  /** Adds the latest page's fingerprint, if that was put off. Call it before they are read or saved. */
  catchUp?: () => void;
}

const BASE64URL = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';
const bucketOf = (fingerprint: string): number => BASE64URL.indexOf(fingerprint.charAt(0));

export const fingerprintOf = (content: string): string => hash('sha256', content, 'base64url').slice(0, 11);

export const hasSeen = (seen: SeenPages | undefined, fingerprint: string): boolean =>
  seen?.buckets[bucketOf(fingerprint)]?.includes(fingerprint.slice(1)) ?? false;

export function withSeen(seen: SeenPages | undefined, fingerprint: string): SeenPages {
  const buckets = seen?.buckets.slice() ?? [];
  const bucket = bucketOf(fingerprint);
  buckets[bucket] = (buckets[bucket] ?? '') + fingerprint.slice(1);
  return { last: fingerprint, buckets };
}

/** As `withSeen`, but the fingerprint is made only by `catchUp`. */
export function withSeenLater(seen: SeenPages, fingerprint: () => string): SeenPages {
  // It drops itself, or each page would keep the one before it in memory.
  const later: SeenPages = {
    last: seen.last,
    buckets: seen.buckets,
    catchUp: () => Object.assign(later, withSeen(seen, fingerprint()), { catchUp: undefined }),
  };
  return later;
}
