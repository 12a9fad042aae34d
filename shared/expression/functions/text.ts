// JSONata's functions on text, where its own damage a value or have no bound on their time or size.
import { isUtf8 } from 'node:buffer';
import { andThen } from '../../core/eventually.ts';
import { budgetIn } from '../budget.ts';
import { builtIn, type Focus, type Functions, listOf } from './built-ins.ts';

type Matcher = (text?: string) => Promise<{ next: Matcher } | undefined>;

function string(this: Focus, value: unknown, isPretty?: boolean): string | null | undefined {
  if (value === null || value === undefined || typeof value === 'string') return value;
  if (Number.isSafeInteger(value)) return `${value}`;
  budgetIn(this.environment).measure(value);
  return builtIn('string', this, value, isPretty);
}

/** `null` and nothing are empty, as they are in a template. */
function concatenate(this: Focus, left: unknown, right: unknown): string {
  const start = typeof left === 'string' ? left : string.call(this, left);
  const end = typeof right === 'string' ? right : string.call(this, right);
  const text = (start ?? '') + (end ?? '');
  budgetIn(this.environment).needRoom(text.length);
  return text;
}

function join(this: Focus, given: unknown, separator?: string): string | undefined {
  if (given === undefined) return undefined;
  const texts = listOf(given);
  let length = 0;
  for (const text of texts) {
    if (text !== null && typeof text !== 'string') throw new Error('$join needs texts. $string(x) makes one');
    length += (text?.length ?? 0) + (separator?.length ?? 0);
  }
  budgetIn(this.environment).needRoom(length);
  return texts.join(separator ?? '');
}

/** JSONata goes from match to match without evaluating a node, so the budget is checked here. */
function withinBudget(focus: Focus, pattern: unknown): unknown {
  if (typeof pattern !== 'function' || focus.synchronous) return pattern;
  return async (text?: string) => {
    await budgetIn(focus.environment).check();
    const found = await (pattern as Matcher)(text);
    return found && { ...found, next: withinBudget(focus, found.next) };
  };
}

function match(this: Focus, text: unknown, pattern: unknown, limit: unknown): unknown {
  return builtIn('match', this, text, withinBudget(this, pattern), limit);
}

function split(this: Focus, text: string | undefined, separator: unknown, limit?: number): unknown {
  // JSONata would cut an emoji in two.
  if (text && separator === '' && !(Number(limit) < 0)) return [...text].slice(0, limit);
  return builtIn('split', this, text, withinBudget(this, separator), limit);
}

function replace(this: Focus, text: unknown, pattern: unknown, by: unknown, limit: unknown): unknown {
  // JSONata would put in the function's source code, or the word "undefined".
  if (typeof text === 'string' && typeof pattern === 'string' && typeof by !== 'string' && text.includes(pattern))
    throw new Error('$replace needs text to put in the place of text. A function goes with a regular expression');
  const replaced = builtIn<string | undefined>('replace', this, text, withinBudget(this, pattern), by, limit);
  return andThen(replaced, (result) => {
    budgetIn(this.environment).needRoom(result?.length ?? 0);
    return result;
  });
}

function base64encode(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  if (/\p{Surrogate}/u.test(text)) throw new Error('the text holds half of a character, which UTF-8 has no bytes for');
  return Buffer.from(text).toString('base64');
}

function base64decode(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const digits = text.replace(/\s/g, '').replace(/==?$/, '');
  // Buffer skips what isn't base64.
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) throw new Error('the text is not base64');
  const bytes = Buffer.from(digits, 'base64');
  if (isUtf8(bytes)) return bytes.toString();
  throw new Error('the decoded bytes are not UTF-8 text. Leave binary data as base64');
}

export const textFunctions: Functions = {
  string: ['<x-b?>', string],
  'concatenate text': [undefined, concatenate],
  join: ['<as?>', join],
  match: ['<s-f<s:o>n?>', match],
  split: ['<s-(sf)n?>', split],
  replace: ['<s-(sf)(sf)n?>', replace],
  base64encode: ['<s->', base64encode],
  base64decode: ['<s->', base64decode],
};
