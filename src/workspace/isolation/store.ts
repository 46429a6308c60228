// The user's repository is only ever read. All writing is done in stores of our own that borrow its objects.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { findWorkTreeTop } from '../files/repository.js';
import { lstatIfExists } from './names.js';
import { type EnvVars, Git } from './run-git.js';

export interface Source {
  top: string;
  git: Git;
  store: string;
  objectFormat: string;
  /**
   * The object folders. Each is listed after those that it borrows from, since git follows only five nested alternates.
   */
  objects: string[];
}

/** These attributes override every .gitattributes, so that files are stored, compared and restored byte for byte. */
const VERBATIM = '* -text -filter -ident !eol !working-tree-encoding !diff !merge\n';

const NO_SETTINGS = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_LITERAL_PATHSPECS: '1' };

/**
 * Returns an empty string unless the path is a regular file, since an agent could have put a link to a secret there.
 */
export async function readStoreFile(store: string, name: string): Promise<string> {
  const file = join(store, name);
  return (await lstatIfExists(file))?.isFile() ? readFile(file, 'utf8') : '';
}

/** Finds the repository that `root` is part of. Returns undefined if there is none, or if it ignores `root`. */
export async function findSource(root: string, env: EnvVars): Promise<Source | undefined> {
  const top = findWorkTreeTop(root);
  if (!top) return undefined;
  const git = new Git(top, { ...env, GIT_DIR: join(top, '.git') }).over(top);
  const answer = await git.attempt(['rev-parse', '--show-object-format', '--git-common-dir']);
  if (!answer) return undefined;
  if (top !== root && (await git.attempt(['check-ignore', `./${relative(top, root)}`]))) return undefined;
  const [objectFormat = 'sha1', ...path] = answer.split('\n');
  const store = resolve(top, path.join('\n'));
  const own = join(store, 'objects');
  const borrowed = (await readStoreFile(own, 'info/alternates')).match(/^[^#\n].*/gm) ?? [];
  return { top, git, store, objectFormat, objects: [...borrowed.map((folder) => resolve(own, folder)), own] };
}

export const openStore = (folder: string, env: EnvVars): Git =>
  new Git(folder, { ...env, ...NO_SETTINGS, GIT_DIR: folder });

export async function createStore(
  folder: string,
  env: EnvVars,
  { objectFormat = 'sha1', objects = [] }: Partial<Source> = {},
): Promise<Git> {
  await mkdir(join(folder, 'info'), { recursive: true });
  const git = openStore(folder, env);
  await git.run(['init', '--quiet', '--bare', '--template=', `--object-format=${objectFormat}`]);
  await writeFile(join(folder, 'info/attributes'), VERBATIM);
  await writeFile(join(folder, 'objects/info/alternates'), objects.map((path) => `${path}\n`).join(''));
  return git;
}
