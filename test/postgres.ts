// A Postgres server for one test file, and a database of its own for each test.
import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { startCluster } from '../scripts/local-cluster.mjs';
import { journalAt } from '../src/journal/index.js';

export function connect(url, env = {}) {
  const journal = journalAt(url, env);
  onTestFinished(() => journal.close());
  return journal;
}

export function usePostgres() {
  let cluster;
  beforeAll(async () => {
    cluster = await startCluster({ temporal: false });
  });
  afterAll(() => cluster?.stop());

  async function database() {
    const url = await cluster.newDatabase();
    async function sql(text) {
      const client = new pg.Client({ connectionString: url, options: '-c search_path=longhaul' });
      await client.connect();
      return (await client.query(text).finally(() => client.end())).rows;
    }
    return { url, sql, another: (env) => connect(url, env), longAgo: `'-infinity'` };
  }
  return { database, restart: (options) => cluster.restartPostgres(options) };
}
