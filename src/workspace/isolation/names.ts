// A file's name need not be valid UTF-8. So a "name" in this folder is a relative path held as Latin-1, with one
// character for each byte.
import type { Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { posix } from 'node:path';
import { codeOf } from '../../core/index.js';

const LOOKED_UP_AT_ONCE = 256;

export const nameToBytes = (name: string): Buffer => Buffer.from(name, 'latin1');
export const textToName = (text: string): string => Buffer.from(text).toString('latin1');
export const nameToText = (name: string): string => nameToBytes(name).toString();
export const joinName = (top: string, name: string): Buffer => nameToBytes(`${textToName(top)}/${name}`);

/** The folders that lead to `name`, outermost first. */
export function parentsOf(name: string): string[] {
  const parent = posix.dirname(name);
  return parent === '.' ? [] : [...parentsOf(parent), parent];
}

export const lstatIfExists = (path: Buffer | string): Promise<Stats | undefined> =>
  lstat(path).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  });

/** Returns the stats of each name that is a file or a link, and has no link among its parent folders. */
export async function filesAmong(top: string, names: readonly string[]): Promise<Map<string, Stats>> {
  const folders = new Map<string, Promise<Stats | undefined>>();
  const found = new Map<string, Stats>();
  const lookUp = async (name: string) => {
    for (const parent of parentsOf(name)) {
      if (!folders.has(parent)) folders.set(parent, lstatIfExists(joinName(top, parent)));
      if (!(await folders.get(parent))?.isDirectory()) return;
    }
    const stats = await lstatIfExists(joinName(top, name));
    if (stats?.isFile() || stats?.isSymbolicLink()) found.set(name, stats);
  };
  for (let at = 0; at < names.length; at += LOOKED_UP_AT_ONCE)
    await Promise.all(names.slice(at, at + LOOKED_UP_AT_ONCE).map(lookUp));
  return found;
}
