// An HTML page. It is copied into libxml2 only for a path that isn't simple.
import type { DefaultTreeAdapterTypes as Tree } from 'parse5';
import type { Json } from '../../../core/json.ts';
import { itemsOf, type MarkupDocument, oneOrList } from '../document.ts';
import type { MarkupOptions } from '../options.ts';
import { htmlAsXml } from './as-xml.ts';
import { parseHtml } from './parse.ts';
import { hitsOf, type SimplePath, type SimpleQuery, simpleQueryOf, textsOf } from './simple-paths.ts';

function simpleItems(tree: Tree.Document, { matches, fields }: SimpleQuery): Json[] {
  function readerOf(path: SimplePath): (match: Tree.ParentNode) => Json {
    const read = (start: Tree.ParentNode) => oneOrList(textsOf(hitsOf(path, start)));
    if (!path.isAbsolute) return read;
    const value = read(tree);
    return () => value;
  }
  return itemsOf(
    hitsOf(matches, tree) as Tree.Element[],
    fields.map(([name, path]) => [name, readerOf(path)]),
  );
}

export function openHtml(
  text: string,
  options: MarkupOptions,
  openXml: (xml: string) => MarkupDocument,
): MarkupDocument {
  const tree = parseHtml(text);
  let copy: MarkupDocument | undefined;
  function asXml(): MarkupDocument {
    copy ??= openXml(htmlAsXml(tree));
    return copy;
  }
  return {
    body: () => text,
    items() {
      const query = simpleQueryOf(options.xpath, options.fields);
      return query ? simpleItems(tree, query) : asXml().items();
    },
    xpath: (path) => asXml().xpath(path),
    warnings: [],
    dispose: () => copy?.dispose(),
  };
}
