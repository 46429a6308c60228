// Reads a skill from disk. This runs outside the sandbox, so no path may lead out of the skill's own folder.
import { constants } from 'node:fs';
import { open, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { codeOf, LonghaulError, messageOf } from '../../core/index.js';
import { cleanText, walk } from '../../workspace/index.js';
import { parseSkill, type SkillText } from './front-matter.js';

/** A skill as a profile holds it: `content` is its SKILL.md, and `files` the rest of its folder by relative path. */
export interface Skill {
  name: string;
  content: string;
  files?: Record<string, string>;
}

export const SKILL_FILE = 'SKILL.md';
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_SNAPSHOT_CHARS = 4 * 1024 * 1024;
const MAX_ENTRIES = 1000;

const isSkipped = (name: string) => name.startsWith('.') || ['node_modules', '__pycache__'].includes(name);

/** Reads a text file. Returns undefined if it is not a regular file, is not text, or is too large. */
export async function readTextFile(realPath: string): Promise<string | undefined> {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const handle = await open(realPath, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    const stats = await handle.stat();
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? cleanText(await handle.readFile()) : undefined;
  } finally {
    await handle.close();
  }
}

/**
 * Resolves `path` to a real path, or to undefined if it is not among the skill's files. `folder` must be a real path.
 */
export async function resolveInside(folder: string, path: string): Promise<string | undefined> {
  const real = await realpath(resolve(folder, path)).catch(() => undefined);
  return real && !relative(folder, real).split(sep).some(isSkipped) ? real : undefined;
}

/** The relative paths of the files beside SKILL.md, the shallowest first. `whole` is false if there are too many. */
export async function listSkillFiles(folder: string): Promise<{ paths: string[]; whole: boolean }> {
  const paths: string[] = [];
  let folders = 1;
  const found = walk(folder, {
    followLinks: false,
    shallowestFirst: true,
    skip: ({ name, path }) => isSkipped(name) || path === SKILL_FILE,
  });
  for (const { path, type } of found) {
    if (paths.length + folders > MAX_ENTRIES) return { paths, whole: false };
    if (type.isDirectory()) folders++;
    else if (type.isFile() || (await resolveInside(folder, path))) paths.push(path);
  }
  return { paths, whole: true };
}

/**
 * Reads and parses a skill's file. `folder` is the skill's real folder, and is undefined if the file is not named
 * SKILL.md.
 */
export async function openSkill(file: string): Promise<SkillText & { content: string; folder?: string }> {
  const real = await realpath(file);
  const isLone = basename(file) !== SKILL_FILE;
  if (basename(real) !== basename(file) && !(await resolveInside(await realpath(dirname(file)), real)))
    throw new LonghaulError('invalid_skill', `${file} is a link to a file of another name. Link the skill's folder.`);
  return { ...(await parseSkillFile(file, await readTextFile(real))), folder: isLone ? undefined : dirname(real) };
}

/** The name that the skill in `file` would have if that file held `text`. */
export async function parseSkillName(file: string, text: string): Promise<string> {
  const bytes = Buffer.from(text);
  return (await parseSkillFile(file, bytes.length <= MAX_FILE_BYTES ? cleanText(bytes) : undefined)).name;
}

async function parseSkillFile(file: string, content: string | undefined): Promise<SkillText & { content: string }> {
  if (content === undefined) throw new LonghaulError('invalid_skill', `${file} must be text, of at most 1 MB.`);
  const name = basename(file) === SKILL_FILE ? basename(dirname(file)) : basename(file).replace(/\.[^.]+$/, '');
  return { ...(await parseSkill(content, file, name)), content };
}

async function readSkillFiles(folder: string): Promise<Record<string, string>> {
  const tooLarge = () =>
    new LonghaulError(
      'invalid_skill',
      `${folder} has over ${MAX_ENTRIES} files or 4 MB of text, too much for a profile. Put it in a skills folder.`,
    );
  const { paths, whole } = await listSkillFiles(folder);
  if (!whole) throw tooLarge();
  const files: [string, string][] = [];
  let chars = 0;
  for (const path of paths) {
    const real = await resolveInside(folder, path);
    const text = real && (await readTextFile(real));
    if (text === undefined) continue;
    if ((chars += text.length) > MAX_SNAPSHOT_CHARS) throw tooLarge();
    files.push([path, text]);
  }
  return Object.fromEntries(files);
}

export function asSkillError(error: unknown, path: string): LonghaulError {
  if (error instanceof LonghaulError) return error;
  const why = codeOf(error) === 'ENOENT' ? `there is no such file, or no ${SKILL_FILE} in it.` : messageOf(error);
  return new LonghaulError('invalid_skill', `Cannot read the skill ${path}: ${why}`, { cause: error });
}

/** Reads a skill's text files as plain data. The result does not depend on their encoding or line ends. */
export async function readSkill(folderOrFile: string): Promise<Skill> {
  try {
    const path = resolve(folderOrFile);
    const { name, content, folder } = await openSkill((await stat(path)).isDirectory() ? join(path, SKILL_FILE) : path);
    const files = folder ? await readSkillFiles(folder) : {};
    return Object.keys(files).length ? { name, content, files } : { name, content };
  } catch (error) {
    throw asSkillError(error, folderOrFile);
  }
}
