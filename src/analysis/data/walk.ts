// Lists the files beneath a folder. By default it follows links.
import { existsSync } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { byCodeUnit, LonghaulError, wholeNumber } from '../../core/index.js';

const MAX_FILES = 10_000;
/** Matches hidden files, and the files that macOS, Windows, Office and Python leave behind. */
const IGNORED_NAMES = /^(?:\.|~\$|__MACOSX$|__pycache__$|node_modules$|Thumbs\.db$|desktop\.ini$)/;

/**
 * A folder with all the entries of one list is not data: it is a venv, conda, renv's library or an earlier analysis.
 */
const NOT_DATA = [['pyvenv.cfg'], ['conda-meta'], ['activate.R', 'library'], ['analysis.json', 'data/inputs']];

export interface FoundFile {
  /** The path is relative to the root, and has forward slashes. */
  path: string;
  bytes: number;
  modified: number;
  /** The error that kept the file from being examined. */
  error?: unknown;
}

interface WalkOptions {
  /** Folders to leave out. */
  exclude?: readonly string[];
  /** Pass false if an agent may have made the links, since they could lead anywhere. */
  followLinks?: boolean;
}

/** The result is sorted by path. Each folder is entered once, by its own name if possible, so a loop of links ends. */
export async function filesBeneath(
  root: string,
  { exclude = [], followLinks = true }: WalkOptions = {},
): Promise<FoundFile[]> {
  const found: FoundFile[] = [];
  const entered = new Set(await Promise.all(exclude.map((folder) => realpath(folder).catch(() => folder))));
  const linked = [''];
  const enter = async (folder: string) => {
    const real = await realpath(join(root, folder));
    if (entered.has(real)) return;
    entered.add(real);
    if (folder && NOT_DATA.some((marks) => marks.every((mark) => existsSync(join(real, mark))))) return;
    const entries = await readdir(real, { withFileTypes: true });
    for (const entry of entries.sort((a, b) => byCodeUnit(a.name, b.name))) {
      if (IGNORED_NAMES.test(entry.name) || (entry.isSymbolicLink() && !followLinks)) continue;
      const path = folder ? `${folder}/${entry.name}` : entry.name;
      await attempt(path, async () => {
        const stats = await stat(join(root, path));
        if (!stats.isDirectory()) found.push({ path, bytes: stats.size, modified: stats.mtimeMs });
        else if (entry.isSymbolicLink()) linked.push(path);
        else await enter(path);
      });
    }
  };
  const attempt = async (path: string, work: () => Promise<void>) => {
    await work().catch((error: unknown) => {
      if (error instanceof LonghaulError || !path) throw error;
      found.push({ path, bytes: 0, modified: 0, error });
    });
    if (found.length > MAX_FILES)
      throw new LonghaulError(
        'too_many_files',
        `${root} holds more than ${wholeNumber(MAX_FILES)} files. Give a smaller folder.`,
      );
  };
  for (const folder of linked) await attempt(folder, () => enter(folder));
  return found.sort((a, b) => byCodeUnit(a.path, b.path));
}
