// A folder whose turns are shell commands, and ways to compare it with what it was.
import { execSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { hashOf } from '../src/core/index.js';
import { Checkpoints } from '../src/workspace/index.js';
import { scratch } from './harness.js';

export const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'A',
  GIT_AUTHOR_EMAIL: 'a@example.com',
  GIT_COMMITTER_NAME: 'A',
  GIT_COMMITTER_EMAIL: 'a@example.com',
};

export const shellIn = (cwd) => (command) =>
  execSync(`set -e; ${command}`, { cwd, env: { PATH: process.env.PATH, ...GIT_ENV }, stdio: 'pipe', encoding: 'utf8' });

/** A long content stands as its hash, to keep a failure readable. */
function contentOf(path) {
  const bytes = readFileSync(path);
  return bytes.length > 1000 ? hashOf(bytes) : bytes.toString('latin1');
}

export function treeOf(root, leftOut = ['.git']) {
  const entries = readdirSync(root)
    .filter((name) => !leftOut.includes(name))
    .map((name) => {
      const [path, stats] = [join(root, name), lstatSync(join(root, name))];
      if (stats.isSymbolicLink()) return [name, readlinkSync(path)];
      return [name, [stats.mode, stats.isDirectory() ? treeOf(path, leftOut) : contentOf(path)]];
    });
  return Object.fromEntries(entries);
}

/** Two commits, a packed and a loose branch, a tag, two stashes, and staged, unstaged, untracked and ignored work. */
export const BUSY_REPOSITORY = `git init -qb main; mkdir -p src; echo .env > .gitignore
  echo 1 > a; echo 1 > b; echo 1 > src/c; git add .; git commit -qm one; git tag -a v1 -m v1
  git checkout -qb packed; echo p > p; git add p; git commit -qm packed; git checkout -q main; git gc -q
  git checkout -qb loose; echo l > l; git add l; git commit -qm loose; git checkout -q main
  git config branch.loose.description kept; echo 2 > a; git commit -qam two
  echo s1 > a; git stash -q; echo s2 > a; git stash -q
  echo staged > a; git add a; echo edited > a; echo edited > src/c; echo new > untracked; echo KEY=1 > .env`;

/** All that git says about a repository, and its files. */
export const stateOf = (root) => ({
  git: shellIn(root)(`git status -sb --ignored; git for-each-ref; git stash list; git ls-files -s; git diff --cached
    git log --all --format=%H; git reflog --all | sort; git config --local -l; git fsck --full 2>&1 | sort`),
  files: treeOf(root),
});

export function folder(files = {}, { root = scratch(files), home = scratch(), unconfined = false } = {}) {
  const checkpoints = new Checkpoints(root, { HOME: home, PATH: process.env.PATH });
  const shell = shellIn(root);
  let turns = 0;
  const begin = (turn = ++turns) => checkpoints.begin({ conversation: 'c', turn, task: '' }, { unconfined });
  const last = { rescue: '' };
  return {
    root,
    home,
    checkpoints,
    shell,
    begin,
    last,
    read: (name) => readFileSync(join(root, name), 'utf8'),
    /** Returns the paths that were named as not kept. */
    turn: async (command, number?) => {
      const checkpoint = await begin(number);
      shell(command);
      return [...checkpoint.notKept, ...((await checkpoint.close()) ?? [])].map(({ path }) => path);
    },
    /** Returns the paths that were left, with the reasons. */
    undo: async () => {
      const { undone, rescue } = await checkpoints.undo(await checkpoints.last('c'));
      last.rescue = rescue;
      return Object.fromEntries(undone.flatMap(({ path, why }) => (why ? [[path, why]] : [])));
    },
  };
}
