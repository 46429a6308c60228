// Walks a folder. Each folder is read only when its turn comes, so a caller that stops early pays for no more.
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
  /** By default, what a folder holds comes straight after it. */
  shallowestFirst?: boolean;
  /** Lists the root first, if it exists, and treats it as any other entry. It may then be a file or a link. */
  includeRoot?: boolean;
  /** Takes a folder that cannot be read for an empty one, where the default is to throw. */
  ignoreErrors?: boolean;
}

/** The entries beneath `root`. Those of one folder come in order of name. */
export function* walk(root: string, options: WalkOptions): Generator<WalkEntry> {
  const { followLinks, skip, shallowestFirst, includeRoot, ignoreErrors } = options;
  const read = <T>(work: () => T) => (ignoreErrors ? attempt(work) : work());
  const statsAt = (path: string, stat = lstatSync) => read(() => stat(join(root, path), { throwIfNoEntry: false }));
  // The entry is looked at again, since a folder may have become a link while the caller was at work.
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
