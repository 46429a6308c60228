// Renews a process's leases in the background, and sends and receives notifications of changes. It has a connection of
// its own, so that none of this waits behind appends.
import { randomUUID } from 'node:crypto';
import { type Env, hashOf, systemClock } from '../../core/index.js';
import { HeldLeases } from '../held-leases.js';
import type { Lease } from '../journal.js';
import { Subscribers } from '../watch.js';
import { Database } from './database.js';

/** How long a lease lasts without a renewal, by the database's clock. */
export const LEASE_TERM = '8 seconds';
export const RENEW_MS = 2000;
/**
 * Subscribers also poll, because nothing announces an expired lease, or a write whose writer died straight after it.
 */
const POLL_MS = 2000;
const BATCH_MS = 10;
/** A notification holds less than 8,000 bytes. */
const TOPICS_PER_NOTIFICATION = 500;

const topicOf = (stream: string) => hashOf(stream, 12);

/**
 * Renews the leases, and returns those that another process has taken. It skips a locked stream rather than wait, since
 * an append renews the lease too.
 */
const RENEW = `
  WITH mine AS (SELECT * FROM unnest($1::text[], $2::integer[]) AS mine(stream, fence)),
  free AS (
    SELECT id FROM longhaul.streams s JOIN mine ON id = stream AND s.fence = mine.fence FOR NO KEY UPDATE OF s SKIP LOCKED
  ),
  renewed AS (UPDATE longhaul.streams SET expires_at = clock_timestamp() + $3 WHERE id IN (SELECT id FROM free))
  SELECT * FROM mine WHERE NOT EXISTS (SELECT FROM longhaul.streams s WHERE id = stream AND s.fence = mine.fence)`;

export class Presence {
  readonly leases = new HeldLeases();
  readonly #id = randomUUID();
  readonly #db: Database;
  readonly #subscribers = new Subscribers(POLL_MS);
  readonly #unannounced = new Set<string>();
  readonly #heartbeat: NodeJS.Timeout;
  #announcing: Promise<void> | undefined;
  #isBeating = false;
  #hasListened = false;

  constructor(url: string, env: Env) {
    this.#db = new Database(url, env, {
      connections: 1,
      idleMs: 0,
      // A silent connection is dropped soon enough to renew the leases on a new one before they expire.
      silenceMs: 1.5 * RENEW_MS,
      onConnect: async (client) => {
        client.on('notification', ({ payload = '' }) => {
          const [sender, ...topics] = payload.split(' ');
          if (sender !== this.#id) for (const topic of topics) this.#subscribers.wake(topic);
        });
        await client.query('LISTEN longhaul');
        // Notifications that were sent before this connection listened have been missed.
        this.#subscribers.wakeAll();
      },
    });
    this.#heartbeat = setInterval(() => void this.#beat(), RENEW_MS).unref();
  }

  subscribe(stream: string, wake: () => void): () => void {
    const unsubscribe = this.#subscribers.add(topicOf(stream), wake);
    if (!this.#hasListened) void this.#beat();
    this.#hasListened = true;
    return unsubscribe;
  }

  /**
   * Postgres commits only one notifying transaction at a time, including its wait for the disk. So changes are
   * announced after they commit, in batches, by a statement that writes nothing.
   */
  announce(stream: string): void {
    const topic = topicOf(stream);
    this.#subscribers.wake(topic);
    this.#unannounced.add(topic);
    this.#announcing ??= this.#announceAll();
  }

  async close(): Promise<void> {
    clearInterval(this.#heartbeat);
    await this.#announcing;
    await this.#db.close();
  }

  async #announceAll(): Promise<void> {
    while (this.#unannounced.size > 0) {
      if (this.#unannounced.size < TOPICS_PER_NOTIFICATION) await systemClock.sleep(BATCH_MS);
      const topics = [...this.#unannounced].slice(0, TOPICS_PER_NOTIFICATION);
      for (const topic of topics) this.#unannounced.delete(topic);
      await this.#db.queryOnce(`SELECT pg_notify('longhaul', $1)`, [[this.#id, ...topics].join(' ')]).catch(() => {});
    }
    this.#announcing = undefined;
  }

  /**
   * Renews the leases. It also runs with none to renew, so that a dead listening connection is noticed and replaced.
   */
  async #beat(): Promise<void> {
    const held = this.leases.all;
    if (this.#isBeating || (held.length === 0 && this.#subscribers.isEmpty)) return;
    this.#isBeating = true;
    const values = [held.map(({ stream }) => stream), held.map(({ fence }) => fence), LEASE_TERM];
    // The next append meets the same fault, and has a caller to report it to.
    for (const lease of await this.#db.queryOnce<Lease>(RENEW, values).catch(() => [])) this.leases.lose(lease);
    this.#isBeating = false;
  }
}
