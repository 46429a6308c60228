// A patch is in git's format, and is valid UTF-8 without NUL, so that it survives JSON and any database.
import { isUtf8 } from 'node:buffer';
import { LonghaulError } from '../../core/index.js';
import { nameToBytes, nameToText } from './names.js';
import type { Git } from './run-git.js';

const MAX_PATCH_MEGABYTES = 16;

export function requireBounded(patch: string | Buffer): void {
  if (Buffer.byteLength(patch) <= MAX_PATCH_MEGABYTES * 2 ** 20) return;
  throw new LonghaulError(
    'too_large',
    `The patch is larger than ${MAX_PATCH_MEGABYTES} MB. List generated files in .gitignore, or split the job.`,
  );
}

/** Returns how many bytes of new files can safely be added to `patch`. Short lines double in size in a patch. */
export const remainingBytes = (patch: string): number => (MAX_PATCH_MEGABYTES * 2 ** 20 - Buffer.byteLength(patch)) / 3;

/**
 * Splits a patch into one section for each file, or two where a file becomes a link or the reverse. The split is safe
 * because no line of content can start with `diff --git`.
 */
export const splitSections = (patch: string): string[] =>
  patch.split(/(?<=\n)(?=diff --git )/).filter((section) => section.startsWith('diff --git '));

/** Returns the patch from `tree` to the index, for the folder `within`. Text that is not UTF-8 is given as binary. */
export async function diffFrom(git: Git, tree: string, within: string): Promise<string> {
  const scope = within === '.' ? [] : [`--relative=${within}/`];
  const diff = async (...settings: string[]) => {
    const output = await git.run([...settings, 'diff-index', '--cached', '--binary', '--full-index', ...scope, tree]);
    requireBounded(output);
    return splitSections(output.toString('latin1'));
  };
  const isText = (section: string) => !section.includes('\0') && isUtf8(nameToBytes(section));
  const sections = await diff();
  const asBinary = sections.every(isText) ? [] : await diff('-c', 'diff.default.binary=true');
  const patch = nameToText(sections.map((section, at) => (isText(section) ? section : asBinary[at])).join(''));
  requireBounded(patch);
  return patch;
}
