import { describe, expect, test } from 'vitest';
import { checkMarkupOptions } from '../../shared/response/markup/options.ts';
import { anchorsOf } from '../../shared/response/markup/xml/document.ts';
import { itemsIn, open } from './markup-reader.ts';

const XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"';

const GARDEN = `<?xml version="1.0"?>
<garden xmlns:p="urn:example:plants">
  <plot side="South">
    <p:bed p:label="Herbs">By the wall
      <p:row>
        <p:plant p:code="TH">Thyme</p:plant>
        <p:plant p:code="SA">Sage</p:plant>
      </p:row>
    </p:bed>
    <bed label="Fallow">Empty</bed>
  </plot>
</garden>`;

const REPLY = `<s:Envelope xmlns:s="urn:example:envelope" xmlns="urn:example:depot" xmlns:t="urn:example:tram" ${XSI}>
  <s:Body><answer>
    <locator xsi:nil="true"/>
    <car xsi:type="t:Tram"><t:Name>Blue</t:Name><seats>40</seats></car>
    <car xsi:type="t:Tram"><t:Name>Red</t:Name><seats>52</seats></car>
  </answer></s:Body>
</s:Envelope>`;

describe('fields', () => {
  test('reach text, attributes, descendants and parents, under a prefix of the job’s own', async () => {
    const fields = {
      text: 'text()',
      label: '@g:label',
      side: '../@side',
      plants: 'g:row/g:plant',
      codes: './/@g:code',
      second: 'g:row/g:plant[2]',
      count: 'count(.//g:plant)',
      shaded: 'boolean(@shade)',
      depth: 'number(@depth)',
      gate: 'gate',
    };
    const namespaces = { g: 'urn:example:plants' };
    expect(await itemsIn(GARDEN, { xpath: '/garden/plot/g:bed', namespaces, fields })).toEqual([
      {
        text: 'By the wall',
        label: 'Herbs',
        side: 'South',
        plants: ['Thyme', 'Sage'],
        codes: ['TH', 'SA'],
        second: 'Sage',
        count: 2,
        shaded: false,
        depth: null,
        gate: null,
      },
    ]);
  });

  test('start from the root element when there is no xpath', async () => {
    expect(await itemsIn(GARDEN, { fields: { bed: 'plot/bed' } })).toEqual([{ bed: 'Empty' }]);
  });

  test('trim text, which string() keeps whole', async () => {
    const fields = { trimmed: '.', whole: 'string()', attribute: '@b' };
    expect(await itemsIn('<a b=" y "> x </a>', { fields })).toEqual([{ trimmed: 'x', whole: ' x ', attribute: ' y ' }]);
  });

  test.each([
    ['../t', ['..']],
    ['../../t[. = ../u]', ['.. / ..']],
    ['ancestor::g[1]/t', ['ancestor :: g [ 1 ]']],
    ['concat(../t, "a", /r/@n)', ['..']],
    ['count(//i) div 2', []],
    ['parent::node()[@n]/t', ['parent :: node ( )']],
    ['ancestor::g[@n = "b"][1]/t', ['ancestor :: g']],
    ['../t | .', undefined],
    ['concat(../t, name())', undefined],
    ['../@v * @v', undefined],
    ['../@v * *', undefined],
    ['../t = div', undefined],
    ['ancestor-or-self::*[1]/@v', undefined],
    ['preceding-sibling::i[1]/@v', undefined],
  ])('%s is shared by the matches under %j, and gives each what it would get alone', async (path, anchors) => {
    expect(anchorsOf(path)).toEqual(anchors);
    const xml = `<r n="r"><t>top</t><g n="a" v="2"><t>A</t><i v="1"><t>in</t><i v="5"/></i><i v="2"><div>A</div></i></g>
      <g n="b" v="3"><t>B</t><i v="3"><n>7</n></i></g></r>`;
    const fields = { value: path };
    const alone = [1, 2, 3, 4].map((n) => itemsIn(xml, { xpath: `(//i)[${n}]`, fields }));
    expect(await itemsIn(xml, { xpath: '//i', fields })).toEqual((await Promise.all(alone)).flat());
  });
});

describe('a default namespace', () => {
  const namespaces = { d: 'urn:example:depot', t: 'urn:example:tram' };

  test('is reached through a prefix', async () => {
    const fields = { name: 't:Name', seats: 'd:seats', locator: '../d:locator' };
    const markup = await open(REPLY, { xpath: '//d:car', namespaces, fields });
    expect(markup.items()).toEqual([
      { name: 'Blue', seats: '40', locator: null },
      { name: 'Red', seats: '52', locator: null },
    ]);
    expect(markup.warnings).toEqual([]);
  });

  test('needs no prefix, in xpath, fields and $xpath', async () => {
    const fields = { seats: 'seats', before: 'preceding-sibling::car[1]/seats' };
    const markup = await open(REPLY, { xpath: '//d:answer/car', namespaces, fields });
    expect(markup.items()).toEqual([
      { seats: '40', before: null },
      { seats: '52', before: '40' },
    ]);
    expect(['count(//car)', '//car[seats > 50]/seats', 'not(//car)'].map(markup.xpath)).toEqual([2, '52', false]);
  });

  test('gives way to a namesake in no namespace, and leaves attributes alone', async () => {
    const xml = '<r><i id="1"><id>a</id><id xmlns="urn:x">b</id></i><i id="2" xmlns="urn:x"><id>c</id></i></r>';
    expect(await itemsIn(xml, { xpath: '/r/*', fields: { id: 'id', n: 'attribute::id' } })).toEqual([
      { id: 'a', n: '1' },
      { id: 'c', n: '2' },
    ]);
  });

  test.each([
    [REPLY, { xpath: '//d:car', namespaces: { d: 'urn:example:typo' } }, 'urn:example:depot'],
    ['<o:r xmlns:o="urn:o"><o:car/></o:r>', { xpath: '//car' }, 'urn:o'],
    ['<r><car/></r>', { xpath: '//d:car', namespaces }, 'is in none'],
  ])('another namespace than the job names is an error (%#)', async (xml, options, message) => {
    await expect(itemsIn(xml, options)).rejects.toThrow(message);
  });

  test.each(['//d:bus[@line]', '//bus', '//car[seats > 99]'])('%s may find nothing', async (xpath) => {
    expect(await itemsIn(REPLY, { xpath, namespaces })).toEqual([]);
  });
});

