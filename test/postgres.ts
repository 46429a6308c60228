// A Postgres server for one test file, and an empty database for each test.
import { once } from 'node:events';
import { createConnection, createServer } from 'node:net';
import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { startCluster } from '../scripts/local-cluster.mjs';
import { openJournalAt } from '../src/journal/index.js';

const READY_FOR_QUERY = 'Z\0\0\0\x05I';

export function connect(url, env = {}) {
  const journal = openJournalAt(url, env);
  onTestFinished(() => journal.close());
  return journal;
}

export async function sqlAt(url, text) {
  const client = new pg.Client({ connectionString: url, options: '-c search_path=longhaul' });
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

export function usePostgres() {
  let cluster;
  beforeAll(async () => {
    cluster = await startCluster({ temporal: false });
  });
  afterAll(() => cluster?.stop());

  async function database() {
    const url = cluster.env.LONGHAUL_DATABASE_URL;
    const sql = (text) => sqlAt(url, text);
    // A new database would take far longer, and be written out at each restart.
    await sql('DROP SCHEMA IF EXISTS longhaul CASCADE; ALTER ROLE longhaul RESET ALL');
    return { url, sql, another: (env) => connect(url, env), longAgo: `'-infinity'` };
  }
  return { database, restart: (options) => cluster.restartPostgres(options) };
}

/**
 * Stands between a client and the server. After `dropReplyTo(text)`, the next statement that holds `text` reaches the
 * server and is committed, and its connection is cut in place of the reply, once `meanwhile` has ended.
 */
export async function unreliable(url) {
  const { hostname, port } = new URL(url);
  let planned;
  const server = createServer((client) => {
    const upstream = createConnection(Number(port), hostname);
    let doomed;
    client.on('data', (bytes) => {
      if (planned && bytes.includes(planned.text)) [doomed, planned] = [planned, undefined];
      upstream.write(bytes);
    });
    upstream.on('data', (bytes) => {
      if (!doomed) client.write(bytes);
      else if (bytes.includes(READY_FOR_QUERY)) void doomed.meanwhile().finally(() => client.destroy());
    });
    client.on('error', () => {}).on('close', () => upstream.destroy());
    upstream.on('error', () => {}).on('close', () => client.destroy());
  });
  await once(server.listen(0, hostname), 'listening');
  onTestFinished(() => void server.close());
  return {
    url: url.replace(`:${port}/`, `:${server.address().port}/`),
    dropReplyTo: (text, meanwhile) => void (planned = { text, meanwhile }),
  };
}
