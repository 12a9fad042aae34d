// Nodes become JSON: as text for a field, or in the object form.

import type { Json } from '../../../core/json.ts';
import { oneOrList } from '../document.ts';
import {
  attributesOf,
  childrenOf,
  contentOf,
  isAttribute,
  isElement,
  isText,
  isTop,
  localNameOf,
  type Node,
  nameOf,
  namespaceOf,
} from './nodes.ts';
import type { Found } from './xpath.ts';

const XSI = 'http://www.w3.org/2001/XMLSchema-instance';

const saysNil = (attribute: Node) =>
  namespaceOf(attribute) === XSI && localNameOf(attribute) === 'nil' && /^\s*(true|1)\s*$/.test(contentOf(attribute));

/** The white space between tags is layout, not a hit. */
export const withoutLayout = (nodes: Node[]): Node[] =>
  nodes.filter((node) => !isText(node) || contentOf(node).trim() !== '');

const textOfNode = (node: Node): string | null => {
  if (isAttribute(node)) return contentOf(node);
  return isElement(node) && attributesOf(node).some(saysNil) ? null : contentOf(node).trim();
};

/** Text for one hit, a list for several, `null` for none. */
export function fieldValue(found: Found): Json {
  if (Array.isArray(found)) return oneOrList(withoutLayout(found).map(textOfNode));
  return typeof found === 'number' && !Number.isFinite(found) ? null : found;
}

function objectForm(element: Node): Json {
  const attributes = attributesOf(element);
  const isNil = attributes.some(saysNil);
  if (isNil && attributes.every((each) => namespaceOf(each) === XSI)) return null;

  const members = new Map<string, Json[]>(attributes.map((each) => [`@${nameOf(each)}`, [contentOf(each)]]));
  let text = '';
  for (const child of childrenOf(element)) {
    if (isText(child)) text += contentOf(child);
    if (!isElement(child)) continue;
    const name = nameOf(child);
    const namesakes = members.get(name) ?? [];
    namesakes.push(objectForm(child));
    members.set(name, namesakes);
  }
  text = text.trim();
  if (members.size === 0) return text;
  if (isNil || text !== '') members.set('#text', [isNil ? null : text]);
  // Unlike assignment, this makes `__proto__` an ordinary key.
  return Object.fromEntries(Array.from(members, ([name, values]) => [name, oneOrList(values)]));
}

export const documentForm = (root: Node): Json => ({ [nameOf(root)]: objectForm(root) });

/** A match, where the job names no `fields`. */
export function itemValue(node: Node): Json {
  if (isElement(node)) return objectForm(node);
  const root = isTop(node) && childrenOf(node).find(isElement);
  return root ? documentForm(root) : textOfNode(node);
}
