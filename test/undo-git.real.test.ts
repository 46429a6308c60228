import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { draftPathFor } from '../src/workspace/undo/plan.js';
import { CheckpointStore } from '../src/workspace/undo/store.js';
import { scratch } from './harness.js';
import { BUSY_REPOSITORY, folder, shellIn, stateOf, treeOf } from './undo.js';

function repository(setUp = BUSY_REPOSITORY) {
  const place = folder();
  place.shell(setUp);
  return place;
}

const PURGE = 'git reflog expire --expire=now --all; git gc -q --prune=now';
const DAMAGE = [
  'git reset -q --hard; git clean -qfdx',
  'git branch -qD loose packed; git tag -d v1',
  'git stash clear',
  'git stash drop -q stash@{1}; git stash -qu',
  `git branch -qD loose packed; git stash clear; git reset -q --hard HEAD~; ${PURGE}`,
  'git checkout -qb fix; git add -A; git commit -qm mine; git tag v2; git config user.name X',
  'git branch -qD loose; git branch loose/inner',
  'git commit -qam x; git merge -q packed -m m; git checkout -q --detach; git gc -q',
  'rm -rf .git',
  'rm -rf * .[a-z]*',
  'rm -rf .git; git init -q; git add -A; git commit -qm fresh',
  'mv .git old.git',
  'for pack in .git/objects/pack/*.pack; do chmod u+w $pack; printf junk | dd of=$pack bs=1 seek=30 conv=notrunc; done',
  'mv src moved; ln -s moved src; chmod +x b',
];

test.each(DAMAGE)('undo reverses: %s', async (command) => {
  const { root, turn, undo } = repository();
  const before = stateOf(root);
  await turn(command);
  expect([await undo(), stateOf(root)]).toEqual([{}, before]);
});

test.each([
  ['SHA-256', BUSY_REPOSITORY.replace('git init', 'git init --object-format=sha256')],
  ['a split index', `${BUSY_REPOSITORY}; git update-index --split-index`],
  ['the plain format', BUSY_REPOSITORY],
])('with %s, a git status after the turn does not keep staged work from coming back', async (_, setUp) => {
  const { root, turn, undo, shell } = repository(setUp);
  const before = stateOf(root);
  await turn('git reset -q --hard');
  shell('touch -t 202001010000 b; git status');
  expect([await undo(), stateOf(root)]).toEqual([{}, before]);
});

test('a draft that a killed undo left in the git store does not keep the commits of the turn alive', async () => {
  const { root, turn, undo } = repository();
  const before = stateOf(root);
  await turn('git commit -qm turn');
  writeFileSync(draftPathFor(join(root, '.git/index')), 'half');
  expect([await undo(), stateOf(root)]).toEqual([{}, before]);
});

test('a turn that only refreshes the index leaves nothing to undo', async () => {
  const { turn, checkpoints } = repository();
  await turn('touch -t 202001010000 b; git status');
  expect(await checkpoints.last()).toBeUndefined();
});

test('turns go back one by one, and the parts of a resumed turn together', async () => {
  const { root, turn, undo } = repository();
  const first = stateOf(root);
  await turn('git commit -qam one; git stash clear', 1);
  const second = stateOf(root);
  await turn('echo x > x; git add x; git commit -qm two; git branch -qD packed', 2);
  await turn(`git reset -q --hard HEAD~2; ${PURGE}`, 2);
  expect([await undo(), stateOf(root)]).toEqual([{}, second]);
  expect([await undo(), stateOf(root)]).toEqual([{}, first]);
});

