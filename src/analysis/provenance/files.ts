// Hashes the files in a folder that an agent or a stranger has filled. It never follows a link or waits on a pipe.
import { createHash } from 'node:crypto';
import { type BigIntStats, constants } from 'node:fs';
import { type FileHandle, lstat, open, readdir, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { byCodeUnit, hashOf } from '../../core/index.js';
import { walk } from '../../workspace/index.js';

export interface Entry {
  sha256: string;
  bytes: number;
  /** This is false for a link, a pipe, or a file that cannot be read. */
  regular: boolean;
  /** The stamp changes with every write, even a write of the same bytes. */
  stamp: string;
}

/** The keys are paths relative to the analysis's folder. */
export type Entries = ReadonlyMap<string, Entry>;

const CHUNK_BYTES = 1024 * 1024;
const MAX_CACHED_HASHES = 50_000;
/**
 * The hash of a file changed this recently is not cached: a second change in the same clock tick would keep its stamp.
 */
const SETTLED_MS = 2000;
const IGNORED_NAMES = /^(__pycache__|\.DS_Store|Thumbs\.db|\.longhaul-.*\.tmp)$/;

/** Caches hashes by stamp, so that a large input is hashed once however many commands read it. */
const hashCache = new Map<string, string>();

const sha256 = (text: string) => hashOf(text, 64);
const stampOf = ({ dev, ino, size, mtimeNs, ctimeNs }: BigIntStats) => [dev, ino, size, mtimeNs, ctimeNs].join(':');

async function withRegular<T>(
  path: string,
  work: (file: FileHandle, bytes: number) => Promise<T>,
): Promise<T | undefined> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(
    () => undefined,
  );
  try {
    const stats = await file?.stat();
    return file && stats?.isFile() ? await work(file, stats.size) : undefined;
  } finally {
    await file?.close();
  }
}

/** Returns undefined for anything but a regular file of at most `maxBytes`. */
export const readRegular = (path: string, maxBytes: number): Promise<Buffer | undefined> =>
  withRegular(path, async (file, bytes) => (bytes <= maxBytes ? file.readFile() : undefined));

async function digest(file: FileHandle, bytes: number): Promise<string> {
  const hash = createHash('sha256');
  const buffer = Buffer.allocUnsafe(Math.min(bytes + 1, CHUNK_BYTES));
  for (;;) {
    const { bytesRead } = await file.read(buffer, 0, buffer.length);
    if (!bytesRead) return hash.digest('hex');
    hash.update(buffer.subarray(0, bytesRead));
  }
}

/** A folder is hashed by the list of names in it. */
export async function hashEntry(path: string): Promise<Entry | undefined> {
  const stats = await lstat(path, { bigint: true }).catch(() => undefined);
  if (!stats) return undefined;
  const stamp = stampOf(stats);
  const hash = stats.isFile() ? (hashCache.get(stamp) ?? (await withRegular(path, digest))) : undefined;
  if (hash) {
    if (hashCache.size >= MAX_CACHED_HASHES) hashCache.clear();
    if (Date.now() - Number(stats.ctimeMs) > SETTLED_MS) hashCache.set(stamp, hash);
    return { sha256: hash, bytes: Number(stats.size), regular: true, stamp };
  }
  const content = stats.isDirectory() ? await listNames(path) : await readlink(path).catch(() => '');
  return { sha256: sha256(JSON.stringify({ content })), bytes: 0, regular: false, stamp };
}

async function listNames(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => []);
  return names.filter((name) => !IGNORED_NAMES.test(name)).sort(byCodeUnit);
}

/** Lists the folders beneath `folder`, as paths relative to it. */
export function listFolders(folder: string): string[] {
  const found = [
    ...walk(folder, { followLinks: false, ignoreErrors: true, skip: ({ name }) => IGNORED_NAMES.test(name) }),
  ];
  return found.flatMap(({ path, type }) => (type.isDirectory() ? path : [])).sort(byCodeUnit);
}

/** Hashes everything beneath `folder` except folders, in order. `folder` and the keys are relative to `dir`. */
export async function hashFiles(dir: string, folder = '', skip: readonly string[] = []): Promise<Entries> {
  const entries = new Map<string, Entry>();
  const found = walk(join(dir, folder), {
    followLinks: false,
    includeRoot: true,
    ignoreErrors: true,
    skip: ({ name, path }) => IGNORED_NAMES.test(name) || skip.includes(join(folder, path)),
  });
  for (const { path, type } of found) {
    const entry = !type.isDirectory() && (await hashEntry(join(dir, folder, path)));
    if (entry) entries.set(path ? join(folder, path) : folder, entry);
  }
  return entries;
}
