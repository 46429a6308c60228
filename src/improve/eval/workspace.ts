// An attempt's workspace: what it starts with, and what cannot be seen from it.
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { type Env, withoutSecrets } from '../../core/index.js';
import { Git, gitEnv, isInside, realPathOf, removeFolder, repositoryOf } from '../../workspace/index.js';
import { layFiles } from './files.js';
import type { Case, Subject } from './types.js';

/** The real paths, less those that lie inside another. */
function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths.map((path) => realPathOf(resolve(path))));
  const isCovered = (path: string): boolean =>
    dirname(path) !== path && (all.has(dirname(path)) || isCovered(dirname(path)));
  return [...all].filter((path) => !isCovered(path));
}

/** The sources, and the git stores from which they could be had again. */
export function hiddenFor(sources: readonly string[] = []): string[] {
  const places = outermost(sources);
  return outermost([...places, ...places.flatMap((path) => repositoryOf(path)?.store ?? [])]);
}

/** The files of the commit without its history, and without the suite if that is among them. */
async function checkOut(code: NonNullable<Subject['code']>, root: string, hidden: readonly string[], env: Env) {
  const repository = realPathOf(resolve(code.repository));
  const top = repositoryOf(repository)?.top ?? repository;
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
  for (const path of hidden.filter((one) => one !== top && isInside(top, one))) {
    const copy = join(root, relative(top, path));
    if (realPathOf(dirname(copy)) === dirname(copy)) await removeFolder(copy);
  }
}

export async function layWorkspace(
  root: string,
  subject: Subject,
  { files }: Case,
  { hidden, env }: { hidden: readonly string[]; env: Env },
): Promise<void> {
  await mkdir(root, { recursive: true, mode: 0o700 });
  if (subject.code) await checkOut(subject.code, root, hidden, env);
  await layFiles(root, files);
  await layFiles(root, subject.files);
}

/** A folder that holds only the subject's files is one mount, however many they are. */
export function readOnlyOf({ files = {}, code }: Subject, one: Case): string[] {
  const topOf = (path: string) => posix.normalize(path).replace(/\/.*/s, '');
  const shared = new Set(Object.keys(one.files ?? {}).map(topOf));
  return [...new Set(Object.keys(files).map((path) => (code || shared.has(topOf(path)) ? path : topOf(path))))];
}
