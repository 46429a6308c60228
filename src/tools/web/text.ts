// Converts a response's bytes to text that a model can read.
import { LonghaulError } from '../../core/index.js';
import { decode } from '../../workspace/index.js';
import { readable } from './html.js';

const BINARY = /^(image\/(?!svg)|audio\/|video\/|font\/|application\/(pdf|zip|gzip))/;

export async function pageText(bytes: Buffer, contentType: string, url: URL, signal: AbortSignal): Promise<string> {
  const type = contentType.split(';', 1).join('').trim().toLowerCase();
  const label = /charset=["']?([\w-]+)/i.exec(contentType)?.[1];
  const text = BINARY.test(type) ? undefined : decode(bytes, label)?.text;
  if (text === undefined)
    throw new LonghaulError('binary', `${url.href} is not text (${type || 'no type given'}). Get it with a command.`);
  const isHtml = type ? /^(text\/html|application\/xhtml\+xml)$/.test(type) : /^\s*<(!doctype html|html)/i.test(text);
  return isHtml ? readable(text, url, signal) : text;
}
