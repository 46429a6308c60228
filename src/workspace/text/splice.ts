// Changes parts of a file's text, and keeps every byte of the rest.
import { isUtf8 } from 'node:buffer';
import { LonghaulError, splitsCharacter } from '../../core/index.js';
import { SECOND_BYTE_SIGN } from './detect-encoding.js';
import { BOM, decodeAs, encode, encodeAs, type TextFile } from './encoding.js';

/** Puts `text` in place of the old text from `start` up to `end`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** A character that would not encode back to its own bytes: an invalid byte, or a character that has two codes. */
interface Irregular {
  start: number;
  char: string;
  bytes: Buffer;
}

const STRAY = '\uFFFD';
const BEFORE_SIGN = new RegExp(String.raw`[^\0-\x7f]${SECOND_BYTE_SIGN.source}`, 'g');
const BATCH_CHARS = 64 * 1024;

/** Walks the text and its bytes together, in steps that grow for as long as the two agree. */
function* findIrregulars(bytes: Buffer, { text, encoding, bom }: TextFile): Generator<Irregular, undefined> {
  if (encoding === 'utf-8' && isUtf8(bytes)) return;
  let offset = bom ? encodeAs(BOM, encoding).length : 0;
  for (let [start, step] = [0, 1]; start < text.length; ) {
    const piece = text.slice(start, start + step + Number(splitsCharacter(text, start + step)));
    const usual = encodeAs(piece, encoding);
    const isRegular = usual.equals(bytes.subarray(offset, offset + usual.length));
    if (isRegular) {
      [start, offset, step] = [start + piece.length, offset + usual.length, Math.min(2 * step, BATCH_CHARS)];
    } else if (step > 1) {
      step = 1;
    } else {
      const own = [4, 3, 2, 1]
        .map((length) => bytes.subarray(offset, offset + length))
        .find((candidate) => decodeAs(candidate, encoding) === piece);
      if (!own) break;
      yield { start, char: piece, bytes: own };
      [start, offset] = [start + piece.length, offset + own.length];
    }
  }
  if (offset !== bytes.length)
    throw new LonghaulError(
      'wrong_encoding',
      `The file is not valid ${encoding}, and saving it would change other bytes. Convert it to UTF-8 first.`,
    );
}

/** Shrinks a splice by what the old and the new text share at either end, so that those bytes stay untouched. */
function trimUnchanged(old: string, splice: Splice): Splice {
  const { start, end, text } = splice;
  const most = Math.min(end - start, text.length);
  let [head, tail] = [0, 0];
  while (head < most && old[start + head] === text[head]) head++;
  if (head && splitsCharacter(text, head)) head--;
  while (head + tail < most && old[end - tail - 1] === text[text.length - tail - 1]) tail++;
  if (tail && splitsCharacter(text, text.length - tail)) tail--;
  return head || tail ? { start: start + head, end: end - tail, text: text.slice(head, text.length - tail) } : splice;
}

/** Finds the possible two-byte characters, such as a symbol and a backslash, whose second half the splice changes. */
function pairsBrokenBy(text: string, { start, end, text: added }: Splice): string[] {
  const lead = text[start - 1] ?? '';
  const [before, after] = [lead + text.slice(start, end + 1), lead + added + (text[end] ?? '')];
  const lost = (part: string) => before.split(part).length - after.split(part).length;
  return [...new Set(before.match(BEFORE_SIGN))].filter((pair) => lost(pair) > Math.max(0, lost(pair.charAt(0))));
}

/** A stray byte, or a byte in a guessed encoding, may form one character with the ASCII that follows it. */
function refuseSplit({ text, encoding, isGuess }: TextFile, splice: Splice): void {
  const atEnds = [splice.start, splice.end].map((at) => text.slice(Math.max(0, at - 1), at + 1));
  const pair = [...atEnds, ...pairsBrokenBy(text, splice)].find(
    (each) =>
      /^[^\0-\x7f][@-~]$/.test(each) && (each.startsWith(STRAY) || (isGuess && encodeAs(each, encoding).length === 2)),
  );
  if (pair)
    throw new LonghaulError(
      'wrong_encoding',
      `The file's encoding is unclear, and "${pair}" may be one character. Leave it whole, or convert the file to UTF-8.`,
    );
}

/** The file's bytes after the splices, which are in order and do not overlap. */
export function applySplices(bytes: Buffer, file: TextFile, splices: Iterable<Splice>): Buffer {
  const { text, encoding } = file;
  const irregulars = findIrregulars(bytes, file);
  const saved: Buffer[] = [];
  let [pending, done, next] = [file.bom ? BOM : '', 0, irregulars.next().value];
  const isUnclear = file.isGuess || next !== undefined;
  let checked: string | undefined;

  const flush = (...more: Buffer[]) => {
    saved.push(encodeAs(pending, encoding), ...more);
    pending = '';
  };
  const keepUpTo = (end: number) => {
    for (; next && next.start < end; next = irregulars.next().value) {
      pending += text.slice(done, next.start);
      flush(next.bytes);
      done = next.start + next.char.length;
    }
    pending += text.slice(done, end);
  };

  for (const wanted of splices) {
    if (isUnclear) refuseSplit(file, wanted);
    const splice = trimUnchanged(text, wanted);
    keepUpTo(splice.start);
    for (; next && next.start < splice.end; next = irregulars.next().value) {
      if (next.char === STRAY && splice.text.includes(STRAY))
        throw new LonghaulError(
          'wrong_encoding',
          `${STRAY} stands for a byte that is not valid ${encoding}, which this would destroy. Use edit_file on the text before it and after it, one at a time.`,
        );
    }
    // `encode` throws if the file's encoding lacks a character of the new text.
    if (splice.text !== checked) encode({ text: splice.text, encoding, bom: false });
    [pending, done, checked] = [pending + splice.text, splice.end, splice.text];
    if (pending.length >= BATCH_CHARS) flush();
  }
  keepUpTo(text.length);
  flush();
  return Buffer.concat(saved);
}
