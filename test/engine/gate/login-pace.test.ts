// Each record has its own credentials, and the token server takes 10 logins a second.
import { beforeAll, expect, test } from 'vitest';
import { bucket } from '../pace-model.ts';
import { runJob } from '../run-job.ts';
import { stubApi } from '../stub-api.ts';
import { numbered, runVirtually } from './virtual-run.ts';

const RECORDS = 300;
const [LOGIN, SECOND_STEP] = [-1, -2];
const secrets = { key: 'clientSecret123' };
const token = { json: { access_token: 'accessToken' } };
const request = { url: 'https://api.example.com/{{ record.id }}' };
const oauth2 = {
  type: 'oauth2',
  tokenUrl: `https://login.example.com/${LOGIN}`,
  clientId: '{{ record.id }}',
  clientSecret: '{{ secret.key }}',
};
const session = {
  type: 'session',
  token: 'body.access_token',
  login: [LOGIN, SECOND_STEP].map((step) => ({
    url: `https://login.example.com/${step}?user={{ record.id }}&at={{ timestamp }}`,
  })),
};

// Virtual time would run on while a scheme's module loads.
beforeAll(async () => {
  for (const auth of [oauth2, session])
    await runJob({ request, auth }, { secrets, records: numbered(1), sendHop: stubApi(() => token) });
});

async function logIn(keys: object, headers = {}, options = {}, perSecond = 10) {
  const limit = bucket(perSecond, 10);
  let oldestMs = 0;
  async function answer({ id, url, now, sleep }) {
    const at = url.searchParams.get('at');
    if (at) oldestMs = Math.max(oldestMs, now - 1000 * Number(at));
    const isRefused = id === LOGIN && !limit(now, 0, 0);
    await sleep(isRefused ? 2 : 100);
    return isRefused ? { status: 429, headers } : token;
  }
  const records = numbered(RECORDS);
  const { summary, requests } = await runVirtually({ request, ...keys }, { answer, records, secrets, ...options });
  expect(summary.records.succeeded).toBe(RECORDS);
  return { logins: requests.filter(({ id }) => id === LOGIN).length, ms: requests.at(-1)!.at, oldestMs };
}

test.each([
  [{}, {}],
  [{ 'retry-after': '1' }, {}],
  [{}, { invocationMs: 20_000 }],
  [{ 'retry-after': '1' }, { invocationMs: 20_000 }],
])("tokens are got at their server's pace, with %j and %j", async (headers, options) => {
  const { logins, ms } = await logIn({ auth: oauth2 }, headers, options);
  expect(logins).toBeLessThan(RECORDS / 0.9);
  expect(ms).toBeLessThan(1.25 * 29_000);
});

test('a new worker goes on at that pace', async () => {
  const { logins } = await logIn({ auth: oauth2 }, {}, { invocationMs: 20_000, isCold: true });
  expect(logins).toBeLessThan(1.2 * RECORDS);
});

test('several lanes find it together', async () => {
  const { logins } = await logIn({ auth: oauth2, concurrency: 256 });
  expect(logins).toBeLessThan(1.5 * RECORDS);
});

test('their refusals use up no retries', async () => {
  const { ms } = await logIn({ auth: oauth2, concurrency: 256 }, {}, {}, 2);
  expect(ms).toBeLessThan(1.5 * 145_000);
});

test("a login's timestamp is fresh at each of its steps, and the user in its URL makes no other server", async () => {
  const { oldestMs, ms } = await logIn({ auth: session, concurrency: 64 });
  // A timestamp is rounded down to seconds.
  expect(oldestMs).toBeLessThan(1500);
  expect(ms).toBeLessThan(1.25 * 29_000);
});
