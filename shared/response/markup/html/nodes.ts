// The kinds of node in parse5's tree. Its own tests for them are slower.
import type { DefaultTreeAdapterTypes as Tree } from 'parse5';

export const isElement = (node: Tree.Node): node is Tree.Element => (node as Tree.Element).tagName !== undefined;
export const isText = (node: Tree.Node): node is Tree.TextNode => node.nodeName === '#text';
