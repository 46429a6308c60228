import { randomUUID } from 'node:crypto';
import { constants, fchmodSync, fchownSync, fstatSync, lstatSync, type Stats } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { attempt } from '../../core/index.js';

/** Writes `bytes` beside `path`, with the mode of the file there, and lets `finish` put them in place. */
async function withDraft(
  path: string,
  bytes: Uint8Array | string,
  finish: (draft: string, stats: Stats, before: Stats | undefined) => Promise<void>,
): Promise<void> {
  const before = lstatSync(path, { throwIfNoEntry: false });
  const draft = join(dirname(path), `.longhaul-${randomUUID()}.tmp`);
  try {
    const file = await open(draft, 'wx', before && 0o600);
    let stats: Stats;
    try {
      await file.writeFile(bytes);
      if (before) {
        attempt(() => fchownSync(file.fd, before.uid, before.gid)); // only root may give a file away
        fchmodSync(file.fd, before.mode & 0o7777);
      }
      await file.datasync();
      stats = fstatSync(file.fd);
    } finally {
      await file.close();
    }
    await finish(draft, stats, before);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

/** Replaces `path` in one step, keeping its mode and, where allowed, its owner. A crash leaves the old or the new. */
export const writeAtomically = (path: string, bytes: Uint8Array | string): Promise<void> =>
  withDraft(path, bytes, (draft) => rename(draft, path));

async function writeInPlace(path: string, bytes: Buffer, before: Stats): Promise<void> {
  const file = await open(path, constants.O_WRONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const write = async (from: number, to: number) => {
    for (let at = from; at < to; ) at += (await file.write(bytes, at, to - at, at)).bytesWritten;
  };
  try {
    // The file grows first, so that a full disk is met while the old content is still whole.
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
 * As `writeAtomically`, unless a new file would lose the old one's owner or hard links. The old file is then written
 * in place, and a crash meanwhile leaves the whole new content in the draft beside it.
 */
export const writeKeepingLinks = (path: string, bytes: Buffer): Promise<void> =>
  withDraft(path, bytes, async (draft, { uid, gid }, before) => {
    if (!before?.isFile() || (before.nlink === 1 && before.uid === uid && before.gid === gid))
      return rename(draft, path);
    await writeInPlace(path, bytes, before);
    await rm(draft);
  });
