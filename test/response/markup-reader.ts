import { onTestFinished } from 'vitest';
import { loadLibxml2, openDocument } from '../../shared/response/markup/open.ts';

/** A document that lasts for one test. */
export async function open(source: string | Buffer, options: any = {}, charset?: string) {
  await loadLibxml2();
  const markup = openDocument(Buffer.from(source), { essence: '', charset }, { as: 'xml', ...options });
  onTestFinished(markup.dispose);
  return markup;
}

export const itemsIn = async (source: string | Buffer, options: any) => (await open(source, options)).items();
