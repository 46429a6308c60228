import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Libsql from 'libsql';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratch } from '../../test/harness.js';
import { SqliteJournal } from './index.js';
import { behavesAsAJournal, said, texts, to } from './suite.fixture.js';

function connect(path) {
  const journal = new SqliteJournal(path);
  onTestFinished(() => journal.close());
  return journal;
}

async function fresh() {
  const path = join(scratch(), 'state/journal.db');
  const journal = connect(path);
  await journal.open({ id: 'a', namespace: 'n' });
  return { journal, path };
}

function sql(path, statement) {
  const db = new Libsql(path);
  db.exec(`${statement}; PRAGMA wal_checkpoint(TRUNCATE)`);
  db.close();
}

behavesAsAJournal(() => {
  const path = join(scratch(), 'state/journal.db');
  return { another: () => connect(path), sql: (statement) => sql(path, statement), longAgo: '0' };
});

describe('the file', () => {
  test('is private to its owner', async () => {
    const { path } = await fresh();
    expect(statSync(path).mode & 0o077).toBe(0);
  });

  test('deleting leaves no trace in the files', async () => {
    const { journal } = await fresh();
    await journal.append([to('a', 0, [said('private matter')])]);
    await journal.putBlob('a', 'private blob');
    await journal.saveSnapshot('a', { seq: 1, shape: 's', state: 'private state' });
    await journal.delete(await journal.acquire('a'));
    for (const file of journal.files) expect(readFileSync(file).includes('private ')).toBe(false);
  });

  test.each([
    ['a newer format', 'journal_too_new', /version 99.*Upgrade/, (path) => sql(path, 'PRAGMA user_version = 99')],
    [
      "another program's database",
      'journal_foreign',
      /another program/,
      (path) => sql(path, 'CREATE TABLE theirs (x)'),
    ],
    [
      'no database at all',
      'journal_damaged',
      /damaged.*left as it is/,
      (path) => writeFileSync(path, 'not SQLite '.repeat(500)),
    ],
  ])('with %s is refused and left untouched', async (_, code, message, prepare) => {
    const path = join(scratch(), 'journal.db');
    if (code === 'journal_too_new') await new SqliteJournal(path).close();
    prepare(path);
    const before = readFileSync(path);
    expect(() => new SqliteJournal(path)).toThrow(
      expect.objectContaining({ code, message: expect.stringMatching(message) }),
    );
    expect(readFileSync(path).equals(before)).toBe(true);
  });

  test('with an entry that is no longer text is reported as damaged', async () => {
    const { journal, path } = await fresh();
    await journal.append([to('a', 0, [said('one')])]);
    sql(path, `UPDATE entries SET event = CAST(x'fffe00' AS TEXT)`);
    await expect(texts(journal, 'a')).rejects.toMatchObject({ code: 'journal_damaged' });
  });
});
