// Text becomes a libxml2 document, or a parse error that quotes none of it: it may hold part of a secret.

import type { XmlDocument, XmlParseError } from 'libxml2-wasm';
import { RecordError } from '../../../core/errors.ts';
import { MAX_NESTING } from '../../../core/json.ts';
import { TOO_DEEP } from '../document.ts';
import { libxml2 } from './libxml2.ts';
import { childrenOf, isElement, type Node, rootOf } from './nodes.ts';

const { ParseOption } = libxml2;

const OPTIONS =
  ParseOption.XML_PARSE_NOENT | // Expands the document's own entities, up to five times its size.
  ParseOption.XML_PARSE_NO_XXE | // Reads no external entity or DTD.
  ParseOption.XML_PARSE_NOCDATA |
  ParseOption.XML_PARSE_IGNORE_ENC | // The text is already decoded.
  ParseOption.XML_PARSE_HUGE; // Allows a text of over 10 MB, such as an attachment in base64.

const REASONS: [RegExp, string][] = [
  [/^Excessive depth/, TOO_DEEP],
  [/^(Maximum entity|Detected an entity reference loop)/, 'its entities expand too far'],
  [/^(Start tag expected|Document is empty)/, "it doesn't start with a tag"],
  [/^(Premature end|Couldn't find end)/, 'it ends inside an element'],
  [/^Opening and ending tag mismatch/, "an end tag doesn't match its start tag"],
  [/^Extra content/, 'something follows the root element'],
  [/^Namespace prefix/, 'a namespace prefix is not declared'],
  [/^xmlns.* is not a valid URI/s, 'a namespace is not a valid URI'],
  [/^(Entity .* not defined|EntityRef|xmlParseEntityRef)/, 'an "&" starts no known entity'],
  [/invalid (xml)?char/i, 'it holds a character that XML forbids'],
];

function refusal({ details }: XmlParseError): RecordError {
  const first = details.find(({ level }) => level > 1);
  const reason = REASONS.find(([pattern]) => pattern.test(first?.message ?? ''))?.[1] ?? "it isn't well-formed";
  const place = first ? ` (line ${first.line}, column ${first.col})` : '';
  return new RecordError('parse', `The body can't be read as XML: ${reason}${place}.`);
}

const isTooDeep = (element: Node, room: number): boolean =>
  room === 0 || childrenOf(element).some((child) => isElement(child) && isTooDeep(child, room - 1));

/** The caller disposes of the document. */
export function parseXml(text: string, mayBeTooDeep = text.length > MAX_NESTING): XmlDocument {
  let document: XmlDocument;
  try {
    // Server-side templates often leave a blank line before the declaration.
    const bytes = Buffer.from(text.replace(/^\s+(?=<\?xml\s)/, ''));
    document = libxml2.XmlDocument.fromBuffer(bytes, { encoding: 'utf-8', option: OPTIONS });
  } catch (error) {
    throw error instanceof libxml2.XmlParseError ? refusal(error) : error;
  }
  if (!mayBeTooDeep || !isTooDeep(rootOf(document), MAX_NESTING)) return document;
  document.dispose();
  throw new RecordError('parse', `The body can't be read as XML: ${TOO_DEEP}.`);
}

export function entityWarnings(document: XmlDocument, text: string): string[] {
  const usesExternal =
    /<!ENTITY\s+[^\s<]+\s+(SYSTEM|PUBLIC)\s/.test(text) ||
    document.warnings.some(({ message }) => /^Entity .* not defined/.test(message));
  return usesExternal
    ? ['The XML has entities that are defined outside it. They are never read, and give no text.']
    : [];
}
