// Against oidc-provider, a certified OAuth 2.0 server.
import { generateKeyPairSync, verify } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { expect, onTestFinished, test } from 'vitest';
import { startRun } from '../../shared/engine/index.ts';
import { parseJob } from '../../shared/job/index.ts';
import { memoryLedger, memoryRuntime } from '../engine/memory-runtime.ts';
import { runJob } from '../engine/run-job.ts';
import { inTurn, ok, serve } from '../engine/serve.ts';

const JWT_BEARER = 'urn:ietf:params:oauth:grant-type:jwt-bearer';
const CLIENT_SECRET = 'Cl1ent+secret/%';
const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });

async function issuer() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  const grant_types = ['client_credentials', 'refresh_token', 'authorization_code', JWT_BEARER];
  const provider = new Provider(url, {
    clients: [
      { client_id: 'app', client_secret: CLIENT_SECRET, grant_types, redirect_uris: [url], response_types: ['code'] },
    ],
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    rotateRefreshToken: true,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: { ClientCredentials: 600, AccessToken: 600, RefreshToken: 600, Grant: 600, IdToken: 600 },
  });
  // The provider leaves this grant to its host, and checks the client itself.
  const takeAssertion = async (context) => {
    const [head, claims, signature] = context.oidc.params.assertion.split('.');
    const isSigned = verify(
      'sha256',
      Buffer.from(`${head}.${claims}`),
      { key: publicKey, dsaEncoding: 'ieee-p1363' },
      Buffer.from(signature, 'base64url'),
    );
    context.assert(
      isSigned && JSON.parse(atob(claims.replaceAll('-', '+').replaceAll('_', '/'))).aud === `${url}/token`,
      400,
    );
    context.body = { access_token: await new provider.ClientCredentials({ client: context.oidc.client }).save() };
  };
  provider.registerGrantType(JWT_BEARER, takeAssertion, ['assertion']);
  let requests = 0;
  server.on('request', provider.callback()).on('request', () => requests++);

  const tokenOf = (authorization = '') =>
    provider.ClientCredentials.find(authorization.slice(7)).then(
      (found) => found ?? provider.AccessToken.find(authorization.slice(7)),
    );
  async function refreshToken() {
    const grant = new provider.Grant({ accountId: 'ada', clientId: 'app' });
    grant.addOIDCScope('offline_access');
    const client = await provider.Client.find('app');
    return new provider.RefreshToken({
      accountId: 'ada',
      client,
      grantId: await grant.save(),
      scope: 'offline_access',
      gty: 'authorization_code',
    }).save();
  }
  const auth = { type: 'oauth2', tokenUrl: `${url}/token`, clientId: 'app', clientSecret: '{{ secret.client }}' };
  return { auth, tokenOf, refreshToken, requests: () => requests };
}

const secrets = { client: CLIENT_SECRET, pem: privateKey.export({ type: 'pkcs8', format: 'pem' }) };

test.each([{}, { grant: 'jwtBearer', privateKey: '{{ secret.pem }}' }])(
  'one token serves many requests at once: %j',
  async (keys) => {
    const { auth, tokenOf, requests } = await issuer();
    const api = await serve(async ({ headers }) => ((await tokenOf(headers.authorization)) ? ok : { status: 401 }));
    const run = await runJob(
      { request: { url: api.url }, auth: { ...auth, ...keys } },
      { records: Array(40).fill({}), secrets },
    );
    expect([run.rows.length, requests()]).toEqual([40, 1]);
    expect(run.everything).not.toContain(api.requests[0].headers.authorization.slice(7));
  },
);

test('a token that is revoked in mid-paging is renewed', async () => {
  const { auth, tokenOf, requests } = await issuer();
  const api = await serve(async ({ headers, query }) => {
    const token = await tokenOf(headers.authorization);
    if (!token) return { status: 401 };
    if (query.get('page') === '2') await token.destroy();
    return { json: query.get('page') === '5' ? [] : [query.get('page')] };
  });
  const run = await runJob(
    { request: { url: api.url }, auth, response: { items: 'body' }, paging: { type: 'page' } },
    { secrets, hop: true },
  );
  expect([run.rows, requests()]).toEqual([['1', '2', '3', '4'], 2]);
});

