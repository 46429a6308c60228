import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { linesOf, put, scratch } from '../../../test/harness.js';
import { applyPatch, collectChanges, discard, isolate, listBorrowedPaths } from './index.js';

const patchOf = async (each) => (await collectChanges(each, { keepIn: `${each.folder}-kept/files` })).patch;

const IDENTITY = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'protocol.file.allow=always'];

/** Every file under `folder`, with its mode and bytes. */
function contents(folder, skipped = ['.git'], prefix = '') {
  const at = (name) => Buffer.concat([Buffer.from(folder), Buffer.from(`${prefix}/${name}`, 'latin1')]);
  return Object.fromEntries(
    readdirSync(at(''), 'latin1')
      .filter((name) => !skipped.includes(name))
      .flatMap((name) => {
        const path = at(name);
        const stats = lstatSync(path);
        if (stats.isDirectory()) return Object.entries(contents(folder, skipped, `${prefix}/${name}`));
        const value = stats.isSymbolicLink()
          ? `-> ${readlinkSync(path, 'latin1')}`
          : `${stats.mode & 0o100 ? 'x ' : ''}${readFileSync(path, 'latin1')}`;
        return [[`${prefix}/${name}`.slice(1), value]];
      }),
  );
}

function project(files, { repository = true, init = [] } = {}) {
  const base = scratch();
  const root = join(base, 'project');
  mkdirSync(root);
  put(root, files);
  const env = { PATH: process.env.PATH, HOME: join(base, 'home'), TMPDIR: base };
  const gitIn = (cwd, ...args) => execFileSync('git', [...IDENTITY, ...args], { cwd, env, stdio: 'pipe' }).toString();
  const git = (...args) => gitIn(root, ...args);
  const commit = (cwd = root) => {
    for (const args of [
      ['init', ...init],
      ['add', '-A'],
      ['commit', '-m', 'First'],
    ])
      gitIn(cwd, ...args);
  };
  if (repository) commit();
  let count = 0;
  const isolation = (from = root) => ({ root: from, folder: join(base, `copies/${count++}`), env });
  /** The patch of a copy that `edit` changed, as it comes back from the journal. */
  const patchFrom = async (edit, from = root) => {
    const each = isolation(from);
    const copy = await isolate(each);
    await (typeof edit === 'function' ? edit(copy) : put(copy, edit));
    const patch = await patchOf(each);
    await discard(each);
    return JSON.parse(Buffer.from(JSON.stringify(patch)).toString());
  };
  const apply = (patch, options = {}) => applyPatch(root, patch, { env, ...options });
  return { base, root, env, git, gitIn, commit, isolation, patchFrom, apply };
}

const added = (path, mode = '100644') =>
  `diff --git a/${path} b/${path}\nnew file mode ${mode}\nindex 0000000..1234567\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x\n`;

