import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/harness.js';
import { hashOf } from '../../core/index.js';
import { Checkpoints } from '../index.js';

const file = (hash, size) => ({ kind: 'file', mode: 0o644, hash, size, stamp: `${size}:1:1`, inode: 1 });

/** A turn that rewrote `a` and made `b`. */
const FIRST_FORMAT = {
  conversation: 'c',
  turn: 1,
  task: 'Edit.',
  changes: [
    {
      path: 'a',
      before: file('01d09d19c2139a46aebfb577780d123d', 4),
      after: file('7aa7a5359173d05b63cfd682e3c38487', 4),
    },
    { path: 'b', after: file('0263829989b6fd954f72baaf2fc64bc2', 2) },
  ],
};

test('a turn that the first release recorded can be undone', async () => {
  const root = scratch({ a: 'new\n', b: 'b\n' });
  for (const name of ['a', 'b']) chmodSync(join(root, name), 0o644);
  const store = `undo/${hashOf(root, 16)}`;
  const home = scratch({
    [`${store}/turn-1767225600000-1.json`]: JSON.stringify(FIRST_FORMAT),
    [`${store}/contents/01d09d19c2139a46aebfb577780d123d`]: 'old\n',
  });
  const checkpoints = new Checkpoints(root, { LONGHAUL_HOME: home });
  await checkpoints.undo(await checkpoints.last('c'));
  expect([readdirSync(root), readFileSync(join(root, 'a'), 'utf8')]).toEqual([['a'], 'old\n']);
});
