// Puts a check's files back as they were for one run of the check. It works in place, because a copy of the workspace
// would lose build caches, installed paths and git. The turn's own versions are stored first, so a crash loses none.
import { existsSync } from 'node:fs';
import { cp, readFile, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { realPathOf, writeAtomically } from '../../workspace/index.js';
import type { Edit } from './baseline.js';
import { putVersion, type VersionId, type VersionStore, versionAt } from './versions.js';

interface Swapped {
  path: string;
  /** The turn's version, and the version that replaces it during the check. Undefined means that there is no file. */
  own?: VersionId;
  standIn?: VersionId;
  /** The folders that had to be made for the stand-in, the deepest first. */
  made: string[];
}

const swapRecordPath = (store: VersionStore) => join(store.folder, 'swapped.json');

/** Whether no folder on the path is a link. A link could lead a write out of the workspace. */
const isDirect = (path: string) => realPathOf(dirname(path)) === dirname(path);

const missingFolders = (folder: string): string[] =>
  existsSync(folder) ? [] : [folder, ...missingFolders(dirname(folder))];

/** Returns false and changes nothing if some file cannot be restored. Otherwise the caller must call `swapBack`. */
export async function swapIn(root: string, edits: readonly Edit[], store: VersionStore): Promise<boolean> {
  const swapped: Swapped[] = [];
  await store.create();
  for (const { path: name, original } of edits) {
    const path = join(root, name);
    const own = await versionAt(path);
    if ([own, original].some((version) => version && !version.bytes) || !isDirect(path)) return false;
    if (own) await store.save(own, true);
    swapped.push({ path, own: own?.id, standIn: original?.id, made: missingFolders(dirname(path)) });
  }
  await writeAtomically(swapRecordPath(store), JSON.stringify(swapped), { durable: true });
  for (const { path, original } of edits) await putVersion(join(root, path), original);
  return true;
}

/**
 * Restores the turn's own versions, if any are swapped out. A file that was changed meanwhile has two versions worth
 * keeping. After a crash the newer version stays in place; otherwise the turn's version does, since it passed the
 * check. Returns a warning for each such file, which says where the other version is.
 */
export async function swapBack(store: VersionStore, afterCrash: boolean): Promise<string[]> {
  if (!existsSync(swapRecordPath(store))) return [];
  const warnings: string[] = [];
  const swapped = JSON.parse(await readFile(swapRecordPath(store), 'utf8')) as Swapped[];
  for (const { path, own, standIn } of swapped) {
    const now = await versionAt(path);
    if (now?.id === own) continue;
    const wasChanged = now?.id !== standIn;
    const stays = (wasChanged && afterCrash) || (now && !now.bytes) || !isDirect(path);
    const spare = stays ? own && store.pathOf(own) : wasChanged && now && path;
    if (spare) {
      const kept = join(`${store.folder}-kept`, path);
      await cp(spare, kept, { verbatimSymlinks: true });
      warnings.push(`${path} was changed while the check ran on its earlier version. Its other version is ${kept}.`);
    }
    if (stays) continue;
    const version = own ? await store.load(own) : undefined;
    if (version && !version.bytes) warnings.push(`The turn's version of ${path} is gone from ${store.folder}.`);
    else await putVersion(path, version);
  }
  for (const folder of swapped.flatMap(({ made }) => made)) await rmdir(folder).catch(() => {});
  await rm(swapRecordPath(store));
  return warnings;
}
