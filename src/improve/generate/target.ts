// Parses the package or repository that a case is about. It must be pinned, so that it always means the same bytes.
import { basename, resolve } from 'node:path';
import { clip, LonghaulError } from '../../core/index.js';

export interface Target {
  kind: 'npm' | 'pypi' | 'git';
  /** A package's name, or a repository's address or absolute path. */
  name: string;
  /** The package's version, or the repository's commit. */
  pin: string;
  /** The name that is shown and stored. It holds no login and no local path. */
  label: string;
  /** The target's folder in the case's workspace. */
  folder: string;
}

const NPM = /^((?:@[a-z\d][\w.-]*\/)?[a-z\d][\w.-]*)@(\d+\.\d+\.\d+(?:-[\da-z.-]+)?(?:\+[\da-z.-]+)?)$/i;
const PYPI = /^([a-z\d][\w.-]*)==((?:\d+!)?\d+(?:\.\d+)*(?:(?:a|b|rc)\d+)?(?:\.post\d+)?(?:\.dev\d+)?)$/i;
const COMMIT = /^([^-\p{Cc}]\P{Cc}*)[#@]([\da-f]{40})$/iu;
const REMOTE = /^[\w+]+:\/\/|^[^/]+:/;
/** npm would treat a version with this ending as the name of a file. */
const ARCHIVE = /\.(tgz|tar|tar\.gz)$/i;
const MAX_CHARS = 1000;

function remedyFor(text: string): string {
  if (/[=<>~!]=|^[\w.-]+[<>]/.test(text)) return 'Give one exact version, as in: attrs==25.3.0';
  if (/^(@[\w.-]+\/)?[\w.-]+@[^:]*$/.test(text)) return 'Give one exact version, as in: ms@2.1.3';
  const repository = "a repository with all 40 digits of a commit (URL#COMMIT; see 'git ls-remote URL')";
  return /^[^@].*[/#:]|^[./]/.test(text)
    ? `Branches and tags move. Give ${repository}.`
    : `Give an npm version (ms@2.1.3), a PyPI version (attrs==25.3.0), or ${repository}.`;
}

export function parseTarget(given: string): Target {
  const text = given.trim().slice(0, MAX_CHARS);
  if (/^(git\+)?https?:\/\/[^/]*@/i.test(text))
    throw new LonghaulError(
      'invalid_target',
      "Leave the login out of the address, and let git's credential helper give it.",
    );
  const [, repository, commit] = COMMIT.exec(text) ?? [];
  if (repository && commit) {
    const isRemote = REMOTE.test(repository);
    const name = isRemote ? repository.replace(/^git\+/, '') : resolve(repository);
    const pin = commit.toLowerCase();
    return { kind: 'git', name, pin, label: `${isRemote ? name : basename(name)}#${pin}`, folder: 'repo' };
  }
  for (const [kind, form, folder] of [
    ['npm', NPM, 'node_modules'],
    ['pypi', PYPI, 'vendor'],
  ] as const) {
    const [label, name, pin] = form.exec(text.replace(`${kind}:`, '')) ?? [];
    if (label && name && pin && !ARCHIVE.test(pin)) return { kind, name, pin, label, folder };
  }
  throw new LonghaulError('unpinned_target', `"${clip(text, 200)}" is not pinned. ${remedyFor(text)}`);
}

/** A case's name, unless the user gives one. */
export function slugOf({ kind, name, pin }: Target): string {
  const parts = kind === 'git' ? [basename(name, '.git'), pin.slice(0, 7)] : [name, pin];
  return parts
    .join('-')
    .replace(/[^\w.-]+/g, '-')
    .replace(/^\W+/, '');
}
