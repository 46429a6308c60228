// Reads a file, gzipped or not, as a stream of bytes or of clean text.
import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { isBinary, TextStream } from '../../workspace/index.js';
import type { Layout } from './profile.js';
import { MB, unreadable } from './table.js';

const CHUNK_BYTES = 64 * 1024;
export const MAX_ROW_CHARS = 16 * MB;

export interface Source {
  path: string;
  /** The first bytes of the file, after decompression. */
  head: Buffer;
  /** The encoding is added to the layout once it has been detected. */
  layout: Layout;
  signal: AbortSignal | undefined;
  text: TextStream;
  /** Problems with the text are added here as it is read. */
  warnings: Set<string>;
}

type ByteSource = Pick<Source, 'path' | 'layout' | 'signal'>;

async function* readChunks({ path, layout, signal }: ByteSource): AsyncGenerator<Buffer> {
  const file = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  // The callback can ignore errors, because the last stream throws them into this loop.
  for await (const chunk of layout.gzip ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : file) {
    signal?.throwIfAborted();
    yield chunk as Buffer;
  }
}

/** Reads to the end of the file, or stops at the first chunk that passes `limit`. */
export async function readBytesUpTo(source: ByteSource, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of readChunks(source)) {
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
  const head = (await readBytesUpTo(source, 4096)).subarray(0, 4096);
  return { ...source, head, text: new TextStream(() => readChunks(source)), warnings: new Set() };
}

/** Some exports leave a stray NUL in text, so it takes more than one to make a file binary. */
export function isText({ head }: Source): boolean {
  const controls = head.filter((byte) => byte < 9 || (byte > 13 && byte < 26)).length;
  return (head.includes(0) && !isBinary(head)) || controls <= Math.max(1, head.length / 50);
}

async function* decoded({ text, layout, warnings }: Source): AsyncGenerator<string> {
  for await (const piece of text.pieces()) {
    const { encoding = 'utf-8', isGuess } = text.detected ?? {};
    if (encoding !== 'utf-8') layout.encoding = encoding;
    if (isGuess) warnings.add(`It is not UTF-8, and ${encoding} is a guess. If text looks wrong, save it as UTF-8.`);
    if (piece.includes('\uFFFD'))
      warnings.add(`Some characters are damaged or not valid ${encoding}, and show as \uFFFD.`);
    yield piece;
  }
}

/** Yields the text with LF line ends and no byte order mark, in pieces that may end anywhere. */
export async function* readTextPieces(source: Source): AsyncGenerator<string> {
  let [isFirst, afterReturn] = [true, false];
  for await (let text of decoded(source)) {
    if (!text) continue;
    if (isFirst) text = text.replace(/^\uFEFF+/, '');
    if (afterReturn && text.startsWith('\n')) text = text.slice(1);
    [isFirst, afterReturn] = [false, text.endsWith('\r')];
    yield text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
  }
}

/** Yields the text in pieces of whole lines. Every line has its line end. */
export async function* readWholeLines(source: Source): AsyncGenerator<string> {
  let rest = '';
  for await (const text of readTextPieces(source)) {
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

/** Reads to the end of the text, or stops at the first piece that passes `limit`. */
export async function readTextUpTo(source: Source, limit: number): Promise<string> {
  let all = '';
  for await (const text of readTextPieces(source)) {
    all += text;
    if (all.length > limit) break;
  }
  return all;
}
