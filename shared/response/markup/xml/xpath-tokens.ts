// Splits an XPath, for what libxml2 won't tell before it reaches that step in some document.
import { LRUCache } from 'lru-cache';

export interface XPathToken {
  text: string;
  /** `name` is a test for an element's or attribute's name, `*` included. `call` is a function or a node type. */
  role: 'name' | 'call' | 'axis' | 'operator' | 'other';
}

const NAME = String.raw`[\p{L}_][\p{L}\p{N}\p{M}_.\u00b7-]*`;
const TOKEN = new RegExp(
  String.raw`"[^"]*"|'[^']*'|\d+\.?\d*|\.\d+|\.\.|::|//|[!<>]=|${NAME}(?::(?:${NAME}|\*))?|\S`,
  'gu',
);

/** Whether a value comes next. It is how XPath tells the element `div` from the operator. */
export const expectsValue = (before: XPathToken | undefined): boolean =>
  !before || before.role === 'operator' || ['(', '[', ','].includes(before.text);

export const continuesPath = (before: XPathToken | undefined): boolean =>
  ['/', '//', '@', '::'].includes(before?.text ?? '');

function roleOf(text: string, before: XPathToken | undefined, after: string | undefined): XPathToken['role'] {
  if (/^[-+|=!<>]/.test(text)) return 'operator';
  if (!/^[\p{L}_*]/u.test(text) || before?.text === '$') return 'other';
  if (!expectsValue(before) && !continuesPath(before)) return 'operator';
  return after === '(' ? 'call' : after === '::' ? 'axis' : 'name';
}

function split(path: string): XPathToken[] {
  const texts = path.match(TOKEN) ?? [];
  const tokens: XPathToken[] = [];
  for (const [index, text] of texts.entries())
    tokens.push({ text, role: roleOf(text, tokens.at(-1), texts[index + 1]) });
  return tokens;
}

const known = new LRUCache<string, XPathToken[]>({ max: 1000, memoMethod: split });

export const tokensOf = (path: string): readonly XPathToken[] => known.memo(path);
