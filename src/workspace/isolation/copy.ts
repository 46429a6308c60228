// A copy's folder holds:
//   work/       the files, as a detached worktree of repo/
//   repo/       the worker's own repository, so that its commits, branches and stashes never reach the user's
//   base/       the store that patches are made from, which the worker cannot write
//   copy.json   written last and removed first: with it the copy is whole, and without it the rest is debris
import { randomUUID } from 'node:crypto';
import { copyFile, mkdir, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join, posix, relative, resolve } from 'node:path';
import { type Keys, LonghaulError, queueByKey } from '../../core/index.js';
import type { KeptFiles } from '../../journal/index.js';
import { writeAtomically } from '../files/atomic-write.js';
import { isInside, realPathOf } from '../files/paths.js';
import { isVisible, policyFor } from '../files/policy.js';
import { removeFolder } from '../files/remove-folder.js';
import { repositoryOf } from '../files/repository.js';
import { folderOf } from '../workspace.js';
import { DEPENDENCY_FOLDERS, lendDependencies } from './dependencies.js';
import { ignoredIn, keep } from './ignored.js';
import { filesAmong, nameOf, shown, statsOf } from './names.js';
import { diffFrom, roomAfter } from './patch-text.js';
import { type Git, gitEnv, type Variables } from './run-git.js';
import { listOthers, type Scope, stage, untracked } from './stage.js';
import { createStore, openStore, type Source, sourceOf, textIn } from './store.js';

/** By folder. */
const inTurn = queueByKey();

export interface Isolation {
  /** The working directory that is copied. */
  root: string;
  /** A folder of Longhaul's own for this copy. It need not exist. */
  folder: string;
  /** Already free of keys. */
  env: Variables;
  /** Paths to leave out, besides those that are hidden from every agent. */
  hidden?: readonly string[];
}

interface Copy extends Scope {
  /** The files as they were copied. */
  tree: string;
  /** Dependency folders, which stay out of the patch whatever becomes of .gitignore. */
  linked: string[];
  borrowed: string[];
}

const MAX_COPIED_MEGABYTES = 8192;
const MAX_CHANGED_MEGABYTES = 256;
const IGNORED_OUTSIDE_REPOSITORIES = [...DEPENDENCY_FOLDERS, '__pycache__'].join('\n');
const AUTHOR = ['-c', 'user.name=Longhaul', '-c', 'user.email=longhaul@localhost'];

function layoutOf(isolation: Isolation) {
  const folder = realPathOf(resolve(isolation.folder));
  const inside = (name: string) => join(folder, name);
  return { folder, work: inside('work'), repo: inside('repo'), base: inside('base'), record: inside('copy.json') };
}

async function recordOf(isolation: Isolation): Promise<Copy | undefined> {
  const { record, work } = layoutOf(isolation);
  const isWhole = (await statsOf(record)) && (await statsOf(work))?.isDirectory();
  return isWhole ? (JSON.parse(await readFile(record, 'utf8')) as Copy) : undefined;
}

/** Git rereads any file that is as new as the index, so an index that seemed newer would hide quick edits. */
async function copyIndex(from: string, to: string): Promise<void> {
  const { atime, mtimeMs } = await stat(from);
  await copyFile(from, to);
  await utimes(to, atime, Math.floor(mtimeMs / 1000));
}

/** The user's HEAD, with a commit on top if the files differ from it, so that `git diff` shows the worker's changes. */
async function commitOf(git: Git, tree: string, source: Source | undefined): Promise<string> {
  const [head, headTree] = (await source?.git.attempt(['rev-parse', 'HEAD', 'HEAD^{tree}']))?.split('\n') ?? [];
  if (head && headTree === tree) return head;
  return git.line([...AUTHOR, 'commit-tree', ...(head ? ['-p', head] : []), '-m', 'Uncommitted changes', tree]);
}

