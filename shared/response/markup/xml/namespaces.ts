// In XPath 1.0, `//order` never matches in `<orders xmlns="…">`, though that is what anyone who writes it means. Here it does.
import { RecordError } from '../../../core/errors.ts';
import { isElement, type Node, namespaceOf } from './nodes.ts';
import { type Found, XPaths } from './xpath.ts';
import { tokensOf } from './xpath-tokens.ts';

/** `path` with each test for an element's name changed. */
function withNames(path: string, change: (name: string) => string): string {
  return tokensOf(path)
    .map(({ text, role }, at, all) => {
      const isAttribute =
        all[at - 1]?.text === '@' || (all[at - 1]?.text === '::' && all[at - 2]?.text === 'attribute');
      return role === 'name' && !isAttribute && !text.endsWith('*') ? change(text) : text;
    })
    .join(' ');
}

const isSomething = (found: Found): boolean => (Array.isArray(found) ? found.length > 0 : Boolean(found));

/** XPaths on one document, in which a name with no prefix also finds elements in a default namespace. */
export class DocumentXPaths extends XPaths {
  readonly #top: Node;
  readonly #text: string;
  readonly #hasDefault: boolean;
  readonly #tests = new Map<string, string>();
  readonly #paths = new Map<string, string[]>();

  constructor(top: Node, text: string, namespaces?: Record<string, string>) {
    super(namespaces);
    this.#top = top;
    this.#text = text;
    this.#hasDefault = /\sxmlns\s*=/.test(text);
  }

  override evaluate(path: string, from: Node): Found {
    if (!this.#hasDefault) return super.evaluate(path, from);
    const [first = path, second] = this.#paths.get(path) ?? this.#rewrite(path);
    const found = super.evaluate(first, from);
    return second === undefined || isSomething(found) ? found : super.evaluate(second, from);
  }

  /** For a path that found nothing: fails if only a namespace that the job doesn't know stood in its way. */
  refuseOtherNamespace(path: string): void {
    if (!this.#text.includes('xmlns') && !path.includes(':')) return;
    const anywhere = withNames(path, (name) => {
      const [local, prefix] = name.split(':').reverse();
      const isInUse = prefix && this.#text.includes(`${this.namespaces[prefix]}"`);
      return isInUse ? name : `*[local-name() = '${local}']`;
    });
    const [node] = super.evaluate(anywhere, this.#top) as Node[];
    if (!node) return;
    const uri = super.evaluate('namespace-uri(ancestor-or-self::*[1])', node);
    throw new RecordError(
      'parse',
      `response.xpath misses only because of a namespace: what it looks for is in ${uri ? `"${uri}"` : 'none'}. ` +
        'Check response.namespaces, and the prefix before each element name.',
    );
  }

  /** The paths to try in turn. */
  #rewrite(path: string): string[] {
    // A mistake is reported in the job's own words.
    this.compile(path);
    let isMixed = false;
    const rewritten = withNames(path, (name) => {
      const test = this.#tests.get(name) ?? this.#testFor(name);
      this.#tests.set(name, test);
      isMixed ||= test.startsWith('*');
      return test;
    });
    // Where a name is in several namespaces, as RSS's `link` and Atom's may be, what XPath itself finds comes first.
    const paths = isMixed ? [path, rewritten] : [rewritten];
    this.#paths.set(path, paths);
    return paths;
  }

  #testFor(name: string): string {
    if (name.includes(':')) return name;
    const asWritten = `*[name() = '${name}']`;
    const namesakes = super.evaluate(`/descendant::${asWritten}`, this.#top) as Node[];
    const [uri, another] = new Set(namesakes.filter(isElement).map(namespaceOf));
    if (another !== undefined) return asWritten;
    if (!uri) return name;
    // A prefix, unlike a predicate, keeps steps such as `preceding-sibling::order[1]` quick.
    const prefix = `_default.${this.#tests.size}`;
    this.addNamespace(prefix, uri);
    return `${prefix}:${name}`;
  }
}
