import { expect, test } from 'vitest';
import { Blame } from '../../../shared/engine/gate/limiter/blame.ts';

/** Answers come one after another, from an API that has shown a limit and has accepted a first try and a repeat. */
function answers(waitMs = 0, seesAll = true) {
  const blame = new Blame(seesAll);
  const seen = new Set<number>();
  let now = 0;
  function tryOf(record: number) {
    const isRepeat = seen.has(record);
    seen.add(record);
    return { record: `${record}`, isRepeat, waitMs };
  }
  const accept = (record: number) => blame.accept(`${record}`, { ...tryOf(record), sentAt: ++now, endedAt: ++now });
  const refuse = (record: number) => blame.refuse(tryOf(record), ++now, true);
  accept(-1);
  accept(-1);
  let fresh = 100;
  /** A new record gets through before each try. */
  const passOver = (record: number, times: number) =>
    Array.from({ length: times }, () => {
      accept(fresh++);
      return refuse(record);
    });
  return { blame, accept, refuse, passOver };
}

test('refusals are load while nothing else gets through', () => {
  const { refuse } = answers();
  expect(new Set([1, 2, 1, 2, 1, 2, 1, 2, 1, 2].map(refuse))).toEqual(new Set(['load']));
});

test('a record that new ones keep passing is suspected, and then blamed', () => {
  const { refuse, passOver } = answers();
  refuse(1);
  expect(passOver(1, 6)).toEqual(['load', 'either', 'either', 'either', 'either', 'record']);
});

test('a lone record that is refused after the wait that it was given is blamed at once', () => {
  const { refuse } = answers(1000);
  expect([1, 1].map(refuse)).toEqual(['load', 'record']);
});

test('that is not so in one of several lanes, since another may have taken the room', () => {
  const { refuse } = answers(1000, false);
  expect([1, 1].map(refuse)).toEqual(['load', 'load']);
});

test('records that were refused in a row are judged together, and one that is accepted clears only those after it', () => {
  const { blame, accept, refuse, passOver } = answers();
  for (const record of [1, 2, 3, 4]) refuse(record);
  passOver(1, 6);
  expect(refuse(4)).toBe('record');
  expect(blame.areSuspectedTogether('1', '4')).toBe(true);
  accept(3);
  expect([2, 4].map(refuse)).toEqual(['record', 'load']);
  expect(blame.areSuspectedTogether('1', '4')).toBe(false);
});

test('once all are blamed, that lasts until a new record is accepted', () => {
  const { blame, accept, refuse } = answers();
  blame.blameAll();
  expect(refuse(1)).toBe('record');
  accept(2);
  expect(refuse(3)).toBe('load');
});