async function makeCopy(isolation: Isolation): Promise<Copy> {
  const { folder, work, repo, base, record } = layoutOf(isolation);
  const root = folderOf(isolation.root);
  const env = gitEnv(isolation.env, [root, folder]);
  const source = await sourceOf(root, env);
  const top = source?.top ?? root;
  await clear(isolation);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // In case the folder lies in the working directory.
  await writeFile(join(folder, '.gitignore'), '*\n');

  const store = await createStore(base, env, source);
  const own = await createStore(repo, env, { ...source, objects: [...(source?.objects ?? []), join(base, 'objects')] });
  const exclude = source ? await textIn(source.store, 'info/exclude') : IGNORED_OUTSIDE_REPOSITORIES;
  for (const each of [base, repo]) await writeFile(join(each, 'info/exclude'), exclude);
  const shallow = source && (await textIn(source.store, 'shallow'));
  if (shallow) await writeFile(join(repo, 'shallow'), shallow);

  const original = store.over(top);
  const scope = { within: '.', excludesFile: await source?.git.attempt(['config', '--path', 'core.excludesFile']) };
  const tracked = (await source?.git.records(['ls-files', '-z', '--recurse-submodules'])) ?? [];
  const hidden = isolation.hidden ?? [];
  const policy = policyFor({ root: top, repository: undefined, readOnly: [], hidden, privateTemp: false, env });
  const visible = (names: string[]) => names.filter((name) => isVisible(policy, join(top, shown(name))));
  const names = visible([...tracked, ...(await untracked(original, scope))]);
  await stage(original, names, 'The files to copy', MAX_COPIED_MEGABYTES);
  const tree = await store.line(['write-tree']);
  const ignored = visible(await listOthers(original, scope, '--ignored', '--directory')).map(shown);

  await own.run(['worktree', 'add', '--detach', '--no-checkout', work, await commitOf(store, tree, source)]);
  await store.over(work).run(['checkout-index', '--all', '--index']);
  await copyIndex(join(base, 'index'), join(repo, 'worktrees/work/index'));
  const within = relative(top, root) || '.';
  await mkdir(join(work, within), { recursive: true });
  const linked = await lendDependencies(top, work, ignored);
  const usersStore = source && repositoryOf(top)?.store;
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
  const { folder, record } = layoutOf(isolation);
  await rm(record, { force: true });
  await removeFolder(folder);
}

async function wholeCopy(isolation: Isolation): Promise<Copy> {
  const copy = await recordOf(isolation);
  if (copy) return copy;
  throw new LonghaulError('copy_missing', `The isolated copy in ${isolation.folder} is gone. Run the work again.`);
}

/** Makes the copy unless it is already whole, and returns the worker's working directory in it. */
export function isolate(isolation: Isolation): Promise<string> {
  return inTurn(isolation.folder, async () => {
    const { within } = (await recordOf(isolation)) ?? (await makeCopy(isolation));
    return join(layoutOf(isolation).work, within);
  });
}

/** What the worker has to be shown read-only: the rest of the copy, the history and the installed packages. */
export async function borrowedBy(isolation: Isolation): Promise<string[]> {
  const { borrowed } = await wholeCopy(isolation);
  const present = await Promise.all(borrowed.map(statsOf));
  // A link could have been planted, so it earns no access to its target.
  return borrowed.filter((path, at) => present[at] && realPathOf(path) === path);
}

/**
 * All that has changed in the copy since it was made, as a patch with paths relative to the working directory.
 * Ignored files that cannot go in it, such as those that hold one of `keys`, are put in the folder `keepIn`.
 */
export function changesOf(
  isolation: Isolation,
  { keepIn, keys = [] }: { keepIn: string; keys?: Keys },
): Promise<{ patch: string; kept: KeptFiles | undefined }> {
  return inTurn(isolation.folder, async () => {
    const { folder, work, base } = layoutOf(isolation);
    const copy = await wholeCopy(isolation);
    // An index of its own, so that a killed attempt leaves no lock in the way.
    const index = join(base, `index-${randomUUID()}`);
    await copyIndex(join(base, 'index'), index);
    const env = gitEnv(isolation.env, [isolation.root, folder]);
    const git = openStore(base, env).over(work).with({ GIT_INDEX_FILE: index });

    const copied = await git.records(['ls-files', '-z', '--', copy.within]);
    const left = await filesAmong(work, copied);
    const gone = copied.filter((name) => !left.has(name));
    await git.updateIndex(['--force-remove', '--stdin'], gone);
    const touched = await git.records(['diff-files', '-z', '--name-only', '--', copy.within]);
    const isOwn = (name: string) => !copy.linked.some((linked) => isInside(linked, shown(name)));
    const added = (await untracked(git, copy)).filter(isOwn);
    await stage(git, [...touched, ...added], 'The changed files', MAX_CHANGED_MEGABYTES);
    const patch = await diffFrom(git, copy.tree, copy.within);

    const [own, prefix] = [join(work, copy.within), nameOf(copy.within)];
    const known = new Set([...copied, ...added].map((name) => (prefix === '.' ? name : name.slice(prefix.length + 1))));
    // A worker that has put a link in the way of its working directory earns no files from where that leads.
    if (realPathOf(own) !== own) return { patch, kept: undefined };
    const ignored = await ignoredIn(own, known, { root: folderOf(isolation.root), env, keys, room: roomAfter(patch) });
    const kept = await keep(own, ignored, keepIn);
    if (!ignored.patched.length) return { patch, kept };
    // They come last, so that whoever reads only the start of the patch sees the sources.
    const staged = await git.line(['write-tree']);
    const names = ignored.patched.map((name) => posix.join(prefix, name));
    await stage(git, names, 'The ignored files', MAX_CHANGED_MEGABYTES);
    return { patch: patch + (await diffFrom(git, staged, copy.within)), kept };
  });
}

/** Removes the copy, which may be half made or gone already. The user's repository holds no trace of it. */
export const discard = (isolation: Isolation): Promise<void> => inTurn(isolation.folder, () => clear(isolation));
