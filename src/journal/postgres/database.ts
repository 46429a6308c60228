// Connects to Postgres, and retries when a connection is lost. Every statement stands alone and is safe to send twice.
import type { ClientBase, Pool, PoolClient, QueryResultRow } from 'pg';
import { type Env, hashOf, importPeer, LonghaulError, readSeconds, systemClock } from '../../core/index.js';
import { closed } from '../errors.js';
import { explainError, isBusy, isDisconnected, postgresNameOf } from './faults.js';
import { migrate } from './schema.js';

const RETRY_SECS = 60;
/**
 * Retries end sooner if the server has never answered, since its address is more likely wrong than the server
 * restarting.
 */
const FIRST_RETRY_MS = 3000;
const CONNECT_MS = 10_000;

/** The session settings that the statements rely on, whatever the server's defaults are. */
const SESSION = `
  SET default_transaction_isolation = 'read committed';
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;

interface Options {
  connections: number;
  /** With 0, an idle connection is kept. */
  idleMs: number;
  /** A connection that leaves a statement unanswered for this long is given up. */
  silenceMs: number;
  onConnect?(client: ClientBase): Promise<void>;
}

export class Database {
  readonly name: string;
  readonly #url: string;
  readonly #retryMs: number;
  readonly #ready = new WeakSet<PoolClient>();
  readonly #running = new Set<Promise<unknown>>();
  #pool: Promise<Pool> | undefined;
  #isClosed = false;
  #hasAnswered = false;
  /**
   * All calls share one outage, so that the calls which clean up after a failure do not each wait the full time again.
   */
  #outage: { since: number; seenAt: number } | undefined;

  constructor(
    url: string,
    env: Env,
    private readonly options: Options,
  ) {
    this.#url = url.trim();
    this.name = postgresNameOf(this.#url);
    this.#retryMs = (readSeconds(env, 'LONGHAUL_DATABASE_RETRY_SECS') ?? RETRY_SECS) * 1000;
  }

  /** Sends the statement until it is answered, or the server has been away for too long. */
  async query<Row extends QueryResultRow>(text: string, values: unknown[]): Promise<Row[]> {
    for (let pause = 25; ; pause = Math.min(pause * 2, 500)) {
      const sentAt = performance.now();
      try {
        return await this.queryOnce<Row>(text, values);
      } catch (error) {
        if (!this.#shouldRetry(error, sentAt)) throw explainError(error, this.name);
      }
      await systemClock.sleep(pause * (0.5 + Math.random()));
    }
  }

  /** Sends the statement without retrying, for work that is soon repeated anyway. It throws the driver's own errors. */
  queryOnce<Row extends QueryResultRow>(text: string, values: unknown[]): Promise<Row[]> {
    if (this.#isClosed) return Promise.reject(closed());
    const sent = this.#send<Row>(text, values).finally(() => this.#running.delete(sent));
    this.#running.add(sent);
    return sent;
  }

  damaged(detail: string): LonghaulError {
    return new LonghaulError(
      'journal_damaged',
      `The journal ${this.name} is damaged (${detail}). It has been left as it is. Restore it from a backup.`,
    );
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    // Once the pool is ending, it never answers the statements that still wait for a connection, so they finish first.
    await Promise.allSettled(this.#running);
    await this.#pool?.then((pool) => pool.end()).catch(() => {});
  }

  async #send<Row extends QueryResultRow>(text: string, values: unknown[]): Promise<Row[]> {
    this.#pool ??= this.#newPool();
    const client = await (await this.#pool).connect();
    try {
      if (!this.#ready.has(client)) await this.#prepare(client);
      const { rows } = await client.query<Row>({ name: hashOf(text), text, values });
      this.#hasAnswered = true;
      this.#outage = undefined;
      client.release();
      return rows;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  async #newPool(): Promise<Pool> {
    const { default: pg } = await importPeer(['pg'], () => import('pg'));
    const pool = new pg.Pool({
      connectionString: this.#url,
      fallback_application_name: 'longhaul',
      max: this.options.connections,
      idleTimeoutMillis: this.options.idleMs,
      allowExitOnIdle: true,
      connectionTimeoutMillis: CONNECT_MS,
      query_timeout: this.options.silenceMs,
    });
    // A connection that fails is dropped from the pool, and fails the statement that it carried, if any.
    return pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  async #prepare(client: PoolClient): Promise<void> {
    await client.query(SESSION);
    await migrate(client, this.name);
    await this.options.onConnect?.(client);
    this.#ready.add(client);
  }

  #shouldRetry(error: unknown, sentAt: number): boolean {
    if (!isBusy(error) && !isDisconnected(error)) return false;
    const now = performance.now();
    // If nobody has tried for a while, the server may have come and gone in between.
    const since = this.#outage && sentAt - this.#outage.seenAt < CONNECT_MS ? this.#outage.since : now;
    this.#outage = { since, seenAt: now };
    this.#hasAnswered ||= isBusy(error);
    return now - since < (this.#hasAnswered ? this.#retryMs : Math.min(this.#retryMs, FIRST_RETRY_MS));
  }
}
