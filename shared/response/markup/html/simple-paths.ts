// The XPaths that most jobs use on HTML, run on the parser's own tree. Copying a page into libxml2 takes longer than
// parsing it. test/response/markup-html.test.ts holds the two equal.
import type { DefaultTreeAdapterTypes as Tree } from 'parse5';
import { xmlText } from './characters.ts';
import { isElement, isText } from './nodes.ts';

type Test = (node: Tree.Node) => boolean;

interface Step {
  /** It follows `//`. */
  isDeep: boolean;
  /** For a child. An attribute's step has none. */
  accepts?: Test;
  /** Which of the accepted children it takes, from 1. */
  position?: number;
  attribute?: string;
}

export interface SimplePath {
  isAbsolute: boolean;
  gives: 'elements' | 'texts';
  steps: Step[];
}

/** A name with `_` may stand for one that XML forbids, and libxml2 is not shown `xmlns`. */
const NAME = String.raw`(?!xmlns)[A-Za-z][-A-Za-z\d]*`;
const LITERAL = `"[ !#-~]*"|'[ -&(-~]*'`;
/** `[td]`, `[@id]`, `[@id="a"]` or `[contains(@id, "a")]`. */
const CONDITION = String.raw`\[(?:(${NAME})|@(${NAME})(?: ?= ?(${LITERAL}))?|contains\(@(${NAME}), ?(${LITERAL})\))\]`;
const STEP = new RegExp(
  String.raw`(?<slashes>//?)(?:@(?<attribute>${NAME})$|(?<test>text\(\)|\*|${NAME})(?<conditions>(?:${CONDITION})*)(?:\[(?<position>[1-9]\d{0,5})\])?)`,
  'gy',
);
/** Each step is a bit of a small integer. */
const MOST_STEPS = 24;

function attributeOf(node: Tree.Node, wanted: string): string | undefined {
  if (!isElement(node)) return undefined;
  for (const { name, prefix, value } of node.attrs) if (name === wanted && !prefix) return xmlText(value);
  return undefined;
}

function conditionOf([, child, attribute, equal, searched, part]: string[]): Test {
  if (child) return (node) => isElement(node) && node.childNodes.some(({ nodeName }) => nodeName === child);
  const text = (equal ?? part)?.slice(1, -1) ?? '';
  if (searched) return (node) => (attributeOf(node, searched) ?? '').includes(text);
  const name = attribute as string;
  return equal ? (node) => attributeOf(node, name) === text : (node) => attributeOf(node, name) !== undefined;
}

function stepOf({ slashes, attribute, test, conditions = '', position }: Record<string, string | undefined>): Step {
  const isKind: Test = test === 'text()' ? isText : test === '*' ? isElement : ({ nodeName }) => nodeName === test;
  const accepts = Array.from(conditions.matchAll(new RegExp(CONDITION, 'g')), conditionOf).reduce(
    (before, next) => (node) => before(node) && next(node),
    isKind,
  );
  return {
    isDeep: slashes === '//',
    accepts: attribute ? undefined : accepts,
    position: position ? Number(position) : undefined,
    attribute,
  };
}

/** Undefined unless it only goes down the tree, by names, simple conditions and positions. */
export function simplePathOf(path: string): SimplePath | undefined {
  const isAbsolute = path.startsWith('/');
  const rest = isAbsolute ? path : /^\.(\/|$)/.test(path) ? path.slice(1) : `/${path}`;
  const matches = [...rest.matchAll(STEP)];
  if (matches.length > MOST_STEPS || matches.map(([text]) => text).join('') !== rest) return undefined;
  const { attribute, test } = matches.at(-1)?.groups ?? {};
  const gives = attribute || test === 'text()' ? 'texts' : 'elements';
  return { isAbsolute, gives, steps: matches.map(({ groups = {} }) => stepOf(groups)) };
}

/** A node, or the value of an attribute. */
export type Hit = Tree.Node | string;

/**
 * Bit n of `due` says that step n starts from `parent`. All steps go down the tree together, so each node is visited
 * once, and the hits come in document order.
 */
function collect(parent: Tree.ParentNode, steps: Step[], due: number, hits: Hit[]): void {
  const last = steps.length - 1;
  const { attribute, isDeep } = steps[last] as Step;
  if (attribute && due >> last) {
    const value = attributeOf(parent, attribute);
    if (value !== undefined) hits.push(value);
    if (due === 1 << last && !isDeep) return;
  }
  let counts: number[] | undefined;
  for (const child of parent.childNodes) {
    let next = 0;
    for (let at = 0; at <= last; at++) {
      if (!(due & (1 << at))) continue;
      const step = steps[at] as Step;
      if (step.isDeep) next |= 1 << at;
      if (!step.accepts?.(child)) continue;
      if (step.position) {
        counts ??= steps.map(() => 0);
        if (++(counts[at] as number) !== step.position) continue;
      }
      if (at === last) hits.push(child);
      else next |= 2 << at;
    }
    if (next && isElement(child)) collect(child, steps, next, hits);
  }
}

export function hitsOf({ steps }: SimplePath, start: Tree.ParentNode): Hit[] {
  if (steps.length === 0) return [start];
  const hits: Hit[] = [];
  collect(start, steps, 1, hits);
  return hits;
}

function contentOf(node: Tree.Node): string {
  if (isText(node)) return node.value;
  let text = '';
  if (isElement(node)) for (const child of node.childNodes) text += contentOf(child);
  return text;
}

/** As in `values.ts`, an attribute keeps its white space, and the white space between tags is no hit. */
export function textsOf(hits: Hit[]): string[] {
  const texts: string[] = [];
  for (const hit of hits) {
    const text = typeof hit === 'string' ? hit : xmlText(contentOf(hit)).trim();
    if (text !== '' || typeof hit === 'string' || !isText(hit)) texts.push(text);
  }
  return texts;
}

export interface SimpleQuery {
  matches: SimplePath;
  fields: [name: string, path: SimplePath][];
}

/** Undefined unless there are `fields`, and every path is simple. */
export function simpleQueryOf(xpath = '/*', fields?: Record<string, string>): SimpleQuery | undefined {
  const matches = simplePathOf(xpath);
  if (!fields || matches?.gives !== 'elements' || matches.steps.length === 0) return undefined;
  const paths = Object.entries(fields).map(([name, path]) => [name, simplePathOf(path)]);
  return paths.every(([, path]) => path) ? { matches, fields: paths as SimpleQuery['fields'] } : undefined;
}
