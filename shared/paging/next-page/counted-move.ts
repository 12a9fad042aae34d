// Where offset and page paging goes after a page that may be empty, or a repeat.
import { RecordError } from '../../core/errors.ts';
import type { CountedNext, PagesAhead } from '../paginator.ts';
import { fingerprintOf, hasSeen, withSeen } from '../seen-pages.ts';
import { countOn, slidPast } from './count-on.ts';
import type { Evidence, Move } from './evidence.ts';
import { lostPlace } from './lost-place.ts';
import { BARREN_PAGES, checkLikelyRepeat, checkRepeat } from './repeats.ts';
import { hasSameItems } from './same-ids.ts';
import { TOLERATED_SHORTFALL } from './shortfall.ts';

function upTo(last: number | undefined, ahead: PagesAhead | undefined): PagesAhead | undefined {
  if (!ahead || ahead.count !== undefined || last === undefined) return ahead;
  const next = Number(ahead.cursorAt(0));
  const step = Number(ahead.cursorAt(1)) - next;
  return step > 0 ? { cursorAt: ahead.cursorAt, count: Math.floor((last - next) / step) } : ahead;
}

export function countedMove(evidence: Evidence, counting: CountedNext): Move {
  const { model, page, before, seen, saysMore } = evidence;
  const totals = { ...evidence.totals, total: evidence.totals.total ?? counting.total };
  const count = page.items?.values.length ?? 0;
  // Some APIs cap their total, so a page of items that says more follows is believed over it.
  const goesOn = count > 0 ? saysMore : counting.saysMore;
  const counted = countOn(page, { ...counting, saysMore: goesOn }, totals, before, model.estimate === true);
  const { skip, learned, uncounted, warning } = counted;
  const ahead = upTo(model.estimate ? undefined : counting.last, counted.ahead);
  const remains = !model.estimate && counted.remains === true;
  const barren = count === skip ? (before.barren ?? 0) + 1 : 0;
  // On an empty page, a flag is believed only if there is no total.
  const isFlagged = saysMore !== undefined && counted.remains === undefined;
  let next = counted.next ?? (isFlagged && counting.by === 'page' ? counting.asked + 1 : undefined);
  const move = { skip, seen, learned, uncounted, warning, ahead, isPromised: remains || isFlagged };

  if (counted.isRevisit) {
    if (barren > BARREN_PAGES.lost + (learned.search?.pages ?? 0)) throw (learned.rewind ? slidPast : lostPlace)(page);
    return { ...move, next };
  }
  if (count === 0) {
    const isLost =
      learned.totalPages === undefined &&
      uncounted + before.received < (1 - TOLERATED_SHORTFALL) * (learned.total ?? 0);
    const most = model.estimate || !remains ? BARREN_PAGES.few : isLost ? BARREN_PAGES.lost : BARREN_PAGES.most;
    if (next === undefined || barren < most) return { ...move, next };
    if (model.estimate || isLost || !remains) return { ...move, next: undefined };
    throw new RecordError(
      'paging',
      `${barren} pages in a row are empty, and the total says that more follow. If it is only an estimate, set paging.estimate: true.`,
    );
  }

  const fingerprint = fingerprintOf(`${page.content()}[false]`);
  if (hasSeen(seen, fingerprint)) checkRepeat(evidence, fingerprint === seen?.last, remains);
  else if (hasSameItems(page, before)) checkLikelyRepeat(evidence, remains);
  else return { ...move, next, seen: withSeen(seen, fingerprint) };
  // A short page comes twice if the server hides the items before it, so look once past a whole one.
  next = counting.by === 'offset' && page.size && !before.barren ? counting.asked + page.size : undefined;
  return { ...move, next, skip: count, warning: undefined };
}
