// Looks at protected paths without following links. What cannot be read counts as absent.
import { lstatSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../core/index.js';

export const MAX_READ_BYTES = 2 ** 20;

export const statsOf = (path: string): Stats | undefined => attempt(() => lstatSync(path, { throwIfNoEntry: false }));

export const namesIn = (folder: string): string[] => (statsOf(folder) && attempt(() => readdirSync(folder))) ?? [];

/** The text that `path` leads to. Empty unless that is a regular file of a modest size. */
export function textOf(path: string): string {
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  return (stats?.isFile() && stats.size <= MAX_READ_BYTES && attempt(() => readFileSync(path, 'utf8'))) || '';
}

/** The first link on the way to `path`, which may be `path` itself. */
export function firstLinkIn(path: string): string | undefined {
  let reached = '';
  for (const name of path.split('/').slice(1)) {
    reached += `/${name}`;
    const stats = statsOf(reached);
    if (stats?.isSymbolicLink()) return reached;
    if (!stats?.isDirectory()) break;
  }
  return undefined;
}

/** The files and links at `path` or beneath it. Installed packages run only if one of those loads them. */
export function filesAt(path: string): [path: string, stats: Stats][] {
  const stats = statsOf(path);
  if (!stats?.isDirectory()) return stats ? [[path, stats]] : [];
  return namesIn(path).flatMap((name) => (name === 'node_modules' ? [] : filesAt(join(path, name))));
}
