import { expect, test } from 'vitest';
import { isOneSlipApart } from '../../shared/core/nearest.ts';
import { memoryRuntime } from '../engine/memory-runtime.ts';
import { runJob } from '../engine/run-job.ts';
import { inTurn, serve } from '../engine/serve.ts';

const response = { items: 'body.data' };

async function summaryFor(data: unknown[], keys: object, more: object = {}) {
  const api = await inTurn({ json: { data, ...more }, headers: { 'x-next-page': '' } });
  return (await runJob({ request: { url: api.url }, response, ...keys })).summary;
}
const column = (source: string) => ({ output: { row: { value: source } } });
const next = (source: string) => ({ paging: { type: 'cursor', param: 'c', next: source } });

test('a typo is noticed in a later response, after others had no such name', async () => {
  const api = await inTurn({ json: { data: [{ id: 1 }], next: 'a' } }, { json: { data: [{ id: 2, email: 'a' }] } });
  const job = { request: { url: api.url }, response, ...next('body.next'), ...column('item.emial') };
  expect((await runJob(job)).summary.error?.message).toContain('Did you mean item.email?');
});

test('a slip is one letter or swap, and never a digit', () => {
  const near = ['emial email', 'actve active', 'nextCursor next_cursor', 'x-id XID', 'stat stet', 'tags tag', 'aab ab'];
  const far = ['line1 line2', 'line line2', 'a1b ab1', 'name note', 'x y', 'tag tagged'];
  const isNear = (pair: string) => isOneSlipApart(...(pair.split(' ') as [string, string]));
  expect([...near, ...far].filter(isNear)).toEqual(near);
});

test.each([
  [column('item.emial'), 'item.email'],
  [column('item.address.ctiy'), 'item.address.city'],
  [column('item.adress.city'), 'item.address.city'],
  [column('$sum(item.lines.prise)'), 'item.lines.price'],
  [column('item.nickname ?? item.emial'), 'item.email'],
  [{ output: { row: '{ "to": item.Email }' } }, 'item.email'],
  [{ output: { where: 'item.emails = "a"' } }, 'item.email'],
  [column('$count(item.lines[prise = 1])'), 'item.lines.price'],
  [column('item.{ "to": emial }'), 'item.email'],
  [column('item.address.(ctiy & "!")'), 'item.address.city'],
  [column('$exists(item.address) ? item.address.ctiy : null'), 'item.address.city'],
  [column('item[emial = "a"].address'), 'item.email'],
  [column('result.body.dta'), 'body.data'],
  [column('($a := item.address; $a.ctiy)'), 'item.address.city'],
  [column('$map(item.lines, function($l) { $l.prise })'), 'item.lines.price'],
  [column('item.lines ~> $filter(function($l) { $l.prise > 0 })'), 'item.lines.price'],
  [{ output: { where: 'item.emial != "b"', row: { to: 'item.email' } } }, 'item.email'],
  [{ output: { row: { to: 'item.email', upper: '$uppercase(item.emial)' } } }, 'item.email'],
  [next('body.data[emial = "b"].address'), 'body.data.email'],
  [next('body.nextCursor'), 'body.next_cursor'],
  [next('headers.`x-next-pag`'), 'headers.`x-next-page`'],
  [{ then: { when: 'record.Email = "a"', request: { url: 'http://127.0.0.1/' } } }, 'record.email'],
])('%j fails the run, and suggests %s', async (keys, meant) => {
  const data = [{ address: null }, { email: 'a', address: { city: 'b' }, lines: [{ price: 1 }] }];
  const summary = await summaryFor(data, keys, { next_cursor: null });
  expect(summary.status).toBe('failed');
  expect(summary.error?.message).toContain(`Did you mean ${meant}?`);
});

