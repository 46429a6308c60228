// Reads and writes files for the tools, within what the policy allows.
import { accessSync, constants, existsSync, fstatSync, lstatSync, readlinkSync, type Stats } from 'node:fs';
import { type FileHandle, mkdir, open, stat } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { codeOf, hashOf, LonghaulError } from '../../core/index.js';
import type { Protection } from '../guard/protection.js';
import { writeAtomically, writeKeepingLinks } from './atomic-write.js';
import type { PathPatterns } from './path-patterns.js';
import { isInside, realPathOf } from './paths.js';
import { accessOf, isVisible, type Policy, tempPathOf } from './policy.js';

/** A larger file is read in pieces, and cannot be edited. */
export const MAX_LOADED_BYTES = 32 * 1024 * 1024;

/** pnpm and uv install a package as hard links into a store that all projects share, which must not change. */
const INSTALLED = /(^|\/)(node_modules|site-packages)\//;

const HAS_PROC = existsSync('/proc/self/fd');

export interface OpenFile {
  handle: FileHandle;
  stats: Stats;
  /** The content, unless the file is too large to load. */
  bytes?: Buffer;
  /** This changes whenever the content does. */
  version: string;
}

/**
 * Checks that the open file is still at `expected`, and returns a path to it that cannot be redirected. A background
 * command could swap a folder for a link between the check of a path and its use. Only Linux can prevent that.
 */
function pinPath(handle: FileHandle, expected: string): string {
  const link = `/proc/self/fd/${handle.fd}`;
  if (!HAS_PROC) return expected;
  const actual = readlinkSync(link);
  if (actual === expected || actual === `${expected} (deleted)`) return link;
  throw new LonghaulError('path_changed', `${expected} was moved while it was being opened. Try again.`);
}

async function withFolder<T>(folder: string, work: (pinned: string) => Promise<T>): Promise<T> {
  const openFolder = () => open(folder, constants.O_RDONLY | constants.O_DIRECTORY);
  const handle = await openFolder().catch(async (error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    await withFolder(dirname(folder), (parent) => mkdir(join(parent, basename(folder)), { recursive: true }));
    return openFolder();
  });
  try {
    return await work(pinPath(handle, folder));
  } finally {
    await handle.close();
  }
}

export class Files {
  constructor(
    readonly root: string,
    private readonly policy: Policy,
    private readonly temp: string,
    readonly patterns: PathPatterns,
    /** Patterns of the paths that the profile's permissions keep from every tool. */
    private readonly denied: readonly string[],
    private readonly protection: Protection,
  ) {}

  /** The absolute path that a command would mean by `path`. */
  absolute(path: string): string {
    return this.patterns.absolute(path);
  }

  /** Returns the path in the form that the model should write. */
  shown(realPath: string): string {
    const { temp } = this;
    if (isInside(temp, realPath)) return join(tempPathOf(this.policy) ?? temp, relative(temp, realPath));
    return isInside(this.root, realPath) ? relative(this.root, realPath) || '.' : realPath;
  }

  isVisible(realPath: string): boolean {
    return (isVisible(this.policy, realPath) || isInside(this.temp, realPath)) && !this.#isDenied(realPath);
  }

