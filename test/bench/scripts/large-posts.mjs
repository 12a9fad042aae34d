import { pool, writeRows } from './each-record.mjs';

await writeRows(async (record) => {
  const headers = { 'content-type': 'application/json' };
  const { body } = await pool.request({ method: 'POST', path: '/orders', headers, body: JSON.stringify(record) });
  return [await body.json()];
});
