import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { calls, team } from '../../test/cast.js';
import { withTeam } from '../team/index.js';

const files = { 'a/own.txt': '', 'b/other.txt': 'theirs', 'kept/x/y': '', 'private/key': 'secret', '.env': 'secret' };

async function lead(job, work) {
  const defaults = { permissions: { read_file: { 'private/*': 'deny', '.env': 'deny' } } };
  const place = await team({ job }, { files, runtime: { defaults } });
  symlinkSync(place.home, join(place.root, 'away'));
  const workspace = { root: place.root, readOnly: ['kept'], sandbox: false };
  await withTeam(place.runtime, { key: 'team', workspace }, (each) =>
    work((more) => each.run({ key: 'k', task: 'job', workspace: 'shared', ...more })),
  );
  return place;
}

test("a worker with a folder writes only there, and reads the rest under the team's rules", async () => {
  const write = (path) => ['write_file', { path, content: 'mine' }];
  const reads = ['../b/other.txt', '../private/key', '../.env'].map((path) => ['read_file', { path }]);
  const { seenBy, read } = await lead([calls(write('new.txt'), write('../b/new.txt'), ...reads)], (run) =>
    run({ folder: 'a' }),
  );
  expect(read('a/new.txt')).toBe('mine');
  const expected = ['out_of_prefix', 'theirs', 'denied', 'denied'].map((text) => expect.stringContaining(text));
  expect(seenBy('job').slice(1)).toEqual(expected);
});

test('a folder that the team could not write is refused, and a key is bound to its folder', async () => {
  await lead([], async (run) => {
    const refusals = { '..': 'not_held', away: 'not_held', 'kept/x': 'read_only', absent: 'invalid_workspace' };
    for (const [folder, code] of Object.entries(refusals))
      await expect(run({ folder })).rejects.toMatchObject({ code });
    await expect(run({ folder: 'a', workspace: 'isolated' })).rejects.toMatchObject({ code: 'invalid_request' });
    expect(await run({ folder: './a/' })).toEqual(await run({ folder: 'a' }));
    await expect(run({ folder: 'b' })).rejects.toMatchObject({ code: 'key_mismatch' });
  });
});
