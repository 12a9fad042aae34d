// Compiled expressions must answer as JSONata's own evaluator does, and V8's regular expressions as RE2's.
import * as fc from 'fast-check';
import { RE2JS } from 're2js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseJson } from '../../shared/core/json.ts';
import { rawJSON } from '../../shared/core/raw-json.ts';
import { longestSafeText } from '../../shared/expression/backtracking.ts';
import { Expression } from '../../shared/expression/expression.ts';
import { round } from '../../shared/expression/functions/exact-arithmetic.ts';
import { LinearRegExp } from '../../shared/expression/linear-regexp.ts';

const runs = (count: number) => ({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? count) });
const oneOf = (words: string) => fc.constantFrom(...words.split(' '));

const scalar = oneOf('0 1 2 -1 1.5 12345678901234567890 "" "a" "ab,c" "Bab" "7" "é😀" true false null');
const { json } = fc.letrec<any>((tie) => ({
  json: fc.oneof({ maxDepth: 3 }, scalar, tie('list'), tie('object')),
  list: fc.array(tie('json'), { maxLength: 3 }).map((members) => `[${members}]`),
  object: fc.tuple(tie('json'), tie('json')).map(([a, b]) => `{"a":${a},"b":${b}}`),
}));
const record = fc
  .tuple(json, json)
  .map(
    ([a, b]) =>
      `{"a":${a},"b":${b},"s":"a1,Bb 22","n":[3,1,2],"l":[{"a":2,"b":"x"},{"a":1,"b":["y","z"]},{"a":2,"b":${b}}]}`,
  );

/** Each `_` is an expression, `F` a function of one value, `R` a pattern and `O` an operator. */
const FORMS = `_.a|_.b|_.(_)|(_).a.b|_[_]|_[0]|_[-1]|(_)[_][_]|_[]|l[_].b|l[a = $$.record.a]|_.[_]|[_].a|_.{"k": _}
(_ O _)|(_ O _)|(_ O _)|-(_)|(_ ? _ : _)|(_ ? _)|(_ ?? _)|(_ ?: _)|[_, _]|[[_], _]|[0.._]|{"a": _, "b": _}|{_: _}|(l{_: _})|((_){"a": _})
l^(_)|(_)^(>a, b)|($v := _; _)|($v := _; $w := _; _)|($f := function($v) { _ }; $f(_))|<<x{_}>>|_.*|_.**|l#$w.(_)
$F(_)|$F(_)|$F(_)|$F(s)|_.$F()|(_ ~> $F)|(_ ~> $F())|$map(_, $F)|$map(_, function($v, $w) { _ })|$map(l, function($v) { $F(_) })
$filter(_, function($v) { _ })|$single(_, function($v) { _ })|$reduce(_, function($v, $w) { _ })|$reduce(n, function($v, $w) { _ }, _)
$sort(_, function($v, $w) { _ })|$each(_, function($v, $w) { _ })|$sift(_, function($v, $w) { _ })|(_ ~> $map(function($v) { _ }))
$append(_, _)|$lookup(_, "a")|$zip(_, _)|$join(_, "-")|$substring(_, _)|$substringBefore(_, ",")|$pad(_, 4)|$round(_, 1)|$formatNumber(_, "0.0")
$contains(_, R)|$match(_, R)|$match(s, R, _)|$split(_, R)|$split(s, R, _)|$replace(_, R, "<$1$0$$$x")|$replace(s, R, _, _)|$replace(s, R, function($v) { _ })`;

const { source } = fc.letrec<any>((tie) => {
  const holes = {
    _: tie('source'),
    O: oneOf('+ - * / % = != < >= & and or in'),
    R: oneOf('/a/ /(b)(x)?/i /\\d+/ /a*/ /(a|b)+/ "," "" "b"'),
    F: oneOf(
      'string number count sum max average exists not boolean type keys distinct sort reverse spread merge lowercase length trim floor clone fromMillis hash',
    ),
  };
  const forms = FORMS.split(/[|\n]/).map((form) =>
    fc
      .tuple(...form.split(/(_|\b[ORF]\b)/).map((part) => holes[part] ?? fc.constant(part)))
      .map((parts) => parts.join('')),
  );
  const leaf = fc.oneof(oneOf('a b a b s n l l.a l.b nope $ $v $w $v.a $$.record.a'), oneOf('a n l $v'), scalar);
  return { source: fc.oneof({ maxDepth: 3 }, leaf, { weight: 3, arbitrary: fc.oneof(...forms) }) };
});

const outcomeOf = (value: unknown) => Promise.resolve(value).then(JSON.stringify, ({ message }) => `error: ${message}`);

