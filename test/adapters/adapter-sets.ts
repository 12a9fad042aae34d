// Each runtime's adapters, on a fresh store.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { s3Blobs } from '../../shared/adapters/aws/blobs.ts';
import { dynamoClient, s3Client } from '../../shared/adapters/aws/clients.ts';
import { dynamoLedger } from '../../shared/adapters/aws/ledger.ts';
import { dynamoPace } from '../../shared/adapters/aws/pace.ts';
import { folderBlobs } from '../../shared/adapters/fs/blobs.ts';
import { folderLedger } from '../../shared/adapters/fs/ledger.ts';
import { ledgerPace } from '../../shared/adapters/fs/pace.ts';
import type { Blobs, Ledger, Pace } from '../../shared/core/ports.ts';
import { type Services, startServices } from '../emulators/aws/services.ts';
import { startMoto } from '../moto/start-moto.ts';

export interface AdapterSet {
  ledger: Ledger;
  blobs: Blobs;
  /** Each is like another worker's, on the same store. */
  newPace(): Pace;
  /** Goes before every location. */
  root: string;
  stop(): Promise<void>;
}

async function aws(
  start: () => Promise<Pick<Services, 's3' | 'dynamo' | 'stop'> & { endpoints: { s3: string; dynamo: string } }>,
): Promise<AdapterSet> {
  const { s3, dynamo, endpoints, stop } = await start();
  await s3.createBucket({ Bucket: 'contract' });
  await dynamo.createTable({
    TableName: 'ledger',
    KeySchema: [{ AttributeName: 'id', KeyType: 'HASH' }],
    AttributeDefinitions: [{ AttributeName: 'id', AttributeType: 'S' }],
    BillingMode: 'PAY_PER_REQUEST',
  });
  return {
    ledger: dynamoLedger(dynamoClient({ endpoint: endpoints.dynamo }), 'ledger'),
    blobs: s3Blobs(s3Client({ endpoint: endpoints.s3 })),
    newPace: () => dynamoPace(dynamoClient({ endpoint: endpoints.dynamo }), 'ledger'),
    root: 's3://contract/run/',
    stop,
  };
}

async function local(): Promise<AdapterSet> {
  const folder = await mkdtemp(join(tmpdir(), 'fetchline-adapters-'));
  return {
    ledger: folderLedger(folder, { appends: true }),
    blobs: folderBlobs(folder),
    newPace: () => ledgerPace(folderLedger(folder), { now: () => 0 }),
    root: '',
    stop: () => rm(folder, { recursive: true }),
  };
}

/** `npm run test:moto` sets the variable. */
export const adapterSets = Object.entries(
  process.env.FETCHLINE_TEST_ADAPTERS === 'moto'
    ? { moto: () => aws(startMoto) }
    : { aws: () => aws(startServices), local },
);
