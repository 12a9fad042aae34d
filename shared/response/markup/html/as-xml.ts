// Writes a page's tree as XML without namespaces, for libxml2 to query.
import { defaultTreeAdapter, type Token, type DefaultTreeAdapterTypes as Tree } from 'parse5';
import { NOT_IN_XML, substitute, xmlText } from './characters.ts';

const NOT_IN_NAMES = /^[-.\d]|[^-.\w\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02ff\u037f-\u1fff\u3001-\ud7ff]/g;

// Most names and text need no change, and testing for that is far quicker than replacing nothing.
const PLAIN_NAME = /^[a-z][-\w]*$/;
const NOT_PLAIN_IN_TEXT = /[^\t\n -%'-;=?-\ud7ff]/;
const NOT_PLAIN_IN_VALUE = /[^ !#-%'-;=?-\ud7ff]/;
const NEEDS_ESCAPE = new RegExp(String.raw`[&<>"\t\n\r]|${NOT_IN_XML.source}`, 'gu');

const xmlName = (name: string) => (PLAIN_NAME.test(name) ? name : name.replace(NOT_IN_NAMES, '_'));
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

function nodeAsXml(node: Tree.ChildNode): string {
  if (defaultTreeAdapter.isTextNode(node)) return escaped(node.value, NOT_PLAIN_IN_TEXT);
  if (defaultTreeAdapter.isCommentNode(node)) return `<!--${xmlText(node.data).replace(/-(?=-|$)/g, '- ')}-->`;
  if (!('tagName' in node)) return '';
  const name = xmlName(node.tagName);
  return `<${name}${attributesAsXml(node.attrs)}>${htmlAsXml(node)}</${name}>`;
}

/** What is inside `parent`. */
export function htmlAsXml(parent: Tree.ParentNode): string {
  let xml = '';
  for (const child of parent.childNodes) xml += nodeAsXml(child);
  return xml;
}
