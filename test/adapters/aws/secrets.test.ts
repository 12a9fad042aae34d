import { expect, onTestFinished, test } from 'vitest';
import { startSecretsManager } from '../../../emulator/aws/secrets-manager.ts';
import { secretGrants } from '../../../shared/adapters/aws/secrets/grants.ts';
import { grantedSecrets } from '../../../shared/adapters/aws/secrets/index.ts';
import { UsageError } from '../../../shared/core/errors.ts';
import { systemClock } from '../../../shared/core/ports.ts';
import { checkJob } from '../../../shared/engine/index.ts';
import { parseJob } from '../../../shared/job/index.ts';
import { SecretScope } from '../../../shared/secrets/secret-scope.ts';
import { scriptedAws } from './scripted-aws.ts';

const hosts = ['api.example.com'];
const grants = new Map([['token', { id: 'arn:token', hosts }]]);

async function setUp(value?: string | Buffer) {
  const { url, values, reads, stop } = await startSecretsManager();
  onTestFinished(stop);
  if (value) values.set('arn:token', value);
  const time = { now: 0 };
  const secrets = grantedSecrets(grants, { ...systemClock, now: () => time.now }, { endpoint: url });
  return { secrets, values, reads, time };
}

test('reads that overlap share a call, and the value lasts five minutes', async () => {
  const { secrets, values, reads, time } = await setUp('old');
  const all = await Promise.all(Array.from({ length: 50 }, () => secrets.read('token')));
  expect(all).toEqual(Array(50).fill({ text: 'old', hosts }));
  values.set('arn:token', 'new');
  time.now = 299_000;
  expect((await secrets.read('token'))?.text).toBe('old');
  time.now = 300_000;
  expect((await secrets.read('token'))?.text).toBe('new');
  expect(reads).toHaveLength(2);
});

test('fresh reads see a rotation, at one call in ten seconds', async () => {
  const { secrets, values, reads, time } = await setUp('old');
  await secrets.read('token');
  values.set('arn:token', 'new');
  time.now = 10_000;
  for (const _ of [1, 2, 3]) expect((await secrets.read('token', { fresh: true }))?.text).toBe('new');
  expect(reads).toHaveLength(2);
});

test('a binary secret is read as UTF-8', async () => {
  const { secrets } = await setUp(Buffer.from('é'));
  expect((await secrets.read('token'))?.text).toBe('é');
});

test('a secret that is not granted is never asked for, and a missing one says what to do', async () => {
  const { secrets, reads } = await setUp();
  expect(await secrets.read('other')).toBeUndefined();
  expect(await secrets.read('token')).toBeUndefined();
  expect(reads).toEqual(['arn:token']);
  expect(secrets.howToSupply('other')).toContain("the stack's secrets");
  expect(secrets.howToSupply('token')).toContain('arn:token');
});

test('an optional secret with no value costs one call in ten seconds, and a needed one is seen at once', async () => {
  const { secrets, values, reads, time } = await setUp();
  const attempt = () =>
    new SecretScope(
      secrets,
      () => [],
      () => true,
    ).open(['token']);
  for (time.now of [0, 1, 9999, 10_000, 10_001]) expect(await attempt()).toBeUndefined();
  expect(reads).toHaveLength(2);
  values.set('arn:token', 'new');
  expect((await secrets.read('token'))?.text).toBe('new');
  expect(await attempt()).toBe('new');
});

test('a failed read is not cached', async () => {
  const denied = { status: 400, body: { __type: 'AccessDeniedException' } };
  const { endpoint } = await scriptedAws(denied, { body: { SecretString: 'value' } });
  const secrets = grantedSecrets(grants, systemClock, { endpoint });
  await expect(secrets.read('token')).rejects.toThrow('AccessDeniedException');
  expect((await secrets.read('token'))?.text).toBe('value');
});

test.each(['AccessDeniedException', 'DecryptionFailure'])('%s refuses the job, naming the secret', async (__type) => {
  const { endpoint } = await scriptedAws({ status: 400, body: { __type } });
  const job = parseJob({
    request: { url: 'https://api.example.com/' },
    auth: { type: 'bearer', token: '{{ secret.token }}' },
  });
  const checking = checkJob(job, grantedSecrets(grants, systemClock, { endpoint }));
  await expect(checking).rejects.toThrow(UsageError);
  await expect(checking).rejects.toThrow(/secret "token".*arn:token.*encryptionKey/);
});

test('the latest value is never rationed, and a written one is read back with no call', async () => {
  const { secrets, values, reads } = await setUp('old');
  for (const text of ['one', 'two']) {
    values.set('arn:token', text);
    expect((await secrets.read('token', { latest: true }))?.text).toBe(text);
  }
  await secrets.write!('token', 'three');
  expect(values.get('arn:token')).toBe('three');
  expect(await secrets.read('token')).toEqual({ text: 'three', hosts });
  expect(reads).toHaveLength(2);
});

test('a secret that a directory lists is read and written by its ARN, with one read of the directory', async () => {
  const { url, values, reads, stop } = await startSecretsManager();
  onTestFinished(stop);
  values.set('arn:directory', '{"a":"arn:a","b":"arn:b"}').set('arn:a', 'A').set('arn:b', 'B');
  const listed = secretGrants(
    { secrets: ['a', 'b'].map((name) => ({ name, hosts })), secretPrefixes: [] },
    {},
    'arn:directory',
  );
  const secrets = grantedSecrets(listed, systemClock, { endpoint: url });
  expect(await Promise.all([secrets.read('a'), secrets.read('b')])).toMatchObject([{ text: 'A' }, { text: 'B' }]);
  await secrets.write!('a', 'new');
  expect(values.get('arn:a')).toBe('new');
  expect(reads.toSorted()).toEqual(['arn:a', 'arn:b', 'arn:directory']);
});
