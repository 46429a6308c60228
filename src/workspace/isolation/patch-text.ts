// A patch is in git's format, and is valid UTF-8 without NUL, so that it survives JSON and any database.
import { isUtf8 } from 'node:buffer';
import { LonghaulError } from '../../core/index.js';
import { bytesOf, shown } from './names.js';
import type { Git } from './run-git.js';

const MAX_PATCH_MEGABYTES = 16;

export function requireBounded(patch: string | Buffer): void {
  if (Buffer.byteLength(patch) <= MAX_PATCH_MEGABYTES * 2 ** 20) return;
  throw new LonghaulError(
    'too_large',
    `The patch is larger than ${MAX_PATCH_MEGABYTES} MB. List generated files in .gitignore, or split the job.`,
  );
}

/** How many bytes of new files can surely be added to `patch`. A patch of short lines is twice their size. */
export const roomAfter = (patch: string): number => (MAX_PATCH_MEGABYTES * 2 ** 20 - Buffer.byteLength(patch)) / 3;

/** One for each file, or two where a file becomes a link or the reverse. No line of content can start like this. */
export const sectionsOf = (patch: string): string[] =>
  patch.split(/(?<=\n)(?=diff --git )/).filter((section) => section.startsWith('diff --git '));

/** How the index differs from `tree` in the folder `within`. Text in other encodings is given as binary. */
export async function diffFrom(git: Git, tree: string, within: string): Promise<string> {
  const scope = within === '.' ? [] : [`--relative=${within}/`];
  const diff = async (...settings: string[]) => {
    const output = await git.run([...settings, 'diff-index', '--cached', '--binary', '--full-index', ...scope, tree]);
    requireBounded(output);
    return sectionsOf(output.toString('latin1'));
  };
  const isText = (section: string) => !section.includes('\0') && isUtf8(bytesOf(section));
  const sections = await diff();
  const asBinary = sections.every(isText) ? [] : await diff('-c', 'diff.default.binary=true');
  const patch = shown(sections.map((section, at) => (isText(section) ? section : asBinary[at])).join(''));
  requireBounded(patch);
  return patch;
}