test('a wrong secret is tried once for all records, and a token server that is down is retried', async () => {
  const { auth, requests } = await issuer();
  const api = await inTurn(ok);
  const refused = await runJob(
    { request: { url: api.url }, auth, concurrency: 1 },
    { records: [{}, {}], secrets: { client: 'wrong-one' } },
  );
  expect([refused.kinds, requests()]).toEqual([{ 0: 'auth', 1: 'auth' }, 1]);
  const shaky = await inTurn({ status: 503 }, { json: { access_token: 'second-try' } });
  const retried = await runJob(
    { request: { url: api.url, method: 'POST' }, auth: { ...auth, tokenUrl: shaky.url } },
    { secrets },
  );
  expect([retried.kinds, api.requests.length]).toEqual([{}, 1]);
});

test.each([{}, { batch: { size: 2 } }])(
  "a record whose token took three tries keeps the job's cookies and its rules, with %j",
  async (keys) => {
    const login = await inTurn({ status: 503 }, { status: 503 }, { json: { access_token: 'third-try' } });
    const api = await inTurn({ status: 503, headers: { 'set-cookie': 'region=us' } }, ok);
    const auth = { type: 'oauth2', tokenUrl: login.url, clientId: 'app', clientSecret: '{{ secret.client }}' };
    const job = { request: { url: api.url }, auth, cookies: { send: 'region=eu' }, when: { rules: ['true'] }, ...keys };
    const { rows } = await runJob({ ...job, retry: { delay: '1m' } }, { secrets });
    expect(api.requests.map(({ headers }) => headers.cookie)).toEqual(['region=eu', 'region=us']);
    expect(rows[0].matched).toEqual([0]);
  },
);

test('a refused token is not taken up again after its renewal has failed once', async () => {
  const login = await inTurn({ json: { access_token: 'refused' } }, { status: 503 }, { json: { access_token: 'new' } });
  const api = await inTurn({ status: 401 }, ok);
  const auth = { type: 'oauth2', grant: 'refreshToken', tokenUrl: login.url, refreshToken: '{{ secret.client }}' };
  await runJob({ request: { url: api.url }, auth, retry: { delay: '1m' } }, { secrets });
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer refused', 'Bearer new']);
});

test('a rotating refresh token survives workers that race, though using one twice would revoke it', async () => {
  const { auth, tokenOf, refreshToken, requests } = await issuer();
  const api = await serve(async ({ headers }) => ((await tokenOf(headers.authorization)) ? ok : { status: 401 }));
  const stored = { client: CLIENT_SECRET, user: JSON.stringify({ name: 'ada', refresh: await refreshToken() }) };
  const [first, state] = [stored.user, memoryLedger()];
  const job = parseJob({
    request: { url: api.url },
    auth: { ...auth, grant: 'refreshToken', refreshToken: '{{ secret.user.refresh }}' },
  });

  async function worker() {
    const { runtime, notices } = memoryRuntime();
    const cached = { ...stored };
    const own = {
      read: async (name, { latest = false } = {}) => ({ text: (latest ? stored : cached)[name] }),
      write: async (name, text) => void Object.assign(stored, { [name]: text }),
      howToSupply: () => '',
    };
    const access = () => ({ ...runtime.access(job), secrets: own });
    await startRun(
      { ...runtime, state, access },
      { id: 'r', job, source: { records: [{}] }, folder: '' },
      { id: 'm', endsAt: Infinity, leaseUntil: Infinity },
    );
    return notices[0].status;
  }

  expect([await Promise.all([worker(), worker(), worker()]), requests()]).toEqual([Array(3).fill('succeeded'), 1]);
  await (await tokenOf(api.requests[0].headers.authorization)).destroy();
  expect([await Promise.all([worker(), worker()]), requests()]).toEqual([Array(2).fill('succeeded'), 2]);
  expect(stored.user).not.toBe(first);
  const ledgerText = JSON.stringify([...state.items]);
  for (const token of [JSON.parse(stored.user).refresh, api.requests.at(-1).headers.authorization.slice(7)])
    expect(ledgerText).not.toContain(token);
});

test("a login's cookie is shared, follows the server's updates, and is stored nowhere", async () => {
  const cookie = (value: string) => ({ 'set-cookie': `sid=${value}; Path=/` });
  const api = await inTurn(
    { headers: cookie('First5ession'), json: {} },
    { headers: { ...cookie('Next5ession'), link: '</2>; rel=next' }, json: 1 },
    ok,
  );
  const run = await runJob(
    {
      request: { url: api.url },
      auth: { type: 'session', login: { url: `${api.url}/login` } },
      paging: { type: 'link' },
    },
    { hop: true },
  );
  expect(api.requests.map(({ headers }) => headers.cookie)).toEqual([undefined, 'sid=First5ession', 'sid=Next5ession']);
  expect(run.everything).not.toContain('5ession');
});
