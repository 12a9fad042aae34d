import { afterEach, expect, test, vi } from 'vitest';
import { rawJSON } from '../../shared/core/raw-json.ts';
import { Expression, type Scope } from '../../shared/expression/expression.ts';

const evaluate = async (source: string, scope: Scope) => new Expression(source, 'row').evaluate(scope);
const response = (body: unknown): Scope => ({ status: 200, body, result: {} });
const numbers = (length: number): number[] => Array.from({ length }, (_, at) => at);

/** A clock that moves on by so much at each look, so that no test waits. */
function useClock(stepMs: number): { now: number } {
  const clock = { now: 0 };
  const now = (): number => (clock.now += stepMs);
  vi.stubGlobal('performance', { now });
  return clock;
}

afterEach(() => vi.unstubAllGlobals());

// If JSONata stops calling the hook that the budget uses, this never ends.
test('an endless loop fails its record, and the event loop turns meanwhile', async () => {
  useClock(1);
  let turns = 0;
  const turn = (): void => {
    turns++;
    next = setImmediate(turn);
  };
  let next = setImmediate(turn);
  const failure = evaluate('($f := function($n) { $f($n + 1) }; $f(1))', response({}));
  await expect(failure).rejects.toMatchObject({ kind: 'parse', message: expect.stringMatching(/limit of 10 s/) });
  clearImmediate(next);
  expect(turns).toBeGreaterThan(400);
});

test('the rows of a response share one budget, and the next response has its own', async () => {
  useClock(1);
  const scope = response(numbers(4000));
  const lookUp = new Expression('body[$ = $$.item]', 'row');
  const rows = async (): Promise<void> => {
    for (const item of numbers(500)) expect(await lookUp.evaluate({ ...scope, item })).toBe(item);
  };
  await expect(rows()).rejects.toThrow(/limit of 10 s/);
  expect(await lookUp.evaluate({ ...response(numbers(100)), item: 7 })).toBe(7);
});

test('a long evaluation waits its turn, so the event loop turns meanwhile', async () => {
  useClock(1);
  let hasTurned = false;
  setImmediate(() => (hasTurned = true));
  expect(await evaluate('$count(body.$keys($))', response(Array(200).fill({ a: 1 })))).toBe(200);
  expect(hasTurned).toBe(true);
});

test.each([
  ['body^(>n)[0].n', 29_999],
  ['body{ kind: $count(n) }', { a: 15_000, b: 15_000 }],
  ['$count(body[id > 5])', 30_000],
])('%s on a long list is not left to JSONata', async (source, wanted) => {
  const id = rawJSON('12345678901234567890');
  const expression = new Expression(source, 'row');
  const interpret = vi.spyOn(expression, 'interpret');
  const scope = response(numbers(30_000).map((n) => ({ id, n, kind: 'ab'[n % 2] })));
  // The first try runs out of time.
  useClock(100);
  const evaluation = expression.evaluate(scope);
  expect(evaluation).toBeInstanceOf(Promise);
  useClock(0);
  expect([await evaluation, interpret.mock.calls.length]).toEqual([wanted, 0]);
});

test('a look-up by a key does not read the whole list for each row', async () => {
  useClock(0.1);
  const scope = response({ users: numbers(2000).map((id) => ({ id, name: `u${id}` })) });
  const name = new Expression('body.users[id = $$.item].name', 'row');
  for (const item of numbers(2000)) expect(await name.evaluate({ ...scope, item })).toBe(`u${item}`);
});

test('cheap rows never use it up', async () => {
  const clock = useClock(0.055);
  const scope = response({});
  const cheap = new Expression('[item + 1]', 'row');
  let last: unknown;
  for (let item = 0; item < 100_000; item++) last = await cheap.evaluate({ ...scope, item });
  expect(last).toEqual([100_000]);
  expect(clock.now).toBeGreaterThan(10_000);
}, 60_000);

test('rows too cheap to time still let the event loop turn', () => {
  const clock = useClock(1);
  const scope = response({});
  const cheap = new Expression('item + 1', 'row');
  let item = 0;
  while (item < 10_000 && !(cheap.evaluate({ ...scope, item }) instanceof Promise)) item++;
  expect(item).toBeLessThan(10_000);
  expect(clock.now).toBe(0);
});

test.each(['$length(body) > 0', '$pad("", 5) = ""'])('a call that may be slow is timed: %s', async (source) => {
  useClock(20_000);
  await expect(evaluate(source, response('a'.repeat(5000)))).rejects.toThrow(/limit of 10 s/);
});

test('time spent on other records is not counted', async () => {
  const clock = useClock(1);
  const sums = numbers(5).map(() => new Expression('$sum(body.($ + 1))', 'row').interpret(response(numbers(1000))));
  expect(await Promise.all(sums)).toEqual(Array(5).fill(500_500));
  expect(clock.now).toBeGreaterThan(20_000);
});

test.each(['$match(body, /a/)', '$split(body, /a/)', '$replace(body, /a/, "b")', '$distinct($split(body, ""))'])(
  '%s can be stopped part way',
  async (source) => {
    const clock = useClock(10);
    await expect(evaluate(source, response('a'.repeat(5000)))).rejects.toThrow(/limit of 10 s/);
    expect(clock.now).toBeGreaterThan(10_000);
  },
);

test('functions that JSONata has in quadratic time take a long list', async () => {
  const scope = response(Object.fromEntries(numbers(100_000).map((at) => [`k${at}`, [`v${at}`]])));
  const source = '[$count($sort($distinct(body.*))), $count($spread([$spread(body)]))]';
  expect(await evaluate(source, scope)).toEqual([100_000, 100_000]);
}, 60_000);

test.each([
  '$reduce([1..40], function($text, $n) { $text & $text }, body)',
  '$join([1..100000].$$.body)',
  '$string([1..100000].$$.body)',
  '[1..100000].$$.body',
])('%s fails before it fills the memory', async (source) => {
  await expect(evaluate(source, response('a'.repeat(1_000_000)))).rejects.toThrow(/million characters|string length/);
});

test('so does a large part of the response in each of its rows', async () => {
  const scope = response({ text: 'a'.repeat(10_000_000) });
  const column = new Expression('body.text', 'row');
  const rows = async (): Promise<void> => {
    for (const item of numbers(10_000)) await column.evaluate({ ...scope, item });
  };
  await expect(rows()).rejects.toThrow(/million characters/);
});

test('one long search is stopped, and its pattern still works afterwards', async () => {
  const text = `${'ab cd '.repeat(20_000)}@ ab@example.com`;
  const source = '$match(body, /(\\w+)@example\\.com/i).groups[0]';
  useClock(1000);
  await expect(evaluate('$contains(body, /(\\w+)@example\\.com/i)', response(text))).rejects.toThrow(
    /a regular expression took longer than the limit of 10 s/,
  );
  vi.unstubAllGlobals();
  expect(await evaluate(source, response(text))).toBe('ab');
});
