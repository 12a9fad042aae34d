import { onTestFinished } from 'vitest';
import { openDocument } from '../../shared/response/markup/xml/document.ts';

/** A document that lasts for one test. */
export async function open(source: string | Buffer, options: any = {}, charset?: string) {
  const markup = openDocument(Buffer.from(source), { essence: '', charset }, { as: 'xml', ...options });
  onTestFinished(markup.dispose);
  return markup;
}

export const itemsIn = async (source: string | Buffer, options: any) => (await open(source, options)).items();
