import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../test/harness.js';
import { findSecretValues, importPeer, scrub, withoutSecrets } from '../core/index.js';
import { openJournalAt } from './index.js';

const URL = 'postgres://ada:s3cret%2Fof-ada@127.0.0.1:5432/work';

test('a URL or the variable chooses Postgres, without connecting, and a path overrides the variable', async () => {
  const env = { LONGHAUL_DATABASE_URL: URL };
  const journals = [
    openJournalAt(URL, {}),
    openJournalAt('postgresql://ada@/work?host=/run/postgresql', {}),
    openJournalAt(undefined, env),
    openJournalAt(join(scratch(), 'journal.db'), env),
    openJournalAt(undefined, { LONGHAUL_DATABASE_URL: '' }),
  ];
  await Promise.all(journals.map((journal) => journal.close()));
  expect(journals.map(({ shared }) => shared)).toEqual([true, true, true, false, false]);
});

test.each([
  'journal.db',
  'host=db password=s3cret',
  'mysql://ada:s3cret@db/work',
  'postgres://ada:s3cret/x@db/work',
  'postgres://ada:12/s3cret@db/work',
  'postgres://ada:12#s3cret@db/work',
])('%s in the variable is refused without being shown', (value) => {
  for (const where of [undefined, value]) {
    expect(() => openJournalAt(where, { LONGHAUL_DATABASE_URL: value })).toThrow(
      expect.objectContaining({ code: 'invalid_setting', message: expect.not.stringContaining('s3cret') }),
    );
  }
});

test('the password is a key, and the variable never reaches a command', () => {
  const scrubbed = (url, text) => scrub(text, findSecretValues({ LONGHAUL_DATABASE_URL: url }));
  expect(scrubbed(URL, 's3cret%2Fof-ada s3cret/of-ada')).toBe('[redacted key] [redacted key]');
  expect(scrubbed('postgres://db/work?password=s3cret-of-ada&user=ada', 's3cret-of-ada')).toBe('[redacted key]');
  const plain = 'postgres://postgres:postgres@db/work';
  expect(scrubbed(plain, `postgres is at ${plain}`)).toBe('postgres is at [redacted key]');
  expect(withoutSecrets({ LONGHAUL_DATABASE_URL: 'postgres://db/work', HOME: '/h' })).toEqual({ HOME: '/h' });
});

test('a peer that fails to load for a reason of its own is not called missing', async () => {
  const error = Object.assign(new Error("Cannot find package 'other'"), { code: 'ERR_MODULE_NOT_FOUND' });
  await expect(importPeer(['pg'], () => Promise.reject(error))).rejects.toBe(error);
});
