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
  // The age of a timestamp, once the pace is known.
  let oldestMs = 0;
  async function answer({ id, url, now, sleep }) {
    const at = url.searchParams.get('at');
    if (at && Number(url.searchParams.get('user')) >= 100) oldestMs = Math.max(oldestMs, now - 1000 * Number(at));
    const isRefused = id < 0 && !limit(now, 0, 0);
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

test.each([{}, { invocationMs: 20_000 }])('every step of a login keeps to the pace, with %j', async (options) => {
  const { oldestMs, ms } = await logIn({ auth: session }, {}, options, 2);
  expect(oldestMs).toBeLessThan(3000);
  expect(ms).toBeLessThan(1.25 * 295_000);
});

test('a record whose second step is always refused fails, and no other does', async () => {
  const limit = bucket(10, 10);
  async function answer({ id, url, now, sleep }) {
    const isLocked = id === SECOND_STEP && url.searchParams.get('user') === '50';
    const isRefused = isLocked || (id < 0 && !limit(now, 0, 0));
    await sleep(isRefused ? 2 : 100);
    return isRefused ? { status: 429 } : token;
  }
  const { errors, requests } = await runVirtually({ request, auth: session }, { answer, records: numbered(RECORDS) });
  expect(errors.map(({ index }) => index)).toEqual([50]);
  expect(requests.length).toBeLessThan(3 * RECORDS + 100);
});

test('each of many token servers has its own pace', async () => {
  const limits = Array.from({ length: 30 }, () => bucket(2, 3));
  async function answer({ id, url, now, sleep }) {
    const isRefused = id === LOGIN && !limits[Number(url.host.match(/\d+/))](now, 0, 0);
    await sleep(isRefused ? 2 : 100);
    return isRefused ? { status: 429 } : token;
  }
  const auth = { ...oauth2, tokenUrl: `https://t{{ record.id % 30 }}.example.com/${LOGIN}` };
  const job = { request, auth, concurrency: 64, secrets: { key: { hosts: ['*.example.com'] } } };
  const { summary, requests } = await runVirtually(job, { answer, records: numbered(1500), secrets });
  expect(summary.records.succeeded).toBe(1500);
  expect(requests.at(-1)!.at).toBeLessThan(1.5 * 25_000);
});
