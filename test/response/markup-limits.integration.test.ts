import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_NESTING } from '../../shared/core/json.ts';
import { readItems, readMarkup } from '../../shared/response/markup/index.ts';
import { loadLibxml2, openDocument } from '../../shared/response/markup/open.ts';
import { checkMarkupOptions } from '../../shared/response/markup/options.ts';
import { libxml2 } from '../../shared/response/markup/xml/libxml2.ts';
import { open } from './markup-reader.ts';

const nested = (depth: number) => '<a>'.repeat(depth) + '</a>'.repeat(depth);
const levels = Array.from({ length: 12 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join('');
const openTags = Array.from({ length: 400 }, (_, n) => `<b id=${n}>`).join('');

test.each([
  ['an entity', '<!DOCTYPE a [<!ENTITY x SYSTEM "outside.txt">]><a>[&x;]</a>'],
  ['a DTD', '<!DOCTYPE a SYSTEM "outside.dtd"><a>[&x;]</a>'],
  ['a parameter entity', '<!DOCTYPE a [<!ENTITY % p SYSTEM "outside.dtd">%p;]><a>[&x;]</a>'],
])('%s outside the document is never asked for, and warns', async (_, xml) => {
  const match = vi.fn(() => false);
  libxml2.xmlRegisterInputProvider({ match, open: () => undefined, read: () => -1, close: () => true });
  onTestFinished(libxml2.xmlCleanupInputProvider);
  const markup = await open(xml);
  expect(markup.body()).toEqual({ a: '[]' });
  expect(markup.warnings).toEqual([expect.stringContaining('never read')]);
  expect(match).not.toHaveBeenCalled();
});

test.each([
  ['xml', 'expand too far', `<!DOCTYPE a [<!ENTITY e0 "hush">${levels}]><a>&e12;</a>`],
  ['xml', 'expand too far', `<!DOCTYPE a [<!ENTITY e0 "hush">${levels}]><a b="&e12;"/>`],
  ['xml', 'expand too far', `<!DOCTYPE a [<!ENTITY e "${'hush'.repeat(20_000)}">]><a>${'&e;'.repeat(20_000)}</a>`],
  ['xml', 'expand too far', '<!DOCTYPE a [<!ENTITY hush "&hush;">]><a>&hush;</a>'],
  ['xml', 'nested more than', nested(MAX_NESTING + 1)],
  ['xml', 'nested more than', nested(200_000)],
  ['html', 'nested more than', '<div>'.repeat(200_000)],
  ['html', 'repeated too often', `<p>${openTags}${'<p>x'.repeat(50_000)}`],
  ['xml', "doesn't match its start tag (line 2,", '<a>\n<hush></a>'],
  ['xml', 'ends inside an element', '<a><hush>1</hush>'],
  ['xml', "doesn't start with a tag", '{"hush":1}'],
  ['xml', "doesn't start with a tag", ''],
  ['xml', 'follows the root', '<a/><hush/>'],
  ['xml', 'prefix is not declared', '<hush:a/>'],
  ['xml', 'not a valid URI', '<a xmlns="hush hush"/>'],
  ['xml', 'no known entity', '<a>&hush;</a>'],
  ['xml', 'XML forbids', '<a>hush\u0001</a>'],
  ['xml', "isn't well-formed", '<a hush=1/>'],
])('%s is refused with "%s", unquoted, and the next document is read (%#)', async (as, reason, text) => {
  const error = await open(text, { as }).catch((thrown) => thrown);
  expect(error).toMatchObject({ kind: 'parse', message: expect.stringContaining(reason) });
  expect(error.message).not.toContain('hush');
  expect((await open('<a>1</a>')).body()).toEqual({ a: '1' });
});

test('the deepest document and a very long text are read', async () => {
  const deep = await open(nested(MAX_NESTING));
  expect(deep.xpath('count(//a)')).toBe(MAX_NESTING);
  expect(deep.body()).toHaveProperty('a.a.a');
  expect((await open(`<a>${'x'.repeat(11e6)}</a>`)).xpath('string-length(/a)')).toBe(11e6);
});

test('only compiled XPaths are left in libxml2, whether a document is read or refused', async () => {
  await loadLibxml2();
  libxml2.diag.configure({ enabled: true });
  onTestFinished(() => libxml2.diag.configure({ enabled: false }));
  const read = async (text: string, options: any) =>
    openDocument(Buffer.from(text), { essence: '', charset: undefined }, options);
  const options = { as: 'xml', xpath: '//b', fields: { up: '../@id' } } as const;
  await checkMarkupOptions(options);
  const markup = await read('<!DOCTYPE a><a id="1"><b/></a>', options);
  expect(markup.items()).toEqual([{ up: '1' }]);
  expect(() => markup.xpath('count(1)')).toThrow();
  expect(libxml2.diag.report()).not.toEqual({});
  markup.dispose();
  await expect(read(nested(MAX_NESTING + 1), options)).rejects.toThrow();
  const { XmlXPath, ...others } = libxml2.diag.report();
  const paths = XmlXPath.instances.map(({ instance }) => String(instance));
  expect([others, new Set(paths).size]).toEqual([{}, paths.length]);
  expect(() => markup.xpath('/a')).toThrow();
});

test('libxml2 prints nothing', async () => {
  const script = `
    const { checkMarkupOptions } = await import('./shared/response/markup/options.ts');
    const { readMarkup } = await import('./shared/response/markup/index.ts');
    for (const xpath of ['//[', 'count(1)']) await checkMarkupOptions({ as: 'xml', xpath }).catch(() => {});
    await readMarkup(Buffer.from('<a><b></a>'), {}, { as: 'xml' }).catch(() => {});
    console.error('ours');`;
  const printed = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script]);
  expect(printed).toEqual({ stdout: '', stderr: 'ours\n' });
});

