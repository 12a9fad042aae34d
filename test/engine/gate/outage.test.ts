import { beforeAll, expect, test } from 'vitest';
import { Breaker } from '../../../shared/engine/gate/breaker.ts';
import { parseJob } from '../../../shared/job/index.ts';
import { classify } from '../../../shared/pipeline/classify/index.ts';
import { HttpFailure } from '../../../shared/transport/failure.ts';
import { runJob } from '../run-job.ts';
import { stubApi } from '../stub-api.ts';
import { numbered, runVirtually } from './virtual-run.ts';

const LATENCY_MS = 2;
const ok = { status: 200 };
const each = (rest = {}, method = 'GET') => ({
  request: { url: 'https://api.example.com/{{ record.id }}', method },
  ...rest,
});

/** An error from `answer` is thrown. Adds the `ids` that were asked for, and the `kinds` of the errors. */
async function runAgainst(answer, job, options) {
  const result = await runVirtually(job, {
    ...options,
    async answer(request) {
      const reply = await answer(request);
      await request.sleep(LATENCY_MS);
      if (reply instanceof Error) throw reply;
      return reply;
    },
  });
  return { ...result, ids: result.requests.map(({ id }) => id), kinds: result.errors.map(({ error }) => error.kind) };
}

const hangUp = () => new HttpFailure('network', 'It closed the connection.', { sent: true });

test.each([
  ['502s', { status: 502 }],
  ["Cloudflare's 521s", { status: 521 }],
  ['bodies that break', { breaksWith: hangUp() }],
])('records wait out an outage of %s that is longer than their retries', async (_, failure) => {
  let downUntil = 0;
  const answer = ({ n, now }) => {
    if (n === 20) downUntil = now + 900;
    return now < downUntil ? failure : ok;
  };
  const { summary, ids } = await runAgainst(answer, each({ retry: { delay: '10ms' } }), { records: numbered(200) });
  expect(summary.records.succeeded).toBe(200);
  expect(ids.length).toBeLessThan(240);
});

test('after retry.outage the rest fail unsent, with the cause', async () => {
  const answer = ({ n }) => (n < 5 ? ok : { status: 503 });
  const job = each({ retry: { outage: '300ms', delay: 0 } });
  const { errors, ids } = await runAgainst(answer, job, { records: numbered(300) });
  expect(errors).toHaveLength(295);
  expect(errors.at(-1).error).toMatchObject({
    kind: 'status',
    retryable: true,
    message: expect.stringMatching(/has been down.*503/),
  });
  expect(ids.length).toBeLessThan(100);
});

test('an origin that has never answered is given up on after the usual retries', async () => {
  const { kinds, ids } = await runAgainst(hangUp, each({ retry: { delay: '10ms' } }), { records: numbered(300) });
  expect(kinds).toEqual(Array(300).fill('network'));
  expect(ids.length).toBeLessThan(60);
});

test.each([false, { max: 2, delay: 0 }])('retry: %j is obeyed exactly in an outage', async (retry) => {
  const { ids } = await runAgainst(() => ({ status: 502 }), each({ retry }), { records: numbered(30) });
  expect(ids).toHaveLength(retry ? 90 : 30);
});

test('a POST is never sent again as a probe', async () => {
  const answer = ({ n }) => (n < 18 ? { status: 502 } : ok);
  const { summary, ids } = await runAgainst(answer, each({}, 'POST'), { records: numbered(60) });
  expect(summary.records).toMatchObject({ failed: 18, succeeded: 42 });
  expect(new Set(ids).size).toBe(ids.length);
});

test('a stretch of bad records is no outage', async () => {
  const isBad = (id: number) => id >= 20 && id < 60;
  const answer = ({ id }) => (isBad(id) ? { status: 502 } : ok);
  const job = each({ retry: { delay: '20ms', outage: '2s' } });
  const { errors } = await runAgainst(answer, job, { records: numbered(200) });
  expect(errors.map(({ index }) => index)).toEqual([...Array(200).keys()].filter(isBad));
});

test('a login that is refused again and again stops the run, unless it has been accepted', async () => {
  const job = each({ auth: { type: 'basic', username: 'ada', password: '{{ secret.password }}' } });
  const options = { records: numbered(200), secrets: { password: 'wrongPassword1' } };
  const { summary, ids } = await runAgainst(() => ({ status: 401 }), job, options);
  expect(summary).toMatchObject({ status: 'stopped', error: { message: expect.stringContaining('lock the account') } });
  expect(ids.length).toBeLessThan(40);
  const choosy = await runAgainst(({ n }) => (n === 0 ? ok : { status: 401 }), job, options);
  expect(choosy.summary.records).toMatchObject({ failed: 199, unfinished: 0 });
});

