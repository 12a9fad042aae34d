// Paging whose cursor is the next page's whole URL.

import { RecordError } from '../core/errors.ts';
import type { Json } from '../core/json.ts';
import type { Expression } from '../expression/expression.ts';
import type { PagingModel } from '../job/paging-models.ts';
import { nameOf, withPairs, withParameter } from '../request/query.ts';
import { parseUrl } from '../request/url.ts';
import { CREDENTIAL_NAME } from '../secrets/secret-pieces.ts';
import { nextValue } from './cursor.ts';
import { type Learned, numberIn, type Page, type Paginator, type Position } from './paginator.ts';

const KEY_PARAMETER = /^(api[-_]?(key|token)|(access|auth|private)[-_]?(key|token)|hapikey)=/i;
export const PAGE_NUMBER = /^_?(p|page([-_[]?(no|num|number)]?)?)$/i;
const OFFSET = /^(\$?skip|start|offset|page\[offset])$/i;
const TOKEN = /^(cursor|\$?skiptoken|page_?token|page\[(after|cursor)])$/i;

/** The page numbers and offsets in a URL's query. A larger `start` is a time. */
export const positionsIn = (url: URL | undefined): Position[] =>
  [...(url?.searchParams ?? [])]
    .map(([name, value]) => ({ name, at: numberIn(value) ?? Infinity }))
    .filter(({ name, at }) => at < 1e9 && (PAGE_NUMBER.test(name) || OFFSET.test(name)));

const hasToken = (url: URL): boolean =>
  [...url.searchParams].some(([name, value]) => TOKEN.test(name) && value.length > 1);

/** Whether the URL finds its page by counting items, so that a deleted one moves the rest. */
export const isNumbered = (url: URL): boolean =>
  positionsIn(url).length > 0 && !hasToken(url) && !url.searchParams.has('after');

/** What the job's own URL shows about where paging begins. */
export function beginningOf({ number, url }: Page): Pick<Learned, 'isMidway'> {
  if (number > 1) return {};
  return hasToken(url) || positionsIn(url).some(({ name, at }) => at > (PAGE_NUMBER.test(name) ? 1 : 0))
    ? { isMidway: true }
    : {};
}

const CREDENTIAL_PARAMETER = new RegExp(`^[^=]*(${CREDENTIAL_NAME})=`, 'i');

/** Servers leave our key out of their links, and then answer as they would a stranger. */
function withOwnKeys(next: URL, { request: { url, jobOrigin }, isSecret }: Page): URL {
  if (!url.search || next.origin !== jobOrigin || url.origin !== jobOrigin) return next;
  const holdsSecret = (pair: string): boolean => isSecret(pair.slice(pair.indexOf('=') + 1));
  // A server that passes one secret on has chosen to drop the rest, unless one of them is plainly a credential.
  const passesSecretOn = (): boolean => next.search.slice(1).split('&').some(holdsSecret);
  const isKey = (pair: string): boolean =>
    KEY_PARAMETER.test(pair) || (holdsSecret(pair) && (CREDENTIAL_PARAMETER.test(pair) || !passesSecretOn()));
  return url.search
    .slice(1)
    .split('&')
    .filter(isKey)
    .reduce((keyed, pair) => {
      const name = nameOf(pair) ?? '';
      return /^\**$/.test(next.searchParams.get(name) ?? '') ? withParameter(keyed, name, [pair]) : keyed;
    }, next);
}

export function resolveNext(next: Json, page: Page): string {
  const url = typeof next === 'string' ? parseUrl(next, page.url) : undefined;
  if (!url)
    throw new RecordError(
      'paging',
      `The next page is given as ${JSON.stringify(next)}, which is not an http or https URL. If it is a token, use "type: cursor".`,
    );
  return withOwnKeys(url, page).href;
}

/** Some APIs leave the filters out of their links. */
function withKept(href: string, names: string[], { request: { url } }: Page): string {
  if (names.length === 0) return href;
  const next = new URL(href);
  const isLost = (name = ''): boolean => names.includes(name) && !next.searchParams.has(name);
  const lost = url.search
    .slice(1)
    .split('&')
    .filter((pair) => isLost(nameOf(pair)));
  return next.origin === url.origin ? withPairs(next, (own) => [...own, ...lost]).href : href;
}

export const followsUrls: Omit<Paginator, 'read'> = {
  start: () => null,
  patch: (cursor) => (typeof cursor === 'string' ? { url: cursor } : {}),
};

/** Follows a URL that each response gives. */
export const urlPaginator = ({ next, keepParams = [] }: PagingModel): Paginator => ({
  ...followsUrls,
  async read(page) {
    const value = await nextValue(next as Expression, page);
    const nextUrl = value === undefined ? undefined : withKept(resolveNext(value, page), keepParams, page);
    return { by: 'server', next: nextUrl, isPromised: true, learned: beginningOf(page) };
  },
});