describe('what the user did in git after the turn stays', () => {
  test.each(['true', PURGE])('a commit on top of that of the turn, followed by: %s', async (then) => {
    const { turn, undo, shell } = repository();
    const packed = shell('git rev-parse packed');
    await turn('git commit -qam turn; git branch -qD packed; git gc -q');
    shell(`echo mine > mine; git add mine; git commit -qm mine; git branch other; ${then}`);
    expect(await undo()).toMatchObject({ '.git: branch main': expect.stringMatching(/since the turn; it was at \w+/) });
    expect(shell('git fsck --no-dangling; git log -2 --format=%s; git show other:mine')).toBe('mine\nturn\nmine\n');
    expect(shell('git rev-parse packed')).toBe(packed);
  });

  test('a new stash, and newly staged work', async () => {
    const { turn, undo, shell } = repository();
    await turn('git stash clear; git reset -q --hard');
    shell('echo later > b; git stash -q; echo mine > mine; git add mine');
    expect(await undo()).toEqual({});
    const shown = shell('git show stash@{0}:b stash@{1}:a stash@{2}:a :a :mine; git fsck --no-dangling');
    expect(shown).toBe('later\ns2\ns1\nstaged\nmine\n');
  });

  test('the drop of a stash, while the one that the turn dropped comes back', async () => {
    const { turn, undo, shell } = repository();
    await turn('git stash drop -q stash@{1}');
    shell('git stash drop -q');
    await undo();
    expect(shell('git stash list | wc -l | xargs; git show stash:a; git fsck --no-dangling')).toBe('1\ns1\n');
  });

  test('a branch of the turn that is now checked out', async () => {
    const { turn, undo, shell } = repository();
    await turn('git branch fix');
    shell('git checkout -q fix');
    expect(await undo()).toEqual({ '.git: branch fix': 'it has been checked out since the turn' });
    expect(shell('git log -1 --format=%s')).toBe('two\n');
  });

  test('a commit in a repository that the turn made', async () => {
    const { root, turn, undo, shell } = folder({ a: '' });
    await turn('git init -q; git add a');
    shell('git status');
    expect([await undo(), existsSync(join(root, '.git'))]).toEqual([{}, false]);
    await turn('git init -q');
    shell('git add a; git commit -qm mine');
    expect([await undo(), shell('git log --format=%s')]).toEqual([{ '.git': 'changed since the turn' }, 'mine\n']);
  });
});

test('tracked files are work even where git ignores them, and among dependencies', async () => {
  const { root, turn, undo } = repository(`git init -q; printf 'build\\nnode_modules' > .gitignore
    mkdir -p build/deep node_modules/own; echo 1 | tee build/deep/a node_modules/own/a; git add -f .; git commit -qm one
    echo edited | tee build/deep/a node_modules/own/a`);
  const before = stateOf(root);
  await turn('git reset -q --hard');
  expect([await undo(), stateOf(root)]).toEqual([{}, before]);
});

test.each([
  [false, 'rm c; git branch -qD loose; git stash clear; git reset -q', 'mine\n'],
  [true, 'git reset -q --hard; rm -rf ../.git ../.env', '1\n'],
])('from a subfolder, git is covered, and the other folders only when unconfined (%s)', async (unconfined, run, b) => {
  const { root, shell, read } = repository();
  const before = stateOf(root);
  const { turn, undo } = folder({}, { root: join(root, 'src'), unconfined });
  await turn(`${run}; echo mine > ../b`);
  expect([await undo(), read('b')]).toEqual([{}, b]);
  shell('echo 1 > b');
  expect(stateOf(root)).toEqual(before);
});

test('in a linked worktree the shared store is covered, and a commit made meanwhile in another worktree stays', async () => {
  const main = repository();
  const root = join(scratch(), 'linked');
  main.shell(`git worktree add -q ${root} -b side`);
  const { turn, undo, shell } = folder({}, { root });
  shell('echo staged > b; git add b');
  const before = stateOf(root);
  await turn(`git commit -qm turn; git branch -qD loose; git stash clear; ${PURGE}; rm .git`);
  expect([await undo(), stateOf(root)]).toEqual([{}, before]);

  await turn(`git commit -qm turn; git -C ${main.root} commit -qam theirs`);
  expect(await undo()).toEqual({});
  expect(main.shell('git fsck --no-dangling; git log -1 --format=%s main; git log -1 --format=%s side')).toBe(
    'theirs\ntwo\n',
  );
  expect(main.shell('git diff --cached')).toBe('');
});

