// Lists the paths through which git, an agent or an editor would run something without being asked.
import { existsSync, readlinkSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { attempt, homeFolder } from '../../core/index.js';
import { isGenerated } from '../files/generated.js';
import { isInside } from '../files/paths.js';
import { storesBeneath, storesUsedIn } from '../files/repository.js';
import type { Variables } from '../isolation/run-git.js';
import { filesAt, firstLinkIn, namesIn, statsOf, textOf } from './entries.js';
import { pathFrom, readConfig, sharedConfigFiles } from './git-config.js';
import { programsIn, programsInSettings } from './programs.js';
import { firstNameOf, GIT_HOOKS, HOOK_MANAGERS, HOOK_SETTINGS, SETTINGS } from './settings.js';

export interface Targets {
  /** Files and folders in which nothing may be made or changed. They need not exist. */
  paths: string[];
  /** Repositories' configuration. A new repository needs one, so only its entries that run programs are forbidden. */
  configs: string[];
  /** Files that lead git to a store. Those that exist are protected, and a new worktree may make its own. */
  pointers: string[];
}

const TEST = /(^|[/._-])(tests?|specs?)([/._-]|$)/i;
/** A link to instructions or to a skill runs nothing, and its target is ordinary work. */
const INSTRUCTIONS = /\.mdc?$|\/skills(\/|$)/;
const MAX_LINKS = 10_000;

const inside = (folder: string, names: readonly string[]) => names.map((name) => join(folder, name));

/** The targets in `folders` that are known by their names alone. */
export function fixedTargets(root: string, folders: readonly string[]): Targets {
  const stores = [...new Set(folders.flatMap(storesUsedIn).flatMap(storesBeneath))];
  const isLinkedWorktree = (store: string) => existsSync(join(store, 'gitdir'));
  const settings = folders.flatMap((folder) =>
    inside(folder, folder === root ? SETTINGS : SETTINGS.filter((name) => statsOf(join(folder, firstNameOf(name))))),
  );
  return {
    // In a main store, `commondir` would send git to another folder's hooks and config.
    paths: [
      ...settings,
      ...stores.flatMap((store) => (isLinkedWorktree(store) ? [] : inside(store, ['hooks', 'commondir']))),
    ],
    configs: stores.flatMap((store) => inside(store, ['config', 'config.worktree'])),
    pointers: [
      ...folders.map((folder) => join(folder, '.git')).filter((path) => statsOf(path)?.isFile()),
      ...stores.filter(isLinkedWorktree).flatMap((store) => inside(store, ['gitdir', 'commondir'])),
    ],
  };
}

/** Programs that are built or installed are left out, since building and installing must go on. */
function programPaths(folder: string, programs: string[], env: Variables): string[] {
  return programs
    .map((program) => pathFrom(folder, program, env))
    .filter((path) => !statsOf(path)?.isDirectory() && !relative(folder, path).split('/').some(isGenerated));
}

/** What a hook calls by its path. The tests that it runs are ordinary work. */
const calledBy = (folder: string, programs: string[], env: Variables): string[] =>
  programPaths(folder, programs, env).filter((path) => statsOf(path) && !TEST.test(relative(folder, path)));

/** What git's configuration leads to, for the work tree or bare repository at `top`. */
function namedByGit(top: string, root: string, env: Variables): string[] {
  const stores = storesUsedIn(top);
  const shared = sharedConfigFiles(env);
  const own = stores.flatMap((store) => inside(store, ['config', 'config.worktree']));
  const { included, entries } = readConfig([...shared, ...own], env);
  const isFolder = (key: string) => key === 'core.hookspath' || key === 'init.templatedir';
  const programs = entries.flatMap(([key, value]) => (isFolder(key) ? [] : programsIn(value.replace(/^!/, ''))));
  const hookFolders = entries
    .flatMap(([key, value]) => (isFolder(key) ? pathFrom(top, value, env) : []))
    // Husky's stubs in `_` call the scripts of the same name in the folder above.
    .flatMap((folder) => (basename(folder) === '_' ? [folder, dirname(folder)] : folder));

  const hooks = [...hookFolders, ...stores.map((store) => join(store, 'hooks'))]
    .flatMap((folder) =>
      inside(
        folder,
        namesIn(folder).filter((name) => GIT_HOOKS.includes(name)),
      ),
    )
    .map((path) => ({ path, text: textOf(path) }));
  const managed = HOOK_MANAGERS.filter(([sign]) => hooks.some(({ text }) => sign.test(text))).flatMap(([, files]) =>
    inside(top, files),
  );
  const called = [
    ...hooks.flatMap(({ path, text }) => programsIn(text, dirname(path))),
    ...managed.flatMap((file) => programsInSettings(textOf(file))),
  ];
  return [
    ...shared,
    ...included,
    ...hookFolders.flatMap((folder) => (isInside(folder, root) || folder === top ? inside(folder, GIT_HOOKS) : folder)),
    ...managed,
    ...programPaths(top, programs, env),
    ...calledBy(top, called, env),
  ];
}

/** What the settings in `folder` run in the project at `project`. */
function namedBySettings(folder: string, project: string, env: Variables): string[] {
  const hooks = inside(folder, HOOK_SETTINGS).flatMap((file) => programsInSettings(textOf(file)));
  return [...programPaths(project, hooks, env), ...calledBy(folder, programsIn(textOf(join(folder, '.envrc'))), env)];
}

/** `paths`, and wherever a link leads that is on the way to one of them or beneath it. */
function withLinkTargets(paths: readonly string[], isWritable: (path: string) => boolean): string[] {
  const all = new Set(paths);
  const targetOf = (link: string) => resolve(dirname(link), attempt(() => readlinkSync(link)) ?? link);
  let followed = 0;
  for (const path of all) {
    const link = firstLinkIn(path);
    if (link && followed++ < MAX_LINKS) all.add(join(targetOf(link), relative(link, path)));
    if (link || !(isWritable(path) || basename(path).includes('hooks'))) continue;
    for (const [inner, stats] of filesAt(path))
      if (stats.isSymbolicLink() && !INSTRUCTIONS.test(inner.slice(path.length))) all.add(targetOf(inner));
  }
  return [...all];
}

/** The fixed targets in `folders`, and all that they name or link to. */
export function allTargets(
  root: string,
  folders: readonly string[],
  env: Variables,
  isWritable: (path: string) => boolean,
): Targets {
  const home = homeFolder(env);
  const fixed = fixedTargets(root, [...folders, home]);
  // The user's own configuration will hold for a repository that is yet to be made in the working directory.
  const tops = folders.filter((folder) => folder === root || storesUsedIn(folder).length);
  const named = [
    ...tops.flatMap((top) => namedByGit(top, root, env)),
    ...folders.flatMap((folder) => namedBySettings(folder, folder, env)),
    ...namedBySettings(home, root, env),
  ];
  const linkedConfigs = fixed.configs.filter((path) => statsOf(path)?.isSymbolicLink());
  const paths = withLinkTargets([...fixed.paths, ...named, ...linkedConfigs], isWritable);
  return {
    paths: paths.filter((path) => isWritable(path) && !isInside(path, root)),
    configs: fixed.configs.filter(isWritable),
    pointers: fixed.pointers.filter(isWritable),
  };
}
