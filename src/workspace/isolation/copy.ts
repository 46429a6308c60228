// A copy's folder holds:
//   work/       the files, as a detached worktree of repo/
//   repo/       the worker's own repository, so that its commits, branches and stashes never reach the user's
//   base/       the store that patches are made from, which the worker cannot write
//   copy.json   written last and removed first, so the copy is complete exactly when this file exists
import { randomUUID } from 'node:crypto';
import { copyFile, mkdir, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join, posix, relative, resolve } from 'node:path';
import { type Keys, LonghaulError, queueByKey } from '../../core/index.js';
import type { KeptFiles } from '../../journal/index.js';
import { writeAtomically } from '../files/atomic-write.js';
import { DEPENDENCY_FOLDERS } from '../files/generated.js';
import { isInside, realPathOf } from '../files/paths.js';
import { isVisible, policyFor } from '../files/policy.js';
import { removeFolder } from '../files/remove-folder.js';
import { findRepository } from '../files/repository.js';
import { resolveFolder } from '../workspace.js';
import { linkDependencies } from './dependencies.js';
import { classifyIgnored, keepIgnored } from './ignored.js';
import { filesAmong, lstatIfExists, nameToText, textToName } from './names.js';
import { diffFrom, remainingBytes } from './patch-text.js';
import { type EnvVars, type Git, gitEnv } from './run-git.js';
import { listOthers, listUntracked, type Scope, stage } from './stage.js';
import { createStore, findSource, openStore, readStoreFile, type Source } from './store.js';

/** Operations on the same copy run one at a time. */
const serially = queueByKey();

export interface Isolation {
  /** The working directory that is copied. */
  root: string;
  /** A folder of Longhaul's own for this copy. It need not exist. */
  folder: string;
  /** The environment must already be free of keys. */
  env: EnvVars;
  /** Paths to leave out, besides those that are hidden from every agent. */
  hidden?: readonly string[];
}

interface Copy extends Scope {
  /** The id of the git tree that holds the files as they were copied. */
  tree: string;
  /** The linked dependency folders. They stay out of the patch even if the worker changes .gitignore. */
  linked: string[];
  borrowed: string[];
}

const MAX_COPIED_MEGABYTES = 8192;
const MAX_CHANGED_MEGABYTES = 256;
const IGNORED_OUTSIDE_REPOSITORIES = [...DEPENDENCY_FOLDERS, '__pycache__'].join('\n');
const AUTHOR = ['-c', 'user.name=Longhaul', '-c', 'user.email=longhaul@localhost'];

function copyLayout(isolation: Isolation) {
  const folder = realPathOf(resolve(isolation.folder));
  const inside = (name: string) => join(folder, name);
  return { folder, work: inside('work'), repo: inside('repo'), base: inside('base'), record: inside('copy.json') };
}

async function readRecord(isolation: Isolation): Promise<Copy | undefined> {
  const { record, work } = copyLayout(isolation);
  const isWhole = (await lstatIfExists(record)) && (await lstatIfExists(work))?.isDirectory();
  return isWhole ? (JSON.parse(await readFile(record, 'utf8')) as Copy) : undefined;
}

/** Git rereads any file that is as new as the index, so an index that seemed newer would hide quick edits. */
async function copyIndex(from: string, to: string): Promise<void> {
  const { atime, mtimeMs } = await stat(from);
  await copyFile(from, to);
  await utimes(to, atime, Math.floor(mtimeMs / 1000));
}

/**
 * Returns the user's HEAD, or a new commit on it if the files differ, so `git diff` shows only the worker's changes.
 */
async function createBaseCommit(git: Git, tree: string, source: Source | undefined): Promise<string> {
  const [head, headTree] = (await source?.git.attempt(['rev-parse', 'HEAD', 'HEAD^{tree}']))?.split('\n') ?? [];
  if (head && headTree === tree) return head;
  return git.line([...AUTHOR, 'commit-tree', ...(head ? ['-p', head] : []), '-m', 'Uncommitted changes', tree]);
}

