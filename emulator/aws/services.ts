// The six AWS services, in this process and on loopback, with real SDK clients for them.
import { buffer } from 'node:stream/consumers';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import dynalite from 'dynalite';
import { buildApp } from 'fauxqs';
import { listen } from '../loopback.ts';
import { REGION } from './account.ts';
import { startSecretsManager } from './secrets-manager.ts';
import { startStepFunctions } from './step-functions.ts';
import { startSts } from './sts.ts';

export type SqsAndS3 = ReturnType<typeof buildApp>;
export type Services = Awaited<ReturnType<typeof startServices>>;

/** `addHooks` is called before the server listens, since it takes no hooks after that. */
export async function startServices(addHooks?: (server: SqsAndS3) => void) {
  const fauxqs = buildApp({ logger: false });
  // Or a producer's long poll would hold up the end.
  fauxqs.addHook('preClose', async () => fauxqs.server.closeAllConnections());
  // This replaces a parser that refuses a body of over 11 MiB. S3 takes 5 GB.
  fauxqs.addContentTypeParser('*', (_: unknown, body: AsyncIterable<Buffer>) => buffer(body));
  addHooks?.(fauxqs);

  const [sqsAndS3Url, dynamoServer, secretsManager, stepFunctions, sts] = await Promise.all([
    fauxqs.listen({ host: '127.0.0.1', port: 0 }),
    listen(dynalite({ createTableMs: 0 })),
    startSecretsManager(),
    startStepFunctions(),
    startSts(),
  ]);
  const endpoints = { sqs: sqsAndS3Url, s3: sqsAndS3Url, dynamo: dynamoServer.url, secrets: secretsManager.url };
  const account = { region: REGION, credentials: { accessKeyId: 'testing', secretAccessKey: 'testing' } };
  const clients = {
    sqs: new SQS({ ...account, endpoint: endpoints.sqs }),
    s3: new S3({ ...account, endpoint: endpoints.s3, responseChecksumValidation: 'WHEN_REQUIRED' }),
    dynamo: new DynamoDB({ ...account, endpoint: endpoints.dynamo }),
  };
  let skippedMs = 0;

  return {
    ...clients,
    endpoints,
    secretsManager,
    stepFunctions,
    sts,
    /** The workers' clock, in epoch milliseconds. */
    now: () => Date.now() + skippedMs,
    /** Moves `now()` on. */
    skip(ms: number) {
      skippedMs += ms;
    },
    /** Points any AWS SDK or CLI here, and nowhere else. */
    environment: {
      AWS_REGION: REGION,
      AWS_ACCESS_KEY_ID: 'testing',
      AWS_SECRET_ACCESS_KEY: 'testing',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ENDPOINT_URL: sqsAndS3Url,
      AWS_ENDPOINT_URL_DYNAMODB: endpoints.dynamo,
      AWS_ENDPOINT_URL_SECRETS_MANAGER: endpoints.secrets,
      AWS_ENDPOINT_URL_SFN: stepFunctions.url,
      AWS_ENDPOINT_URL_STS: sts.url,
    },
    async stop() {
      for (const client of Object.values(clients)) client.destroy();
      await Promise.all([fauxqs.close(), dynamoServer.stop(), secretsManager.stop(), stepFunctions.stop(), sts.stop()]);
    },
  };
}
