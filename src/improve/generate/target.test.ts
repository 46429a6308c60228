import { expect, it } from 'vitest';
import { parseTarget, slugOf } from './target.js';

const COMMIT = '0123456789abcdef0123456789abcdef01234567';

it.each([
  ['ms@2.1.3', 'npm', 'ms-2.1.3'],
  ['npm:@scope/pkg@1.0.0-rc.1', 'npm', 'scope-pkg-1.0.0-rc.1'],
  ['Flask==3.1', 'pypi', 'Flask-3.1'],
  ['pypi:a.b==1.0rc2.post1', 'pypi', 'a.b-1.0rc2.post1'],
  [`https://example.com/a/b.git#${COMMIT}`, 'git', 'b-0123456'],
  [`git@example.com:a/b@${COMMIT}`, 'git', 'b-0123456'],
  [`../b#${COMMIT.toUpperCase()}`, 'git', 'b-0123456'],
])('%s is pinned', (text, kind, slug) => {
  expect([parseTarget(text).kind, slugOf(parseTarget(text))]).toEqual([kind, slug]);
});

it.each([
  [/ms@2.1.3.*attrs==25.3.0.*COMMIT/, ['ms', '@scope/pkg', '']],
  [/exact version, as in: ms@/, ['ms@latest', 'ms@^2.1.3', 'ms@2.1', '@a/b@2.x', 'ms@1.0.0-a.tgz', "a@1.0.0';id"]],
  [/exact version, as in: attrs==/, ['attrs>=25', 'attrs==25.*', 'attrs~=25.3', 'attrs<26']],
  [/Branches and tags move/, ['https://example.com/a', 'git@example.com:a#main', './b#v1.2.3', './b#0123456', '.']],
  [/is not pinned/, [`--upload-pack=x#${COMMIT}`]],
  [/Leave the login out/, [`https://me:secret@example.com/a#${COMMIT}`]],
])('what could change is refused, with the remedy %s', (remedy, texts) => {
  for (const text of texts) expect(() => parseTarget(text)).toThrow(remedy);
});
