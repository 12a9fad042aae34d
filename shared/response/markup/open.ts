// A body's bytes become a document. libxml2 is slow to load, and many jobs that read HTML never need it.
import type { MediaType } from '../media-type.ts';
import { markupText } from './charset.ts';
import type { MarkupDocument } from './document.ts';
import { openHtml } from './html/document.ts';
import type { MarkupOptions } from './options.ts';

let xml: typeof import('./xml/document.ts') | undefined;

/** Call it before anything but the simple paths of an HTML page is asked for. */
export async function loadLibxml2(): Promise<void> {
  xml ??= await import('./xml/document.ts');
}

export function openDocument(bytes: Buffer, type: MediaType, options: MarkupOptions): MarkupDocument {
  function openXml(text: string): MarkupDocument {
    if (!xml) throw new Error('libxml2 has not been loaded');
    return xml.openXml(text, options);
  }
  const text = markupText(bytes, type, options.as);
  return options.as === 'html' ? openHtml(text, options, openXml) : openXml(text);
}
