// The one contract that every paging type meets. Paginators hold no state: the place in the pages is data.
import type { Aim, Parameter } from '../http/aim.ts';
import type { HttpRequest } from '../http/request.ts';
import type { ResponseHeaders } from '../http/wire.ts';
import type { Scope } from '../job/expression.ts';
import type { Json } from '../job/json.ts';

/** What a record's pages have shown so far. It goes from page to page as JSON. */
export interface Learned {
  /** How many items have come. */
  received: number;
  /** How many page 1 had, and whether it was parsed. */
  firstCount: number;
  isStructured: boolean;
  total?: number;
  totalPages?: number;
}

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
  /** Undefined if the job picks none. */
  items: Json[] | undefined;
  /** This page included. */
  learned: Learned;
  scope: Scope;
}

export interface Paginator {
  /** Whether the server chose this next cursor, so that it is part of what tells its pages apart. */
  followsServer(cursor: Json | undefined): boolean;
  /** Where its parameters go unless the job says. */
  in?: Parameter['in'];
  /** The cursor of page 1. */
  start(): Json | Promise<Json>;
  /** How the job's request must change to ask for the page at `cursor`. */
  aim(cursor: Json, page: number): Pick<Aim, 'url' | 'edits'> & { parameters?: Omit<Parameter, 'in'>[] };
  /** The cursor of the page after this one. Undefined ends paging. */
  next(page: Page): Promise<Json | undefined>;
  /** Whether a total says that more remains. Undefined if there is none. */
  remains?(page: Page): Promise<boolean | undefined>;
}
