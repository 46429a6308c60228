// Replaces a file in one step, by renaming a temporary file (the draft) over it. A crash leaves the old file or the new
// one.
import { randomUUID } from 'node:crypto';
import { constants, fchmodSync, fchownSync, lstatSync, type PathLike, type Stats } from 'node:fs';
import { open, rename, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { attempt } from '../../core/index.js';

export interface DraftContent {
  /** For a link, this is its target. */
  bytes: Buffer | string;
  isLink?: boolean;
  mode?: number;
  owner?: { uid: number; gid: number };
}

/**
 * Calls `prepare` to create `draft`, and renames it to `path` unless `prepare` returns false. If the draft has the same
 * name on every attempt, a rerun removes the draft that a crash left.
 */
export async function replaceWithDraft(
  path: PathLike,
  draft: PathLike,
  prepare: () => Promise<boolean | void>,
): Promise<void> {
  await rm(draft, { force: true });
  try {
    if ((await prepare()) !== false) await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Creates a link, or a file that is flushed to disk. The file is private to its owner until `mode` is set. */
export async function writeDraft(draft: PathLike, { bytes, isLink, mode, owner }: DraftContent): Promise<void> {
  if (isLink) return symlink(bytes, draft);
  const file = await open(draft, 'wx', mode === undefined ? undefined : 0o600);
  try {
    await file.writeFile(bytes);
    // Only root may give a file away.
    if (owner) attempt(() => fchownSync(file.fd, owner.uid, owner.gid));
    if (mode !== undefined) fchmodSync(file.fd, mode & 0o7777);
    await file.datasync();
  } finally {
    await file.close();
  }
}

/** A rename or a removal survives a power cut only once its folder is synced. Not every system can sync a folder. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, 'r').catch(() => undefined);
  await folder?.sync().catch(() => {});
  await folder?.close();
}

const draftBeside = (path: string) => join(dirname(path), `.longhaul-${randomUUID()}.tmp`);

/** The file keeps its mode unless one is given, and its owner where allowed. A `durable` write outlasts a power cut. */
export async function writeAtomically(
  path: string,
  bytes: Buffer | string,
  { mode, durable }: { mode?: number; durable?: boolean } = {},
): Promise<void> {
  const [before, draft] = [lstatSync(path, { throwIfNoEntry: false }), draftBeside(path)];
  await replaceWithDraft(path, draft, () => writeDraft(draft, { bytes, mode: mode ?? before?.mode, owner: before }));
  if (durable) await syncFolder(dirname(path));
}

async function writeInPlace(path: string, bytes: Buffer, before: Stats): Promise<void> {
  const file = await open(path, constants.O_WRONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const write = async (from: number, to: number) => {
    for (let at = from; at < to; ) at += (await file.write(bytes, at, to - at, at)).bytesWritten;
  };
  try {
    // The file is extended first, so that a full disk fails the write while the old content is still intact.
    await write(before.size, bytes.length).catch(async (error: unknown) => {
      await file.truncate(before.size);
      throw error;
    });
    await write(0, Math.min(before.size, bytes.length));
    await file.truncate(bytes.length);
    await file.datasync();
  } finally {
    await file.close();
  }
}

/**
 * Works like `writeAtomically`, unless replacing the file would lose its owner or its hard links. In that case the file
 * is written in place, and a crash during the write leaves the whole new content in the draft beside it.
 */
export async function writeKeepingLinks(path: string, bytes: Buffer): Promise<void> {
  const [before, draft] = [lstatSync(path, { throwIfNoEntry: false }), draftBeside(path)];
  await replaceWithDraft(path, draft, async () => {
    await writeDraft(draft, { bytes, mode: before?.mode, owner: before });
    const { uid, gid } = lstatSync(draft);
    if (!before?.isFile() || (before.nlink === 1 && before.uid === uid && before.gid === gid)) return true;
    await writeInPlace(path, bytes, before);
    return false;
  });
}
