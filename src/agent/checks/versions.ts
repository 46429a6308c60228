// A version is one state of one file. A store is a folder that keeps versions under their ids.
import { lstat, mkdir, readFile, readlink, rm, utimes, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hashOf } from '../../core/index.js';
import { replaceWithDraft, writeAtomically, writeDraft } from '../../workspace/index.js';

const MAX_KEPT_BYTES = 16 * 1024 * 1024;
const LINK = 'link';

/**
 * An id holds the kind (a file's mode, or `link`) and the hash of the bytes. If the bytes cannot be kept, it holds the
 * size and the modification time.
 */
export type VersionId = string;

export interface Version {
  id: VersionId;
  /** A link's bytes are its target. A folder, a device and a file that is too large have no bytes. */
  bytes?: Buffer;
}

export const versionOf = (bytes: Buffer, kind: string): Version => ({ id: `${kind}-${hashOf(bytes)}`, bytes });
export const kindOf = (id: VersionId): string => id.slice(0, id.indexOf('-'));
export const isLink = (id: VersionId): boolean => kindOf(id) === LINK;

/** Returns undefined if there is no file. */
export async function versionAt(path: string): Promise<Version | undefined> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats) return undefined;
  if (stats.isSymbolicLink()) return versionOf(await readlink(path, 'buffer'), LINK);
  const bytes = stats.isFile() && stats.size <= MAX_KEPT_BYTES && (await readFile(path).catch(() => undefined));
  return bytes ? versionOf(bytes, (stats.mode & 0o777).toString(8)) : { id: `unkept-${stats.size}-${stats.mtimeMs}` };
}

/** Replaces the file atomically, or removes it if there is no version. */
export async function putVersion(path: string, version: Version | undefined): Promise<void> {
  const draft = join(dirname(path), '.longhaul-check.tmp');
  if (!version?.bytes) {
    await rm(draft, { force: true });
    return rm(path, { force: true });
  }
  const { id, bytes } = version;
  await mkdir(dirname(path), { recursive: true });
  await replaceWithDraft(path, draft, async () => {
    if (isLink(id)) return writeDraft(draft, { bytes, isLink: true });
    await writeDraft(draft, { bytes, mode: Number.parseInt(kindOf(id), 8) });
    // Python reuses its compiled copy if the file has the same size and was written in the same second.
    const replaced = await lstat(path).catch(() => undefined);
    if (replaced?.size !== bytes.length) return;
    const later = Math.max(Date.now() / 1000, Math.floor(replaced.mtimeMs / 1000) + 1);
    await utimes(draft, later, later);
  });
}

export class VersionStore {
  constructor(readonly folder: string) {}

  async create(): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    // A program may keep its journal, and so this folder, in its repository.
    await writeFile(join(this.folder, '.gitignore'), '*\n');
  }

  pathOf(id: VersionId): string {
    return join(this.folder, id);
  }

  /** With `isOnlyCopy`, this waits until the bytes are on the disk. */
  async save({ id, bytes }: Version, isOnlyCopy = false): Promise<void> {
    if (!bytes) return;
    await (isOnlyCopy ? writeAtomically(this.pathOf(id), bytes, { durable: true }) : writeFile(this.pathOf(id), bytes));
  }

  /** The result has no bytes if they were never kept, or have been lost. */
  async load(id: VersionId): Promise<Version> {
    const bytes = await readFile(this.pathOf(id)).catch(() => undefined);
    return bytes && versionOf(bytes, kindOf(id)).id === id ? { id, bytes } : { id };
  }
}
