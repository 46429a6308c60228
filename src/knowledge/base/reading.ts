// From a user's files to sources, and whether those files still say the same.
import { extname, relative, resolve } from 'node:path';
import { codeOf, LonghaulError } from '../../core/index.js';
import { cleanText, listFiles, type Workspace } from '../../workspace/index.js';
import { type Freshness, type Source, sha256 } from './source.js';

type Files = Workspace['files'];

const MAX_SOURCE_MB = 8;
export const MAX_SOURCE_BYTES = MAX_SOURCE_MB * 1024 * 1024;
const MAX_FILES = 20_000;
const LITTER = /(^|\/)(\.|node_modules\/)/;
/** These can pass for text. */
const DOCUMENT = /^(%PDF-|\{\\rtf)/;

const unreadable = (why: string) => new LonghaulError('unreadable_source', why);

function cleanTextAt(files: Files, realPath: string): Promise<string> {
  const shown = files.shown(realPath);
  return files.read(realPath, ({ bytes }) => {
    if (!bytes || bytes.length > MAX_SOURCE_BYTES) throw unreadable(`${shown} is over ${MAX_SOURCE_MB} MB. Split it.`);
    const text = cleanText(bytes);
    if (text !== undefined && !DOCUMENT.test(text)) return text.toWellFormed();
    throw unreadable(`${shown} is not text. Convert it to Markdown, plain text or HTML.`);
  });
}

export async function readSource(files: Files, realPath: string): Promise<Pick<Source, 'text' | 'hash'>> {
  const whole = await cleanTextAt(files, realPath);
  const text = /^\.x?html?$/i.test(extname(realPath)) ? (await import('./html.js')).textOfHtml(whole) : whole;
  if (!text.trim()) throw unreadable(`${files.shown(realPath)} has no text.`);
  return { text, hash: sha256(whole) };
}

/** All but links, hidden files and what git ignores, which is where a project keeps its secrets. */
export async function sourcesBeneath(files: Files, folder: string): Promise<string[]> {
  const paths: string[] = [];
  for await (const path of listFiles(files, folder, new AbortController().signal)) {
    if (!LITTER.test(relative(folder, path)) && paths.push(path) > MAX_FILES)
      throw new LonghaulError('too_many_files', `${folder} holds over ${MAX_FILES} files. Give smaller folders.`);
  }
  return paths.sort();
}

/** `mayRead` gets the real path. */
export async function freshnessOf(
  { name, fileHash }: Source,
  { files, top, mayRead = () => true }: { files: Files; top: string; mayRead?: (realPath: string) => boolean },
): Promise<Freshness> {
  try {
    const realPath = files.readable(resolve(top, name));
    if (!fileHash || !mayRead(realPath)) return 'unchecked';
    return sha256(await cleanTextAt(files, realPath)) === fileHash ? 'fresh' : 'changed';
  } catch (error) {
    if (codeOf(error) === 'unreadable_source') return 'changed';
    return ['not_found', 'not_a_file'].includes(codeOf(error) ?? '') ? 'missing' : 'unchecked';
  }
}
