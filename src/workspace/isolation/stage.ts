// Puts a folder's files in an index. `git add` will not do: it stops at nested repositories, and may run git in them.
import { LonghaulError } from '../../core/index.js';
import { filesAmong } from './names.js';
import type { Git } from './run-git.js';

export interface Scope {
  /** The folder to look in, from the top of the work tree. */
  within: string;
  /** The user's own list of files to ignore everywhere. */
  excludesFile?: string;
}

const MAX_NESTED_REPOSITORIES = 20;

export function listOthers(git: Git, { within, excludesFile }: Scope, ...flags: string[]): Promise<string[]> {
  const settings = excludesFile ? ['-c', `core.excludesFile=${excludesFile}`] : [];
  return git.records([...settings, 'ls-files', '-z', '--others', '--exclude-standard', ...flags, '--', within]);
}

/** Lists the files that are neither in the index nor ignored, including those in nested repositories. */
export async function listUntracked(git: Git, scope: Scope): Promise<string[]> {
  const placeholders: string[] = [];
  for (let depth = 0; depth <= MAX_NESTED_REPOSITORIES; depth++) {
    const names = await listOthers(git, scope);
    const nested = names.filter((name) => name.endsWith('/')).map((folder) => `${folder}.longhaul-placeholder`);
    if (nested.every((name) => placeholders.includes(name))) {
      await git.updateIndex(['--force-remove', '--stdin'], placeholders);
      return names.filter((name) => !name.endsWith('/'));
    }
    // Git looks into a nested repository like any folder once the index has an entry there.
    const empty = await git.line(['hash-object', '--stdin']);
    await git.updateIndex(
      ['--index-info'],
      nested.map((name) => `100644 ${empty}\t${name}`),
    );
    placeholders.push(...nested);
  }
  throw new LonghaulError(
    'too_large',
    `Repositories are nested more than ${MAX_NESTED_REPOSITORIES} deep. List them in .gitignore.`,
  );
}

/** Adds to the index each of `names` that is a file or a link. */
export async function stage(git: Git, names: readonly string[], what: string, maxMegabytes: number): Promise<void> {
  const files = await filesAmong(git.cwd, names);
  const megabytes = [...files.values()].reduce((sum, { size }) => sum + size, 0) / 2 ** 20;
  if (megabytes > maxMegabytes) {
    throw new LonghaulError(
      'too_large',
      `${what} hold ${Math.ceil(megabytes)} MB, and the limit is ${maxMegabytes} MB. List large files in .gitignore.`,
    );
  }
  // The names are sorted so that git appends each entry to the index, which is faster than inserting it.
  await git.updateIndex(['--add', '--remove', '--replace', '--stdin'], [...files.keys()].sort());
}
