import { mkdir, mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hashOf } from '../../core/index.js';
import { removeFolder } from '../../workspace/index.js';
import type { SearchContext } from './types.js';

async function using<T>(folder: string, work: (folder: string) => Promise<T>): Promise<T> {
  try {
    return await work(await realpath(folder));
  } finally {
    await removeFolder(folder);
  }
}

export const inTemp = async <T>(work: (folder: string) => Promise<T>): Promise<T> =>
  using(await mkdtemp(join(tmpdir(), 'longhaul-search-')), work);

/**
 * Runs `work` in an empty folder. Its path is the same when the search resumes, because a team's key is bound to it.
 */
export async function inScratch<T>(
  context: SearchContext,
  name: string,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  const folder = join(context.env.TMPDIR || tmpdir(), `longhaul-search-${context.id}-${hashOf(name, 8)}`);
  await removeFolder(folder);
  await mkdir(folder, { mode: 0o700 });
  return using(folder, work);
}