test.each([
  'rm -rf * .[a-z]*',
  'git submodule -q deinit -f --all; git -C nested commit -qam x; git -C nested stash clear',
])('submodules and nested repositories come back after: %s', async (command) => {
  const library = repository();
  const { root, turn, undo } = repository(`${BUSY_REPOSITORY}
      git -c protocol.file.allow=always submodule -q add ${library.root} lib; echo edited > lib/a; git -C lib add a
      mkdir nested; cd nested; ${BUSY_REPOSITORY}`);
  const states = () => ['.', 'lib', 'nested'].map((name) => stateOf(join(root, name)));
  const before = states();
  await turn(command);
  expect([await undo(), states()]).toEqual([{}, before]);
});

describe('with more than there is room to copy', () => {
  /** Leaves room for about 200 KB of each kind, beside a tracked file and a pack of 2 MB. */
  function large(more = '') {
    const spy = vi.spyOn(CheckpointStore.prototype, 'freeBytes', 'get').mockReturnValue(1e6);
    const place = repository(`head -c 2000000 /dev/urandom > big; ${BUSY_REPOSITORY}; ${more}`);
    return { ...place, done: () => spy.mockRestore() };
  }

  test.each(DAMAGE.filter((command) => !command.includes('junk')))('undo reverses: %s', async (command) => {
    const { root, turn, undo, done } = large();
    const before = stateOf(root);
    await turn(`echo x >> big; ${command}`).finally(done);
    expect([await undo(), stateOf(root)]).toEqual([{}, before]);
  });

  test('files that git would not look at, or holds in another form, are copied', async () => {
    const { root, turn, undo, done } = large(`git update-index --assume-unchanged b; echo hidden > b
      git config filter.up.clean 'tr a-z A-Z'; echo 'f filter=up' > .gitattributes; echo low > f
      touch -t 202001010000 f; git add f`);
    const before = treeOf(root);
    await turn('rm b f').finally(done);
    expect([await undo(), treeOf(root)]).toEqual([{}, before]);
  });

  test('a linked pack that was overwritten is named as lost', async () => {
    const { turn, undo, done } = large();
    await turn(DAMAGE.find((command) => command.includes('junk'))).finally(done);
    expect(await undo()).toEqual({ '.git: history': 'its copy is lost' });
  });

  test('no hook, filter or monitor that the turn set up is run', async () => {
    const { turn, undo, shell, done } = large(
      'mkdir nested; cd nested; git init -q; git commit -q --allow-empty -m n; cd ..; git add nested',
    );
    const mark = join(scratch(), 'ran');
    const arm = (
      git,
    ) => `git -C ${git} config core.fsmonitor 'touch ${mark}'; git -C ${git} config filter.f.clean 'touch ${mark}'
      git -C ${git} config filter.f.smudge 'touch ${mark}'`;
    await turn(
      `git reset -q; ${arm('.')}; ${arm('nested')}; echo '* filter=f' > .gitattributes; rm b; touch big`,
    ).finally(done);
    shell('git -c core.fsmonitor=false -c filter.f.clean=cat add untracked');
    await undo();
    expect([existsSync(mark), shell('cat b; git show :a')]).toEqual([false, '1\nstaged\n']);
  });
});

test('a repository that tracks over 50,000 files is covered without a copy of each', async () => {
  const { root, home, turn, undo, shell } = repository(`git init -q; mkdir many; cd many; seq 50001 | xargs touch
    echo kept > 7; git add .; git -c gc.auto=0 commit -qm one; echo edited > 8`);
  await turn('rm -rf .git many/7 many/8; echo x > many/9; git init -q');
  expect(await undo()).toEqual({});
  expect(shell('git status -s; cat many/7 many/8 many/9')).toBe(' M many/8\nkept\nedited\n');
  const [seen] = shellIn(home)('find . -name seen.json').split('\n');
  expect(readFileSync(join(home, seen), 'utf8')).not.toContain(`${root}/many/7"`);
});
