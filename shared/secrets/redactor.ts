// The one place that finds secrets in text, however a URL, JSON or HTML spelled them.
import { LRUCache } from 'lru-cache';
import { RecordError } from '../core/errors.ts';
import { type Json, mapStrings } from '../core/json.ts';
import { base64RunsIn, inBase64 } from './base64-runs.ts';
import { isBase64Form, withoutBase64Form } from './secret-pieces.ts';

export const MASK = '***';

/** JSON text with each secret in it replaced by its label and the number of its spelling in `SPELLINGS`. */
export type Concealed = (string | [label: string, spelling: number] | InBase64)[];

/** Base64 with a secret in it, kept decoded so that a renewed token of any length can take the old one's place. */
interface InBase64 {
  /** Its bytes, as a JSON string. */
  decoded: Concealed;
  variant: number;
}

export const labelsIn = (concealed: Concealed | null | undefined): string[] =>
  concealed?.flatMap((piece) =>
    typeof piece === 'string' ? [] : Array.isArray(piece) ? [piece[0]] : labelsIn(piece.decoded),
  ) ?? [];

/** A regular expression has a size limit, so a long secret is found piece by piece. */
const PIECE = 1000;
/** Anything shorter is found only as a whole word, or it would mask half of every message. */
const SHORTEST_INSIDE_WORDS = 4;
/** Anything shorter could turn up by chance in a cursor of random bytes. */
const SHORTEST_IN_BASE64 = 6;
const SHORT_FORMS: Record<string, string> = {
  ' ': '\\+|%2[Bb]',
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;|\\\\{1,7}"',
  "'": "&apos;|\\\\'",
  '/': '\\\\{1,7}/',
  '\\': '\\\\{8}|\\\\{4}|\\\\{2}',
  '\n': '\\\\{1,4}n',
  '\r': '\\\\{1,4}r',
  '\t': '\\\\{1,4}t',
};

const hex = (code: number, width = 0): string => code.toString(16).padStart(width, '0');
const eitherCase = (digits: string): string =>
  digits.replace(/[a-f]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);

function spellingsOf(character: string): string {
  const code = character.codePointAt(0) as number;
  const forms = [
    [...Buffer.from(character)].map((byte) => `%(?:25)?${eitherCase(hex(byte, 2))}`).join(''),
    character.replace(/[\s\S]/g, (unit) => `\\\\{1,4}u${eitherCase(hex(unit.charCodeAt(0), 4))}`),
    `&#0*${code};|&#[xX]0*${eitherCase(hex(code))};`,
    SHORT_FORMS[character],
    // Read in the wrong charset, either way round.
    code > 0x7f && `${[...Buffer.from(character)].map((byte) => `\\x${hex(byte, 2)}`).join('')}|\\ufffd`,
    `\\u{${hex(code)}}`,
  ];
  return `(?:${forms.filter(Boolean).join('|')})`;
}

function patternOf(value: string): string {
  const pattern = value.replace(/[^A-Za-z0-9]/gu, spellingsOf);
  return value.length < SHORTEST_INSIDE_WORDS ? `(?<![A-Za-z0-9])${pattern}(?![A-Za-z0-9])` : pattern;
}

/** Letters and digits have only one spelling, so any text with the value in it has this too. */
const longestWordIn = (value: string): string =>
  value.split(/[^A-Za-z0-9]/).reduce((longest, word) => (word.length > longest.length ? word : longest));

/** To compile a matcher takes as long as this many searches without one. A signature is new for each request. */
const SEARCHES_BEFORE_COMPILING = 100;

const matchers = new LRUCache<string, RegExp>({ max: 500 });
const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

const IN_HTML: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

