// The protected paths that exist when a sandbox starts, and can therefore be made read-only in it.
import { existsSync, mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../core/index.js';
import { ancestorsOf, isInside } from '../files/paths.js';
import type { Rule } from '../files/policy.js';
import { firstLinkIn, statsOf } from './entries.js';
import type { Targets } from './targets.js';

/** Each mount slows the start of a sandbox. The paths past this many are put back after a command instead. */
const MAX_MOUNTS = 100;

export interface Mount {
  path: string;
  identity: string | undefined;
  parent: string | undefined;
  /** False for the parts of a repository's store, which no checkout changes. */
  inWorkTree: boolean;
}

/** A mount holds for one file or folder. It lapses when that is replaced from outside, as editors and git do. */
export function identityOf(path: string): string | undefined {
  const stats = statsOf(path);
  return stats && `${stats.dev}:${stats.ino}:${stats.birthtimeMs}`;
}

export const holds = ({ path, identity }: Mount): boolean => identityOf(path) === identity;

export function mountsFor({ paths, configs, pointers }: Targets): Mount[] {
  // An empty hooks folder in a repository's store is no litter, and it can be mounted over.
  for (const path of paths)
    if (basename(path) === 'hooks' && configs.includes(join(dirname(path), 'config'))) attempt(() => mkdirSync(path));
  const present = new Set([...configs, ...pointers, ...paths].filter((path) => statsOf(path) && !firstLinkIn(path)));
  return [...present]
    .filter((path) => !ancestorsOf(dirname(path)).some((above) => present.has(above)))
    .sort((a, b) => a.split('/').length - b.split('/').length)
    .slice(0, MAX_MOUNTS)
    .map((path) => ({
      path,
      identity: identityOf(path),
      parent: identityOf(dirname(path)),
      inWorkTree: !pointers.includes(path) && !configs.some((config) => isInside(dirname(config), path)),
    }));
}

export const isMounted = (mounts: readonly Mount[], path: string): boolean =>
  mounts.some((mount) => isInside(mount.path, path));

export function rulesFor(mounts: readonly Mount[]): Rule[] {
  return mounts.flatMap(({ path }): Rule[] => {
    // Husky 8 rewrites its helper during `npm install`, and fails the install if it cannot. Husky 9 has `h`, and does not.
    const isHusky8 = existsSync(join(path, '_/husky.sh')) && !existsSync(join(path, '_/h'));
    const helper = isHusky8 && !firstLinkIn(join(path, '_')) ? [join(path, '_')] : [];
    return [{ path, access: 'read' }, ...helper.map((folder): Rule => ({ path: folder, access: 'copy' }))];
  });
}