describe('a copy', () => {
  test('starts from the files as they are, and nothing done in it reaches the repository', async () => {
    const { root, git, gitIn, isolation } = project({
      a: '1\n',
      gone: '1\n',
      '.gitignore': '*.log\n',
      'kept.log': 'k',
    });
    git('add', '-f', 'kept.log');
    put(root, { a: '2\n', 'new/b': '3\n', 'x.log': '', private: '', '.git/info/exclude': 'private\n' });
    rmSync(join(root, 'gone'));
    const before = contents(root, []);
    const each = isolation();
    const copy = await isolate(each);

    expect(contents(copy)).toEqual({ a: '2\n', 'new/b': '3\n', '.gitignore': '*.log\n', 'kept.log': 'k' });
    expect(gitIn(copy, 'status', '--short', '--branch')).toBe('## HEAD (no branch)\n');
    expect(gitIn(copy, 'log', '--format=%s')).toBe('Uncommitted changes\nFirst\n');
    expect(await patchOf(each)).toBe('');
    put(copy, { a: '4\n' });
    for (const args of [['stash'], ['stash', 'apply'], ['switch', '-c', 'mine'], ['commit', '-am', 'Mine']])
      gitIn(copy, ...args);
    expect(await isolate(each)).toBe(copy);
    expect(await patchOf(each)).toContain('-2\n+4\n');

    await discard(each);
    await discard(each);
    expect(existsSync(each.folder)).toBe(false);
    expect(contents(root, [])).toEqual(before);
    await expect(patchOf(each)).rejects.toMatchObject({ code: 'copy_missing' });
  });

  const layouts = {
    'no repository': ({ root }) => root,
    'an empty folder': ({ root }) => (mkdirSync(join(root, 'empty')), join(root, 'empty')),
    'a repository with no commit': ({ root, git }) => (git('init'), root),
    'a broken repository': ({ root }) => (mkdirSync(join(root, '.git')), root),
    'a subfolder': ({ root, commit }) => (commit(), join(root, 'sub [é]')),
    'an ignored subfolder': ({ root, commit }) => (
      put(root, { '.gitignore': 'sub*\n' }), commit(), join(root, 'sub [é]')
    ),
    'a linked worktree': ({ base, git, commit }) => (
      commit(), git('worktree', 'add', '../linked'), join(base, 'linked')
    ),
    'a SHA-256 repository': ({ root, git, commit }) => (git('init', '--object-format=sha256'), commit(), root),
    'a shallow clone': ({ base, root, git, commit }) => {
      commit();
      git('commit', '--allow-empty', '-m', 'Second');
      git('clone', '--depth=1', `file://${root}`, '../shallow');
      return join(base, 'shallow');
    },
    'a copy of a copy of a copy': async ({ root, commit, isolation }) => {
      commit();
      return isolate(isolation(await isolate(isolation(await isolate(isolation(root))))));
    },
  };
  test.each(Object.keys(layouts))('of %s gives a patch that applies there', async (layout) => {
    const place = project({ a: '1\n', 'sub [é]/a': '1\n' }, { repository: false });
    const root = await layouts[layout](place);
    const before = contents(root);
    const patch = await place.patchFrom((copy) => {
      expect(contents(copy)).toEqual(before);
      expect(place.gitIn(copy, 'log', '--oneline')).not.toBe('');
      put(copy, { a: '2\n', 'b/c': '3\n' });
    }, root);
    expect(await applyPatch(root, patch, place)).toEqual({ outcome: 'applied', files: ['a', 'b/c'] });
    expect(contents(root)).toEqual({ ...before, a: '2\n', 'b/c': '3\n' });
  });

  test('holds the files of submodules and nested repositories', async () => {
    const { base, root, git, commit, patchFrom, apply } = project({ a: '1\n' });
    put(base, { 'library/l': '1\n', 'project/nested/n': '1\n' });
    commit(join(base, 'library'));
    commit(join(root, 'nested'));
    git('submodule', 'add', '../library');
    const patch = await patchFrom({ 'library/l': '2\n', 'nested/n': '2\n' });
    expect(patch).not.toContain('new file');
    expect(await apply(patch)).toEqual({ outcome: 'applied', files: ['library/l', 'nested/n'] });
  });

  test('borrows installed packages, and links between packages of the project lead into the copy', async () => {
    const { root, isolation } = project({ '.gitignore': 'node_modules/\n', 'packages/own/index.js': '' });
    put(root, { 'node_modules/dep/index.js': 'dep', 'node_modules/@scope/other/index.js': '' });
    symlinkSync('../../packages/own', join(root, 'node_modules/@scope/own'));
    const each = isolation();
    const copy = await isolate(each);
    put(copy, { 'node_modules/.cache/x': '' });

    expect(readFileSync(join(copy, 'node_modules/dep/index.js'), 'utf8')).toBe('dep');
    expect(realpathSync(join(copy, 'node_modules/@scope/own'))).toBe(join(copy, 'packages/own'));
    expect(await listBorrowedPaths(each)).toEqual([
      each.folder,
      join(root, '.git/objects'),
      join(root, 'node_modules'),
    ]);
    rmSync(join(copy, '.gitignore'));
    expect((await patchOf(each)).match(/^diff .*/gm)).toEqual(['diff --git a/.gitignore b/.gitignore']);
    await discard(each);
    expect(readdirSync(join(root, 'node_modules'))).toEqual(['@scope', 'dep']);
    expect(existsSync(join(root, 'node_modules/dep/index.js'))).toBe(true);
  });

  test('is not let see where a planted link leads', async () => {
    const { base, root, isolation } = project({ a: '1\n' }, { repository: false });
    put(base, { 'secrets/key': '' });
    symlinkSync('../secrets', join(root, 'node_modules'));
    const each = isolation();
    await isolate(each);
    expect(await listBorrowedPaths(each)).toEqual([each.folder]);
  });

  test('leaves out what is hidden from agents, and other copies', async () => {
    const { root, env } = project({ a: '1', '.ssh/id': 'secret', 'journal.db': '' }, { repository: false });
    const at = (name) => ({ root, folder: join(root, name), env: { ...env, HOME: root }, hidden: ['journal.db'] });
    await isolate(at('one'));
    expect(contents(await isolate(at('two')))).toEqual({ a: '1' });
  });

  test('is one of many that are made and discarded at once', async () => {
    const { root, patchFrom, apply } = project({ a: '1\n' });
    const patches = await Promise.all(Array.from({ length: 20 }, (_, i) => patchFrom({ [`f/${i}`]: `${i}\n` })));
    await Promise.all(patches.map((patch) => apply(patch)));
    expect(readdirSync(join(root, 'f'))).toHaveLength(20);
  });

  test('needs git, and says so', async () => {
    const { base, env, isolation, apply } = project({ a: '1\n' }, { repository: false });
    const without = { ...env, PATH: join(base, 'nowhere') };
    await expect(isolate({ ...isolation(), env: without })).rejects.toMatchObject({ code: 'git_missing' });
    await expect(apply(added('b'), { env: without })).rejects.toMatchObject({ code: 'git_missing' });
  });
});

