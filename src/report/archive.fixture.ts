// This runtime shares its journal, so that a test can read a run as the commands do.
import { join } from 'node:path';
import { agent, scratch } from '../../test/harness.js';
import { SqliteJournal } from '../journal/index.js';
import { findRun, readRunRecord } from './history/index.js';

export async function archived(options = {}) {
  const journal = new SqliteJournal(options.journal ?? join(scratch(), 'journal.db'));
  const place = await agent({ ...options, runtime: { ...options.runtime, journal } });
  const archive = { runtime: place.runtime, journal };
  return { ...place, archive, record: async (id) => readRunRecord(archive, await findRun(journal, id)) };
}
