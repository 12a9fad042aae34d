import { expect, test } from 'vitest';
import { runJob } from '../engine/run-job.ts';
import { inTurn } from '../engine/serve.ts';

test.each([
  ['query', { query: { at: 10 } }, ({ query }) => query.get('at')],
  ['header', { headers: { At: 10 } }, ({ headers }) => headers.at],
  ['body', { body: { json: { at: 10 } } }, ({ text }) => JSON.parse(text).at],
  ['body', { body: { form: { at: 10 } } }, ({ text }) => new URLSearchParams(text).get('at')],
])("counting goes on from the job's own number in the %s: %j", async (place, keys, numberIn) => {
  for (const [type, second] of Object.entries({ offset: 12, page: 11 })) {
    const api = await inTurn({ json: ['a', 'b'] }, { json: [] });
    const request = { url: api.url, method: 'POST', ...keys };
    await runJob({ request, response: { items: 'body' }, paging: { type, in: place, param: 'at' } });
    expect(api.requests.map(numberIn).map(Number)).toEqual([10, second]);
  }
});

test.each(['cursor', '$raw(cursor)'])('an encoded cursor is not encoded again by {{ %s }}', async (expression) => {
  const api = await inTurn({ json: { next: 'a%2Bb%3D' } }, { json: {} });
  const paging = { type: 'cursor', next: 'body.next', encoded: true };
  await runJob({ request: { url: `${api.url}/?c={{ ${expression} }}` }, paging });
  expect(api.urls()).toEqual(['/?c=', '/?c=a%2Bb%3D']);
});

test('an encoded cursor goes into a header as it came', async () => {
  const api = await inTurn({ json: { next: 'ab+c%3D' } }, { json: {} });
  const paging = { type: 'cursor', next: 'body.next', encoded: true };
  await runJob({ request: { url: api.url, headers: { 'X-Cursor': '{{ cursor }}' } }, paging });
  expect(api.requests.map(({ headers }) => headers['x-cursor'])).toEqual([undefined, 'ab+c%3D']);
});
