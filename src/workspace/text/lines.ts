// Picks a range of lines from a text file of any size, in bounded memory.
import { startOf } from '../../core/index.js';
import type { OpenFile } from '../files/files.js';
import type { Detected } from './detect-encoding.js';
import { decode, isBinary, TextStream } from './encoding.js';

export interface LineRange {
  /** The number of the first line, counting from 1. */
  offset: number;
  limit: number;
  /** Take `limit` lines from the end instead. */
  fromEnd: boolean;
  maxChars: number;
}

export interface Excerpt {
  /** The text has LF line ends and no byte order mark. */
  text: string;
  from: number;
  to: number;
  total: number;
  /** Whether the one line that is shown was too long to show whole. */
  cutLine: boolean;
  /** The next part of a line that was cut. */
  rest: string;
  /** This is unset for a large file that is all ASCII. */
  detected?: Detected;
  bom: boolean;
}

interface Text {
  pieces(): AsyncIterable<string> | Iterable<string>;
  detected: Detected | undefined;
  bom: boolean;
}

const CHUNK_BYTES = 1024 * 1024;

/** Returns an open file's text, in pieces if the file is too large to load, or undefined if the file is binary. */
export async function openText({ bytes, handle }: OpenFile, signal: AbortSignal): Promise<Text | undefined> {
  if (bytes) {
    const file = decode(bytes);
    return (
      file && { pieces: () => [file.text], detected: { encoding: file.encoding, isGuess: file.isGuess }, bom: file.bom }
    );
  }
  const chunkAt = async (position: number) => {
    signal.throwIfAborted();
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, position);
    return buffer.subarray(0, bytesRead);
  };
  if (isBinary(await chunkAt(0))) return undefined;
  return new TextStream(async function* () {
    for (let at = 0, chunk: Buffer; (chunk = await chunkAt(at)).length; at += chunk.length) yield chunk;
  });
}

/** Calls `take` with each line, cut to just over `maxChars`, if `wants` its number. Returns the count of lines. */
async function scan(
  chunks: AsyncIterable<string> | Iterable<string>,
  maxChars: number,
  wants: (line: number) => boolean,
  take: (line: string) => void,
): Promise<number> {
  let [count, pending, open] = [0, '', false];
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) {
      const end = chunk.indexOf('\n', at) + 1;
      const wanted = wants(count + 1);
      if (wanted && pending.length <= maxChars)
        pending += chunk.slice(at, Math.min(end || chunk.length, at + maxChars + 2));
      open = end === 0;
      if (open) break;
      if (wanted) take(pending.replace(/\r\n$/, '\n'));
      [count, pending, at] = [count + 1, '', end];
    }
  }
  if (open && wants(count + 1)) take(pending);
  return count + Number(open);
}

/** Reads a range of lines. Returns undefined for a binary file. */
export async function readLineRange(
  file: OpenFile,
  range: LineRange,
  signal: AbortSignal,
): Promise<Excerpt | undefined> {
  const source = await openText(file, signal);
  if (!source) return undefined;
  const { limit, maxChars, fromEnd } = range;
  const read = (wants: (line: number) => boolean, take: (line: string) => void) =>
    scan(source.pieces(), 2 * maxChars, wants, take);
  const start = fromEnd
    ? Math.max(
        1,
        (await read(
          () => false,
          () => {},
        )) -
          limit +
          1,
      )
    : range.offset;

  const lines: string[] = [];
  let [chars, dropped, full] = [0, 0, false];
  const total = await read(
    (line) => !full && line >= start && line < start + limit,
    (line) => {
      full = !fromEnd && lines.length > 0 && chars + line.length > maxChars;
      if (full) return;
      chars += line.length;
      lines.push(line);
      for (; chars > maxChars && dropped < lines.length - 1; dropped++) {
        chars -= lines[dropped]?.length ?? 0;
        lines[dropped] = '';
      }
    },
  );
  const all = lines.join('');
  const text = startOf(all, maxChars);
  return {
    text,
    from: start + dropped,
    to: start + lines.length - 1,
    total,
    cutLine: chars > maxChars,
    rest: startOf(all.slice(text.length), maxChars),
    detected: source.detected,
    bom: source.bom,
  };
}
