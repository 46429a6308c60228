// Tells whether git brought a protected file from the user's own history, rather than from what a command wrote.
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { attempt, stateFolder } from '../../core/index.js';
import { findWorkTreeTop } from '../files/repository.js';
import { Git } from '../isolation/run-git.js';
import { type FileSnapshot, hashVersion } from './baseline.js';
import type { Protection } from './protection.js';

const refusalMarkPath = (version: string, { env }: Protection) =>
  join(stateFolder(env), 'set-aside', '.refused', version);

/**
 * Records that this version of the file was refused. The command may also have committed or stashed it, and in a later
 * turn that commit would otherwise pass for the user's.
 */
export function markRefused(path: string, saved: FileSnapshot, protection: Protection): void {
  const mark = refusalMarkPath(hashVersion(path, saved), protection);
  attempt(() => {
    mkdirSync(dirname(mark), { recursive: true, mode: 0o700 });
    writeFileSync(mark, '');
  });
}

/** Clears the refusal of these versions. If a refused version is found in place again, the user put it there. */
export function markAccepted(versions: readonly string[], protection: Protection): void {
  for (const version of versions) attempt(() => rmSync(refusalMarkPath(version, protection), { force: true }));
}

/** Whether the file is in one of `commits` or their ancestors, or came from a remote. */
export async function isFromHistory(
  path: string,
  saved: FileSnapshot,
  commits: string,
  protection: Protection,
): Promise<boolean> {
  const top = findWorkTreeTop(dirname(path));
  if (!top || saved.content === undefined || path.includes('/.git/')) return false;
  const git = new Git(top, { ...protection.env, GIT_LITERAL_PATHSPECS: '1' });
  const trusted = existsSync(refusalMarkPath(hashVersion(path, saved), protection)) ? '' : commits;
  const inert = ['--no-show-signature', '--no-ext-diff', '--no-textconv', '--no-patch'];
  const range = ['--ignore-missing', '--remotes', '--stdin', '--', relative(top, path)];
  const text = Buffer.from(saved.content, 'base64').toString('latin1');
  // Git may have converted the line ends as it checked the file out.
  for (const stored of new Set([text, text.replaceAll('\r\n', '\n')])) {
    const id = await git.run(['hash-object', '--stdin'], Buffer.from(stored, 'latin1'));
    const search = ['-1', '-m', '--full-history', '--format=%H', `--find-object=${id.toString().trim()}`];
    if (await git.attempt(['log', ...inert, ...search, ...range], trusted)) return true;
  }
  return false;
}
