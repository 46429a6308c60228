import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put } from '../../../test/harness.js';
import { session } from '../../tools/session.fixture.js';

const guidesIn = ({ text }) =>
  [...text.matchAll(/<guide file="(.*)">\n([^]*?)\n<\/guide>/g)].map((match) => match.slice(1));

test('guides are read from the top of the repository down, each text once, however they were saved', async () => {
  const { opening } = await session({
    files: {
      '.git/HEAD': '',
      'AGENTS.md': Buffer.from('\uFEFFTop\r\ncafé\r\n', 'utf16le'),
      'CLAUDE.md': 'Top\ncafé',
      'app/AGENTS.md/folder': '',
      '.claude': 'A file, not a folder',
      'app/CLAUDE.md': 'App',
      'app/CLAUDE.local.md': 'Mine',
      'other/AGENTS.md': 'Beside',
    },
    before({ base, root }) {
      put(base, { 'AGENTS.md': 'Above' });
      return { workspace: { root: join(root, 'app') } };
    },
  });
  expect(guidesIn(opening)).toEqual([
    ['../AGENTS.md', 'Top\ncafé'],
    ['CLAUDE.md', 'App'],
    ['CLAUDE.local.md', 'Mine'],
  ]);
});

test('a guide that links to a hidden file is skipped, and a binary one is said to be so', async () => {
  const { opening } = await session({
    files: { 'CLAUDE.md': '\0' },
    before({ home, root }) {
      put(home, { '.ssh/id': 'private' });
      symlinkSync(join(home, '.ssh/id'), join(root, 'AGENTS.md'));
    },
  });
  expect(guidesIn(opening)).toEqual([['CLAUDE.md', expect.stringContaining('not text')]]);
});