describe('a patch', () => {
  test.each([true, false])('carries every kind of change exactly (in a repository: %s)', async (repository) => {
    const latin = (text) => Buffer.from(text, 'latin1');
    const files = {
      crlf: 'a\r\nb\r\n',
      latin: latin('caf\xe9\n'),
      run: 'x\n',
      file: '1',
      'folder/a': '1',
      link: '1',
      gone: '',
    };
    const { root, patchFrom, apply } = project(
      { ...files, '.gitattributes': '* text=auto eol=lf ident\n' },
      { repository },
    );
    let wanted;
    const patch = await patchFrom((copy) => {
      for (const name of ['file', 'folder', 'link', 'gone']) rmSync(join(copy, name), { recursive: true });
      put(copy, {
        crlf: 'a\r\nB \r\n$Id$\rdiff --git a/x b/x',
        latin: latin('th\xe9\n'),
        binary: Buffer.from([0, 255, 1]),
        'late-nul': `${linesOf('text', 400)}\0`,
        utf16: Buffer.from('\ufeffhé\r\n', 'utf16le'),
        bom: '\ufeffé\u2028diff --git a/y b/y\n',
        empty: '',
        'file/inner': '2',
        folder: '2',
        '-odd "name"\n\t*\\ é': '1',
        ':(top)x': '1',
      });
      writeFileSync(latin(`${copy}/caf\xe9`), '1');
      chmodSync(join(copy, 'run'), 0o755);
      symlinkSync(latin('../caf\xe9'), join(copy, 'link'));
      wanted = contents(copy);
    });
    expect(patch).not.toContain('\0');
    expect((await apply(patch)).outcome).toBe('applied');
    expect(contents(root)).toEqual(wanted);
    expect((await apply(patch)).outcome).toBe('already-applied');
  });

  test('is one that git itself applies', async () => {
    const { base, root, git, patchFrom } = project({ a: '1\n' });
    put(base, { patch: await patchFrom({ a: '2\n', b: Buffer.from([0, 200]) }) });
    git('apply', '../patch');
    expect(contents(root)).toEqual({ a: '2\n', b: '\0\xc8' });
  });

  test("is made without obeying the copy's settings, and follows none of its links", async () => {
    const { base, root, gitIn, commit, patchFrom } = project({ 'folder/a': '1\n', file: '1\n', pipe: '1\n' });
    put(base, { 'outside/a': 'SECRET\n' });
    const command = `touch ${base}/ran; cat`;
    const patch = await patchFrom((copy) => {
      for (const name of ['folder', 'file', 'pipe']) rmSync(join(copy, name), { recursive: true });
      symlinkSync(join(base, 'outside'), join(copy, 'folder'));
      execFileSync('mkfifo', [join(copy, 'pipe')]);
      put(copy, { 'file/b': '1\n', 'file/deeper/c': '1\n', '.GIT/config': '' });
      for (const folder of ['file/deeper', 'file']) commit(join(copy, folder));
      put(copy, { '.gitattributes': '* filter=x diff=x\n', 'file/b': '2\n' });
      for (const folder of ['.', 'file', 'file/deeper'])
        for (const key of ['core.fsmonitor', 'filter.x.clean', 'diff.x.textconv', 'diff.external'])
          gitIn(join(copy, folder), 'config', key, command);
    });
    expect(existsSync(join(base, 'ran'))).toBe(false);
    expect(patch).not.toContain('SECRET');
    expect(await applyPatch(root, patch, { env: { PATH: process.env.PATH } })).toEqual({
      outcome: 'applied',
      files: ['.gitattributes', 'file', 'file/b', 'file/deeper/c', 'folder', 'folder/a', 'pipe'],
    });
    expect(contents(join(base, 'outside'))).toEqual({ a: 'SECRET\n' });
  });

  test.each(['.', 'sub é'])('from %s holds ignored files, but none with a key, a hook or a history', async (folder) => {
    const { base, root, git, env, commit, isolation } = project({
      '.gitignore': '*.out\n.env\nclone/\n',
      'sub é/a': '',
    });
    const from = join(root, folder);
    git('config', 'core.hooksPath', join(from, 'hooks.out'));
    const each = isolation(from);
    const copy = await isolate(each);
    put(copy, { 'nested/.gitignore': 'made\n', 'clone/a': '1' });
    commit(join(copy, 'nested'));
    put(copy, { 'z.txt': '1', 'a.out': '1', 'nested/made': '1', '.env': 'K=the-key', 'hooks.out/pre-push': '1' });
    const { patch, kept } = await collectChanges(each, { keepIn: join(base, 'kept/files'), keys: ['the-key'] });
    await discard(each);
    expect((await applyPatch(from, patch, { env })).files).toEqual([
      'nested/.gitignore',
      'z.txt',
      'a.out',
      'clone/a',
      'nested/made',
    ]);
    expect(kept.files).toEqual(['.env', 'hooks.out/pre-push', 'nested/.git/']);
    expect(readFileSync(join(kept.folder, '.env'), 'utf8')).toBe('K=the-key');
  });

  test('is refused past its limits', async () => {
    const { patchFrom } = project({ a: '1\n' });
    await expect(patchFrom({ big: 'a line\n'.repeat(2_500_000) })).rejects.toThrow('larger than 16 MB');
    await expect(patchFrom((copy) => truncateSync(join(copy, 'a'), 2 ** 36))).rejects.toThrow('limit is 256 MB');
  });
});

