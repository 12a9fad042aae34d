import { expect, test } from 'vitest';
// Or virtual time would run on while it is loaded.
import '../../../shared/pipeline/reuse/cache.ts';
import { numbered, runVirtually } from './virtual-run.ts';

test.each([200, 500])(
  'records that wait for a cached answer leave their places to others, with status %d',
  async (status) => {
    const load = { open: 0, most: 0 };
    async function answer({ tries, sleep }) {
      load.most = Math.max(load.most, ++load.open);
      await sleep(100);
      load.open--;
      return { status: tries === 1 ? status : 200 };
    }
    // The cache outlives a run, and every virtual run has the same id and start.
    const job = { request: { url: `https://api.example.com/${status}/{{ $floor(record.id / 10) }}`, cache: true } };
    const { rows, requests } = await runVirtually(job, { answer, records: numbered(1600) });
    expect([rows.length, requests.length, load.most]).toEqual([1600, status === 200 ? 160 : 320, 16]);
  },
);
