// A live file's text, and a change to it that keeps the way in which it was saved.
import { readFile, realpath } from 'node:fs/promises';
import { attempt, LonghaulError, messageOf } from '../../core/index.js';
import { decode, encode } from '../../workspace/index.js';
import type { Change } from './types.js';

export interface LiveFile {
  /** Without a byte order mark, and with LF line ends. */
  text: string;
  changeTo(text: string): Change;
}

export const refusal = (reason: string): LonghaulError => new LonghaulError('invalid_candidate', reason);
export const refuse = (error: unknown): Promise<never> => Promise.reject(refusal(messageOf(error)));

/** A text as it would be read back from a file. */
export const asRead = (text: string): string =>
  text
    .replace(/^\uFEFF+/, '')
    .replace(/\r\n?/g, '\n')
    .toWellFormed();

/** One side of a change, as it is on the disk. The text has its own byte order mark. */
export const encoded = (text: string, encoding: Change['encoding']): Buffer =>
  encode({ text, encoding: encoding ?? 'utf-8', bom: false });

export async function liveFile(given: string): Promise<LiveFile> {
  const path = await realpath(given);
  const bytes = await readFile(path);
  const file = decode(bytes);
  if (!file) throw new LonghaulError('invalid_surface', `${given} is not text.`);
  // A change is stored as text, so the text must give back the very bytes.
  if (!attempt(() => encode(file).equals(bytes)))
    throw new LonghaulError('invalid_surface', `${given} has bytes that a change would damage. Save it as UTF-8.`);
  const mark = file.bom ? '\uFEFF' : '';
  const lineEnd = /\r\n?|\n/.exec(file.text)?.[0] ?? '\n';
  return {
    text: asRead(file.text),
    changeTo(text) {
      const change: Change = { path, before: mark + file.text, after: mark + text.replaceAll('\n', lineEnd) };
      if (file.encoding !== 'utf-8') change.encoding = file.encoding;
      try {
        encoded(text, change.encoding);
      } catch (error) {
        throw refusal(`${path}: ${messageOf(error)}`);
      }
      return change;
    },
  };
}
