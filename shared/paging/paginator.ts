// The one contract that every paging type meets. A paginator only reads a page: `nextPage` decides what follows.
import type { Json } from '../core/json.ts';
import type { Scope } from '../expression/expression.ts';
import type { Parameter, RequestPatch } from '../request/patch.ts';
import type { HttpRequest } from '../request/request.ts';
import type { IdChecksums, Items } from '../response/items.ts';
import type { Script } from '../script/index.ts';
import type { ResponseHeaders } from '../transport/undici/wire.ts';
import type { Tail } from './next-page/tail.ts';

export interface Position {
  name: string;
  at: number;
}

/** Paging looks for the latest items that it read. */
export interface Search {
  /** How many pages may bring nothing new. */
  pages: number;
  /** Of the last page that was read before it. */
  ids?: number;
  /** Once it has met them. */
  found?: 'moved' | 'unmoved';
}

/** What a record's pages have shown so far. It goes from page to page as JSON. */
export interface Learned {
  /** How many items have been output. */
  received: number;
  /** The most items that a page has had. */
  firstCount: number;
  /** Whether page 1 was parsed as JSON. */
  isStructured: boolean;
  /** Whether page 1 was a JSON list. */
  isList?: true;
  /** Paging began after the list's first item, by a link or cursor, so the total counts items that won't come. */
  isMidway?: true;
  /** The page number or offset in the latest `rel="last"` link, and its parameter. */
  last?: Position;
  total?: number;
  totalPages?: number;
  /** The server has said that the next page exists. */
  isPromised?: true;
  /** How many items the last page had. */
  lastCount?: number;
  /** How many pages in a row have brought nothing new. */
  barren?: number;
  /** For cursors: a checksum of the last page's first and last item. */
  edges?: number;
  /** To know the last page if it comes again with some fields changed: checksums of its ids, and of page 1's fields. */
  ids?: IdChecksums;
  firstFields?: string;
  /** Whether a new page has begun with the same id as the one before it. Undefined until two have been compared. */
  reusesIds?: boolean;
  /** While pages are read ahead: the last of the last page's `Items.keys`. */
  lastKey?: number;
  /** The latest items, to know them if they come again. As text, it is their checksums. */
  tail?: Tail | string;
  /** For offsets and page numbers: the one that paging began at. */
  first?: number;
  /** How far the total has risen, and how much of that was on pages which had been read by then. */
  risen?: number;
  added?: number;
  /** A short page has overlapped the next. So even the longest that has come may have been short. */
  hidesItems?: true;
  /** While paging goes back for items that slid past. `ids` are the last page's, to know it if its items have changed. */
  rewind?: { known: string; needsKnownItem: boolean; ids?: number };
  /** From a large rise of the total until a page brings something new. */
  search?: Search;
  /** How many pages were asked for only to find the place again. They don't count towards `maxPages`. */
  searched?: number;
}

/** How a script has changed the job's request, from its first page until now. */
export type Changes = Pick<RequestPatch, 'url' | 'edits'>;

/** Runs a script on the request as it stands. Undefined if the script clears it. */
export type RunPagingScript = (script: Script, key: string, earlier: Changes) => Promise<Changes | undefined>;

/** A page that has just arrived. */
export interface Page {
  /** From 1. */
  number: number;
  /** What asked for it. */
  cursor: Json;
  request: HttpRequest;
  /** Where it came from, after redirects. */
  url: URL;
  headers: ResponseHeaders;
  /** The size of its body. */
  bytes: number;
  /** Undefined if the job picks none. */
  items: Items | undefined;
  /** The page size that the job asks for. */
  size: number | null;
  scope: Scope;
  /** Text that is the same for the same page. */
  content(): string;
  isSecret(text: string): boolean;
  runScript: RunPagingScript;
}

/** The pages after the next one, where their cursors can be foreseen. */
export interface PagesAhead {
  /** The cursor `pages` after the next one. */
  cursorAt(pages: number): Json;
  /** How many there are. Undefined if no total says. */
  count: number | undefined;
}

/** The response, or a script, names the next page. */
export interface NamedNext {
  by: 'server' | 'script';
  next: Json | undefined;
  /** The server gave `next` as it is. One that the job works out, such as the last id, promises no page. */
  isPromised?: boolean;
  /** Where else the server says that more follows. */
  saysMore?: string;
  learned?: Pick<Learned, 'isMidway' | 'last'>;
  ahead?: PagesAhead;
}

/** The next page is counted from the offset or page number that asked for this one. */
export interface CountedNext {
  by: 'offset' | 'page';
  asked: number;
  /** The last page's, if a `Link` gives it. It only says how far to read ahead. */
  last?: number;
  /** For a paging type that knows where the response gives them. */
  total?: number;
  size?: number;
  saysMore?: string;
  /** The server says that no more follows. */
  isLast?: boolean;
}

export interface Paginator {
  /** Where its parameters go unless the job says. */
  in?: Parameter['in'];
  /** The cursor of page 1. */
  start(runScript: RunPagingScript): Json | Promise<Json>;
  /** How the job's request must change to ask for the page at `cursor`. */
  patch(cursor: Json, page: number): Pick<RequestPatch, 'url' | 'edits'> & { parameters?: Omit<Parameter, 'in'>[] };
  read(page: Page, before: Learned): Promise<NamedNext | CountedNext>;
}

/** A header's number is text, and so is some APIs'. */
export function numberIn(value: unknown): number | undefined {
  if (typeof value === 'string' && /^\s*-?\d+\s*$/.test(value)) return Number(value);
  return typeof value === 'number' ? value : undefined;
}
