// The one place where bytes become text, and text becomes bytes again.
import { isAscii, isUtf8 } from 'node:buffer';
import { LonghaulError } from '../../core/index.js';
import {
  type Detected,
  detect,
  encodingForLabel,
  extendSample,
  findDeclaredLabel,
  findMarkedEncoding,
  iconv,
  SAMPLE_CHARS,
  UTF_8,
} from './detect-encoding.js';

export interface TextFile extends Detected {
  /** The text has no byte order mark. A byte that is not valid in the encoding shows as U+FFFD. */
  text: string;
  bom: boolean;
}

/** Gives a file's bytes from the start, each time it is called. */
export type Chunks = () => AsyncIterable<Buffer>;

export const BOM = '\uFEFF';
const SNIFF_BYTES = 8192;
const CHUNK_BYTES = 64 * 1024;

const isWide = (encoding: string | undefined): boolean => /^utf-(16|32)/.test(encoding ?? '');

/** Whether a file that starts with these bytes is binary. */
export const isBinary = (head: Buffer, label?: string): boolean =>
  head.subarray(0, SNIFF_BYTES).includes(0) && !isWide(findMarkedEncoding(head, label));

function detectEncoding(bytes: Buffer, label: string | undefined): Detected {
  const marked = findMarkedEncoding(bytes, label);
  if (marked) return { encoding: marked, isGuess: false };
  if (isUtf8(bytes)) return UTF_8;
  let sample = '';
  for (let at = 0; at < bytes.length && sample.length <= SAMPLE_CHARS; at += CHUNK_BYTES)
    sample = extendSample(sample, bytes.subarray(at, at + CHUNK_BYTES));
  return detect(sample, bytes, label);
}

async function detectStreamEncoding(open: Chunks): Promise<Detected> {
  let [sample, head] = ['', undefined as Buffer | undefined];
  for await (const chunk of open()) {
    const marked = !head && findMarkedEncoding(chunk);
    if (marked) return { encoding: marked, isGuess: false };
    head ??= chunk;
    sample = extendSample(sample, chunk);
    if (sample.length > SAMPLE_CHARS) break;
  }
  return head ? detect(sample, head) : UTF_8;
}

function decoderFor(encoding: string): { write(bytes: Buffer): string; end(): string | undefined } {
  if (iconv().encodingExists(encoding)) return iconv().getDecoder(encoding, { stripBOM: false });
  const decoder = new TextDecoder(encoding);
  return { write: (bytes) => decoder.decode(bytes, { stream: true }), end: () => decoder.decode() };
}

/** The result keeps any byte order mark. */
export function decodeAs(bytes: Buffer, encoding: string): string {
  if (encoding === 'utf-8') return bytes.toString();
  const decoder = decoderFor(encoding);
  return decoder.write(bytes) + (decoder.end() ?? '');
}

/** Returns undefined for binary data. `label` is the encoding that a server gave for the bytes. */
export function decode(bytes: Buffer, label?: string): TextFile | undefined {
  if (isBinary(bytes, label)) return undefined;
  const detected = detectEncoding(bytes, label);
  const text = decodeAs(bytes, detected.encoding);
  const bom = text.startsWith(BOM);
  return { ...detected, text: bom ? text.slice(1) : text, bom };
}

/** The text that a clean copy of the file would hold: no byte order mark, and LF line ends. */
export const cleanText = (bytes: Buffer): string | undefined => decode(bytes)?.text.replace(/\r\n?/g, '\n');

/** Reads a text of any size in pieces, as `decode` reads it whole. */
export class TextStream {
  /** This stays unset while all that has been read is ASCII. */
  detected: Detected | undefined;
  bom = false;

  constructor(private readonly open: Chunks) {}

  /** The text from its start, with no byte order mark. */
  async *pieces(): AsyncGenerator<string> {
    let [decoder, isFirst] = [undefined as ReturnType<typeof decoderFor> | undefined, true];
    for await (const chunk of this.open()) {
      if (!decoder && (!isAscii(chunk) || (isFirst && findMarkedEncoding(chunk)))) {
        this.detected ??= await detectStreamEncoding(this.open);
        decoder = decoderFor(this.detected.encoding);
      }
      const text = decoder ? decoder.write(chunk) : chunk.toString();
      if (isFirst) this.bom = text.startsWith(BOM);
      yield isFirst && this.bom ? text.slice(1) : text;
      isFirst = false;
    }
    yield decoder?.end() ?? '';
  }
}

/** Writes a question mark for a character that the encoding lacks. `encode` refuses one instead. */
export function encodeAs(text: string, encoding: string): Buffer {
  if (encoding === 'utf-8') return Buffer.from(text);
  const refusal = `The file is in ${encoding}, which can only be read. Convert it to UTF-8.`;
  if (!iconv().encodingExists(encoding)) throw new LonghaulError('wrong_encoding', refusal);
  return iconv().encode(text, encoding, { addBOM: false });
}

export function encode({ text, encoding, bom }: Omit<TextFile, 'isGuess'>): Buffer {
  const whole = bom ? BOM + text : text;
  const bytes = encodeAs(whole, encoding);
  if (encoding.startsWith('utf-') || (decodeAs(bytes, encoding) === whole && !whole.includes('\uFFFD'))) return bytes;
  const isLacking = (char: string) => char === '\uFFFD' || decodeAs(encodeAs(char, encoding), encoding) !== char;
  const lacking = [...new Set(whole)].find(isLacking);
  throw new LonghaulError(
    'wrong_encoding',
    `The file is not UTF-8, and its encoding, ${encoding}, has no "${lacking}". Use an escape, or convert the file.`,
  );
}

/** A file that is new or all ASCII has no encoding to keep, so it is saved in the one that its new text declares. */
export function encodeAsDeclared(old: Buffer | undefined, saved: Buffer): Buffer {
  if (isAscii(saved) || (old && (!isAscii(old) || findMarkedEncoding(old)))) return saved;
  const label = findDeclaredLabel(saved) ?? '';
  const declared = encodingForLabel(label);
  if (!declared || declared.startsWith('utf-')) return saved;
  // Browsers read ISO-8859-1 and ASCII as Windows-1252, but Python and XML parsers take them at their word.
  return encode({ text: saved.toString(), encoding: iconv().encodingExists(label) ? label : declared, bom: false });
}