const ROOMY = { timeMs: 60_000, memoryMiB: 64 };

async function itemsApart(text: string, options: any, limits = ROOMY) {
  const type = { essence: '', charset: undefined };
  const markup = await readMarkup(Buffer.from(text), type, { as: 'xml', ...options }, limits);
  return markup.items().finally(markup.dispose);
}

test('a small document whose XPath would take years is stopped, and others are read meanwhile', async () => {
  const xpath = `${'//b[count('.repeat(8)}//b${')]'.repeat(8)}`;
  const slow = itemsApart(`<a>${'<b/>'.repeat(100)}</a>`, { xpath }, { ...ROOMY, timeMs: 700 }).catch((error) => error);
  expect(await itemsApart('<a>1</a>', { xpath: '/a' })).toEqual(['1']);
  expect(await slow).toMatchObject({ kind: 'parse', message: expect.stringContaining('took over 0.7 s') });
});

test.each([
  ['the heap', '<p a b>'.repeat(500_000), { as: 'html', xpath: '//p' }],
  ["libxml2's memory", `<a>${'<b c=""/>'.repeat(700_000)}</a>`, { xpath: '/z' }],
  ['the answer', `<a><t>${'x'.repeat(1e5)}</t>${'<b/>'.repeat(300)}</a>`, { xpath: '//b', fields: { t: '../t' } }],
])('a document that overflows %s fails, and the next is read', async (_, text, options) => {
  await expect(itemsApart(text, options)).rejects.toMatchObject({
    kind: 'size',
    message: expect.stringContaining('64 MiB'),
  });
  expect(await itemsApart('<a>1</a>', { xpath: '/a' })).toEqual(['1']);
});

test("questions that are still waiting when a document is closed don't disturb the next", async () => {
  const markup = await readMarkup(Buffer.from('<a>1</a>'), { essence: '', charset: undefined }, { as: 'xml' }, ROOMY);
  const waiting = Promise.all(['/a', 'count(/a)'].map(markup.xpath));
  markup.dispose();
  expect(await itemsApart('<a>2</a>', { xpath: '/a' })).toEqual(['2']);
  expect(await waiting).toEqual(['1', 1]);
});

const readTogether = (text: string, xpath: string) =>
  readItems(Buffer.from(text), { essence: '', charset: undefined }, { as: 'xml', xpath }, ROOMY);

test('documents that are read together keep their own items and errors, and can be asked more', async () => {
  const [first, broken, last] = ['<a>1</a>', '<a>', '<a>3</a>'].map((text) => readTogether(text, '/a'));
  await expect(broken).rejects.toMatchObject({ kind: 'parse' });
  expect(await (await last).items()).toEqual(['3']);
  expect(await (await first).items()).toEqual(['1']);
  expect(await (await first).xpath('/a + 1')).toBe(2);
  expect(await (await first).body()).toEqual({ a: '1' });
});

test('of documents that are read together, only the one that passes a limit fails', async () => {
  const large = `<a><t>${'x'.repeat(40_000)}</t>${'<b/>'.repeat(700)}</a>`;
  const [before, tooLarge, after] = ['<a><t>1</t><b/></a>', large, '<a><t>3</t><b/></a>'].map(async (text) => {
    const options = { as: 'xml', xpath: '//b', fields: { t: '../t' } } as const;
    const markup = await readItems(Buffer.from(text), { essence: '', charset: undefined }, options, ROOMY);
    return markup.items().finally(markup.dispose);
  });
  await expect(tooLarge).rejects.toMatchObject({ kind: 'size' });
  expect([await before, await after]).toEqual([[{ t: '1' }], [{ t: '3' }]]);
});
