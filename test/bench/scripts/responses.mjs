import { gunzipSync } from 'node:zlib';
import { pool, writeRows } from './each-record.mjs';

await writeRows(async ({ id }) => {
  const { headers, body } = await pool.request({
    method: 'GET',
    path: `/tickets/${id}`,
    headers: { 'accept-encoding': 'gzip' },
  });
  return [headers['content-encoding'] ? JSON.parse(gunzipSync(await body.bytes())) : await body.json()];
});
