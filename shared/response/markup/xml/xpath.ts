// Compiles and runs XPath 1.0.
import type { XmlXPath } from 'libxml2-wasm';
import { RecordError } from '../../../core/errors.ts';
import { bindings, libxml2, quietly } from './libxml2.ts';
import type { Node } from './nodes.ts';
import { tokensOf } from './xpath-tokens.ts';

export type Found = Node[] | string | number | boolean;

const CALLS = new Set(
  `node text comment processing-instruction last position count id local-name namespace-uri name string concat
  starts-with contains substring-before substring-after substring string-length normalize-space translate boolean not
  true false lang number sum floor ceiling round`.split(/\s+/),
);

const refusal = (path: string, problem: string) => new RecordError('parse', `The XPath "${path}" ${problem}.`);

/** libxml2 notices these only on reaching them, so a page with no matches would hide the mistake. */
function checkNames(path: string, namespaces: Record<string, string>): void {
  for (const { text, role } of tokensOf(path)) {
    const prefix = role === 'name' ? text.match(/^(.+):/)?.[1] : undefined;
    if (prefix && prefix !== 'xml' && !Object.hasOwn(namespaces, prefix)) {
      throw refusal(path, `uses the prefix "${prefix}", which is not in response.namespaces`);
    }
    if (role === 'call' && !CALLS.has(text)) throw refusal(path, `calls ${text}(), which XPath 1.0 doesn't have`);
    if (text === '$') throw refusal(path, 'uses a variable, and there are none');
    // The library frees such nodes before it hands them over.
    if (role === 'axis' && text === 'namespace') throw refusal(path, 'uses the namespace axis: use namespace-uri()');
  }
}

const { XmlXPathObjectStruct: result, XmlNodeSetStruct: nodeSet } = bindings;

function foundIn(object: number): Found {
  switch (result.type(object)) {
    case result.Type.XPATH_NODESET: {
      const set = result.nodesetval(object);
      const table = set ? nodeSet.nodeTable(set, nodeSet.nodeCount(set)) : [];
      const nodes: Node[] = [];
      for (let at = 0; at < table.length; at++) nodes.push(table[at] as Node);
      return nodes;
    }
    case result.Type.XPATH_NUMBER:
      return result.floatval(object);
    case result.Type.XPATH_BOOLEAN:
      return result.boolval(object) !== 0;
    default:
      return result.stringval(object);
  }
}

/** Every page of a job is asked the same. A prefix is looked up only when a path is evaluated. */
const compiledPaths = new Map<string, XmlXPath>();
const MOST_KEPT = 1000;

function compiledOf(path: string): XmlXPath {
  try {
    const compiled = compiledPaths.get(path) ?? quietly(() => libxml2.XmlXPath.compile(path));
    compiledPaths.set(path, compiled);
    return compiled;
  } catch {
    throw refusal(path, 'is not valid XPath 1.0');
  }
}

/** The XPaths used on one document. */
export class XPaths {
  protected readonly namespaces: Record<string, string>;
  readonly #compiled = new Map<string, XmlXPath>();
  /** The library would make one for each evaluation. 0 until it is needed. */
  #context = 0;

  constructor(namespaces: Record<string, string> = {}) {
    this.namespaces = { ...namespaces };
  }

  evaluate(path: string, from: Node): Found {
    const compiled = this.compile(path);
    this.#context ||= this.#newContext(from);
    bindings.xmlXPathSetContextNode(from, this.#context);
    const object = quietly(() => bindings.xmlXPathCompiledEval(Reflect.get(compiled, '_ptr'), this.#context));
    if (!object) {
      const error = bindings.xmlGetLastError();
      const reason = error ? bindings.XmlErrorStruct.message(error).trim() : 'libxml2 gave no reason';
      bindings.xmlResetLastError();
      this.#dropContext();
      throw refusal(path, `can't be worked out: ${reason}`);
    }
    try {
      return foundIn(object);
    } finally {
      bindings.xmlXPathFreeObject(object);
    }
  }

  #newContext(node: Node): number {
    const context = bindings.xmlXPathNewContext(bindings.XmlNodeStruct.doc(node));
    for (const [prefix, uri] of Object.entries(this.namespaces)) bindings.xmlXPathRegisterNs(context, prefix, uri);
    return context;
  }

  #dropContext(): void {
    if (this.#context) bindings.xmlXPathFreeContext(this.#context);
    this.#context = 0;
  }

  protected addNamespace(prefix: string, uri: string): void {
    this.namespaces[prefix] = uri;
    this.#dropContext();
  }

  dispose(): void {
    this.#dropContext();
    this.#compiled.clear();
    // Another document may be using them, so they are left for the garbage collector to free.
    if (compiledPaths.size > MOST_KEPT) compiledPaths.clear();
  }

  protected compile(path: string): XmlXPath {
    const known = this.#compiled.get(path);
    if (known) return known;
    checkNames(path, this.namespaces);
    const compiled = compiledOf(path);
    this.#compiled.set(path, compiled);
    return compiled;
  }
}
