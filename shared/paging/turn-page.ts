// Whether a page is new, and whether another follows. An ending that the server's own words deny is an error.
import { truthOf } from '../job/condition.ts';
import { RecordError } from '../job/errors.ts';
import type { Expression } from '../job/expression.ts';
import type { Json } from '../job/json.ts';
import type { PagingModel } from '../job/paging-models.ts';
import type { Learned, Page, Paginator } from './paginator.ts';
import { fingerprintOf, hasSeen, type SeenPages, withSeen, withSeenLater } from './seen-pages.ts';

const MAX_PAGES = 100_000;

export interface Turn {
  /** The last page served again, whose rows were output already. */
  isRepeat?: true;
  next?: { cursor: Json; seen: SeenPages };
  /** `maxPages` ended it, and more remained. */
  isTruncated?: true;
  warning?: string;
}

const IN_RESPONSE = String.raw`(\$number\(|\$not\()?(body|headers)\.[\w.\`@-]+\)?`;
const SERVERS_WORD = new RegExp(
  String.raw`^${IN_RESPONSE}(\s*(!?=|[<>]=?)\s*(['"]?(true|false|0)['"]?|${IN_RESPONSE}))?$`,
);

/** `body.has_more` and `body.page < body.pages` are the server's word that there is more. `page < 5` is only the job's leave to go on. */
const isServersFlag = ({ source }: Expression): boolean => SERVERS_WORD.test(source);

async function mayGoOn(condition: Expression | undefined, { scope, number }: Page): Promise<boolean | undefined> {
  if (!condition) return undefined;
  const truth = await truthOf('paging', condition, scope);
  if (truth !== undefined) return truth;
  throw new RecordError(
    'paging',
    `paging.while, ${condition.source}, gives nothing on page ${number}, so there is no telling whether more remains.`,
  );
}

function repeated({ number }: Page, { type }: PagingModel): RecordError {
  const keys =
    type === 'script' ? 'paging.script' : type === 'offset' || type === 'page' ? 'paging.param' : 'the paging keys';
  return new RecordError(
    'paging',
    `For page ${number} the server sent ${number === 2 ? 'page 1' : 'an earlier page'} again. Check ${keys} against the API's.`,
  );
}

/** A login page in the middle of a run has no items and no next link, just like a last page. */
export function checkShape({ isStructured }: Learned, number: number, body: unknown): void {
  if (isStructured && typeof body === 'string')
    throw new RecordError('paging', `Page ${number} is text, though page 1 was JSON. Has the session ended?`);
}

/** `content` gives text that is the same for the same page. */
export async function turnPage(
  model: PagingModel,
  paginator: Paginator,
  page: Page,
  content: () => string,
  seen: SeenPages | undefined,
): Promise<Turn> {
  seen?.catchUp?.();
  const isAllowed = await mayGoOn(model.while, page);
  const remains = await paginator.remains?.(page);
  const cursor = await paginator.next(page);
  const isEmpty = page.items?.length === 0;
  const pointsAtItself = () => cursor === page.url.href || JSON.stringify(cursor) === JSON.stringify(page.cursor);
  if (isEmpty && paginator.followsServer(cursor) && !isAllowed && pointsAtItself()) return {};

  // Two empty pages look alike, and a script that asks for another knows something that we don't.
  const isSteered = paginator.followsServer(cursor) || (isEmpty && model.type === 'script');
  const isLast = cursor === undefined || isAllowed === false || remains === false;
  const ofPage = (): string => fingerprintOf(content() + JSON.stringify([isSteered && cursor]));
  const ofCursor = isSteered && !isLast ? fingerprintOf(JSON.stringify(cursor)) : undefined;
  // A page that leads somewhere new is no repeat, so the next request need not wait for its fingerprint.
  const leadsOn = ofCursor !== undefined && !hasSeen(seen, ofCursor);
  const fingerprint = leadsOn || (isLast && !seen) ? undefined : ofPage();
  if (fingerprint && hasSeen(seen, fingerprint)) {
    // If there is a total, it said before this page that more remained.
    if (page.number >= 3 && fingerprint === seen?.last && !isAllowed && remains === undefined)
      return { isRepeat: true };
    throw repeated(page, model);
  }

  if (
    cursor === undefined &&
    isAllowed &&
    remains !== false &&
    model.type !== 'script' &&
    isServersFlag(model.while as Expression)
  ) {
    throw new RecordError(
      'paging',
      `Page ${page.number} says that more remains (${model.while?.source}), but gives no way to it.`,
    );
  }
  if (isLast)
    return remains && isEmpty && isAllowed !== false
      ? { warning: 'The pages of a record ran out before the total that the server gave.' }
      : {};
  if (page.number >= (model.maxPages ?? MAX_PAGES)) {
    if (model.maxPages) return { isTruncated: true };
    throw new RecordError('paging', `There are more than ${MAX_PAGES} pages. To allow more, set paging.maxPages.`);
  }
  return {
    next: {
      cursor,
      seen: leadsOn ? withSeenLater(withSeen(seen, ofCursor), ofPage) : withSeen(seen, fingerprint as string),
    },
  };
}
