import { expect, test } from 'vitest';
import { session } from '../session.fixture.js';

test('recall returns exactly what was cut, then pages through the rest and the call', async () => {
  const { sh, call } = await session();
  const [head, id, offset, limit, tail] = (await sh('seq 6000')).split(/\[.*id=(\S+) offset=(\d+) limit=(\d+)\]\n/);
  const cut = await call('recall', { id, offset: Number(offset), limit: Number(limit) });
  const [middle, next] = cut.split(/\n\[lines .* offset=(\d+)\]/);
  expect(head + middle + tail).toBe(Array.from({ length: 6000 }, (_, index) => index + 1).join('\n'));
  expect(await call('recall', { id, offset: Number(next) })).toBe(
    `${tail}\n[call: execute_command]\ncommand: seq 6000\n`,
  );
  expect(await call('recall', { id, offset: 9000 })).toBe('[There are only 6002 lines.]');
  expect(await call('recall', { id: 'c9999' })).toMatch(/^not_found/);
});
