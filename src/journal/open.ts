import type { Env } from '../core/index.js';
import type { Journal } from './journal.js';
import { PostgresJournal } from './postgres/journal.js';
import { SqliteJournal } from './sqlite/journal.js';

/**
 * Opens the journal at a path or a Postgres URL. The default is `LONGHAUL_DATABASE_URL`, or else a journal in memory.
 */
export function openJournalAt(where: string | Journal | undefined, env: Env): Journal {
  if (typeof where === 'object') return where;
  const configured = env.LONGHAUL_DATABASE_URL || undefined;
  const place = where ?? configured;
  // A mistyped URL is never taken for a path: it would put a password into the name of a file.
  const isUrl = place !== undefined && (place === configured || /^\s*\w{2,}:\/\//.test(place));
  return isUrl ? new PostgresJournal(place, env) : new SqliteJournal(place);
}