test('403s count as refused logins only after a few 401s', async () => {
  const job = each({ auth: { type: 'basic', username: 'ada', password: '{{ secret.password }}' } });
  const options = { records: numbered(200), secrets: { password: 'wrongPassword1' } };
  const lockedOut = await runAgainst(({ n }) => ({ status: n < 3 ? 401 : 403 }), job, options);
  expect(lockedOut.summary.error?.message).toContain('lock the account');
  const forbidden = await runAgainst(({ id }) => (id < 100 ? { status: id ? 403 : 401 } : ok), job, options);
  expect(forbidden.summary.records).toMatchObject({ failed: 100, succeeded: 100 });
});

test.each([403, 429, 502])('a %i does not show that a login was accepted', async (status) => {
  const job = each({ auth: { type: 'basic', username: 'ada', password: '{{ secret.password }}' } });
  const options = { records: numbered(200), secrets: { password: 'wrongPassword1' } };
  const { summary } = await runAgainst(({ n }) => ({ status: n === 0 ? status : 401 }), job, options);
  expect(summary.error?.message).toContain('lock the account');
});

test('an origin that hangs keeps to its share', async () => {
  const isStuck = (id: number) => id % 4 === 0;
  const quickDone = Promise.withResolvers<void>();
  let quick = 0;
  const answer = ({ id }) => {
    if (isStuck(id)) return quickDone.promise.then(() => ok);
    if (++quick === 150) quickDone.resolve();
    return ok;
  };
  const records = numbered(200).map(({ id }) => ({
    url: `https://${isStuck(id) ? 'stuck' : 'quick'}.example.com/${id}`,
  }));
  const { summary } = await runAgainst(answer, { request: { url: '{{ record.url }}' } }, { records });
  expect(summary).toMatchObject({ records: { succeeded: 200 }, retries: 0 });
});

test.each([429, 503])('refusals with %i under load use up no retry', async (status) => {
  let open = 0;
  const answer = async ({ sleep }) => {
    if (open >= 3) return { status };
    open++;
    await sleep(5);
    open--;
    return ok;
  };
  const { summary } = await runAgainst(answer, each({ concurrency: 64 }), { records: numbered(120) });
  expect(summary.records.succeeded).toBe(120);
  expect(summary.retries).toBe(summary.statuses[status]);
});

test('a burst of 503s that is over by the first probe was load, so no second burst follows', async () => {
  let [open, burstUntil] = [0, 0];
  // The first 503s come after the first answers, so the origin seems to be down.
  const answer = async ({ n, now, sleep }) => {
    burstUntil ||= now + 200;
    if (n >= 4 && now < burstUntil) return sleep(21).then(() => ({ status: 503 }));
    if (open >= 4) return { status: 503 };
    open++;
    await sleep(20);
    open--;
    return ok;
  };
  const { summary } = await runAgainst(answer, each({ concurrency: 64 }), { records: numbered(300) });
  expect(summary.records.succeeded).toBe(300);
  expect(summary.statuses[503]).toBeLessThan(100);
});

test.each([
  ['a stretch of records always is', (id: number) => id >= 20 && id < 32, 12],
  ['every tenth record always is', (id: number) => id % 10 === 3, 10],
  ['each record is at first', (_: number, tries: number) => tries === 1, 0],
])('it is not load when %s refused', async (_, isRefused, failed) => {
  const answer = ({ id, tries }) => (isRefused(id, tries) ? { status: 429 } : ok);
  const { summary } = await runAgainst(answer, each({ retry: { delay: '10ms' } }), { records: numbered(100) });
  expect(summary.records.failed).toBe(failed);
  expect(summary.retries).toBeLessThanOrEqual(failed ? 5 * failed : 100);
});

test("probes wait as long as an outage's Retry-After says", async () => {
  let downUntil = 0;
  const answer = ({ n, now }) => {
    if (n === 16) downUntil = now + 5000;
    return now < downUntil ? { status: 503, headers: { 'retry-after': '5' } } : ok;
  };
  const { summary } = await runAgainst(answer, each({ concurrency: 8 }, 'POST'), { records: numbered(60) });
  expect(summary.records.failed).toBeLessThanOrEqual(16);
});

test('an origin that asks for a wait holds back no other', async () => {
  let [heldUntil, quickInTime] = [0, 0];
  const answer = ({ id, now }) => {
    heldUntil ||= now + 30_000;
    if (now >= heldUntil) return ok;
    quickInTime += id % 2;
    return id % 2 ? ok : { status: 429, headers: { 'retry-after': '30' } };
  };
  const records = numbered(200).map(({ id }) => ({ url: `https://host${id % 2}.example.com/${id}` }));
  const job = { request: { url: '{{ record.url }}' }, concurrency: 2 };
  const { summary } = await runAgainst(answer, job, { records });
  expect([summary.records.succeeded, quickInTime]).toEqual([200, 100]);
});

test('an origin that asks for a wait is saved without its name, which may be a secret', async () => {
  const answer = ({ n }) => (n === 0 ? { status: 429, headers: { 'retry-after': '30' } } : ok);
  const options = { secrets: { url: 'https://private-host.example.com' } };
  const { summary, stored } = await runAgainst(answer, { request: { url: '{{ secret.url }}/1' } }, options);
  expect(summary.records.succeeded).toBe(1);
  expect(stored).toContain('"holds"');
  expect(stored).not.toContain('private-host');
});

