// What undo keeps for one folder: the contents of files under their hashes, and JSON documents about them.
import { createHash, randomUUID } from 'node:crypto';
import {
  chmodSync,
  constants,
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statfsSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { copyFile, link, open, readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { attempt, hashOf, refuseNewer } from '../../core/index.js';
import { writeAtomically } from '../files/atomic-write.js';
import { MB } from './items.js';

/** The first format had no version number. The second adds git stores, and uses absolute paths. */
const FORMAT = 2;
const IDLE_MS = 30 * 24 * 3_600_000;
const HASH_LENGTH = 32;
export const MAX_READ_WHOLE_BYTES = 8 * MB;
const OWNER_ONLY = { folder: 0o700, file: 0o600 };

const listNames = (folder: string) => readdir(folder).catch(() => []);

async function removeIfOlder(path: string, time: number, by: 'mtimeMs' | 'ctimeMs' = 'mtimeMs'): Promise<void> {
  const stats = await stat(path).catch(() => undefined);
  if (stats && stats[by] < time) await rm(path, { recursive: true, force: true });
}

/** Returns the same hash as `save` does, for a file of any size. */
export async function hashOfFile(path: string): Promise<string> {
  if (statSync(path).size <= MAX_READ_WHOLE_BYTES) return hashOf(readFileSync(path), HASH_LENGTH);
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: MB })) hash.update(chunk as Buffer);
  return hash.digest('hex').slice(0, HASH_LENGTH);
}

/** Shares the blocks where the file system can, which makes the copy free. */
export const cloneFile = (from: string, to: string): Promise<void> => copyFile(from, to, constants.COPYFILE_FICLONE);

export async function flushFile(path: string): Promise<void> {
  const file = await open(path);
  await file.datasync().finally(() => file.close());
}

export class CheckpointStore {
  readonly folder: string;
  /** Holds a folder for each undo, with what it replaced and what it could not put back. */
  readonly rescue: string;
  readonly #contents: string;

  constructor(
    private readonly stores: string,
    private readonly root: string,
  ) {
    this.folder = join(stores, hashOf(root, 16));
    this.rescue = join(this.folder, 'undone');
    this.#contents = join(this.folder, 'contents');
  }

  requireReadable(): void {
    refuseNewer(this.read('format'), FORMAT, `The undo store of ${this.root}`);
  }

  /** The store holds copies of files such as .env, so other users cannot read it. */
  async create(): Promise<void> {
    this.requireReadable();
    mkdirSync(this.#contents, { recursive: true, mode: OWNER_ONLY.folder });
    chmodSync(this.folder, OWNER_ONLY.folder);
    if (!this.read('format')) await this.write('format', { format: FORMAT });
  }

  get freeBytes(): number {
    const { bavail, bsize } = statfsSync(this.folder);
    return bavail * bsize;
  }

  pathOf(hash: string): string {
    return join(this.#contents, hash);
  }

  async hashes(): Promise<Set<string>> {
    return new Set(await readdir(this.#contents));
  }

  /** Returns a new temporary path. If a crash leaves something there, `sweep` removes it. */
  draft(): string {
    return this.pathOf(`draft-${randomUUID()}`);
  }

  /** Saves the content, and returns the hash under which `load` finds it. */
  save(bytes: Buffer): string {
    const hash = hashOf(bytes, HASH_LENGTH);
    const path = this.pathOf(hash);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.size === bytes.length && stats.nlink === 1) utimesSync(path, new Date(), new Date());
    else {
      // What is there may be a hard link to a file of the user's, which must not be written or touched.
      if (stats) rmSync(path, { force: true });
      writeFileSync(path, bytes, { mode: OWNER_ONLY.file });
    }
    return hash;
  }

  /** Saves a file of any size. With `link` the copy takes no room, but is lost if the file is overwritten in place. */
  async saveFile(path: string, how: 'copy' | 'link'): Promise<string> {
    const draft = this.draft();
    try {
      if (how === 'copy') await cloneFile(path, draft);
      else await copyFile(path, draft, constants.COPYFILE_FICLONE_FORCE).catch(() => link(path, draft));
      const hash = await hashOfFile(draft);
      await rename(draft, this.pathOf(hash));
      return hash;
    } finally {
      await rm(draft, { force: true });
    }
  }

  /** A content that was damaged counts as missing. */
  async load(hash: string): Promise<Buffer | undefined> {
    const bytes = await readFile(this.pathOf(hash)).catch(() => undefined);
    return bytes && hashOf(bytes, HASH_LENGTH) === hash ? bytes : undefined;
  }

  #documentPath(name: string): string {
    return join(this.folder, `${name}.json`);
  }

  /** Returns undefined if the document is missing or damaged. */
  read<T>(name: string): T | undefined {
    return attempt(() => JSON.parse(readFileSync(this.#documentPath(name), 'utf8')) as T);
  }

  write(name: string, value: unknown): Promise<void> {
    return writeAtomically(this.#documentPath(name), JSON.stringify(value));
  }

  rename(from: string, to: string): Promise<void> {
    return rename(this.#documentPath(from), this.#documentPath(to));
  }

  remove(name: string): Promise<void> {
    return rm(this.#documentPath(name), { force: true });
  }

  touch(name: string): void {
    attempt(() => utimesSync(this.#documentPath(name), new Date(), new Date()));
  }

  /** When the document was last written or touched, or 0 if it is missing. */
  touchedAt(name: string): number {
    return statSync(this.#documentPath(name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  }

  /** The documents whose names start with `prefix`, in order. */
  async names(prefix: string): Promise<string[]> {
    const names = (await listNames(this.folder)).filter((name) => name.startsWith(prefix) && name.endsWith('.json'));
    return names.map((name) => name.slice(0, -'.json'.length)).sort();
  }

  get hasRescues(): boolean {
    return Boolean(attempt(() => readdirSync(this.rescue).length));
  }

  async removeRescues(prefix: string): Promise<void> {
    for (const name of await listNames(this.rescue))
      if (name.startsWith(prefix)) await rm(join(this.rescue, name), { recursive: true, force: true });
  }

  /** Deletes the contents that are not `wanted` and were saved before `savedBefore`, and whatever has long gone unused. */
  async sweep(wanted: ReadonlySet<string>, savedBefore: number): Promise<void> {
    for (const hash of await listNames(this.#contents))
      if (!wanted.has(hash)) await removeIfOlder(this.pathOf(hash), savedBefore, 'ctimeMs');
    for (const name of await listNames(this.folder))
      if (name.endsWith('.tmp')) await removeIfOlder(join(this.folder, name), savedBefore);
    for (const name of await listNames(this.rescue))
      await removeIfOlder(join(this.rescue, name), savedBefore - IDLE_MS);
    for (const name of await listNames(this.stores)) {
      const other = join(this.stores, name);
      if (other !== this.folder && existsSync(join(other, 'contents')))
        await removeIfOlder(other, savedBefore - IDLE_MS);
    }
  }
}
