// Whether a run's data ever has the paths that its job reads. A misspelt path would otherwise pass for empty data.
import { follow, isObject, type Json, type JsonObject, THROUGH_LIST } from '../core/json.ts';
import { isOneSlipApart } from '../core/nearest.ts';
import type { Scope } from '../expression/expression.ts';
import { columnsFitting } from '../job/columns.ts';
import { pathText, type WatchedPath } from '../job/watched-paths.ts';

/** The data that one task gave the job's expressions. */
export interface Sample {
  paths: WatchedPath[];
  record: JsonObject | JsonObject[];
  parent?: JsonObject;
  response?: ResponseSample;
  /** A rerun sees only what was left, such as a last page, so a mere absence says little. */
  isRerun?: boolean;
}

export interface ResponseSample {
  scope: Scope;
  /** Undefined if the job picks no items. */
  items?: Json[];
  /** The source of the `paging.next` that was applied to it. */
  next?: string;
  /** A failure may have a path, but can't be expected to. */
  isSuccess: boolean;
}

/** How far the data has followed a path that it has never had in full. */
interface Miss {
  /** How many of its names were there. */
  depth: number;
  /** Something stood there that lacked the next name. A null or an empty list proves nothing. */
  isAbsent?: true;
  /** The path with that name as the data spells it. */
  meant?: string;
}

/** By each path's label: true once it is found. It is plain JSON, and is saved with a lane. */
export type PathFindings = Record<string, true | Miss>;

const rankOf = ({ depth, isAbsent, meant }: Miss): number => depth * 3 + (meant ? 2 : isAbsent ? 1 : 0);

function furthest(one: true | Miss | undefined, other: true | Miss): true | Miss {
  if (one === true || other === true) return true;
  return one && rankOf(one) >= rankOf(other) ? one : other;
}

function inAnyCase(record: JsonObject, name: string): string {
  const [only, another] = columnsFitting(record, name);
  return only !== undefined && another === undefined ? only : name;
}

const MOST_RULED_OUT = 2000;
/** For each name of a path, the data's names that it is no typo of. Responses mostly have the same ones, and comparing is slow. */
const ruledOut = new WeakMap<string[], Set<string>[]>();

function ruledOutFor(names: string[], depth: number): Set<string> {
  const sets = ruledOut.get(names) ?? names.map(() => new Set<string>());
  ruledOut.set(names, sets);
  return sets[depth] as Set<string>;
}

/** Looks for a path under `start`, which its first name stands for. As in JSONata, it goes through lists. */
function search({ names, beside, isInInput }: WatchedPath, start: unknown): (Miss & { meantValue?: Json }) | true {
  let miss: Miss & { meantValue?: Json } = { depth: 1 };

  function noteAbsence(holder: unknown, depth: number): void {
    miss.isAbsent = true;
    if (miss.meant || !isObject(holder)) return;
    const unlike = ruledOutFor(names, depth);
    for (const key in holder) {
      if (unlike.has(key)) continue;
      if (!isOneSlipApart(key, names[depth] as string)) {
        if (unlike.size < MOST_RULED_OUT) unlike.add(key);
        continue;
      }
      if (beside.some((path) => path[depth] === key && names.slice(0, depth).every((name, at) => name === path[at])))
        continue;
      Object.assign(miss, { meant: pathText(names.with(depth, key)), meantValue: holder[key] });
      return;
    }
  }

  function has(value: unknown, depth: number): boolean {
    if (depth === names.length) return true;
    if (depth > miss.depth) miss = { depth };
    if (value === null || value === undefined) return false;
    if (Array.isArray(value)) return value.some((each) => has(each, depth));
    if (isObject(value)) {
      const name = isInInput && depth === 1 ? inAnyCase(value, names[1] as string) : (names[depth] as string);
      if (Object.hasOwn(value, name)) return has(value[name], depth + 1);
    }
    if (depth === miss.depth) noteAbsence(value, depth);
    return false;
  }

  return has(start, 1) || miss;
}

/** Whether any row lacks all of `paths`, and so takes its fallback. */
function fallsBack(paths: string[][], { record, parent, response }: Sample): boolean {
  const isFilled = (value: unknown): boolean => value !== THROUGH_LIST && (value ?? '') !== '';
  const has = (item: Json | undefined, names: string[]): boolean =>
    isFilled(follow(/^(record|parent|item)$/.test(names[0] ?? '') ? { record, parent, item } : response?.scope, names));
  return (response?.items ?? [undefined]).some((item) => !paths.some((names) => has(item, names)));
}

/** Undefined if the sample says nothing about the path. */
function findingIn(sample: Sample, path: WatchedPath): true | Miss | undefined {
  const { record, parent, response, isRerun } = sample;
  const { use, source, names, fallbackFor, optionalNames, isInInput } = path;
  if (use !== 'when' && (!response || (use === 'next' && source !== response.next))) return undefined;
  const [root = ''] = names;
  const starts: Scope = { record, parent, item: response?.items, items: response?.items };
  const found = search(path, root in starts ? starts[root] : response?.scope[root]);
  if (found === true) return true;

  const { depth, isAbsent, meant, meantValue } = found;
  // An empty page may lack anything, but one that leads on under another name has rows behind it.
  const isEmpty = response?.items?.length === 0 && !(use === 'next' && meantValue);
  if (use !== 'when' && (isEmpty || !response?.isSuccess)) return { depth };
  const isFallback = fallbackFor.length > 0;
  if (depth < optionalNames || (isFallback && !fallsBack(fallbackFor, sample))) return { depth };
  // The plan warns of a column that the whole input lacks.
  const isNoNews = isFallback || optionalNames > 0 || isRerun || (isInInput && depth === 1);
  return { depth, isAbsent: isNoNews ? undefined : isAbsent, meant };
}

/** Adds what a task saw. A path that has been found is never looked for again. */
export function notePaths(findings: PathFindings, sample: Sample): void {
  for (const path of sample.paths) {
    const before = findings[path.label];
    const finding = before === true ? undefined : findingIn(sample, path);
    if (finding) findings[path.label] = furthest(before, finding);
  }
}

export function mergeFindings(one: PathFindings, other: PathFindings): PathFindings {
  const merged = { ...one };
  for (const [label, finding] of Object.entries(other)) merged[label] = furthest(one[label], finding);
  return merged;
}

/** The paths that were never found, in words: those that look misspelt, and the rest. */
export function missingPaths(findings: PathFindings = {}): { misspelt: string[]; absent: string[] } {
  const [misspelt, absent]: [string[], string[]] = [[], []];
  const advice = 'If it is optional, give it a fallback with ?? or test it with $exists().';
  for (const [label, finding] of Object.entries(findings)) {
    if (finding === true) continue;
    if (finding.meant) misspelt.push(`${label}, which was never found. Did you mean ${finding.meant}? ${advice}`);
    else if (finding.isAbsent) absent.push(`${label}, which was never found. ${advice}`);
  }
  return { misspelt, absent };
}
