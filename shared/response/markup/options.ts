import { messageOf, UsageError } from '../../core/errors.ts';
import { simpleQueryOf } from './html/simple-paths.ts';

export interface MarkupOptions {
  as: 'xml' | 'html';
  xpath?: string | undefined;
  namespaces?: Record<string, string> | undefined;
  fields?: Record<string, string> | undefined;
  /** The job's own rule has looked at the document, and found no error in it. */
  hasErrorRule?: boolean;
}

export const NEEDS_NODES = 'response.xpath must pick nodes for response.fields to start from, and it gives a value.';

/** They can be run without libxml2. */
export const hasSimplePaths = ({ as, xpath, fields }: MarkupOptions): boolean =>
  as === 'html' && simpleQueryOf(xpath, fields) !== undefined;

/** Tries each XPath on an empty document, so that a mistake is found before any request is sent. */
export async function checkMarkupOptions({ as, xpath, namespaces = {}, fields }: MarkupOptions): Promise<void> {
  if (as === 'html' && Object.keys(namespaces).length > 0) {
    throw new UsageError('response.namespaces is for XML. In HTML, write names without a prefix, and o:p as o_p.');
  }
  // Simple paths are valid, and libxml2 is slow to load.
  if (hasSimplePaths({ as, xpath, fields })) return;
  const { parseXml } = await import('./xml/parse-xml.ts');
  const { rootOf } = await import('./xml/nodes.ts');
  const { XPaths } = await import('./xml/xpath.ts');
  const document = parseXml('<empty/>');
  const xpaths = new XPaths(namespaces);
  const tryOut = (key: string, path: string) => {
    try {
      return xpaths.evaluate(path, rootOf(document));
    } catch (error) {
      throw new UsageError(`${key}: ${messageOf(error)}`);
    }
  };
  try {
    if (xpath !== undefined && !Array.isArray(tryOut('response.xpath', xpath)) && fields) {
      throw new UsageError(NEEDS_NODES);
    }
    for (const [name, path] of Object.entries(fields ?? {})) tryOut(`response.fields.${name}`, path);
  } finally {
    xpaths.dispose();
    document.dispose();
  }
}
