// Writes a merge's results into the working directory. Each file changes in one step, and a failure undoes the rest.
import { mkdir, readdir, readFile, readlink, rm, rmdir } from 'node:fs/promises';
import { posix } from 'node:path';
import { hashOf, LonghaulError, messageOf } from '../../core/index.js';
import { type DraftContent, replaceWithDraft, writeDraft } from '../files/atomic-write.js';
import { filesAmong, parentsOf, pathOf, shown, statsOf } from './names.js';

type Content = DraftContent & { mode: number };

async function contentOf(top: string, name: string): Promise<Content | undefined> {
  const stats = (await filesAmong(top, [name])).get(name);
  if (!stats) return undefined;
  const [path, isLink] = [pathOf(top, name), stats.isSymbolicLink()];
  const bytes = await (isLink ? readlink(path, 'buffer') : readFile(path));
  return { bytes, isLink, mode: stats.mode & 0o7777, owner: stats };
}

/** Whether `name` is absent, or a folder that holds nothing once `removed` are gone. */
async function isCleared(root: string, name: string, removed: ReadonlySet<string>): Promise<boolean> {
  const stats = await statsOf(pathOf(root, name));
  if (!stats?.isDirectory()) return !stats || removed.has(name);
  const inner = await readdir(pathOf(root, name), 'latin1');
  return (await Promise.all(inner.map((each) => isCleared(root, `${name}/${each}`, removed)))).every(Boolean);
}

/** Whether a new file can be made at `name` once `removed` are gone, without going through a link. */
export async function hasRoomFor(root: string, name: string, removed: ReadonlySet<string>): Promise<boolean> {
  for (const parent of parentsOf(name)) {
    const stats = await statsOf(pathOf(root, parent));
    if (!stats?.isDirectory()) return !stats || removed.has(parent);
  }
  return isCleared(root, name, removed);
}

/** Git knows only whether a file is executable. Its owner and its other permissions stay as they were. */
function inheriting(content: Content, old: Content | undefined): Content {
  if (!old || old.isLink || content.isLink) return content;
  const executable = content.mode & 0o100;
  const changed = executable ? old.mode | ((old.mode & 0o444) >> 2) : old.mode & ~0o111;
  return { ...content, owner: old.owner, mode: executable === (old.mode & 0o100) ? old.mode : changed };
}

async function removeEmpty(root: string, folder: string): Promise<void> {
  const path = pathOf(root, folder);
  if (!(await statsOf(path))?.isDirectory()) return;
  for (const inner of await readdir(path, 'latin1')) await removeEmpty(root, `${folder}/${inner}`);
  await rmdir(path);
}

async function place(root: string, name: string, content: Content | undefined): Promise<void> {
  // Checked again here: where case is ignored, an earlier file of the same patch can be a link in the way.
  for (const parent of parentsOf(name)) {
    const stats = await statsOf(pathOf(root, parent));
    if (!stats) await mkdir(pathOf(root, parent));
    else if (!stats.isDirectory()) throw new Error(`${shown(parent)} is not a folder`);
  }
  if (!content) {
    await rm(pathOf(root, name), { force: true });
    for (const parent of parentsOf(name).reverse()) await rmdir(pathOf(root, parent)).catch(() => {});
    return;
  }
  const draft = pathOf(root, posix.join(posix.dirname(name), `.longhaul-${hashOf(name, 16)}.tmp`));
  await replaceWithDraft(pathOf(root, name), draft, async () => {
    await writeDraft(draft, content);
    await removeEmpty(root, name);
  });
}

/** Makes each of `names` in `root` what it is in `results`, in order. One that is not there is removed. */
export async function placeAll(root: string, results: string, names: readonly string[]): Promise<void> {
  const replaced: [name: string, old: Content | undefined][] = [];
  for (const name of names) {
    try {
      const [content, old] = await Promise.all([contentOf(results, name), contentOf(root, name)]);
      await place(root, name, content && inheriting(content, old));
      replaced.push([name, old]);
    } catch (error) {
      for (const [each, old] of replaced.reverse()) await place(root, each, old);
      throw new LonghaulError(
        'patch_not_written',
        `${shown(name)} could not be written, so the patch was not applied: ${messageOf(error)}`,
        { cause: error },
      );
    }
  }
}