  #isDenied(path: string): boolean {
    return this.denied.some((pattern) => this.patterns.mayMatch(pattern, path));
  }

  #resolveUnlessDenied(path: string): string {
    const forms = this.patterns.formsOf(path);
    if (forms.some((form) => this.#isDenied(form)))
      throw new LonghaulError('hidden', `${path} is hidden, because the permissions deny reading it.`);
    return forms.at(-1) ?? path;
  }

  /** Returns the real path to read for `path`, or throws if it is hidden. */
  readable(path: string): string {
    let real = this.#resolveUnlessDenied(path);
    const temp = this.policy.findLast((rule) => rule.access === 'temp' && isInside(rule.path, real));
    if (temp && !this.isVisible(real) && accessOf(this.policy, real) === 'temp')
      real = realPathOf(join(this.temp, relative(temp.path, real)));
    if (this.isVisible(real)) return real;
    throw new LonghaulError('hidden', `${path} is hidden from agents, as credentials and Longhaul's own records are.`);
  }

  /** Returns the real path to write for `path`, or throws if it may not be changed. */
  writable(path: string): string {
    const real = this.#resolveUnlessDenied(path);
    if (!isInside(this.root, real)) {
      throw new LonghaulError(
        'out_of_prefix',
        `${path} leads outside the working directory. Write inside ${this.root}.`,
      );
    }
    if (accessOf(this.policy, real) === 'write' && !this.protection.covers(real)) return real;
    throw new LonghaulError('read_only', `${path} is protected. Ask the user to change it.`);
  }

  async stat(realPath: string): Promise<Stats> {
    return stat(realPath).catch((error: unknown) => this.#throwExplained(error, realPath));
  }

  /** Opens a regular file for the duration of `work`. */
  async read<T>(realPath: string, work: (file: OpenFile) => T | Promise<T>): Promise<T> {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const handle = await open(realPath, constants.O_RDONLY | constants.O_NONBLOCK).catch((error: unknown) =>
      this.#throwExplained(error, realPath),
    );
    try {
      pinPath(handle, realPath);
      const stats = fstatSync(handle.fd);
      if (!stats.isFile()) {
        throw new LonghaulError(
          'not_a_file',
          `${this.shown(realPath)} is ${stats.isDirectory() ? 'a folder' : 'not a regular file'}.`,
        );
      }
      const bytes = stats.size <= MAX_LOADED_BYTES ? await handle.readFile() : undefined;
      return await work({
        handle,
        stats,
        bytes,
        version: bytes ? contentVersion(bytes) : `${stats.size}@${stats.mtimeMs}`,
      });
    } finally {
      await handle.close();
    }
  }

  /** Creates parent folders, and keeps the file's mode and owner. Returns the new version. */
  async write(realPath: string, bytes: Buffer): Promise<string> {
    const write = INSTALLED.test(relative(this.root, realPath)) ? writeAtomically : writeKeepingLinks;
    await withFolder(dirname(realPath), (folder) => {
      const path = join(folder, basename(realPath));
      // A rename needs no write permission on the file, and root always has it, so the mode is checked here.
      const stats = lstatSync(path, { throwIfNoEntry: false });
      if (stats && !(stats.mode & constants.S_IWUSR))
        throw new LonghaulError('read_only', `${this.shown(realPath)} is marked read-only. Ask the user to change it.`);
      if (stats) accessSync(path, constants.W_OK);
      return write(path, bytes);
    }).catch((error: unknown) => this.#throwExplained(error, realPath));
    return contentVersion(bytes);
  }

  #throwExplained(error: unknown, realPath: string): never {
    const known = PROBLEMS[codeOf(error) ?? ''];
    if (!known) throw error;
    const temp = isInside(this.temp, realPath) && known[0] === 'not_found' && tempPathOf(this.policy);
    const hint = temp
      ? ` ${temp} is private to this conversation: the user's own is visible only if they add it as a read-only folder.`
      : '';
    throw new LonghaulError(known[0], `${this.shown(realPath)} ${known[1]}.${hint}`);
  }
}

const contentVersion = (bytes: Buffer) => hashOf(bytes, 16);

const PROBLEMS: Record<string, [code: string, problem: string]> = {
  ENOENT: ['not_found', 'does not exist'],
  ENOTDIR: ['not_found', 'has a file where a folder should be'],
  EISDIR: ['not_a_file', 'is a folder'],
  EACCES: ['no_permission', 'is not accessible to this user'],
  EROFS: ['read_only', 'is on a read-only file system'],
  ENOSPC: ['disk_full', 'was left as it was, because the disk is full'],
  ENAMETOOLONG: ['invalid_path', 'is too long a name'],
};
