import { expect, onTestFinished, test } from 'vitest';
import { startSecretsManager } from '../../../emulator/aws/secrets-manager.ts';
import { inlineSecrets, secretGrants } from '../../../shared/adapters/aws/secrets/grants.ts';
import { grantedSecrets } from '../../../shared/adapters/aws/secrets/index.ts';
import { systemClock } from '../../../shared/core/ports.ts';
import { scriptedAws } from './scripted-aws.ts';

const grants = secretGrants(
  {
    secrets: [
      { name: 'made', hosts: ['made.test'] },
      { name: 'imported', hosts: ['imported.test'], id: 'acme/imported' },
      { name: 'acme/pending', hosts: ['pending.test'] },
    ],
    secretPrefixes: [
      { prefix: 'a', hosts: ['a.test'] },
      { prefix: 'acme/', hosts: ['acme.test'] },
      { prefix: 'acme/open/', hosts: ['open.test'], inline: true },
    ],
  },
  { made: 'arn:made' },
);

test.each([
  ['made', 'arn:made', 'made.test'],
  ['imported', 'acme/imported', 'imported.test'],
  ['acme/customer-7', 'acme/customer-7', 'acme.test'],
  ['acme/open/x', 'acme/open/x', 'open.test'],
])('%s is %s, for %s', (name, id, host) => {
  expect(grants.get(name)).toMatchObject({ id, hosts: [host] });
});

test.each([
  'globex/x',
  'Acme/x',
  'acme/../globex/x',
  'acme/open/../x',
  'acme/x\n',
  'acme/*',
  `acme/${'x'.repeat(512)}`,
  'arn:aws:secretsmanager:us-east-1:000000000000:secret:globex/x',
  'acme/pending',
  'constructor',
])('a name outside the grants stands for nothing (%#)', (name) => {
  expect(grants.get(name)).toBeUndefined();
});

test('a whole job reads under an inline prefix only, even once a deployed job has filled the cache', async () => {
  const { url, values, stop } = await startSecretsManager();
  onTestFinished(stop);
  values.set('acme/x', 'closed').set('acme/open/x', 'open');
  const secrets = grantedSecrets(grants, systemClock, { endpoint: url });
  expect(await secrets.read('acme/x')).toEqual({ text: 'closed', hosts: ['acme.test'] });
  const inline = inlineSecrets(secrets, grants);
  expect(await inline.read('acme/x')).toBeUndefined();
  expect(inline.howToSupply('acme/x')).toBe(inline.howToSupply('globex/x'));
  expect(await inline.read('acme/open/x')).toEqual({ text: 'open', hosts: ['open.test'] });
});

test('a secret that waits to be deleted is missing', async () => {
  const { endpoint } = await scriptedAws({ status: 400, body: { __type: 'InvalidRequestException' } });
  expect(await grantedSecrets(grants, systemClock, { endpoint }).read('acme/x')).toBeUndefined();
});