test('a compiled expression gives the value or the error that JSONata does', async () => {
  let answeredAtOnce = 0;
  await fc.assert(
    fc.asyncProperty(source, record, async (body, text) => {
      let expression: Expression;
      try {
        expression = new Expression(`record.($v := a; $w := b; ${body})`, 'record');
      } catch {
        return fc.pre(false);
      }
      const [one, other] = [{ record: parseJson(text) }, { record: parseJson(text) }];
      const compiled = expression.evaluate(one);
      if (!(compiled instanceof Promise)) answeredAtOnce++;
      const [got, wanted] = [await outcomeOf(compiled), await outcomeOf(expression.interpret(other))];
      // JSONata adds a member to an empty list that it groups. Compiled expressions leave the data alone.
      fc.pre(JSON.stringify(other.record) === JSON.stringify(parseJson(text)));
      expect(got).toBe(wanted);
    }),
    runs(800),
  );
  expect(answeredAtOnce).toBeGreaterThan(300);
}, 60_000);

test.each([
  '$lowercase(record.s) & "-" & $sum(record.l.a)',
  'record.l[a > 1].b ?: "none"',
  'record.l^(>a).{ "n": $round(a / 3, 2) }',
  'record.l ~> $filter(function($v) { $v.a in [1, 2] }) ~> $map(function($v) { $string($v.a) }) ~> $join(",")',
  '($parts := $split(record.s, /,/); $replace($parts[0], /(\\w)/, "<$1>"))',
  '$fromMillis($toMillis("2024-01-02T03:04:05Z"), "[Y]")',
])('%s is compiled', async (text) => {
  const scope = { record: { s: 'A,b', l: [{ a: 1 }, { a: 2, b: 'x' }] } };
  const expression = new Expression(text, 'record');
  // With the clock stopped, it never yields.
  vi.stubGlobal('performance', { now: () => 0 });
  onTestFinished(() => void vi.unstubAllGlobals());
  expect(JSON.stringify(expression.evaluate(scope))).toBe(JSON.stringify(await expression.interpret(scope)));
});

test('a pattern matches as it does in RE2, whichever engine runs it', async () => {
  const token = oneOf(
    String.raw`a b K . \d \w \s \S \W \. \- \/ - , [a-c] [^a] [\w.-] [-a] [^\s,] [^\W] \b ^ $ | ( ) (a) (?:a|ab) (b*) (a+)? )? * + ? *? +? {2} {1,2} {0,}`,
  );
  const text = fc.string({ unit: fc.constantFrom(...'aabbkK1 .,-\n\r\u00a0\u212aé😀'), maxLength: 6 });
  await fc.assert(
    fc.property(fc.array(token, { minLength: 1, maxLength: 5 }), oneOf('g gi gm'), text, (tokens, flags, given) => {
      let regExp: RegExp;
      try {
        regExp = new RegExp(tokens.join(''), flags);
      } catch {
        return fc.pre(false);
      }
      fc.pre(longestSafeText(regExp.source) >= 0);
      const mode = (regExp.ignoreCase ? RE2JS.CASE_INSENSITIVE : 0) | (regExp.multiline ? RE2JS.MULTILINE : 0);
      const matcher = RE2JS.compile(RE2JS.translateRegExp(regExp.source), mode).matcher(given);
      const groups = () => Array.from({ length: matcher.groupCount() + 1 }, (_, at) => matcher.group(at) ?? undefined);
      const found = new LinearRegExp(regExp).exec(given);
      expect(found && [found.index, ...found]).toEqual(matcher.find(0) ? [matcher.start(), ...groups()] : null);
    }),
    runs(600),
  );
});

test('V8 is given no repeated group, and less text the more a pattern repeats', () => {
  for (const pattern of ['(a+)+$', '(a|a)*b', '(a*){9}', '(?=a)', '(a)\\1', 'a?'.repeat(30)])
    expect(longestSafeText(pattern)).toBe(-1);
  expect(['abc', '\\d+', 'a*a*b', '.*.*.*.*.*.*b'].map(longestSafeText)).toEqual([10_000, 1412, 179, 20]);
});

test('a double at or beside a half rounds as its digits do', () => {
  const nudge = fc.constantFrom(1, 1 + Number.EPSILON, 1 - Number.EPSILON, 1.19);
  fc.assert(
    fc.property(fc.integer({ min: -1e7, max: 1e7 }), fc.nat(6), nudge, (fives, places, factor) => {
      const value = Number(`${5 * fives}e-${places + 1}`) * factor;
      const inDecimal = round(rawJSON(String(value)), 'nearest', places);
      expect(JSON.stringify(round(value, 'nearest', places))).toBe(JSON.stringify(inDecimal));
    }),
    runs(2000),
  );
});
