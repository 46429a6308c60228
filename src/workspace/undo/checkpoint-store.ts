// What undo keeps for one folder: the contents of files under their hashes, and small JSON documents about them.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { hashOf } from '../../core/index.js';

/** Another chat in the folder may have saved a content that it has not yet listed. */
const UNLISTED_GRACE_MS = 10 * 60_000;
const IDLE_STORE_MS = 30 * 24 * 3_600_000;

const namesIn = (folder: string) => readdir(folder).catch(() => []);

async function removeIfOlder(path: string, time: number): Promise<void> {
  const stats = await stat(path).catch(() => undefined);
  if (stats && stats.mtimeMs < time) await rm(path, { recursive: true, force: true });
}

export class CheckpointStore {
  readonly folder: string;
  readonly #contents: string;

  constructor(
    private readonly stores: string,
    root: string,
  ) {
    this.folder = join(stores, hashOf(root, 16));
    this.#contents = join(this.folder, 'contents');
  }

  create(): void {
    mkdirSync(this.#contents, { recursive: true, mode: 0o700 });
  }

  /** Returns the hash under which `load` finds it. */
  save(bytes: Buffer): string {
    const hash = hashOf(bytes);
    const path = join(this.#contents, hash);
    if (statSync(path, { throwIfNoEntry: false })?.size === bytes.length) utimesSync(path, new Date(), new Date());
    else writeFileSync(path, bytes);
    return hash;
  }

  /** Contents are not flushed when saved, so one that a crash damaged is found here, and counts as missing. */
  async load(hash: string): Promise<Buffer | undefined> {
    const bytes = await readFile(join(this.#contents, hash)).catch(() => undefined);
    return bytes && hashOf(bytes) === hash ? bytes : undefined;
  }

  /** Undefined if the document is missing or damaged. */
  read<T>(name: string): T | undefined {
    try {
      return JSON.parse(readFileSync(join(this.folder, `${name}.json`), 'utf8')) as T;
    } catch {
      return undefined;
    }
  }

  write(name: string, value: unknown): void {
    const draft = join(this.#contents, `draft-${randomUUID()}`);
    writeFileSync(draft, JSON.stringify(value));
    renameSync(draft, join(this.folder, `${name}.json`));
  }

  remove(name: string): Promise<void> {
    return rm(join(this.folder, `${name}.json`), { force: true });
  }

  /** The documents whose names start with `prefix`, in order. */
  async names(prefix: string): Promise<string[]> {
    const names = (await namesIn(this.folder)).filter((name) => name.startsWith(prefix) && name.endsWith('.json'));
    return names.map((name) => name.slice(0, -'.json'.length)).sort();
  }

  /** Deletes the contents that are not `wanted`, and the stores of folders that have long gone unused. */
  async sweep(wanted: ReadonlySet<string>, now: number): Promise<void> {
    for (const hash of await namesIn(this.#contents))
      if (!wanted.has(hash)) await removeIfOlder(join(this.#contents, hash), now - UNLISTED_GRACE_MS);
    for (const name of await namesIn(this.stores)) {
      const other = join(this.stores, name);
      if (other !== this.folder && existsSync(join(other, 'contents'))) await removeIfOlder(other, now - IDLE_STORE_MS);
    }
  }
}
