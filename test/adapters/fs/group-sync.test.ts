import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { inGroups } from '../../../shared/adapters/fs/group-sync.ts';

test('those that ask during a sync share the next one, which goes ahead even if that one fails', async () => {
  const begun = [];
  const sync = inGroups((path) => new Promise((resolve, reject) => begun.push({ path, resolve, reject })));
  const first = sync('a');
  await nextTurn();
  let ended = 0;
  const later = [1, 2, 3].map(() => sync('a').then(() => ended++));
  void sync('b');
  await nextTurn();
  expect(begun.map(({ path }) => path)).toEqual(['a', 'b']);

  begun[0].reject(new Error('EIO'));
  await expect(first).rejects.toThrow('EIO');
  await nextTurn();
  expect([begun.length, ended]).toEqual([3, 0]);

  begun[2].resolve();
  await Promise.all(later);
  expect([begun.length, ended]).toEqual([3, 3]);
});
