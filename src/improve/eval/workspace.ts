// An attempt's workspace: what it starts with, and what cannot be seen from it.
import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { type Env, withoutSecrets } from '../../core/index.js';
import { baseAbove } from '../../knowledge/base/index.js';
import {
  DEPENDENCY_FOLDERS,
  Git,
  gitEnv,
  isInside,
  lendDependencies,
  realPathOf,
  removeFolder,
  repositoryOf,
} from '../../workspace/index.js';
import { layFiles } from './files.js';
import type { Case, Subject } from './types.js';

/** The sources, and the git stores and knowledge bases from which they could be had again. Each is a mount, so none is named needlessly. */
export function hiddenFor(sources: readonly string[] = []): string[] {
  const all = new Set(sources.map((path) => realPathOf(resolve(path))));
  // A checkout of a whole repository is not withheld, so what must be taken out of it stays on the list.
  const covers = (path: string) => all.has(path) && !existsSync(join(path, '.git'));
  const isCovered = (path: string): boolean =>
    dirname(path) !== path && (covers(dirname(path)) || isCovered(dirname(path)));
  const places = [...all].filter((path) => !isCovered(path));
  const stores = places.flatMap((path) => repositoryOf(path)?.store ?? []);
  const tops = [realPathOf(resolve('.')), ...places].flatMap((path) => baseAbove(path) ?? []);
  return [...new Set([...places, ...stores, ...tops.map((top) => join(top, '.longhaul/knowledge'))])];
}

type Code = NonNullable<Subject['code']>;

interface Surroundings {
  hidden: readonly string[];
  env: Env;
}

function topOf({ repository }: Code): string {
  const real = realPathOf(resolve(repository));
  return repositoryOf(real)?.top ?? real;
}

/** The repository's installed packages, which its checkouts link to. */
export const dependenciesOf = ({ code }: Subject): string[] =>
  code ? DEPENDENCY_FOLDERS.map((name) => join(topOf(code), name)).filter(existsSync) : [];

/** The files of the commit without its history, and without the suite if that is among them. */
async function checkOut(code: Code, root: string, { hidden, env }: Surroundings): Promise<void> {
  const top = topOf(code);
  const git = new Git(top, gitEnv(withoutSecrets(env), [root]));
  const index = `${root}.index`;
  try {
    await git.with({ GIT_INDEX_FILE: index }).run(['read-tree', code.commit]);
    await git.with({ GIT_INDEX_FILE: index }).run(['checkout-index', '--all', `--prefix=${root}/`]);
  } finally {
    await rm(index, { force: true });
  }
  const apart = git.with({ GIT_CEILING_DIRECTORIES: dirname(root) }, root);
  if (code.patch) await apart.run(['apply', '--whitespace=nowarn'], code.patch);
  for (const path of hidden.filter((each) => each !== top && isInside(top, each))) {
    const copy = join(root, relative(top, path));
    if (realPathOf(dirname(copy)) === dirname(copy)) await removeFolder(copy);
  }
  await lendDependencies(top, root, DEPENDENCY_FOLDERS);
}

export async function layWorkspace(
  root: string,
  subject: Subject,
  { files }: Case,
  around: Surroundings,
): Promise<void> {
  await mkdir(root, { recursive: true, mode: 0o700 });
  if (subject.code) await checkOut(subject.code, root, around);
  await layFiles(root, files);
  await layFiles(root, subject.files);
}

/** A folder that holds only the subject's files is one mount, however many they are. */
export function readOnlyOf({ files = {}, code }: Subject, one: Case): string[] {
  const headOf = (path: string) => posix.normalize(path).replace(/\/.*/s, '');
  const shared = new Set(Object.keys(one.files ?? {}).map(headOf));
  return [...new Set(Object.keys(files).map((path) => (code || shared.has(headOf(path)) ? path : headOf(path))))];
}
