// Attaches the files and folders that a prompt mentions as `@path`.
import { readdir } from 'node:fs/promises';
import { codeOf, type Env, messageOf, plural, splitLines, startOf } from '../../../core/index.js';
import {
  cleanText,
  listFiles,
  openWorkspace,
  type Workspace,
  withoutProjectSecrets,
} from '../../../workspace/index.js';
import { attachedPath, REST_IS_CUT } from './chat.prompt.js';

const MAX_FILE_CHARS = 60_000;
const MAX_MENTIONS = 20;
const MAX_FOLDER_NAMES = 200;
const MAX_KNOWN_PATHS = 50_000;

/** Opens the folder for reading attachments. Credentials stay hidden. It runs no commands, so it needs no sandbox. */
export const openChatWorkspace = (root: string, env: Env): Workspace =>
  openWorkspace({ root, sandbox: false }, { conversation: 'chat', hidden: [], env });

export async function listPaths({ files, root }: Workspace, signal: AbortSignal): Promise<string[]> {
  const paths: string[] = [];
  for await (const path of listFiles(files, root, signal)) if (paths.push(files.shown(path)) >= MAX_KNOWN_PATHS) break;
  return paths.sort();
}

export interface Mention {
  /** The line that tells the user what was attached, or why nothing was. */
  report: string;
  block?: string;
}

async function attach(path: string, { files, root }: Workspace): Promise<Mention> {
  const real = files.readable(path);
  if ((await files.stat(real)).isDirectory()) {
    const entries = await readdir(real, { withFileTypes: true });
    const names = entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : '')).sort();
    const listing = names.slice(0, MAX_FOLDER_NAMES).join('\n') + (names.length > MAX_FOLDER_NAMES ? REST_IS_CUT : '');
    return { report: `Attached the names in ${path}`, block: attachedPath(path, listing) };
  }
  const whole = await files.read(real, ({ bytes }) => bytes && cleanText(bytes));
  if (whole === undefined) return { report: `${path} is not text or is very large, so only its name is sent` };
  const text = await withoutProjectSecrets(root, real, whole);
  if (text.length <= MAX_FILE_CHARS)
    return { report: `Attached ${path} (${plural(splitLines(text).length, 'line')})`, block: attachedPath(path, text) };
  return {
    report: `Attached the first ${MAX_FILE_CHARS / 1000},000 characters of ${path}`,
    block: attachedPath(path, startOf(text, MAX_FILE_CHARS) + REST_IS_CUT),
  };
}

/** Returns undefined for a word that is no path, such as `@types/node`. A path may be followed by punctuation. */
async function resolveMention(word: string, workspace: Workspace): Promise<Mention | undefined> {
  for (const path of new Set([word, word.replace(/[.,;:!?)\]'`]{1,5}$/, '')])) {
    try {
      if (path) return await attach(path, workspace);
    } catch (error) {
      if (!['not_found', 'invalid_path'].includes(codeOf(error) ?? ''))
        return { report: `Not attached: ${messageOf(error)}` };
    }
  }
  return undefined;
}

export async function attachMentions(text: string, workspace: Workspace): Promise<Mention[]> {
  const words = new Set(
    Array.from(text.matchAll(/(?<=^|[\s(])@(?:"([^"\n]+)"|(\S+))/g), ([, quoted, bare]) => quoted ?? bare ?? ''),
  );
  const mentions = await Promise.all([...words].slice(0, MAX_MENTIONS).map((word) => resolveMention(word, workspace)));
  return mentions.filter((mention) => mention !== undefined);
}
