import { existsSync, lstatSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { hashOf } from '../src/core/index.js';
import { eventually, put, scratch } from './harness.js';
import { folder, treeOf } from './undo.js';

const storeOf = ({ home, root }) => join(home, '.local/state/longhaul/undo', hashOf(root, 16));
const DISPOSABLE = 'dependencies or build output, so no copy was kept';

test.each([
  'echo x > a; mkdir -p new/deep; echo y > new/deep/b; echo z > empty/c',
  'rm -r a dir link empty',
  'chmod 755 a; chmod 700 dir',
  'rm link; ln -s dir link; ln -s nowhere dangling',
  'rm a; mkdir a; echo x > a/b; rm -r dir; echo y > dir',
  'rm a link; ln -s dir/b a; echo x > link',
  'mv dir moved; ln -s moved dir',
  'touch -r a stamp; printf B > a; touch -r stamp a',
  'chmod 700 closed; rm -r "$PWD"',
  'chmod 700 closed; rm closed/c; chmod 500 closed',
  'chmod 500 dir; mkdir -p new/deep; chmod 500 new',
  "echo x > 'odd\nname'",
])('undo reverses: %s', async (command) => {
  const { root, shell, turn, undo } = folder({ a: 'A', 'dir/b': Buffer.from([0, 255, 13, 10]) });
  shell('ln -s a link; mkdir empty closed; echo c > closed/c; chmod 500 closed');
  onTestFinished(() => void shell('chmod -R u+w .'));
  const before = treeOf(root);
  await turn(command);
  expect([await undo(), treeOf(root)]).toEqual([{}, before]);
});

test('each undo goes one turn back, and takes all parts of a turn that was resumed', async () => {
  const { turn, undo, read, checkpoints } = folder({ a: '0' });
  await turn('printf 1 > a', 1);
  await turn('printf 2 > a', 2);
  await turn('printf 3 > a', 2);
  await undo();
  expect(read('a')).toBe('1');
  await undo();
  expect([read('a'), await checkpoints.last('c')]).toEqual(['0', undefined]);
});

test('what the user did after the turn stays, and what undo replaced is kept aside', async () => {
  const { root, turn, undo, shell, last } = folder({ a: 'old', b: '', c: '', d: '' });
  await turn('echo turn | tee a b d new; rm c; mkdir dir');
  shell('echo mine | tee a c new dir/own; rm b');
  const { d: _, ...mine } = treeOf(root);
  expect(Object.keys(await undo())).toEqual(['a', 'b', 'c', 'dir/', 'new']);
  expect(treeOf(root)).toMatchObject(mine);
  const rescued = (name) => readFileSync(join(last.rescue, name), 'utf8');
  expect([rescued('replaced/d'), rescued('before/a')]).toEqual(['turn\n', 'old']);
});

test('undo never writes through a link that has replaced a folder', async () => {
  const { turn, undo, shell } = folder({ 'dir/a': 'A' });
  const elsewhere = scratch();
  await turn('rm dir/a');
  shell(`rmdir dir; ln -s ${elsewhere} dir`);
  expect([await undo(), readdirSync(elsewhere)]).toEqual([{ 'dir/a': 'a folder above it is now a link' }, []]);
});

test('small ignored files come back, and so does a folder of them', async () => {
  const { root, turn, undo } = folder({ '.gitignore': '.env\ndata/\n*.log', '.env': 'KEY', 'data/set': 'rows' });
  const before = treeOf(root);
  await turn('rm -r .gitignore data; echo more >> .env; echo x > new.log');
  expect([await undo(), treeOf(root)]).toEqual([{}, before]);
});

test.each([
  ['plain', Buffer.from('dist/\n')],
  ['with a BOM and CRLF', Buffer.from('\ufeffdist/\r\n')],
  ['in UTF-16', Buffer.from('\ufeffdist/\r\n', 'utf16le')],
])('an ignored build folder (%s) is never removed, whatever the turn does to the list', async (_, list) => {
  const { turn, undo, read } = folder({ '.gitignore': list, 'dist/out': 'built' });
  await turn('rm .gitignore; echo again > dist/out');
  expect([await undo(), read('dist/out')]).toEqual([{}, 'again\n']);
});

test('dependencies and build output are named if deleted, and what is not ignored in a build folder is work', async () => {
  const { turn, undo, read } = folder({
    '.gitignore': 'build/*\n!build/run.sh',
    'build/run.sh': 'work',
    'build/out': '',
    'dist/notes': 'work',
    'node_modules/a/index.js': '',
    'env/pyvenv.cfg': '',
  });
  expect(await turn('rm -r *')).toEqual(['build/out', 'env', 'node_modules']);
  expect(await undo()).toEqual({ 'build/out': DISPOSABLE, env: DISPOSABLE, node_modules: DISPOSABLE });
  expect([read('build/run.sh'), read('dist/notes')]).toEqual(['work', 'work']);
});

test('a turn that only builds and installs leaves nothing to undo', async () => {
  const { turn, checkpoints } = folder({ '.gitignore': 'dist', 'dist/out': '' });
  await turn('mkdir node_modules; echo x | tee dist/out node_modules/a');
  expect(await checkpoints.last()).toBeUndefined();
});

test('a file that was moved out of a build folder is not taken for a new one', async () => {
  const { root, turn, undo, read } = folder({ '.gitignore': 'out', 'out/set': 'rows' });
  await eventually(() => expect(Date.now()).toBeGreaterThan(lstatSync(join(root, 'out/set')).ctimeMs + 30));
  await turn('mv out/set set');
  expect([await undo(), read('set')]).toEqual([{ set: 'moved here from where no copy is kept' }, 'rows']);
});

test('a turn whose process died is undone, but for what changed after its death', async () => {
  const place = folder({ a: 'A', b: 'B' });
  const { begin, shell, undo, read, checkpoints } = place;
  vi.useFakeTimers({ toFake: ['setInterval'] });
  await begin();
  shell('echo x > a');
  await checkpoints.recover(async () => undefined);
  expect(await checkpoints.last()).toBeUndefined();
  await checkpoints.recover(async () => Date.now());
  expect([await undo(), read('a')]).toEqual([{}, 'A']);
  await begin().finally(() => vi.useRealTimers());
  shell(`echo mine > b; touch -t 202001010000 ${storeOf(place)}/open-*`);
  await checkpoints.recover(async () => 0);
  expect([await undo(), read('b')]).toEqual([{ b: 'changed since the turn' }, 'mine\n']);
});

test('a file that is too large or has an odd name is named, and the rest is covered', async () => {
  const { root, turn, undo, read } = folder({ '.gitignore': '*.db', 'big.db': '', huge: '', a: 'A' });
  truncateSync(join(root, 'big.db'), 11 * 2 ** 20);
  truncateSync(join(root, 'huge'), 101 * 2 ** 20);
  writeFileSync(Buffer.concat([Buffer.from(`${root}/caf`), Buffer.from([0xe9])]), '');
  expect([...new Set(await turn('rm a big.db caf*'))].sort()).toEqual(['big.db', 'caf\ufffd', 'huge']);
  const left = { 'big.db': 'too large to keep a copy of', 'caf\ufffd': 'its name is not UTF-8' };
  expect([await undo(), read('a')]).toEqual([left, 'A']);
});

test('in the home folder, documents and settings are covered, and the files of other programs are not', async () => {
  const names = ['notes/a', '.bashrc', '.config/nvim/init.lua', '.ssh/id', '.config/gh/hosts.yml', '.zsh_history'];
  const root = scratch(Object.fromEntries(names.map((name) => [name, `was ${name}`])));
  const place = folder({}, { root, home: root });
  await place.turn(`echo x | tee ${names.join(' ')}`);
  await place.undo();
  expect(names.filter((name) => place.read(name) === `was ${name}`)).toEqual(names.slice(0, 3));
  expect(JSON.stringify(treeOf(join(storeOf(place), 'contents')))).not.toMatch(/was \.(ssh|config\/gh)/);
});

test('the store is closed to other users, and a newer one is refused', async () => {
  const place = folder({ a: 'A' });
  await place.turn('rm a');
  expect(statSync(storeOf(place)).mode & 0o777).toBe(0o700);
  put(storeOf(place), { 'format.json': '{"format":3}' });
  for (const use of [() => place.begin(), () => place.checkpoints.last()])
    await expect(use()).rejects.toThrow(/undo store .* was written by a newer Longhaul/);
});

test('a copy that has gone from the store is made again at the next checkpoint', async () => {
  const place = folder({ a: 'A' });
  await eventually(() => expect(Date.now()).toBeGreaterThan(lstatSync(join(place.root, 'a')).ctimeMs + 60));
  await place.turn('true');
  place.shell(`rm ${storeOf(place)}/contents/*`);
  await place.turn('rm a');
  expect([await place.undo(), place.read('a')]).toEqual([{}, 'A']);
});

test('a turn that the first release left open can be undone', async () => {
  const place = folder({ a: 'new', '.git/HEAD': '' });
  const a = { kind: 'file', mode: 0o644, hash: hashOf('old'), size: 3, stamp: '3:1:1', inode: 1 };
  const items = [
    ['a', a],
    ['.git', { kind: 'uncovered', why: 'ignored', stamp: '', inode: 2 }],
  ];
  const record = { conversation: 'c', turn: 1, task: '', before: { at: 1, items } };
  put(storeOf(place), { 'open-1-999999999.json': JSON.stringify(record), [`contents/${a.hash}`]: 'old' });
  await place.checkpoints.recover(async () => Date.now());
  expect([await place.undo(), place.read('a'), place.read('.git/HEAD')]).toEqual([{}, 'old', '']);
});

test('the store keeps the newest fifty turns and the contents that they need, until it is told to forget', async () => {
  const place = folder({ a: 'start' });
  const { root, begin, checkpoints, undo, read } = place;
  for (let index = 0; index < 55; index++) {
    const checkpoint = await begin();
    put(root, { a: String(index) });
    await checkpoint.close();
  }
  await checkpoints.prune(Date.now() + 3_600_000);
  expect(readdirSync(join(storeOf(place), 'contents'))).toHaveLength(50);
  await undo();
  expect(read('a')).toBe('53');
  await checkpoints.forget(['another'], false);
  expect(await checkpoints.last()).toMatchObject({ turn: 54 });
  await checkpoints.forget(['c'], false);
  expect(existsSync(storeOf(place))).toBe(false);
});
