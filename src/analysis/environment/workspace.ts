// Builds a workspace in which an environment works as it does outside the sandbox, but cannot be changed.
import { existsSync, lstatSync, readlinkSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isInside, realPathOf, type WorkspaceExtensions, type WorkspaceOptions } from '../../workspace/index.js';
import type { Environment } from './environment.js';

/** These folders are never mounted whole, because that would replace the private temp folder or expose even more. */
const TOO_WIDE = ['/', '/tmp', '/var/tmp', '/run'];

const HEADLESS = { MPLBACKEND: 'Agg', PYTHONDONTWRITEBYTECODE: '1', PYTHONHASHSEED: '0', PYTHONUNBUFFERED: '1' };
/** By default these caches are beside the packages or in the home folder, and both are read-only. */
const CACHES = { MPLCONFIGDIR: '/tmp/.cache/matplotlib', NUMBA_CACHE_DIR: '/tmp/.cache/numba' };

/** Collects every link that is followed on the way to `path`. Each is named by its path in its real folder. */
function linksTo(path: string, links: Set<string>): Set<string> {
  if (dirname(path) === path) return links;
  linksTo(dirname(path), links);
  const here = join(realPathOf(dirname(path)), basename(path));
  if (links.has(here) || !lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink()) return links;
  return linksTo(resolve(dirname(here), readlinkSync(here)), links.add(here));
}

/**
 * Returns the folders that the sandbox must show for the environment to work, and the folder links that lead to them.
 */
export function requiredPaths({ root, kind, python, r }: Environment): { folders: string[]; links: string[] } {
  const paths = [python, r].flatMap((found) => (found ? [found.executable, ...found.folders] : []));
  if (root && kind !== 'renv') paths.push(root);
  const links = [...paths.reduce((found, path) => linksTo(path, found), new Set<string>())].filter(existsSync);
  const isFolder = (path: string) => statSync(path).isDirectory();
  const folderOf = (path: string) => (isFolder(path) ? path : dirname(path));
  const folders = [
    ...paths.filter(existsSync).map((path) => folderOf(realPathOf(path))),
    ...links.filter((link) => !isFolder(link)).map(dirname),
  ].filter((folder) => !TOO_WIDE.includes(folder));
  const unique = [...new Set(folders)];
  return {
    folders: unique.filter((folder) => !unique.some((other) => other !== folder && isInside(other, folder))),
    links: links.filter(isFolder),
  };
}

export function environmentWorkspace(
  environment: Environment,
  { root, readOnly = [], sandbox }: { root: string; readOnly?: readonly string[]; sandbox?: boolean },
): WorkspaceOptions & { extensions: WorkspaceExtensions } {
  const { folders, links } = requiredPaths(environment);
  const hasPrivateTemp = sandbox !== false && process.platform === 'linux';
  return {
    root,
    readOnly: [...readOnly, ...folders.filter((folder) => folder !== root)],
    sandbox,
    extensions: { variables: { ...HEADLESS, ...(hasPrivateTemp && CACHES), ...environment.variables }, links },
  };
}