async function makeCopy(isolation: Isolation): Promise<Copy> {
  const { folder, work, repo, base, record } = copyLayout(isolation);
  const root = resolveFolder(isolation.root);
  const env = gitEnv(isolation.env, [root, folder]);
  const source = await findSource(root, env);
  const top = source?.top ?? root;
  await clear(isolation);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // The folder may lie in the working directory, where git must ignore it.
  await writeFile(join(folder, '.gitignore'), '*\n');

  const store = await createStore(base, env, source);
  const own = await createStore(repo, env, { ...source, objects: [...(source?.objects ?? []), join(base, 'objects')] });
  const exclude = source ? await readStoreFile(source.store, 'info/exclude') : IGNORED_OUTSIDE_REPOSITORIES;
  for (const each of [base, repo]) await writeFile(join(each, 'info/exclude'), exclude);
  const shallow = source && (await readStoreFile(source.store, 'shallow'));
  if (shallow) await writeFile(join(repo, 'shallow'), shallow);

  const original = store.over(top);
  const scope = { within: '.', excludesFile: await source?.git.attempt(['config', '--path', 'core.excludesFile']) };
  const tracked = (await source?.git.records(['ls-files', '-z', '--recurse-submodules'])) ?? [];
  const hidden = isolation.hidden ?? [];
  const policy = policyFor({ root: top, repository: undefined, readOnly: [], hidden, privateTemp: false, env });
  const visible = (names: string[]) => names.filter((name) => isVisible(policy, join(top, nameToText(name))));
  const names = visible([...tracked, ...(await listUntracked(original, scope))]);
  await stage(original, names, 'The files to copy', MAX_COPIED_MEGABYTES);
  const tree = await store.line(['write-tree']);
  const ignored = visible(await listOthers(original, scope, '--ignored', '--directory')).map(nameToText);

  await own.run(['worktree', 'add', '--detach', '--no-checkout', work, await createBaseCommit(store, tree, source)]);
  await store.over(work).run(['checkout-index', '--all', '--index']);
  await copyIndex(join(base, 'index'), join(repo, 'worktrees/work/index'));
  const within = relative(top, root) || '.';
  await mkdir(join(work, within), { recursive: true });
  const linked = await linkDependencies(top, work, ignored);
  const usersStore = source && findRepository(top)?.store;
  const borrowed = [
    folder,
    ...(usersStore ? [join(usersStore, 'objects')] : []),
    ...linked.map((name) => join(top, name)),
  ];
  const copy = { ...scope, within, tree, linked, borrowed };
  await writeAtomically(record, JSON.stringify(copy));
  return copy;
}

async function clear(isolation: Isolation): Promise<void> {
  const { folder, record } = copyLayout(isolation);
  await rm(record, { force: true });
  await removeFolder(folder);
}

async function requireCopy(isolation: Isolation): Promise<Copy> {
  const copy = await readRecord(isolation);
  if (copy) return copy;
  throw new LonghaulError('copy_missing', `The isolated copy in ${isolation.folder} is gone. Run the work again.`);
}

/** Makes the copy unless a complete one exists, and returns the worker's working directory in it. */
export function isolate(isolation: Isolation): Promise<string> {
  return serially(isolation.folder, async () => {
    const { within } = (await readRecord(isolation)) ?? (await makeCopy(isolation));
    return join(copyLayout(isolation).work, within);
  });
}

/** Lists the paths that the worker must be able to read: the rest of the copy, git's objects and installed packages. */
export async function listBorrowedPaths(isolation: Isolation): Promise<string[]> {
  const { borrowed } = await requireCopy(isolation);
  const present = await Promise.all(borrowed.map(lstatIfExists));
  // A path that has become a link is left out, since a planted link would give access to its target.
  return borrowed.filter((path, at) => present[at] && realPathOf(path) === path);
}

/**
 * All that has changed in the copy since it was made, as a patch with paths relative to the working directory.
 * Ignored files that cannot go in it, such as those that hold one of `keys`, are put in the folder `keepIn`.
 */
export function collectChanges(
  isolation: Isolation,
  { keepIn, keys = [] }: { keepIn: string; keys?: Keys },
): Promise<{ patch: string; kept: KeptFiles | undefined }> {
  return serially(isolation.folder, async () => {
    const { folder, work, base } = copyLayout(isolation);
    const copy = await requireCopy(isolation);
    // Each attempt uses its own index, so that a killed attempt leaves no lock in the way.
    const index = join(base, `index-${randomUUID()}`);
    await copyIndex(join(base, 'index'), index);
    const env = gitEnv(isolation.env, [isolation.root, folder]);
    const git = openStore(base, env).over(work).with({ GIT_INDEX_FILE: index });

    const copied = await git.records(['ls-files', '-z', '--', copy.within]);
    const left = await filesAmong(work, copied);
    const gone = copied.filter((name) => !left.has(name));
    await git.updateIndex(['--force-remove', '--stdin'], gone);
    const touched = await git.records(['diff-files', '-z', '--name-only', '--', copy.within]);
    const isOwn = (name: string) => !copy.linked.some((linked) => isInside(linked, nameToText(name)));
    const added = (await listUntracked(git, copy)).filter(isOwn);
    await stage(git, [...touched, ...added], 'The changed files', MAX_CHANGED_MEGABYTES);
    const patch = await diffFrom(git, copy.tree, copy.within);

    const [own, prefix] = [join(work, copy.within), textToName(copy.within)];
    const known = new Set([...copied, ...added].map((name) => (prefix === '.' ? name : name.slice(prefix.length + 1))));
    // If the worker has turned its working directory into a link, no files are collected from the link's target.
    if (realPathOf(own) !== own) return { patch, kept: undefined };
    const ignored = await classifyIgnored(own, known, {
      root: resolveFolder(isolation.root),
      env,
      keys,
      room: remainingBytes(patch),
    });
    const kept = await keepIgnored(own, ignored, keepIn);
    if (!ignored.patched.length) return { patch, kept };
    // Ignored files come last, so that a reader who sees only the start of the patch sees the source files.
    const staged = await git.line(['write-tree']);
    const names = ignored.patched.map((name) => posix.join(prefix, name));
    await stage(git, names, 'The ignored files', MAX_CHANGED_MEGABYTES);
    return { patch: patch + (await diffFrom(git, staged, copy.within)), kept };
  });
}

/** Removes the copy, which may be half made or gone already. The user's repository holds no trace of it. */
export const discard = (isolation: Isolation): Promise<void> => serially(isolation.folder, () => clear(isolation));
