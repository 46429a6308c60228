// A file as a stream of bytes or of clean text, gzipped or not.
import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import iconv from 'iconv-lite';
import type { Layout } from './profile.js';
import { MB, unreadable } from './table.js';

const CHUNK_BYTES = 64 * 1024;
export const MAX_ROW_CHARS = 16 * MB;

export interface Source {
  path: string;
  /** The first bytes, after any gzip. */
  head: Buffer;
  /** Gains the encoding once that shows. */
  layout: Layout;
  signal: AbortSignal | undefined;
}

async function* bytesOf({ path, layout, signal }: Omit<Source, 'head'>): AsyncGenerator<Buffer> {
  const file = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  // An error reaches the loop through the last stream.
  for await (const chunk of layout.gzip ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : file) {
    signal?.throwIfAborted();
    yield chunk as Buffer;
  }
}

/** All the bytes, or as many chunks as it takes to pass `limit`. */
export async function bytesUpTo(source: Omit<Source, 'head'>, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of bytesOf(source)) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > limit) break;
  }
  return Buffer.concat(chunks);
}

export async function openSource(path: string, signal?: AbortSignal): Promise<Source> {
  const file = await open(path);
  const { buffer: magic } = await file.read(Buffer.alloc(2), 0, 2, 0).finally(() => file.close());
  const source = { path, signal, layout: magic.toString('hex') === '1f8b' ? { gzip: true } : {} };
  return { ...source, head: (await bytesUpTo(source, 4096)).subarray(0, 4096) };
}

/** UTF-16 and UTF-32 show by their mark, and UTF-16 also by the zero half of most characters. */
function wideEncodingOf(head: Buffer): 'utf-16le' | 'utf-16be' | 'utf-32le' | 'utf-32be' | undefined {
  const mark = head.toString('hex', 0, 4);
  if (mark === 'fffe0000') return 'utf-32le';
  if (mark === '0000feff') return 'utf-32be';
  const start = head.toString('latin1', 0, 8);
  if (mark.startsWith('fffe') || /^(?:[\t-~]\0){4}/.test(start)) return 'utf-16le';
  return mark.startsWith('feff') || /^(?:\0[\t-~]){4}/.test(start) ? 'utf-16be' : undefined;
}

/** Some exports leave a stray NUL in text, so it takes more than one to make a file binary. */
export function isText({ head }: Source): boolean {
  const controls = head.filter((byte) => byte < 9 || (byte > 13 && byte < 26)).length;
  return wideEncodingOf(head) !== undefined || controls <= Math.max(1, head.length / 50);
}

async function* decoded(source: Source): AsyncGenerator<string> {
  const wide = wideEncodingOf(source.head);
  if (wide) {
    source.layout.encoding = wide;
    const decoder = iconv.getDecoder(wide);
    for await (const chunk of bytesOf(source)) yield decoder.write(chunk);
    return;
  }
  // The first byte that is not UTF-8 may come anywhere, so each chunk is judged.
  const decode = (bytes: Buffer) => {
    if (isUtf8(bytes)) return bytes.toString();
    source.layout.encoding = 'windows-1252';
    return iconv.decode(bytes, 'windows-1252');
  };
  let held: Buffer = Buffer.alloc(0);
  for await (const chunk of bytesOf(source)) {
    const bytes = held.length ? Buffer.concat([held, chunk]) : chunk;
    const lastLead = [1, 2, 3].find((back) => (bytes.at(-back) ?? 0) >= 0xc0) ?? 0;
    held = bytes.subarray(bytes.length - lastLead);
    yield decode(bytes.subarray(0, bytes.length - lastLead));
  }
  yield decode(held);
}

/** The text with no byte order mark and LF line ends, in pieces that may end anywhere. */
export async function* textOf(source: Source): AsyncGenerator<string> {
  let [isFirst, afterReturn] = [true, false];
  for await (let text of decoded(source)) {
    if (!text) continue;
    if (isFirst) text = text.replace(/^\uFEFF+/, '');
    if (afterReturn && text.startsWith('\n')) text = text.slice(1);
    [isFirst, afterReturn] = [false, text.endsWith('\r')];
    yield text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
  }
}

/** The text in pieces of whole lines, each with its line end. */
export async function* wholeLinesOf(source: Source): AsyncGenerator<string> {
  let rest = '';
  for await (const text of textOf(source)) {
    const end = text.lastIndexOf('\n') + 1;
    if (end) yield rest + text.slice(0, end);
    rest = end ? text.slice(end) : rest + text;
    if (rest.length > MAX_ROW_CHARS)
      throw unreadable(`It has a line of more than ${MAX_ROW_CHARS / MB} MB. Open it with a script.`);
  }
  // DOS ends a file with Ctrl-Z, and so does `copy a.csv+b.csv` on Windows.
  if (rest.endsWith('\x1a')) rest = rest.slice(0, -1);
  if (rest) yield `${rest}\n`;
}

/** All the text, or as many pieces as it takes to pass `limit`. */
export async function textUpTo(source: Source, limit: number): Promise<string> {
  let all = '';
  for await (const text of textOf(source)) {
    all += text;
    if (all.length > limit) break;
  }
  return all;
}
