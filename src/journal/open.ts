import type { Env } from '../core/index.js';
import type { Journal } from './journal.js';
import { SqliteJournal } from './sqlite-journal.js';

/** The journal at a path or a Postgres URL. With neither, that of `LONGHAUL_DATABASE_URL`, or one in memory. */
export function journalAt(where: string | Journal | undefined, _env: Env): Journal {
  return typeof where === 'object' ? where : new SqliteJournal(where);
}

/** The same journal, for a runtime that must not close it. */
export const borrowed = (journal: Journal): Journal =>
  new Proxy(journal, {
    get(target, name: keyof Journal) {
      const value = target[name];
      return name === 'close' ? async () => {} : typeof value === 'function' ? value.bind(target) : value;
    },
  });
