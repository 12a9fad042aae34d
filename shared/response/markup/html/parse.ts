// Builds the tree that a browser would.
import { defaultTreeAdapter, parse, type DefaultTreeAdapterTypes as Tree } from 'parse5';
import { RecordError } from '../../../core/errors.ts';
import { MAX_NESTING } from '../../../core/json.ts';
import { TOO_DEEP } from '../document.ts';
import { isElement, isText } from './nodes.ts';

const refusal = (reason: string) => new RecordError('parse', `The body can't be read as HTML: ${reason}.`);

/** What the page that is being parsed has left. */
const left = { depth: 0, size: 0 };

/**
 * Stops as soon as a limit is passed, since the parser's work for each tag grows with the depth.
 * There is only one, because V8 optimises the parser for the very functions that it has seen.
 */
const treeAdapter: typeof defaultTreeAdapter = {
  ...defaultTreeAdapter,
  createElement(tagName, namespace, attrs) {
    left.size -= 2 * tagName.length + 5;
    for (const { name, value } of attrs) left.size -= name.length + value.length + 4;
    if (left.size < 0) throw refusal('its unclosed tags are repeated too often');
    return defaultTreeAdapter.createElement(tagName, namespace, attrs);
  },
  onItemPush() {
    if (--left.depth < 0) throw refusal(TOO_DEEP);
  },
  onItemPop() {
    left.depth++;
  },
};

/** Makes the tree what XPath sees: a template holds its content, and no text follows another. */
function normalize(parent: Tree.ParentNode, room: number): void {
  if (parent.nodeName === 'template' && 'content' in parent) parent.childNodes = parent.content.childNodes;
  let kept = 0;
  let before: Tree.ChildNode | undefined;
  for (const child of parent.childNodes) {
    if (before && isText(child) && isText(before)) {
      before.value += child.value;
      continue;
    }
    if (isElement(child)) {
      // Mending misnested tags can leave the tree deeper than the parser's stack ever was.
      if (room === 0) throw refusal(TOO_DEEP);
      normalize(child, room - 1);
    }
    parent.childNodes[kept++] = child;
    before = child;
  }
  if (kept < parent.childNodes.length) parent.childNodes.length = kept;
}

export function parseHtml(html: string): Tree.Document {
  left.depth = MAX_NESTING;
  // A formatting tag that is left open is copied into every later paragraph.
  left.size = 1_000_000 + 10 * html.length;
  // No script runs here, so what is in <noscript> is markup.
  const tree = parse(html, { treeAdapter, scriptingEnabled: false });
  normalize(tree, MAX_NESTING);
  return tree;
}
