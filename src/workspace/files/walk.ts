// Walks a folder lazily, so a caller that stops early does not pay for reading the rest.
import { type Dirent, lstatSync, readdirSync, statSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { attempt, byCodeUnit } from '../../core/index.js';

interface WalkEntry {
  name: string;
  /** The path from the root, which is empty for the root itself. */
  path: string;
  /** The type of the entry itself, and not of a link's target. */
  type: Pick<Dirent, 'isFile' | 'isDirectory' | 'isSymbolicLink'>;
}

interface WalkOptions {
  /** A link is always listed. A caller that follows links must set a limit, since they can form a loop. */
  followLinks: boolean;
  /** An entry that is skipped is neither listed nor entered. */
  skip?: (entry: WalkEntry) => boolean;
  /** Walks breadth first. By default, a folder's contents come straight after the folder. */
  shallowestFirst?: boolean;
  /** Lists the root first, if it exists, and treats it as any other entry. It may then be a file or a link. */
  includeRoot?: boolean;
  /** Treats a folder that cannot be read as empty, instead of throwing. */
  ignoreErrors?: boolean;
}

/** Yields the entries beneath `root`. The entries of each folder come in order of name. */
export function* walk(root: string, options: WalkOptions): Generator<WalkEntry> {
  const { followLinks, skip, shallowestFirst, includeRoot, ignoreErrors } = options;
  const read = <T>(work: () => T) => (ignoreErrors ? attempt(work) : work());
  const statsAt = (path: string, stat = lstatSync) => read(() => stat(join(root, path), { throwIfNoEntry: false }));
  // The type is checked again, because a folder may have become a link while the caller handled the entry.
  const isEntered = ({ path, type }: WalkEntry) =>
    !type.isFile() && statsAt(path, followLinks ? statSync : lstatSync)?.isDirectory();

  function* beneath(top: string): Generator<WalkEntry> {
    const folders = [top];
    for (const folder of folders) {
      const found = read(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? [];
      for (const type of found.sort((a, b) => byCodeUnit(a.name, b.name))) {
        const entry = { name: type.name, path: posix.join(folder, type.name), type };
        if (skip?.(entry)) continue;
        yield entry;
        if (!isEntered(entry)) continue;
        if (shallowestFirst) folders.push(entry.path);
        else yield* beneath(entry.path);
      }
    }
  }

  if (includeRoot) {
    const type = statsAt('');
    if (!type) return;
    const entry = { name: basename(root), path: '', type };
    yield entry;
    if (!isEntered(entry)) return;
  }
  yield* beneath('');
}
