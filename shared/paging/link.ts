// Follows `Link: <…>; rel="next"`.

import { RecordError } from '../core/errors.ts';
import type { PagingModel } from '../job/paging-models.ts';
import { nameOf, withPairs } from '../request/query.ts';
import { parseUrl } from '../request/url.ts';
import { escapeHighBytes } from '../transport/exchange.ts';
import { numberIn, type Page, type PagesAhead, type Paginator, type Position } from './paginator.ts';
import { beginningOf, followsUrls, PAGE_NUMBER, positionsIn, resolveNext } from './url.ts';

interface Link {
  target?: string;
  rel?: string;
  anchor?: string;
  results?: string;
}

/** A target, or a parameter. The packages we tried lose the links after a parameter that has no value. */
const TOKEN = /<([^<>]*)>|;\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;,<"]*))/g;

function linksIn(header: string): Link[] {
  let link: Link = {};
  const links = [link];
  for (let found = TOKEN.exec(header); found; found = TOKEN.exec(header)) {
    const [, target, name = '', quoted, bare] = found;
    const [key, value] = [name.toLowerCase(), (quoted ?? bare ?? '').trim()];
    if (target !== undefined) {
      link = { target: escapeHighBytes(target.trim()) };
      links.push(link);
    } else if (key === 'rel') link.rel = `${link.rel ?? ''} ${value.toLowerCase()}`;
    else if (key === 'anchor' || key === 'results') link[key] = value;
  }
  return links;
}

/** A link with an `anchor` is about that resource (RFC 8288, 3.2). */
const linkTo = (relation: string, links: Link[], { url }: Page): Link | undefined =>
  links.find(
    ({ rel, anchor }) =>
      rel?.split(/[\s,']+/).includes(relation) && (anchor === undefined || parseUrl(anchor, url)?.href === url.href),
  );

function linksOf({ headers: { link = [] } }: Page): Link[] {
  return typeof link === 'string' ? linksIn(link) : link.flatMap(linksIn);
}

/** The number that the `last` link gives a parameter. */
export function lastValueOf(name: string, page: Page): number | undefined {
  const target = page.headers.link && linkTo('last', linksOf(page), page)?.target;
  return target ? numberIn(parseUrl(target, page.url)?.searchParams.get(name)) : undefined;
}

/** The parameter keeps its place and its spelling, so that the URL is the one that the server would give. */
const withPosition = (url: URL, { name, at }: Position): URL =>
  withPairs(url, (pairs) => pairs.map((pair) => (nameOf(pair) === name ? pair.replace(/=.*/, `=${at}`) : pair)));

/** If the `last` link's page number or offset is beyond this page's, this page's. */
function gapTo(last: URL, { url }: Page): Position | undefined {
  for (const { name, at: end } of positionsIn(last)) {
    const at = numberIn(url.searchParams.get(name) ?? 1);
    if (at !== undefined && end > at) return { name, at };
  }
  return undefined;
}

/** Links can be foreseen if the next one differs from the last, or with no last from this page's URL, only in a page number or offset. */
function aheadOf(next: URL, last: URL | undefined, { url }: Page): PagesAhead | undefined {
  const [position] = positionsIn(next);
  if (!position) return undefined;
  const { name, at } = position;
  const step = PAGE_NUMBER.test(name) ? 1 : at - (numberIn(url.searchParams.get(name)) ?? 0);
  const end = numberIn(last?.searchParams.get(name));
  const othersIn = (each: URL): string =>
    each.pathname + [...each.searchParams].filter(([key]) => key !== name && next.searchParams.has(key)).sort();
  if (step <= 0 || othersIn(last ?? url) !== othersIn(next)) return undefined;
  return {
    cursorAt: (pages) => withPosition(next, { name, at: at + pages * step }).href,
    count: end === undefined ? undefined : Math.floor((end - at) / step),
  };
}

export const linkPaginator = (model: PagingModel): Paginator => ({
  ...followsUrls,
  async read(page, before) {
    const { link: header = [] } = page.headers;
    const links = linksOf(page);
    const next = linkTo('next', links, page);
    // Ending here would be a success with pages missing.
    if (next && next.target === undefined) throw new RecordError('paging', `The Link header can't be read: ${header}`);
    // Sentry always gives a next link, and marks the one that leads nowhere.
    if (next?.results === 'false') return { by: 'server', next: undefined };

    const lastTarget = linkTo('last', links, page)?.target;
    // An empty page may come without its links. Then an earlier page's `last` still holds.
    const isUnlinked = !next && (header.length === 0 || page.items?.values.length === 0);
    const earlier = isUnlinked && before.last && page.url.searchParams.has(before.last.name) ? before.last : undefined;
    const last = lastTarget ? parseUrl(lastTarget, page.url) : earlier && withPosition(page.url, earlier);
    const gap = last && gapTo(last, page);
    const counted =
      last && gap && !next?.target && PAGE_NUMBER.test(gap.name)
        ? withPosition(last, { ...gap, at: gap.at + 1 }).href
        : undefined;
    const target = next?.target || counted;
    const nextUrl = target && resolveNext(target, page);
    return {
      by: 'server',
      next: nextUrl,
      ahead:
        nextUrl && (last || model.ahead)
          ? aheadOf(new URL(nextUrl), last && new URL(resolveNext(last.href, page)), page)
          : undefined,
      isPromised: true,
      learned: {
        last: (gap && positionsIn(last).find(({ name }) => name === gap.name)) ?? before.last,
        ...beginningOf(page),
      },
      saysMore: gap ? 'Link: rel="last"' : next?.results === 'true' ? 'Link: results="true"' : undefined,
    };
  },
});
