// A file's name need not be UTF-8. Here it is held as Latin-1, one character a byte, and relative to some top folder.
import type { Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { posix } from 'node:path';
import { codeOf } from '../../core/index.js';

const LOOKED_UP_AT_ONCE = 256;

export const bytesOf = (name: string): Buffer => Buffer.from(name, 'latin1');
export const nameOf = (text: string): string => Buffer.from(text).toString('latin1');
export const shown = (name: string): string => bytesOf(name).toString();
export const pathOf = (top: string, name: string): Buffer => bytesOf(`${nameOf(top)}/${name}`);

/** The folders that lead to `name`, outermost first. */
export function parentsOf(name: string): string[] {
  const parent = posix.dirname(name);
  return parent === '.' ? [] : [...parentsOf(parent), parent];
}

export const statsOf = (path: Buffer | string): Promise<Stats | undefined> =>
  lstat(path).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  });

/** Those of `names` that are files or links, and are reached through no link. */
export async function filesAmong(top: string, names: readonly string[]): Promise<Map<string, Stats>> {
  const folders = new Map<string, Promise<Stats | undefined>>();
  const found = new Map<string, Stats>();
  const lookUp = async (name: string) => {
    for (const parent of parentsOf(name)) {
      if (!folders.has(parent)) folders.set(parent, statsOf(pathOf(top, parent)));
      if (!(await folders.get(parent))?.isDirectory()) return;
    }
    const stats = await statsOf(pathOf(top, name));
    if (stats?.isFile() || stats?.isSymbolicLink()) found.set(name, stats);
  };
  for (let at = 0; at < names.length; at += LOOKED_UP_AT_ONCE)
    await Promise.all(names.slice(at, at + LOOKED_UP_AT_ONCE).map(lookUp));
  return found;
}
