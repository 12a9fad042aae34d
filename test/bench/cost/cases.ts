// The work that has a budget, and what each may use.
import type { Usage } from './bill.ts';
import { type MeteredRig, RESPONSE_MS } from './metered-rig.ts';

export interface Case {
  title: string;
  /** How many requests it makes. */
  count: number;
  /** How long it would be billed if nothing but the API took time. */
  leastMs: number;
  /** AWS calls for 1,000 of those, and dollars for a million. */
  budget: { calls?: number; dollars?: number };
  run(rig: MeteredRig): Promise<Usage>;
}

const CONCURRENCY = 64;

export function jobsAt(origin: string) {
  const request = { url: `${origin}/users/{{ record.id }}` };
  const output = { row: 'body' };
  return {
    get: { request, concurrency: CONCURRENCY, output },
    post: {
      request: { ...request, method: 'POST', body: { json: { id: '{{ record.id }}' } } },
      concurrency: CONCURRENCY,
      output,
    },
    pages: {
      request: { url: `${origin}/pages`, query: { pages: '{{ record.pages }}', ms: '{{ record.ms }}' } },
      response: { items: 'body.items' },
      paging: { type: 'cursor', param: 'cursor', next: 'body.next', maxPages: 20_000 },
    },
  };
}

const records = (job: string, count: number) => ({
  count,
  leastMs: Math.ceil(count / CONCURRENCY) * RESPONSE_MS,
  run: async (rig: MeteredRig) => rig.measure([{ job, input: await rig.inputOf(count) }], count),
});

const pages = (count: number, ms: number) => ({
  count,
  leastMs: count * ms,
  run: (rig: MeteredRig) => rig.measure([{ job: 'pages', records: [{ pages: count, ms }] }], count),
});

const BATCH = 10;

/** A full batch of one-record messages, on a worker that an earlier batch has warmed. */
const singles = (extra: (at: number) => object) => ({
  count: BATCH,
  leastMs: RESPONSE_MS,
  async run(rig: MeteredRig) {
    const batch = (first: number) =>
      Array.from({ length: BATCH }, (_, at) => ({ job: 'get', records: [{ id: at }], ...extra(first + at) }));
    await rig.measure(batch(0), BATCH);
    return rig.measure(batch(BATCH), BATCH);
  },
});

export const SMALL_CASES: Record<string, Case> = {
  one: { title: 'One record', budget: { calls: 6000, dollars: 16 }, ...singles(() => ({})) },
  task: {
    title: 'One record, with a task token',
    budget: { calls: 7000, dollars: 16 },
    ...singles((at) => ({ taskToken: `token-${at}` })),
  },
  'no-output': {
    title: 'One record, with "output": false',
    budget: { calls: 4000, dollars: 5 },
    ...singles(() => ({ output: false })),
  },
};

export const LARGE_CASES: Record<string, Case> = {
  gets: { title: '100,000 GETs', budget: { calls: 5, dollars: 0.06 }, ...records('get', 100_000) },
  posts: { title: '10,000 POSTs', budget: { calls: 100, dollars: 0.3 }, ...records('post', 10_000) },
  pages: { title: '10,000 pages of 20 kB, answered at once', budget: { calls: 45 }, ...pages(10_000, 0) },
};

/** Over half an hour, so only when asked for by name. */
export const LONG_CASES: Record<string, Case> = {
  'slow-pages': { title: '10,000 pages of 20 kB', budget: { calls: 45 }, ...pages(10_000, RESPONSE_MS) },
};
