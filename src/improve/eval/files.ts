// Reads a case's files from a folder, and writes them into a workspace.
import { isUtf8 } from 'node:buffer';
import { chmod, lstat, mkdir, readFile, realpath, stat, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { LonghaulError } from '../../core/index.js';
import { removeFolder, walk } from '../../workspace/index.js';
import type { FileContent, Files } from './types.js';

const MAX_FILES = 20_000;
const MAX_BYTES = 64 * 1024 * 1024;
const MAX_DEPTH = 64;
const IGNORED_NAMES = ['.git', '.DS_Store', '__pycache__'];

export const staysInside = (path: string): boolean =>
  !/^\/|\0|\/$|(^|\/)\.\.(\/|$)/.test(path) && posix.normalize(path) !== '.';

export function bytesOf(content: FileContent): Buffer {
  if (typeof content === 'string') return Buffer.from(content);
  return 'text' in content ? Buffer.from(content.text) : Buffer.from(content.base64, 'base64');
}

function contentOf(bytes: Buffer, executable: boolean): FileContent {
  const content = isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString('base64') };
  return executable ? { ...content, executable } : (content.text ?? content);
}

/** Links are followed, because the suite's author made them. The real path of each is added to `sources`. */
export async function readFiles(folder: string, sources: Set<string>): Promise<Files> {
  const files: [string, FileContent][] = [];
  let [entries, bytes] = [1, 0];
  sources.add(await realpath(folder));
  if (!(await stat(folder)).isDirectory()) throw new Error('it is not a folder');
  for (const { path: inner, type } of walk(folder, {
    followLinks: true,
    skip: ({ name }) => IGNORED_NAMES.includes(name),
  })) {
    const path = join(folder, inner);
    if (type.isSymbolicLink()) sources.add(await realpath(path));
    const stats = await stat(path);
    bytes += stats.isFile() ? stats.size : 0;
    if (++entries > MAX_FILES || bytes > MAX_BYTES || inner.split('/').length > MAX_DEPTH)
      throw new Error(`it holds more than ${MAX_FILES} files, 64 MB or ${MAX_DEPTH} levels`);
    if (stats.isFile()) files.push([inner, contentOf(await readFile(path), (stats.mode & 0o100) !== 0)]);
  }
  return Object.fromEntries(files);
}

async function makeFolder(path: string): Promise<void> {
  const stats = await lstat(path).catch(() => undefined);
  if (stats?.isDirectory()) return chmod(path, stats.mode | 0o700);
  await removeFolder(path);
  await mkdir(path);
}

/** Whatever is in a file's way is replaced and never followed, since an agent may have put it there. */
export async function writeFiles(root: string, files: Files = {}): Promise<void> {
  const made = new Set<string>();
  for (const [name, content] of Object.entries(files)) {
    if (!staysInside(name)) throw new LonghaulError('invalid_suite', `The path ${name} leaves the workspace.`);
    let path = root;
    for (const part of posix.normalize(name).split('/')) {
      if (!made.has(path)) await makeFolder(path);
      made.add(path);
      path = join(path, part);
    }
    // The old file is removed first, in case it is a hard link. The same call removes a folder at this path.
    await removeFolder(path);
    const mode = typeof content !== 'string' && content.executable ? 0o755 : 0o644;
    await writeFile(path, bytesOf(content), { flag: 'wx', mode });
  }
}
