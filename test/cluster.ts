// Real Postgres and Temporal for a file of tests, and for each test a database, a queue and worker processes of its own.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { startCluster } from '../scripts/local-cluster.mjs';
import { entriesOf, journalAt } from '../src/journal/index.js';
import { BIN, launch } from './command.js';
import { eventually } from './harness.js';

export function usingCluster() {
  let servers;
  beforeAll(async () => {
    servers = await startCluster();
  });
  afterAll(() => servers?.stop());

  /** Points `place.env` at the cluster. */
  return async function join(place) {
    Object.assign(place.env, servers.env, {
      LONGHAUL_DATABASE_URL: await servers.newDatabase(),
      LONGHAUL_TEMPORAL_TASK_QUEUE: randomUUID(),
    });
    const journal = journalAt(undefined, place.env);
    onTestFinished(() => journal.close());

    /** Commands can tell which process runs them by $WORKER. */
    async function worker(name, args = [], env = {}) {
      const options = { cwd: place.base, env: { ...place.env, WORKER: name, ...env } };
      const running = launch([process.execPath, BIN, 'worker', ...args], options);
      await eventually(() => expect(running.said.stderr).toContain('serving the task queue'));
      return { ...running, name };
    }

    async function eventsOf(conversation) {
      const events = [];
      for await (const { event } of entriesOf(journal, conversation)) events.push(event);
      return events;
    }

    /** The events of a conversation and of all beneath it. */
    async function treeOf(conversation) {
      const all = await eventsOf(conversation);
      for (const { id } of await journal.list('default', { parent: conversation })) all.push(...(await treeOf(id)));
      return all;
    }
    const workers = (count, args) => Promise.all(Array.from({ length: count }, (_, n) => worker(`w${n + 1}`, args)));
    return { ...servers, journal, worker, workers, eventsOf, treeOf };
  };
}