test.each([
  ['<a/>', ''],
  ['<a id="007">\n <b>1</b>\n <c/>\n <b>2</b>\n</a>', { '@id': '007', b: ['1', '2'], c: '' }],
  ['<a unit="m">5</a>', { '@unit': 'm', '#text': '5' }],
  ['<a>x <![CDATA[<&>]]> &amp; &#233;</a>', 'x <&> & é'],
  ['<a>one <?pi x?><!-- no --><b/>two</a>', { b: '', '#text': 'one two' }],
  ['<a xmlns:n="urn:n" n:k="1"><n:b>2</n:b></a>', { '@n:k': '1', 'n:b': '2' }],
  [`<a ${XSI}><b xsi:nil="1"/><b xsi:nil="true"/><c nil="true"/></a>`, { b: [null, null], c: { '@nil': 'true' } }],
  [`<a ${XSI} xsi:nil="true" unit="m"/>`, { '@xsi:nil': 'true', '@unit': 'm', '#text': null }],
  ['\n<?xml version="1.0"?><!DOCTYPE a [<!ENTITY co "Acme">]><a>&co; Ltd</a>', 'Acme Ltd'],
])('the object form of %j', async (xml, a) => {
  expect((await open(xml)).body()).toEqual({ a });
});

test('names that objects already have are ordinary keys', async () => {
  const xml = '<__proto__><__proto__><x>1</x></__proto__><constructor>2</constructor></__proto__>';
  expect(JSON.stringify((await open(xml)).body())).toBe('{"__proto__":{"__proto__":{"x":"1"},"constructor":"2"}}');
});

test.each([
  ['//b/@id', ['1', '2']],
  ['//text()', ['x', 'y']],
  ['a/b[2]', [{ '@id': '2', '#text': 'y' }]],
  ['//comment()', ['note']],
  ['count(//b)', [2]],
  ['/', [{ a: { b: [expect.any(Object), expect.any(Object)] } }]],
  ['//c', []],
])('the items of %s', async (xpath, items) => {
  expect(await itemsIn('<a> <b id="1">x</b> <!-- note --> <b id="2">y</b> </a>', { xpath })).toEqual(items);
});

test('$xpath gives values, and nodes as a field does', async () => {
  const { xpath } = await open(REPLY, { namespaces: { d: 'urn:example:depot' } });
  const paths = ['sum(//d:seats)', 'string(//d:locator)', '//d:locator', '//d:seats', 'not(//d:bus)'];
  expect(paths.map(xpath)).toEqual([92, '', null, ['40', '52'], true]);
  expect(() => xpath('//x:car')).toThrow(expect.objectContaining({ kind: 'parse' }));
});

test.each([
  [{ xpath: '//a[' }, /^response.xpath: .* not valid/],
  [{ xpath: '' }, /^response.xpath: .* not valid/],
  [{ xpath: '//a[k:b]' }, /^response.xpath: .* prefix "k"/],
  [{ fields: { id: 'a/@constructor:id' } }, /^response.fields.id: .* prefix "constructor"/],
  [{ fields: { id: 'a[ends-with(., "x")]' } }, /^response.fields.id: .* ends-with\(\)/],
  [{ fields: { id: 'count(1)' } }, /^response.fields.id: .* Invalid type/],
  [{ xpath: '//a[@id = $id]' }, /variable/],
  [{ xpath: '//namespace::*' }, /namespace-uri/],
  [{ xpath: 'count(//a)', fields: { id: '@id' } }, /must pick nodes/],
  [{ as: 'html', namespaces: { o: 'urn:o' } }, /is for XML/],
])('the check refuses %j', async (options: any, message) => {
  await expect(checkMarkupOptions({ as: 'xml', ...options })).rejects.toThrow(message);
});

test('the check passes axes, operators and text that only look like prefixes and calls', async () => {
  const xpath = '//child::a[@xml:lang = "x:y($z)" and (k:* or (div div (2)))]';
  await expect(checkMarkupOptions({ as: 'xml', xpath, namespaces: { k: 'urn:k' } })).resolves.toBeUndefined();
});

const declaring = (charset: string) => `<?xml version="1.0" encoding="${charset}"?><a>é</a>`;

test.each([
  ['the declaration', Buffer.from(declaring('ISO-8859-1'), 'latin1'), undefined],
  ['the header, over the declaration', Buffer.from(declaring('ISO-8859-1')), 'utf-8'],
  ['the mark, over the header', Buffer.from(`\ufeff${declaring('UTF-16')}`, 'utf16le'), 'iso-8859-1'],
  ['UTF-16 without a mark', Buffer.from(declaring('UTF-16'), 'utf16le').swap16(), undefined],
  ['UTF-8 that calls itself UTF-16', Buffer.from(declaring('utf-16')), undefined],
])('the charset: %s', async (_, bytes, charset) => {
  expect((await open(bytes, {}, charset)).body()).toEqual({ a: 'é' });
});
