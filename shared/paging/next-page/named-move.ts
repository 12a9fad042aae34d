// Where paging goes when the response or a script names the next page, which may lead in a circle or bring items back.
import { crc32 } from 'node:zlib';
import { isObject, type Json, textOf } from '../../core/json.ts';
import type { Items } from '../../response/items.ts';
import type { Learned, NamedNext } from '../paginator.ts';
import { fingerprintOf, hasSeen, withSeen, withSeenLater } from '../seen-pages.ts';
import { isNumbered } from '../url.ts';
import type { Evidence, Move } from './evidence.ts';
import { BARREN_PAGES, checkLikelyRepeat, checkRepeat, isFull, repeated } from './repeats.ts';
import { hasSameItems } from './same-ids.ts';
import { Tail } from './tail.ts';

/** A field's value as a cursor may spell it: an ISO 8601 time may be sent as an epoch time. */
function spellingsOf(field: Json | undefined): string[] {
  if (typeof field === 'object') return [];
  const text = String(field);
  const ms = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:?\d\d)$/.test(text) ? Date.parse(text) : undefined;
  return ms ? [text, String(ms), String(Math.floor(ms / 1000))] : [text];
}

/** A cursor that is a field of the items, such as a timestamp, may bring back the item that it came from. */
function isFieldOf(item: Json | undefined, cursor: Json | undefined, { model, page }: Evidence): boolean {
  if (!isObject(item) || cursor === undefined || cursor === null || model.type === 'link') return false;
  const values =
    model.type === 'url'
      ? [...new URL(cursor as string).searchParams].flatMap(([name, value]) =>
          page.url.searchParams.get(name) === value ? [] : [value],
        )
      : [textOf(cursor)];
  return Object.values(item).some((field) => spellingsOf(field).some((text) => values.includes(text)));
}

/** The same for two pages with the same items. Undefined if the items are too much alike to tell. */
function edgesOf(items: Items | undefined): number | undefined {
  if (!items) return undefined;
  const [first, last] = items.edges;
  return first === last ? undefined : crc32(`${items.values.length} ${first} ${last}`);
}

export function namedMove(evidence: Evidence, { by, next, isPromised, ahead, learned: found }: NamedNext): Move {
  const { model, page, before, seen, isAllowed, saysMore, totals } = evidence;
  const items = page.items?.values ?? [];
  const isEmpty = page.items?.values.length === 0;
  const declared = before.isMidway || found?.isMidway ? [] : [totals.total, before.total];
  const latest = declared.find((each) => each !== undefined && each >= before.received);
  // Behind numbered links, items slide past when the total falls. Keeping the higher one shows them as a shortfall.
  const maySlide = (latest ?? Infinity) < (before.total ?? 0) && model.type !== 'cursor' && isNumbered(page.url);
  const total = maySlide ? before.total : latest;
  const edges = edgesOf(page.items);
  const learned: Partial<Learned> = { total, edges, tail: undefined, ...found };
  const remains = !model.estimate && before.received < (total ?? 0);
  const move: Move = { next, skip: 0, seen, learned, ahead, isPromised: isPromised || saysMore !== undefined };
  const pointsAtItself = (): boolean => next === page.url.href || JSON.stringify(next) === JSON.stringify(page.cursor);
  if (isEmpty && by === 'server' && !isAllowed && !saysMore && pointsAtItself()) return { ...move, next: undefined };

  // Two empty pages look alike, and a script that asks for another knows something that we don't.
  const isSteered = by === 'server' || isEmpty;
  const isLast = next === undefined || isAllowed === false;
  const ofPage = (): string => fingerprintOf(page.content() + JSON.stringify([isSteered && next]));
  const ofCursor = isSteered && !isLast ? fingerprintOf(JSON.stringify(next)) : undefined;
  // A page that leads somewhere new is in no circle, so the next request need not wait for its fingerprint.
  if (ofCursor !== undefined && !hasSeen(seen, ofCursor)) move.seen = withSeenLater(withSeen(seen, ofCursor), ofPage);
  else if (seen || !isLast) {
    const fingerprint = ofPage();
    if (hasSeen(seen, fingerprint)) {
      checkRepeat(evidence, fingerprint === seen?.last, remains);
      return { ...move, next: undefined, skip: items.length, isRepeat: true };
    }
    move.seen = withSeen(seen, fingerprint);
  }

  if (by !== 'server') return move;

  const isStuck = (before.barren ?? 0) >= BARREN_PAGES.few;
  if (edges !== undefined && edges === before.edges) {
    // The same items under a new cursor. They are dropped, and the cursor may yet lead on.
    if (isFull(page) || saysMore || isStuck) throw repeated(evidence, isFull(page));
    return { ...move, skip: items.length };
  }
  if (next !== undefined && hasSameItems(page, before, () => !pointsAtItself())) {
    checkLikelyRepeat(evidence, remains);
    return { ...move, next: undefined, skip: items.length, isRepeat: true };
  }
  if (before.tail && page.items) move.skip = Tail.from(before.tail).overlapWith(page.items);
  if (isStuck && !isLast && move.skip > 0 && move.skip === items.length) throw repeated(evidence, isFull(page));
  if (page.items && isFieldOf(items.at(-1), next, evidence))
    learned.tail = Tail.from(before.tail).with(
      { items: page.items, start: move.skip, bytes: page.bytes },
      2 * items.length,
    );
  return move;
}
