// A document in libxml2.

import { LRUCache } from 'lru-cache';
import { RecordError } from '../../../core/errors.ts';
import { isObject, type Json } from '../../../core/json.ts';
import { itemsOf, type MarkupDocument } from '../document.ts';
import { type MarkupOptions, NEEDS_NODES } from '../options.ts';
import { DocumentXPaths } from './namespaces.ts';
import { type Node, rootOf, topOf } from './nodes.ts';
import { entityWarnings, parseXml } from './parse-xml.ts';
import { documentForm, fieldValue, itemValue, withoutLayout } from './values.ts';
import type { XPaths } from './xpath.ts';
import { continuesPath, expectsValue, tokensOf } from './xpath-tokens.ts';

/** A root such as S3's `Error`, or a SOAP fault. */
const ERROR_DOCUMENT = `/*[contains(' error Error ERROR ErrorResponse fault Fault ', concat(' ', local-name(), ' '))]
  | /*[local-name() = 'Envelope']/*[local-name() = 'Body']/*[local-name() = 'Fault']`;

// `../title` looks through all of a match's siblings, so running it for each of 40,000 would take a minute.
// It gives the same value for matches that share a parent: that parent is its anchor.
const CLIMB =
  /^(?:(?:\.\.|(?:parent|ancestor) :: \S+(?: \( \))?(?: \[ \d+ \])?)(?: \/ (?=\.\.|(?:parent|ancestor) ::))?)+/;

/**
 * Paths from a match to the only nodes that `path` starts from. None for a path from the top of the document.
 * `undefined` if it reads the match itself.
 */
export function anchorsOf(path: string): string[] | undefined {
  const tokens = tokensOf(path);
  const texts = tokens.map(({ text }) => text);
  const anchors: string[] = [];
  let predicates = 0;
  for (const [index, { text, role }] of tokens.entries()) {
    predicates += Number(text === '[') - Number(text === ']');
    const before = tokens[index - 1];
    // Inside a predicate, paths start from the node that is being tested.
    if (predicates > 0 || continuesPath(before) || !expectsValue(before)) continue;
    const climb = texts.slice(index).join(' ').match(CLIMB)?.[0];
    // Such as name() and text(), which read the match without naming it.
    const readsMatch = role === 'call' && (texts[index + 2] === ')' || /^(lang|processing-instruction)$/.test(text));
    if (climb) anchors.push(climb);
    else if (readsMatch || role === 'name' || role === 'axis' || text === '.' || text === '@') return undefined;
  }
  return anchors;
}

const knownAnchors = new LRUCache<string, { anchors?: string[] }>({
  max: 1000,
  memoMethod: (path) => ({ anchors: anchorsOf(path) }),
});

function fieldReader(path: string, xpaths: XPaths): (match: Node) => Json {
  const read = (match: Node) => fieldValue(xpaths.evaluate(path, match));
  const { anchors } = knownAnchors.memo(path);
  if (!anchors) return read;
  const known = new Map<string, Json>();
  return (match) => {
    const key = anchors.map((anchor) => xpaths.evaluate(anchor, match)).join(';');
    if (!known.has(key)) known.set(key, read(match));
    return known.get(key) ?? null;
  };
}

const isBlank = (item: Json): boolean => isObject(item) && Object.values(item).every((value) => value === null);

const HTML_NAME = /(^|:)(html|body|div|span|table|tbody|tr|td|ul|ol|li|h[1-6]|p|a|class)$/;

/** XHTML is XML, and a job may read it so on purpose. */
const expectsHtml = ({ xpath = '', fields = {} }: MarkupOptions): boolean =>
  (xpath ? [xpath] : Object.values(fields)).flatMap(tokensOf).some(({ text }) => HTML_NAME.test(text));

/** `text` is XML, which for an HTML page is what `htmlAsXml` made of it. */
export function openXml(text: string, options: MarkupOptions): MarkupDocument {
  const isHtml = options.as === 'html';
  const document = isHtml ? parseXml(text, false) : parseXml(text);
  const top = topOf(document);
  const xpaths = new DocumentXPaths(top, isHtml ? '' : text, options.namespaces);

  /** Finding nothing is what an empty page looks like, but also what the wrong document does. */
  function refuseWrongDocument(): void {
    if (document.root.name.toLowerCase() === 'html' && !expectsHtml(options))
      throw new RecordError('parse', 'The body is an HTML page, not the XML that the job reads. Is it a login page?');
    const error = !options.hasErrorRule && xpaths.evaluate(`name(${ERROR_DOCUMENT})`, top);
    if (error)
      throw new RecordError('parse', `The body is an XML error, not items: see its <${error}>. error.if can judge it.`);
    if (options.xpath) xpaths.refuseOtherNamespace(options.xpath);
  }

  function items(): Json[] {
    const found = xpaths.evaluate(options.xpath ?? '/*', top);
    if (!Array.isArray(found)) {
      if (options.fields) throw new RecordError('parse', NEEDS_NODES);
      return [fieldValue(found)];
    }
    const matches = withoutLayout(found);
    const picked = options.fields
      ? itemsOf(
          matches,
          Object.entries(options.fields).map(([name, path]) => [name, fieldReader(path, xpaths)]),
        )
      : matches.map(itemValue);
    if (!isHtml && (options.xpath ? picked.length === 0 : picked.every(isBlank))) refuseWrongDocument();
    return picked;
  }

  return {
    body: () => documentForm(rootOf(document)),
    items,
    xpath: (path) => fieldValue(xpaths.evaluate(path, topOf(document))),
    warnings: isHtml ? [] : entityWarnings(document, text),
    dispose() {
      xpaths.dispose();
      document.dispose();
    },
  };
}
