import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { simplePathOf, simpleQueryOf } from '../../shared/response/markup/html/simple-paths.ts';
import { itemsIn, open } from './markup-reader.ts';

const as = 'html';

test('a table has its tbody implied, and fields reach cells and ancestors', async () => {
  const html = '<body data-name=Rota><table><tr><td id=m>Mon &amp; Tue<td id=w>Caf&eacute;</table>';
  const fields = { cells: 'tbody/tr/td', ids: 'tbody/tr/td/@id', name: '../@data-name' };
  const markup = await open(html, { as, xpath: '/html/body/table', fields });
  expect(markup.items()).toEqual([{ cells: ['Mon & Tue', 'Café'], ids: ['m', 'w'], name: 'Rota' }]);
  expect(markup.body()).toBe(html);
});

test.each([
  ['<P @click=go :class=on 1st=a "=b>', '//p', { '@_click': 'go', '@_class': 'on', '@_st': 'a', '@_': 'b' }],
  ['<p @x=first :x=second>', '//p/@_x', 'first'],
  ['<o:p>Word</o:p>', '//o_p', 'Word'],
  ['<html xmlns="http://www.w3.org/1999/xhtml" xml:lang=fr>', '/html/@xml_lang', 'fr'],
  ['<p>a\u0001b\fc&#xffff;😀', '//p', 'a\ufffdb c\ufffd😀'],
  ['<p title="a\n\tb">', '//@title', 'a\n\tb'],
  ['<template><b>later</b></template>', '//template/b', 'later'],
  ['<body><noscript><a href=/next>more</a></noscript>', '//a/@href', '/next'],
  [
    '<svg xmlns="http://www.w3.org/2000/svg" viewbox="0 1"><use xlink:href=#i /></svg>',
    '//svg[@viewBox]/use/@xlink_href',
    '#i',
  ],
  ['<script>if (a < b && c[d[0]]>1) go()</script>', '//script', 'if (a < b && c[d[0]]>1) go()'],
  ['<!-- a -- b ---><p>', '//comment()', 'a - - b -'],
])('%j at %s', async (html, xpath, item) => {
  expect(await itemsIn(html, { as, xpath })).toEqual([item]);
});

test.each([
  [Buffer.from('<meta charset=windows-1252><p>\x80', 'latin1'), undefined],
  [Buffer.from('<meta charset=windows-1252><p>€'), 'utf-8'],
  [Buffer.from('<p>€'), undefined],
])('the charset is the header’s, else the meta tag’s, else UTF-8 (%#)', async (bytes, charset) => {
  expect((await open(bytes, { as }, charset)).xpath('//p')).toBe('€');
});

test('any tag soup can be queried', async () => {
  const words = '< </ > /> <!-- --> - = " & &# ; : <p <b <a <svg <math <table <td <template <select xmlns xml: ]]> <?';
  const piece = fc.oneof(fc.constantFrom(' ', ...words.split(' ')), fc.string({ unit: 'binary', maxLength: 2 }));
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { maxLength: 60, size: 'max' }), async (pieces) => {
      expect((await open(pieces.join(''), { as }, 'utf-8')).xpath('count(/html)')).toBe(1);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

const pieces = (words: string, minLength: number, maxLength: number) =>
  fc.array(fc.constantFrom(...words.split('|')), { minLength, maxLength, size: 'max' }).map((all) => all.join(''));

const page = pieces(
  '<div>|<div id=a>|</div>|<p id="a b">|<p id>|</p>|<b>|</b>|<a href=" /x\u0001">|</a>|<table>|<tr>|<td>|<td id=b>|</table>|<template>|</template>|<svg>|<a xlink:href=#i>|</svg>|<!--c-->|x|y |\f| |&amp;|\u0001|😀',
  0,
  40,
);
const step = fc
  .tuple(
    pieces('/|//|//', 1, 1),
    pieces('*|*|*|div|p|a|b|td|body|template|text()', 1, 1),
    pieces('||||[b]|[@id]|[@id="a"]|[@id = \'\']|[contains(@id, "b")]|[contains(@href,"")]', 0, 2),
    pieces('|||[1]|[2]', 1, 1),
  )
  .map((parts) => parts.join(''));
const steps = fc.array(step, { maxLength: 2 }).map((all) => all.join(''));
const field = fc
  .tuple(pieces('.|.|*|div|/html', 1, 1), steps, pieces('|||/@id|//@href|//text()', 1, 1))
  .map((parts) => parts.join(''));

test('simple paths find on the parser’s tree what libxml2 finds', async () => {
  let hits = 0;
  await fc.assert(
    fc.asyncProperty(page, steps, field, field, async (html, above, one, other) => {
      const [xpath, fields] = [`${above}//*`, { one, other }];
      expect(simpleQueryOf(xpath, fields)).toBeDefined();
      const items: any[] = await itemsIn(html, { as, xpath, fields });
      // Parentheses make a path too much for the simple reader.
      expect(items).toEqual(await itemsIn(html, { as, xpath: `(${xpath})`, fields }));
      if (items.some((item) => item.one)) hits++;
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 500) },
  );
  expect(hits).toBeGreaterThan(50);
}, 60_000);

test.each(['', '/', '..', '../a', 'a/', 'a|b', '(a)', 'a[0]', 'a[1][@b]', '@a/b', 'o_p', '@xmlns', 'count(a)', 'a b'])(
  '%j is left to libxml2',
  (path) => expect(simplePathOf(path)).toBeUndefined(),
);
