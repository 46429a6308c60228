// A SQLite cache for data that can be recomputed. If its file cannot be used, it falls back to memory.
import { mkdirSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import type Libsql from 'libsql';
import { attempt, codeOf } from '../../core/index.js';

const BUSY_TIMEOUT_MS = 60_000;

export class Cache {
  #database: Libsql.Database | undefined;

  /** Without a path, the cache is kept in memory. */
  constructor(
    private readonly schema: string,
    private path?: string,
  ) {}

  /** Runs `work` in one transaction. Always bind values in an array, or libsql aborts the process. */
  use<T>(work: (database: Libsql.Database) => T): T {
    try {
      this.#database ??= this.#open();
      const database = this.#database;
      database.exec(`BEGIN IMMEDIATE; ${this.schema}`);
      const result = work(database);
      database.exec('COMMIT');
      return result;
    } catch (error) {
      const { path } = this;
      attempt(() => this.#database?.exec('ROLLBACK'));
      this.close();
      if (!path) throw error;
      if (/^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error) ?? '')) attempt(() => rmSync(path));
      this.path = undefined;
      return this.use(work);
    }
  }

  close(): void {
    this.#database?.close();
    this.#database = undefined;
  }

  #open(): Libsql.Database {
    const Database = createRequire(import.meta.url)('libsql') as typeof Libsql;
    if (this.path) mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    const database = new Database(this.path ?? ':memory:');
    database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    return database;
  }
}
