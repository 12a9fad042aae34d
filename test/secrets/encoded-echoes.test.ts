import { expect, test } from 'vitest';
import { labelsIn, Redactor } from '../../shared/secrets/redactor.ts';
import { base64FormsOf } from '../../shared/secrets/secret-pieces.ts';
import { runJob } from '../engine/run-job.ts';
import { serve } from '../engine/serve.ts';

// In base64, its question marks make characters that the two alphabets spell differently.
const token = 'Zr81Qw???x92LmTz64';
const encoded = (text: string, as: BufferEncoding = 'base64url') => Buffer.from(text).toString(as);
const stateWith = (key: string, offset = 2) => JSON.stringify({ offset, key });

function redactorWith(value: string) {
  const redactor = new Redactor();
  redactor.add('the token', value);
  return redactor;
}

function withForms(secret: string) {
  const redactor = redactorWith(secret);
  for (const [name, form] of base64FormsOf(secret)) redactor.add(`the token ${name}`, form);
  return redactor;
}

/** Whether the start of the token is there in base64, at any of the three places that it can have. */
const showsToken = (text: string) => [0, 1, 2].some((from) => text.includes(encoded(token.slice(from, from + 3))));

test.each([
  (text) => encoded(text),
  (text) => encoded(text, 'base64'),
  (text) => `https://example.com/?after=${encodeURIComponent(encoded(text, 'base64'))}&take=5`,
  (text) => `https://example.com/v1/next-page/${encoded(text)}`,
  (text) => `v2.${encoded(text)}.${encoded('and something else')}`,
])('a token inside base64 is not stored, and a new one takes its place (%#)', (cursorOf) => {
  for (const offset of [2, 20, 200]) {
    const json = JSON.stringify(cursorOf(stateWith(token, offset)));
    const stored = JSON.stringify(redactorWith(token).conceal(json));
    expect([showsToken(json), showsToken(stored), stored.includes('Zr81')]).toEqual([true, false, false]);
    expect(redactorWith(token).reveal(JSON.parse(stored))).toBe(json);
    const renewed = `${token}abc`;
    expect(JSON.parse(redactorWith(renewed).reveal(JSON.parse(stored)))).toBe(cursorOf(stateWith(renewed, offset)));
    expect(new Redactor().canReveal(JSON.parse(stored))).toBe(false);
  }
});

test.each([(key) => encoded(stateWith(key)), (key) => encoded(`/next?key=${encodeURIComponent(key)}&page=2`)])(
  'a changed secret takes its place in base64, though its forms in base64 are known too (%#)',
  (cursorOf) => {
    const stored = withForms(token).conceal(JSON.stringify(cursorOf(token)));
    expect(showsToken(JSON.stringify(stored))).toBe(false);
    for (const changed of [`x${token}`, 'plainLettersOnly123'])
      expect(JSON.parse(withForms(changed).reveal(stored))).toBe(cursorOf(changed));
  },
);

test('a secret is concealed in each of two pieces of base64 that are joined', () => {
  const key = 'Zr81Qwx9LmTz64AbCdEf';
  const json = JSON.stringify(`/dl/${encoded(`account=77&key=${key}&a`)}/${encoded(`page=2&key=${key}`)}/2`);
  const stored = withForms(key).conceal(json);
  expect([labelsIn(stored).length, withForms(key).reveal(stored)]).toEqual([2, json]);
});

test('base64 with no secret in it is stored as it is', () => {
  const json = JSON.stringify(encoded(stateWith('nothing to hide')));
  expect(redactorWith(token).conceal(json)).toEqual([json]);
});

test.each([
  ['a secret', () => ({ type: 'bearer', token: '{{ secret.key }}' })],
  ['an OAuth token', (url) => ({ type: 'oauth2', tokenUrl: url, clientId: 'app', clientSecret: 'hunter2hunter2' })],
])('%s in a cursor is sent back, and reaches no ledger item or error', async (_, authAt) => {
  const cursor = encoded(stateWith(token));
  const api = await serve(({ path, query }) => {
    if (path === '/token') return { json: { access_token: token, expires_in: 3600 } };
    return query.has('after') ? { status: 404 } : { json: { data: [1], next: cursor } };
  });
  const job = {
    request: { url: api.url },
    auth: authAt(`${api.url}/token`),
    response: { items: 'body.data' },
    paging: { type: 'cursor', next: 'body.next', param: 'after' },
  };
  const run = await runJob(job, { secrets: { key: token }, hop: true });
  expect([api.requests.at(-1)?.query.get('after'), run.kinds]).toEqual([cursor, { 0: 'status' }]);
  expect(run.everything).not.toContain(cursor.slice(28, 44));
});
