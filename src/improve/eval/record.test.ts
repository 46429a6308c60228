import { expect, test } from 'vitest';
import { SqliteJournal, StoredValue } from '../../journal/index.js';
import { bench, cases } from './bench.fixture.js';
import { AttemptRecord } from './record.js';

/** As the first release named and stored the first attempt at `cases(1)`. */
const NAME = 'attempt 3c24e3f4d8e43e6a82d7fdc346426b9f911f276bb0c024bf940110d2897067d1';
const result = {
  conversation: '6a89381df85d0d99',
  text: 'yes',
  costUsd: 0.008,
  rounds: 1,
  usage: { inputTokens: 1500, cacheReadTokens: 0, cacheWriteTokens: 1497, outputTokens: 1 },
  seconds: 1.3,
  status: 'passed',
  score: 1,
  feedback: '',
  gradingUsd: 0,
};

test('a score in format 1 opens but is not reused by another version, and one in a newer format is refused', async () => {
  const { one } = await bench(['no']);
  const journal = new SqliteJournal();
  const store = (format) => new StoredValue(journal, 'default', NAME).update(() => ({ format, result }));
  const record = new AttemptRecord(journal, NAME.replace('attempt ', ''));
  await store(1);
  expect(await one(cases(1)[0], { runtime: { journal } })).toMatchObject({ score: 0 });
  expect((await record.readFor('any')).result).toEqual(result);
  await store(2);
  await expect(record.read()).rejects.toMatchObject({ code: 'newer_format' });
  await journal.close();
});