test.each([
  [[{ name: null, names: 1 }], column('item.name')],
  [[{ names: 1 }], column('item.name ?? null')],
  [[{ names: 1 }], column('$exists(item.name) ? item.name.first')],
  [[{ names: 1 }], column('item.names ?? item.name')],
  [[{ nick: 'a', names: 1 }], column('item.nick ?? item.name')],
  [[{ tag: 1 }], { output: { where: '$exists(item.tags)', row: { tags: 'item.tags' } } }],
  [[{ user: { id: 1 } }], column('$exists(item.user) ? item.user.email')],
  [[{ tags: [{ name: 1 }] }], column('item.tags.{ "names": name }.names')],
  [[{ tags: [{ name: 1 }] }], column('item.tags{ "names": name }.names')],
  [[{ tags: [{ name: 1 }], id: 1 }], column('item.tags@$t[$t.name = 1].id')],
  [[{ tags: [{ name: 1 }], id: 1 }], column('item.tags[name = $$.item.id].%.id')],
  [[{ name: 1 }], column('($t := item; $map([{ "names": 1 }], function($t) { $t.names }))')],
  [[{ address: null }, { addresses: 1, address: [] }], column('item.address.city')],
  [[{ address: null }, { adress: 1 }], column('item.address.city')],
  [[], { ...column('item.name'), ...next('body.next') }],
  [[{ id: 1 }], { paging: { type: 'salesforce', while: 'false' } }],
])('%j with %j raises no alarm', async (data, keys) => {
  expect(await summaryFor(data, keys, { nextRecordsUrls: 1, done: true })).toMatchObject({
    status: 'succeeded',
    warnings: [],
  });
});

test('a path with no close name is a warning', async () => {
  expect(await summaryFor([{ line1: 'a' }], column('item.line2'))).toMatchObject({
    status: 'succeeded',
    warnings: [expect.stringContaining('output.row reads item.line2, which was never found.')],
  });
});

test('two columns that copy two spellings have misspelt neither', async () => {
  const summary = await summaryFor([{ tag: 1 }], { output: { row: { one: 'item.tag', all: 'item.tags' } } });
  expect(summary.status).toBe('succeeded');
});

test('an empty page that leads on under another name is a slip', async () => {
  expect((await summaryFor([], next('body.nextCursor'), { next_cursor: 'b' })).status).toBe('failed');
  expect((await summaryFor([], next('body.nextCursor'), { next_cursor: null })).status).toBe('succeeded');
});

test('one record in any lane or invocation is enough to find a path', async () => {
  const api = await serve(({ path }) => ({ json: path === '/70' ? { name: 1 } : { names: 1 } }));
  const job = { request: { url: `${api.url}/{{ record.id }}` }, concurrency: 200, ...column('body.name') };
  const records = Array.from({ length: 150 }, (_, id) => ({ id }));
  expect((await runJob(job, { records, hop: true })).summary).toMatchObject({ status: 'succeeded', warnings: [] });
  expect((await runJob(job, { records: records.slice(71), hop: true })).summary.status).toBe('failed');
});

test("the top job's when is checked, and letter case alone is no slip there", async () => {
  const api = await inTurn({ json: {} });
  const run = (when: string) => runJob({ when, request: { url: api.url } }, { records: [{ Status: 'open' }] });
  expect((await run('record.staus = "open"')).summary.error?.message).toMatch(
    /^when reads record.staus.*record.Status/,
  );
  expect((await run('record.status = "open"')).summary.status).toBe('succeeded');
});

test('a run that fails for a slip leaves since where it was', async () => {
  const api = await inTurn({ json: { data: [{ id: 5, active: true }] } });
  const state = memoryRuntime({}).runtime.ledger;
  const request = { url: api.url, query: { since: '{{ since }}' } };
  for (const where of ['item.actve', 'item.active', 'item.active'])
    await runJob({ request, response, incremental: { value: 'item.id', start: 1 }, output: { where } }, { state });
  expect(api.urls()).toEqual(['/?since=1', '/?since=1', '/?since=5']);
});