describe('applying a patch', () => {
  const numbers = (changes = {}) => Array.from({ length: 20 }, (_, i) => `${changes[i] ?? i}\n`).join('');

  test.each([
    ['two lines apart in a committed file', true, 7],
    ['four lines apart in any file', false, 9],
  ])('merges changes that are %s, each of them once', async (_, repository, line) => {
    const { root, patchFrom, apply } = project({ a: numbers() }, { repository });
    const changes = [{ 5: '5\nfive' }, { [line]: 'other' }];
    const patches = await Promise.all(changes.map((change) => patchFrom({ a: numbers(change) })));
    const store = repository && contents(join(root, '.git'));
    for (const outcome of ['applied', 'already-applied'])
      for (const patch of patches) expect(await apply(patch)).toEqual({ outcome, files: ['a'] });
    expect(contents(root)).toEqual({ a: numbers({ ...changes[0], ...changes[1] }) });
    expect(repository && contents(join(root, '.git'))).toEqual(store);
  });

  test.each([true, false])('changes nothing on a conflict (in a repository: %s)', async (repository) => {
    const { root, patchFrom, apply } = project({ a: '1\n', b: numbers(), c: '1\n' }, { repository });
    const patch = await patchFrom({ a: '2\n', b: numbers({ 5: 'mine' }), c: '2\n', d: 'mine\n' });
    put(root, { b: numbers({ 5: 'theirs' }), d: 'theirs\n' });
    rmSync(join(root, 'c'));
    const before = contents(root);
    expect(await apply(patch)).toMatchObject({ outcome: 'conflict', files: ['b', 'c', 'd'] });
    expect(contents(root)).toEqual(before);
  });

  test('finishes one that is half applied, and keeps permissions', async () => {
    const { root, patchFrom, apply } = project({ a: '1\n', b: '1\n' });
    const patch = await patchFrom({ a: '2\n', b: '2\n' });
    put(root, { a: '2\n' });
    chmodSync(join(root, 'b'), 0o640);
    expect((await apply(patch)).outcome).toBe('applied');
    expect(contents(root)).toEqual({ a: '2\n', b: '2\n' });
    expect(lstatSync(join(root, 'b')).mode & 0o777).toBe(0o640);
  });

  test('asks about every path first', async () => {
    const { root, apply } = project({ a: '1\n' });
    const allow = (paths) => Promise.reject(new Error(`Not ${paths.join(' or ')}.`));
    await expect(apply(added('b') + added('c/d'), { allow })).rejects.toThrow('Not b or c/d.');
    expect(await apply('', { allow })).toEqual({ outcome: 'empty', files: [] });
    expect(contents(root)).toEqual({ a: '1\n' });
  });

  test('leaves out an ignored file that may not be written, and applies the rest', async () => {
    const { apply } = project({ '.gitignore': '*.log\n' });
    const allow = (paths) => (paths.includes('a.log') ? Promise.reject(new Error('No.')) : undefined);
    expect(await apply(added('b') + added('a.log'), { allow })).toEqual({
      outcome: 'applied',
      files: ['b'],
      skipped: ['a.log'],
    });
    await expect(apply(added('a.log'), { allow })).rejects.toThrow('No.');
  });

  test('writes nothing outside the working directory, under .git, or over what is in the way', async () => {
    const { base, root, apply } = project({ a: '1\n', 'full/a': '1\n' });
    mkdirSync(join(base, 'outside'));
    symlinkSync('../outside', join(root, 'out'));
    symlinkSync('.git', join(root, 'in'));
    const before = contents(base, []);
    const refusals = [
      [added('../outside/x'), 'out_of_prefix'],
      [added('.git/hooks/x'), 'read_only'],
      [added('deep/.Git/config'), 'read_only'],
      [added('module', '160000'), 'invalid_patch'],
      [added('b').slice(0, -3), 'invalid_patch'],
      ['Some words.', 'invalid_patch'],
    ];
    for (const [patch, code] of refusals) await expect(apply(patch)).rejects.toMatchObject({ code });
    for (const patch of [
      ...['out/x', 'in/x', 'a/x', 'full'].map((path) => added(path)),
      added('l', '120000') + added('l/x'),
    ])
      expect((await apply(added('first') + patch)).outcome).toBe('conflict');
    expect(contents(base, [])).toEqual(before);
  });
});
