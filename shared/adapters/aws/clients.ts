import { setTimeout as sleep } from 'node:timers/promises';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';

export interface ClientOptions {
  /** Default: AWS, or what `AWS_ENDPOINT_URL` and its per-service forms say. */
  endpoint?: string;
  /** For one try of a call, up to the reply's headers. */
  timeoutMs?: number;
  /** How long to go on trying a call that is throttled or fails on AWS's side. Default: four quick tries. */
  retryForMs?: number;
}

const LONGEST_BACKOFF_MS = 2_000;

export interface Failure {
  errorType: string;
  error?: { $metadata?: { httpStatusCode?: number; clockSkewCorrected?: boolean } };
}

function mayPass({ errorType, error }: Failure, retries: number): boolean {
  const { httpStatusCode = 500, clockSkewCorrected } = error?.$metadata ?? {};
  // While our clock is off, the SDK calls every error transient, even a failed condition.
  if (clockSkewCorrected && httpStatusCode < 500 && errorType !== 'THROTTLING') return retries === 1;
  return errorType !== 'CLIENT_ERROR';
}

/** The SDK's own strategies share a quota of retries between calls, which a busy worker uses up in a moment. */
function retryFor(ms: number) {
  const tokenOf = (giveUpAt: number, retries: number) => ({
    giveUpAt,
    getRetryCount: () => retries,
    getRetryDelay: () => 0,
  });
  return {
    acquireInitialRetryToken: async () => tokenOf(Date.now() + ms, 0),
    async refreshRetryTokenForRetry(token: ReturnType<typeof tokenOf>, failure: Failure) {
      const retries = token.getRetryCount() + 1;
      // The SDK then throws the call's own error.
      if (!mayPass(failure, retries) || Date.now() >= token.giveUpAt) throw new Error('No more tries.');
      await sleep((Math.min(50 * 2 ** retries, LONGEST_BACKOFF_MS) * (1 + Math.random())) / 2);
      return tokenOf(token.giveUpAt, retries);
    },
    recordSuccess() {},
  };
}

export function clientSettings({ endpoint, timeoutMs = 5_000, retryForMs }: ClientOptions, maxSockets = 32) {
  return {
    endpoint,
    maxAttempts: 4,
    ...(retryForMs !== undefined && { retryStrategy: retryFor(retryForMs) }),
    requestHandler: {
      connectionTimeout: timeoutMs,
      // The SDK has no timeout of its own, and without the second key it only warns.
      requestTimeout: timeoutMs,
      throwOnRequestTimeout: true,
      // Covers a body that stalls after its headers.
      socketTimeout: 60_000,
      httpAgent: { maxSockets },
      httpsAgent: { maxSockets },
    },
  };
}

export const sqsClient = (options: ClientOptions = {}) =>
  new SQSClient({ ...clientSettings(options), useQueueUrlAsEndpoint: false });

/** Every group of POSTs makes a call, so the SDK keeps the middleware that it would otherwise build for each. */
export const dynamoClient = (options: ClientOptions = {}) =>
  new DynamoDBClient({ ...clientSettings(options), cacheMiddleware: true });

export const S3_SETTINGS = {
  // A bucket that a user names may be anywhere.
  followRegionRedirects: true,
  // By default each part gets a checksum that its upload never declared. The signature covers the bytes anyway.
  requestChecksumCalculation: 'WHEN_REQUIRED',
  responseChecksumValidation: 'WHEN_REQUIRED',
} as const;

/** A merge holds many reads open while it writes, yet Lambda has only 1,024 file descriptors. */
const MAX_S3_SOCKETS = 256;

export const s3Client = (options: ClientOptions = {}) =>
  new S3Client({ ...S3_SETTINGS, ...clientSettings({ timeoutMs: 30_000, ...options }, MAX_S3_SOCKETS) });
