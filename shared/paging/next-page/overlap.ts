// Knows items that come a second time, by the checksums of the latest ones.

export const MOST_IN_TAIL = 1000;

export function unpack(tail = ''): number[] {
  const bytes = Buffer.from(tail, 'base64');
  const checksums: number[] = [];
  for (let at = 0; at < bytes.length; at += 4) checksums.push(bytes.readUInt32LE(at));
  return checksums;
}

/** The latest of them, as text that is short enough to be saved with every request. */
export function pack(checksums: number[]): string {
  const kept = checksums.slice(-MOST_IN_TAIL);
  const bytes = Buffer.allocUnsafe(4 * kept.length);
  for (let at = 0; at < kept.length; at++) bytes.writeUInt32LE(kept[at] as number, 4 * at);
  return bytes.toString('base64');
}

/** How many of a page's first items are the ones that `tail` ends with. */
export function overlapOf(tail: number[], page: number[]): number {
  for (let length = Math.min(tail.length, page.length); length > 0; length--) {
    const from = tail.length - length;
    if (tail[from] === page[0] && tail.slice(from).every((checksum, at) => checksum === page[at])) return length;
  }
  return 0;
}

/** In a list that has equal items anyway, one that comes again may be another. */
export const areDistinct = (checksums: number[]): boolean => new Set(checksums).size === checksums.length;
