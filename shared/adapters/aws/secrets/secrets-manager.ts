// Import this only when a job reads a secret, so that other workers never load the client.
import { GetSecretValueCommand, PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { type ClientOptions, clientSettings } from '../clients.ts';
import { secretIds } from './directory.ts';
import type { SecretGrant } from './grants.ts';

export function secretsManager(options: ClientOptions) {
  const client = new SecretsManagerClient(clientSettings(options));
  const idOf = secretIds(client);
  return {
    async get(grant: SecretGrant): Promise<string> {
      const { SecretString, SecretBinary } = await client.send(
        new GetSecretValueCommand({ SecretId: await idOf(grant) }),
      );
      return SecretString ?? new TextDecoder().decode(SecretBinary);
    },
    /** The SDK's retries carry one ClientRequestToken, so they make one version. */
    async put(grant: SecretGrant, SecretString: string): Promise<void> {
      await client.send(new PutSecretValueCommand({ SecretId: await idOf(grant), SecretString }));
    },
  };
}
