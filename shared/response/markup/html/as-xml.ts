// Builds the tree that a browser would, and writes it as XML without namespaces, for libxml2 to query.
import { defaultTreeAdapter, parse, type Token, type DefaultTreeAdapterTypes as Tree } from 'parse5';
import { RecordError } from '../../../core/errors.ts';
import { MAX_NESTING } from '../../../core/json.ts';
import { TOO_DEEP } from '../parse-xml.ts';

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

function parseWithinLimits(html: string): Tree.Document {
  left.depth = MAX_NESTING;
  // A formatting tag that is left open is copied into every later paragraph.
  left.size = 1_000_000 + 10 * html.length;
  // No script runs here, so what is in <noscript> is markup.
  return parse(html, { treeAdapter, scriptingEnabled: false });
}

const NOT_IN_NAMES = /^[-.\d]|[^-.\w\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02ff\u037f-\u1fff\u3001-\ud7ff]/g;
const NOT_IN_XML = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

// Most names and text need no change, and testing for that is far quicker than replacing nothing.
const PLAIN_NAME = /^[a-z][-\w]*$/;
const NOT_PLAIN_IN_TEXT = /[^\t\n -%'-;=?-\ud7ff]/;
const NOT_PLAIN_IN_VALUE = /[^ !#-%'-;=?-\ud7ff]/;
const NEEDS_ESCAPE = new RegExp(String.raw`[&<>"\t\n\r]|${NOT_IN_XML.source}`, 'gu');

const xmlName = (name: string) => (PLAIN_NAME.test(name) ? name : name.replace(NOT_IN_NAMES, '_'));
const substitute = (character: string) => (character === '\f' ? ' ' : '\ufffd');
const escapeOf = (character: string) =>
  '&<>"\t\n\r'.includes(character) ? `&#${character.charCodeAt(0)};` : substitute(character);
const escaped = (text: string, notPlain: RegExp) => (notPlain.test(text) ? text.replace(NEEDS_ESCAPE, escapeOf) : text);

function attributesAsXml(attributes: Token.Attribute[]): string {
  // Names that differ in HTML may be alike in XML.
  const written = attributes.length > 1 ? new Set<string>() : undefined;
  let xml = '';
  for (const { prefix, name, value } of attributes) {
    const whole = prefix ? `${prefix}:${name}` : name;
    const key = xmlName(whole);
    if (/^xmlns(:|$)/.test(whole) || written?.has(key)) continue;
    written?.add(key);
    xml += ` ${key}="${escaped(value, NOT_PLAIN_IN_VALUE)}"`;
  }
  return xml;
}

function nodeAsXml(node: Tree.ChildNode, room: number): string {
  if (defaultTreeAdapter.isTextNode(node)) return escaped(node.value, NOT_PLAIN_IN_TEXT);
  if (defaultTreeAdapter.isCommentNode(node))
    return `<!--${node.data.replace(NOT_IN_XML, substitute).replace(/-(?=-|$)/g, '- ')}-->`;
  if (!('tagName' in node)) return '';
  // Mending misnested tags can leave the tree deeper than the parser's stack ever was.
  if (room === 0) throw refusal(TOO_DEEP);
  const name = xmlName(node.tagName);
  const content = childrenAsXml('content' in node ? node.content : node, room - 1);
  return `<${name}${attributesAsXml(node.attrs)}>${content}</${name}>`;
}

function childrenAsXml({ childNodes }: Tree.ParentNode, room: number): string {
  let xml = '';
  for (const child of childNodes) xml += nodeAsXml(child, room);
  return xml;
}

export const htmlAsXml = (html: string): string => childrenAsXml(parseWithinLimits(html), MAX_NESTING);
