// Real Postgres and Temporal for a file of tests, and for each test an empty journal, a queue and worker processes of its own.
import { randomUUID } from 'node:crypto';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { startCluster } from '../scripts/local-cluster.mjs';
import { stateFolder } from '../src/core/index.js';
import { entriesOf } from '../src/journal/index.js';
import { startWorker } from '../src/worker-process.js';
import { team } from './cast.js';
import { BIN, launch } from './command.js';
import { connect, sqlAt } from './postgres.js';

/** So that only the first worker process bundles the workflow. */
const BUNDLES = resolve('node_modules/.cache/longhaul');

export function usingCluster() {
  let servers;
  beforeAll(async () => {
    mkdirSync(BUNDLES, { recursive: true });
    servers = await startCluster();
  });
  afterAll(() => servers?.stop());

  /** Points `place.env` at the cluster. */
  async function joinCluster(place) {
    Object.assign(place.env, servers.env, { LONGHAUL_TEMPORAL_TASK_QUEUE: randomUUID() });
    const sql = (text) => sqlAt(place.env.LONGHAUL_DATABASE_URL, text);
    await sql('DROP SCHEMA IF EXISTS longhaul CASCADE');
    const journal = connect(place.env.LONGHAUL_DATABASE_URL);
    mkdirSync(stateFolder(place.env), { recursive: true });
    symlinkSync(BUNDLES, join(stateFolder(place.env), 'cache'));

    /** Commands can tell which process runs them by $WORKER. */
    async function worker(name, args = [], env = {}) {
      const options = { cwd: place.base, env: { ...place.env, WORKER: name, ...env } };
      const running = launch([process.execPath, BIN, 'worker', ...args], options);
      await new Promise((serving, failed) => {
        running.child.stderr.on('data', () => running.said.stderr.includes('serving the task queue') && serving(true));
        running.ended.then(({ stderr }) => failed(new Error(stderr)), failed);
      });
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
    return { ...servers, journal, sql, worker, workers, eventsOf, treeOf };
  }

  /** Runtimes that send their turns to a worker in this process, which has a runtime of its own. */
  async function sending(roles, { slots, runtime = {}, served = true, ...options } = {}) {
    const place = await team(roles, options);
    const cluster = await joinCluster(place);
    const log = [];
    async function serve(own = runtime) {
      const worker = await startWorker({ runtime: { env: place.env, ...own }, slots, log: (line) => log.push(line) });
      onTestFinished(() => worker.drain({ graceSecs: 0 }));
      return worker;
    }
    if (served) await serve();
    const sender = (more = {}) => place.open({ journal: undefined, ...more });
    return { ...place, cluster, log, serve, sender };
  }
  return { joinCluster, sending };
}