/** How an echo is spelled again. Saved tasks hold these numbers, so add only at the end. */
const SPELLINGS: ((value: string) => string)[] = [
  (value) => value,
  encodeURIComponent,
  (value) => encodeURIComponent(encodeURIComponent(value)),
  (value) => encodeURIComponent(value).replace(/%../g, (escaped) => escaped.toLowerCase()),
  (value) => encodeURIComponent(value).replaceAll('%2F', '/'),
  encodeURI,
  (value) => new URLSearchParams({ '': value }).toString().slice(1),
  inJson,
  (value) => inJson(value).replaceAll('/', '\\/'),
  (value) => value.replace(/[&<>"']/g, (character) => IN_HTML[character] as string),
];

/** Any other spelling is taken for percent-encoding, once or twice, which means the same in a URL. */
function spellingOf(echo: string, value: string): number {
  const exact = SPELLINGS.findIndex((spell) => inJson(spell(value)) === echo);
  return exact >= 0 ? exact : echo.split('%25').length > value.split('%').length ? 2 : 1;
}

/** Shared by redactors that were given the same secrets in the same order, as most attempts of a run are. */
class Contents {
  search: { matcher: RegExp; labels: string[] } | undefined;
  words: string[] | undefined;
  searches = 0;
  /** By label, where the latest value under it led. */
  readonly #next = new Map<string, { value: string; contents: Contents }>();

  with(label: string, value: string): Contents {
    const known = this.#next.get(label);
    if (known?.value === value) return known.contents;
    if (++contentsMade > MOST_CONTENTS) [noContents, contentsMade] = [new Contents(), 0];
    const contents = new Contents();
    this.#next.set(label, { value, contents });
    return contents;
  }
}

/** Then they are all forgotten, since labels can come from records. */
const MOST_CONTENTS = 10_000;
let noContents = new Contents();
let contentsMade = 0;

export class Redactor {
  readonly #values = new Map<string, string>();
  #contents = noContents;

  /** The label must mean the same value in another process, and tell nothing of it. False if it is nothing new. */
  add(label: string, value: string): boolean {
    const trimmed = value.trim();
    if (trimmed === '' || this.#values.get(label) === trimmed) return false;
    this.#contents = this.#contents.with(label, trimmed);
    const cut = trimmed.length > 2 * PIECE ? PIECE : trimmed.length;
    this.#values.set(label, trimmed.slice(0, cut));
    if (cut < trimmed.length) this.add(`${label}+`, trimmed.slice(cut));
    return true;
  }

  #compiled(): { matcher: RegExp; labels: string[] } {
    if (!this.#contents.search) {
      const longestFirst = [...this.#values].sort(([, a], [, b]) => b.length - a.length);
      const key = longestFirst.map(([, value]) => value).join('\0');
      const matcher =
        matchers.get(key) ?? new RegExp(longestFirst.map(([, value]) => `(${patternOf(value)})`).join('|'), 'gu');
      matchers.set(key, matcher);
      this.#contents.search = { matcher, labels: longestFirst.map(([label]) => label) };
    }
    return this.#contents.search;
  }

  /** Whether it is plain without a matcher that `text` holds no secret. */
  #isClear(text: string): boolean {
    if (this.isEmpty) return true;
    const contents = this.#contents;
    if (contents.search || ++contents.searches > SEARCHES_BEFORE_COMPILING) return false;
    contents.words ??= Array.from(this.#values.values(), longestWordIn);
    return !contents.words.some((word) => text.includes(word));
  }

  /** Two redactors with the same identity hold the same secrets, so it can key a cache. */
  get identity(): object {
    return this.#contents;
  }

  get isEmpty(): boolean {
    return this.#values.size === 0;
  }

  mask(text: string): string {
    return this.#isClear(text) ? text : text.replace(this.#compiled().matcher, MASK);
  }

  /** A secret that is all digits may come back as a number. */
  maskJson(value: Json): Json {
    if (this.isEmpty) return value;
    const maskNumber = (number: Json) => (this.finds(JSON.stringify(number)) ? MASK : number);
    return mapStrings(value, (text) => this.mask(text), maskNumber);
  }

  /** Puts what `swap` gives in place of each secret. */
  replace(text: string, swap: (label: string, value: string) => string): string {
    if (this.#isClear(text)) return text;
    const { matcher, labels } = this.#compiled();
    return text.replace(matcher, (_, ...groups) => {
      const label = labels[groups.findIndex((group) => group !== undefined)] as string;
      return swap(label, this.#values.get(label) as string);
    });
  }

  /** Like `finds`, but a secret that could be an ordinary word, such as a username, counts only if it is all of `text`. */
  findsKey(text: string): boolean {
    let hasKey = false;
    const masked = this.replace(text, (_, value) => {
      hasKey ||= !/^[a-z]{0,11}$/i.test(value);
      return MASK;
    });
    return hasKey || masked === MASK;
  }

  finds(text: string): boolean {
    return !this.#isClear(text) && text.search(this.#compiled().matcher) >= 0;
  }

  /** Makes JSON text safe to store. The labels stay outside the text, so a server can't forge one. */
  conceal(json: string): Concealed {
    const pieces = this.#conceal(json, this);
    if (!labelsIn(pieces).some(isBase64Form)) return pieces;
    // Such a form fits only a secret of the same length, so it is kept for base64 that can't be decoded.
    const plain = new Redactor();
    for (const [label, value] of this.#values) if (!isBase64Form(label)) plain.add(label, value);
    const decoded = plain
      .#conceal(json, this)
      .flatMap((piece) => (typeof piece === 'string' ? this.#conceal(piece, this) : [piece]));
    // Base64 may have a second piece joined on, which decodes to its secret's bits in a form that is not found.
    const secretsIn = (each: Concealed): string => labelsIn(each).map(withoutBase64Form).join('\n');
    return secretsIn(decoded) === secretsIn(pieces) && this.reveal(decoded) === this.reveal(pieces) ? decoded : pieces;
  }

  /** `all` conceals what base64 is decoded to. */
  #conceal(json: string, all: Redactor): Concealed {
    if (this.isEmpty) return [json];
    const { matcher, labels } = this.#compiled();
    const pieces: Concealed = [];
    let at = 0;
    for (const match of json.matchAll(matcher)) {
      const label = labels[match.slice(1).findIndex((group) => group !== undefined)] as string;
      const value = this.#values.get(label) as string;
      pieces.push(...this.#concealBase64(json.slice(at, match.index), all), [label, spellingOf(match[0], value)]);
      at = match.index + match[0].length;
    }
    return [...pieces, ...this.#concealBase64(json.slice(at), all)];
  }

  #concealBase64(text: string, all: Redactor): Concealed {
    const pieces: Concealed = [];
    let at = 0;
    const holdsKey = (bytes: string): boolean =>
      bytes.match(this.#compiled().matcher)?.some(({ length }) => length >= SHORTEST_IN_BASE64) ?? false;
    for (const { start, end, bytes, variant } of base64RunsIn(text, holdsKey)) {
      const json = JSON.stringify(bytes);
      const decoded = all.conceal(json);
      // A spelling that can't be made again would damage the cursor.
      if (all.reveal(decoded) !== json) continue;
      pieces.push(text.slice(at, start), { decoded, variant });
      at = end;
    }
    return [...pieces, text.slice(at)];
  }

  entries(): Iterable<[label: string, value: string]> {
    return this.#values;
  }

  secretAt(label: string): string | undefined {
    return this.#values.get(label);
  }

  canReveal(concealed: Concealed): boolean {
    return labelsIn(concealed).every((label) => this.#values.has(label));
  }

  reveal(concealed: Concealed): string {
    const restore = (piece: Exclude<Concealed[number], string>): string => {
      if (!Array.isArray(piece)) return inBase64(JSON.parse(this.reveal(piece.decoded)), piece.variant);
      const [label, spelling] = piece;
      const value = this.#values.get(label);
      if (value === undefined)
        throw new RecordError('paging', `The next page needs ${label}, which this page's request no longer gives.`);
      return inJson(SPELLINGS[spelling]?.(value) ?? value);
    };
    return concealed.map((piece) => (typeof piece === 'string' ? piece : restore(piece))).join('');
  }
}
