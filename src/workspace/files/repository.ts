// Finds the parts of a git repository without running git, which would obey that repository's configuration.
import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../core/index.js';
import { ancestorsOf, isInside, realPathOf } from './paths.js';

export interface Repository {
  /** The top of the work tree. */
  top: string;
  /** The folder that a commit writes to. Unset when `.git` points somewhere that does not vouch for it. */
  store?: string;
}

function pointerIn(file: string, prefix = ''): string | undefined {
  if (!lstatSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  return realPathOf(resolve(dirname(file), readFileSync(file, 'utf8').replace(prefix, '').trim()));
}

/** An agent can write a `.git` file, so it earns no write access to its target unless that is plainly its own. */
function storeOf(top: string): string | undefined {
  const dotGit = join(top, '.git');
  if (lstatSync(dotGit).isDirectory()) return dotGit;
  const target = pointerIn(dotGit, 'gitdir:');
  if (!target) return undefined;
  const isWorktree = basename(dirname(target)) === 'worktrees' && pointerIn(join(target, 'gitdir')) === dotGit;
  if (isWorktree) return dirname(dirname(target));
  const isSubmodule = ancestorsOf(dirname(top))
    .map((above) => join(above, '.git'))
    .some((outer) => isInside(join(pointerIn(outer, 'gitdir:') ?? outer, 'modules'), target));
  return isSubmodule ? target : undefined;
}

function foldersIn(folder: string): string[] {
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? [join(folder, entry.name)] : [],
  );
}

/** In the sandbox, `rm -rf .git` leaves the hooks and the config. They are in force again after a `git init`. */
function isStore(folder: string): boolean {
  if (basename(folder) === '.git') return attempt(() => lstatSync(folder).isDirectory()) === true;
  return existsSync(join(folder, 'HEAD')) || attempt(() => lstatSync(join(folder, 'config')).isFile()) === true;
}

/** A store, and those of its submodules and worktrees. A submodule's name may hold slashes, so they lie at any depth. */
export function storesBeneath(folder: string): string[] {
  if (!isStore(folder)) return foldersIn(folder).flatMap(storesBeneath);
  return [folder, ...['modules', 'worktrees'].flatMap((name) => foldersIn(join(folder, name))).flatMap(storesBeneath)];
}

/** The stores whose hooks and config git obeys in `folder`, if that is the top of a work tree or a bare repository. */
export function storesUsedIn(folder: string): string[] {
  const dotGit = join(folder, '.git');
  const isBare = ['HEAD', 'objects'].every((name) => existsSync(join(folder, name)));
  const own = attempt(() => (isBare ? folder : (pointerIn(dotGit, 'gitdir:') ?? realPathOf(dotGit))));
  if (!own || !isStore(own)) return [];
  const common = attempt(() => pointerIn(join(own, 'commondir')));
  return common && isStore(common) ? [own, common] : [own];
}

export const topOf = (folder: string): string | undefined =>
  ancestorsOf(folder).find((above) => existsSync(join(above, '.git')));

export function repositoryOf(folder: string): Repository | undefined {
  const top = topOf(folder);
  return top === undefined ? undefined : { top, store: storeOf(top) };
}
