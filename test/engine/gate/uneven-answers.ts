// The real engine in virtual time, against an API whose answers take uneven times.
import { hash } from 'node:crypto';
import { LOCAL_SIZES } from '../../../shared/runner/local-runtime.ts';
import { randomFrom } from '../../simulation/random.ts';
import { numbered, runVirtually } from './virtual-run.ts';

/** Each turns a draw between 0 and 1 into a multiple of the mean time. */
export const SPREADS = {
  none: () => 1,
  wide: (draw: number) => 0.2 + 1.6 * draw,
  'long tail': (draw: number) => (draw < 0.02 ? 20 : 0.61),
};

/** How long a write to the ledger and a blob take. */
export const PLACES = {
  local: { writeMs: () => 1, blobMs: 2, sizes: LOCAL_SIZES },
  aws: { writeMs: () => 6, blobMs: 30 },
};

const PAGE_ITEMS = 10;
const LONG_PAGE_ITEMS = 100;
const BATCH = 100;

/** About 2 kB that doesn't compress. */
const large = (id: number) => ({ id, text: hash('shake256', String(id), { outputLength: 1000 }) });
const each = (method: string) => ({
  request: { method, url: 'https://api.example.com/{{ record.id }}' },
  output: { row: 'body' },
});
const list = {
  request: { url: 'https://api.example.com/list' },
  response: { items: 'body.data' },
  paging: { type: 'offset', total: 'body.total' },
};

/** Each makes about `requests`. */
export const WORK = {
  GETs: (requests: number) => ({ job: each('GET'), records: numbered(requests), total: 0 }),
  batches: (requests: number) => ({
    job: {
      request: { method: 'POST', url: 'https://api.example.com/{{ records[0].id }}' },
      batch: { size: BATCH },
      output: { row: 'record.id' },
    },
    records: numbered(requests * BATCH),
    total: 0,
  }),
  POSTs: (requests: number) => ({ job: each('POST'), records: numbered(requests), total: 0 }),
  'large POSTs': (requests: number) => ({
    job: each('POST'),
    records: numbered(requests).map(({ id }) => large(id)),
    total: 0,
  }),
  'large POSTs as children': (requests: number) => ({
    job: { ...list, request: { url: 'https://api.example.com/large' }, then: each('POST') },
    records: [{}],
    total: requests,
  }),
  pages: (requests: number) => ({ job: list, records: [{}], total: requests * PAGE_ITEMS }),
  children: (requests: number) => ({ job: { ...list, then: each('GET') }, records: [{}], total: requests }),
};

export interface Setting {
  work: keyof typeof WORK;
  spread: keyof typeof SPREADS;
  place: keyof typeof PLACES;
  concurrency: number;
  requests: number;
  meanMs: number;
  /** One request in 100 is answered with this status. */
  fault?: number;
}

/** The ideal keeps `concurrency` requests in flight throughout. */
export async function runUneven({ work, spread, place, concurrency, requests, meanMs, fault }: Setting) {
  const { job, records, total } = WORK[work](requests);
  const { between, chance } = randomFrom(1, 'answers');
  let [firstAt, lastAt, busyMs] = [0, 0, 0];
  async function answer({ id, url, now, sleep }) {
    const ms = Math.ceil(meanMs * SPREADS[spread](between(0, 1000) / 1000));
    const isFault = fault !== undefined && chance(0.01);
    firstAt ||= now;
    lastAt = Math.max(lastAt, now + ms);
    busyMs += ms;
    await sleep(ms);
    if (isFault) return { status: fault };
    const offset = Number(url.searchParams.get('offset'));
    if (url.pathname === '/large')
      return { json: { total, data: numbered(LONG_PAGE_ITEMS).map(({ id }) => large(offset + id)) } };
    if (url.pathname !== '/list') return { json: { id, note: 'x'.repeat(100) } };
    return { json: { total, data: numbered(PAGE_ITEMS).map(({ id }) => ({ id: offset + id })) } };
  }
  const run = await runVirtually({ ...job, concurrency }, { answer, records, ...PLACES[place] });
  return { ...run, ratio: (lastAt - firstAt) / (busyMs / concurrency) };
}
