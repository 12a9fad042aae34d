// Reads libxml2's nodes by their addresses. The library's wrapper objects cost more than the queries that find them.
import type { XmlDocument } from 'libxml2-wasm';
import { bindings } from './libxml2.ts';

const { XmlNodeStruct: fields, XmlNsStruct: namespaceFields, xmlNodeGetContent } = bindings;

/** An address in libxml2's memory, good until its document is disposed of. */
export type Node = number;

const [ELEMENT, ATTRIBUTE, TEXT, CDATA, DOCUMENT] = [1, 2, 3, 4, 9];

export const isElement = (node: Node): boolean => fields.type(node) === ELEMENT;
export const isAttribute = (node: Node): boolean => fields.type(node) === ATTRIBUTE;
export const isText = (node: Node): boolean => fields.type(node) === TEXT || fields.type(node) === CDATA;
export const isTop = (node: Node): boolean => fields.type(node) === DOCUMENT;

export const rootOf = ({ root }: XmlDocument): Node => Reflect.get(root, '_nodePtr');
/** The node above the root element. */
export const topOf = (document: XmlDocument): Node => fields.doc(rootOf(document));

export const contentOf: (node: Node) => string = xmlNodeGetContent;
export const localNameOf: (node: Node) => string = fields.name_;

/** For an element or an attribute. Empty if it is in none. */
export function namespaceOf(node: Node): string {
  const namespace = fields.namespace(node);
  return namespace ? namespaceFields.href(namespace) : '';
}

/** For an element or an attribute, with its prefix. */
export function nameOf(node: Node): string {
  const namespace = fields.namespace(node);
  const prefix = namespace && namespaceFields.prefix(namespace);
  return prefix ? `${prefix}:${localNameOf(node)}` : localNameOf(node);
}

function siblingsFrom(first: Node): Node[] {
  const nodes: Node[] = [];
  for (let node = first; node; node = fields.next(node)) nodes.push(node);
  return nodes;
}

export const childrenOf = (node: Node): Node[] => siblingsFrom(fields.children(node));
export const attributesOf = (element: Node): Node[] => siblingsFrom(fields.properties(element));
