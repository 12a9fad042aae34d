// The rates of every run with the same state folder. They share one ledger item, since a file for each key would take
// milliseconds to write and stay for ever. Reservations that wait together share a write.
import { hash } from 'node:crypto';
import pLimit from 'p-limit';
import type { Clock, Ledger, Pace } from '../../core/ports.ts';

const ITEM = '#rates';
/** A time that has passed is kept this long, for a reservation that was asked for before it. */
const KEPT_MS = 1000;

interface Reservation {
  key: string;
  now: number;
  ms: number;
  latest: number;
}

/** Format 1 has an item for each key. */
async function freeAtInFormat1(ledger: Ledger, key: string): Promise<number> {
  const item = await ledger.read(`#rate/${key}`);
  return item ? JSON.parse(item.text).freeAt : 0;
}

/** Gives when each starts. */
async function reserveAll(ledger: Ledger, clock: Pick<Clock, 'now'>, reservations: Reservation[]): Promise<number[]> {
  for (;;) {
    const item = await ledger.read(ITEM);
    const stored: [digest: string, at: number][] = item ? JSON.parse(item.text).freeAt : [];
    const keptFrom = clock.now() - KEPT_MS;
    const freeAt = new Map(stored.filter(([, at]) => at >= keptFrom));
    const starts: number[] = [];
    let isChanged = false;
    for (const { key, now, ms, latest } of reservations) {
      const digest = hash('sha256', key, 'base64url').slice(0, 16);
      const start = Math.max(now, freeAt.get(digest) ?? (await freeAtInFormat1(ledger, key)));
      starts.push(start);
      if (start > latest) continue;
      freeAt.set(digest, start + ms);
      isChanged = true;
    }
    if (
      !isChanged ||
      (await ledger.write(ITEM, JSON.stringify({ format: 2, freeAt: [...freeAt] }), item?.version ?? 0))
    )
      return starts;
  }
}

export function ledgerPace(ledger: Ledger, clock: Pick<Clock, 'now'>): Pace {
  const inTurn = pLimit(1);
  /** It takes more until its turn comes. */
  let open: { reservations: Reservation[]; starts: Promise<number[]> } | undefined;
  function newGroup(): NonNullable<typeof open> {
    const reservations: Reservation[] = [];
    const starts = inTurn(() => {
      open = undefined;
      return reserveAll(ledger, clock, reservations);
    });
    return { reservations, starts };
  }
  return {
    async reserve(key, now, ms, latest = Number.POSITIVE_INFINITY) {
      open ??= newGroup();
      const at = open.reservations.push({ key, now, ms, latest }) - 1;
      return (await open.starts)[at] as number;
    },
  };
}
