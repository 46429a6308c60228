// Reads the user's files as sources, and checks whether those files have changed since.
import { extname, relative, resolve } from 'node:path';
import { codeOf, LonghaulError } from '../../core/index.js';
import { cleanText, listFiles, type Workspace } from '../../workspace/index.js';
import { type Freshness, type Source, sha256 } from './source.js';

type Files = Workspace['files'];

const MAX_SOURCE_MB = 8;
export const MAX_SOURCE_BYTES = MAX_SOURCE_MB * 1024 * 1024;
const MAX_FILES = 20_000;
const SKIPPED_PATH = /(^|\/)(\.|node_modules\/)/;
/** PDF and RTF files can look like plain text, so they are recognised by their first bytes. */
const DOCUMENT = /^(%PDF-|\{\\rtf)/;

const unreadable = (why: string) => new LonghaulError('unreadable_source', why);

function readText(files: Files, realPath: string): Promise<string> {
  const shown = files.shown(realPath);
  return files.read(realPath, ({ bytes }) => {
    if (!bytes || bytes.length > MAX_SOURCE_BYTES) throw unreadable(`${shown} is over ${MAX_SOURCE_MB} MB. Split it.`);
    const text = cleanText(bytes);
    if (text !== undefined && !DOCUMENT.test(text)) return text.toWellFormed();
    throw unreadable(`${shown} is not text. Convert it to Markdown, plain text or HTML.`);
  });
}

export async function readSource(files: Files, realPath: string): Promise<Pick<Source, 'text' | 'hash'>> {
  const whole = await readText(files, realPath);
  const text = /^\.x?html?$/i.test(extname(realPath)) ? (await import('./html.js')).htmlToText(whole) : whole;
  if (!text.trim()) throw unreadable(`${files.shown(realPath)} has no text.`);
  return { text, hash: sha256(whole) };
}

/**
 * Lists the files to add. Links, hidden files and files that git ignores are skipped, since they often hold secrets.
 */
export async function listSourceFiles(files: Files, folder: string): Promise<string[]> {
  const paths: string[] = [];
  for await (const path of listFiles(files, folder, new AbortController().signal)) {
    if (!SKIPPED_PATH.test(relative(folder, path)) && paths.push(path) > MAX_FILES)
      throw new LonghaulError('too_many_files', `${folder} holds over ${MAX_FILES} files. Give smaller folders.`);
  }
  return paths.sort();
}

/** Compares a source with its file. `mayRead` is called with the file's real path. */
export async function checkFreshness(
  { name, fileHash }: Source,
  { files, top, mayRead = () => true }: { files: Files; top: string; mayRead?: (realPath: string) => boolean },
): Promise<Freshness> {
  try {
    const realPath = files.readable(resolve(top, name));
    if (!fileHash || !mayRead(realPath)) return 'unchecked';
    return sha256(await readText(files, realPath)) === fileHash ? 'fresh' : 'changed';
  } catch (error) {
    if (codeOf(error) === 'unreadable_source') return 'changed';
    return ['not_found', 'not_a_file'].includes(codeOf(error) ?? '') ? 'missing' : 'unchecked';
  }
}