test('a download that gets further ends an outage', async () => {
  const outage = { since: 0, probes: 0, probeAt: 250, kind: 'status', message: 'Down.' } as const;
  const breaker = new Breaker('https://api.example.com', { outage });
  const job = parseJob(each());
  const broken: any = { kind: 'unanswered', reply: { status: 206 }, failure: hangUp(), hasKeptBytes: true };
  await classify({ job } as any, broken, (exchange) => breaker.note(exchange, job.retry, true, 300));
  expect(breaker.isDeclared).toBe(false);
});

test('pages that failed together while they were read ahead wait together', async () => {
  const times: number[] = [];
  const answer = ({ id, tries, now }) => (times.push(now) && id > 1 && tries === 1 ? { status: 500 } : ok);
  const job = {
    request: { url: 'https://api.example.com/{{ cursor }}' },
    response: { items: '[body]' },
    paging: { type: 'page', totalPages: '10' },
    retry: { delay: '1s', jitter: 0 },
  };
  const { rows, ids } = await runAgainst(answer, job, {});
  expect([rows.length, ids.length]).toEqual([10, 19]);
  expect(times.at(-1)! - times[0]!).toBeGreaterThanOrEqual(1000);
  expect(times.at(-1)! - times[0]!).toBeLessThan(2000);
});

const TOKEN = -1;
const withToken = (retry, method = 'GET') =>
  each(
    {
      auth: {
        type: 'oauth2',
        tokenUrl: `https://login.example.com/${TOKEN}`,
        clientId: 'a',
        clientSecret: '{{ secret.key }}',
      },
      retry,
    },
    method,
  );
const tokenOptions = { records: numbered(400), secrets: { key: 'clientSecret123' } };
// Virtual time would run on while the scheme's module loads.
beforeAll(() => runJob(withToken(false), { ...tokenOptions, records: numbered(1), sendHop: stubApi(() => ok) }));
const unreachable = () => new HttpFailure('network', 'It refused the connection.');

test.each([
  ['GET', () => ({ status: 503 })],
  ['POST', unreachable],
  ['GET', () => ({ status: 429 })],
  ['POST', () => ({ json: { error: 'rate_limit_exceeded' } })],
  ['GET', () => ({ status: 429, headers: { 'retry-after': '5' } })],
])('a %s waits out an outage of the token server', async (method, failure) => {
  let [downUntil, tokens] = [0, 0];
  const answer = async ({ id, now, sleep }) => {
    if (id !== TOKEN) return sleep(100).then(() => ok);
    if (++tokens === 2) downUntil = now + 60_000;
    return now < downUntil ? failure() : { json: { access_token: `accessToken-${tokens}`, expires_in: 2 } };
  };
  const { summary, ids } = await runAgainst(answer, withToken({}, method), tokenOptions);
  expect(summary.records.succeeded).toBe(400);
  expect(ids.length - tokens).toBe(400);
  expect(downUntil).toBeGreaterThan(0);
  expect(tokens).toBeLessThan(100);
});

test.each([
  ['stays down', () => ({ status: 503 }), 120_000],
  ['has never answered', unreachable, 7000],
])('records fail soon after the wait for a token server that %s', async (_, failure, waitMs) => {
  const times: number[] = [];
  const { kinds } = await runAgainst(({ now }) => times.push(now) && failure(), withToken({}), tokenOptions);
  expect(kinds).toEqual(Array(400).fill('auth'));
  expect((times.at(-1)! - times[0]!) / waitMs).toBeCloseTo(1.1, 0);
  expect(times.length).toBeLessThan(120);
});

test('records wait longer than retry.outage for a token server that asks them to', async () => {
  let openAt = 0;
  const answer = ({ id, now }) => {
    openAt ||= now + 300_000;
    if (id !== TOKEN) return ok;
    return now < openAt
      ? { status: 429, headers: { 'retry-after': '300' } }
      : { json: { access_token: 'accessToken' } };
  };
  const { summary } = await runAgainst(answer, withToken({}), tokenOptions);
  expect(summary.records.succeeded).toBe(400);
});

test('an origin that is back just before retry.outage is not given up on', async () => {
  let downUntil = 0;
  const answer = ({ n, now }) => {
    if (n === 20) downUntil = now + 119_990;
    return now < downUntil ? { status: 502 } : ok;
  };
  const { summary } = await runAgainst(answer, each(), { records: numbered(100) });
  expect(summary.records.succeeded).toBe(100);
});

test('a run that goes on long after an outage began waits for a probe', () => {
  const outage = { since: 0, failedAt: 1000, probes: 3, probeAt: 1250, kind: 'status', message: 'Down.' } as const;
  const breaker = new Breaker('https://api.example.com', { hasAnswered: true, outage });
  const { retry } = parseJob(each());
  expect([1, 2].map(() => breaker.admit(retry, 3_600_000))).toEqual(['probe', 'wait']);
});
