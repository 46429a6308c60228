// Detects the encoding of a text. Only encoding.ts calls the detector, so every reader gets the same answer.
import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import { attempt, splitLines } from '../../core/index.js';

export interface Detected {
  encoding: string;
  /** The bytes say too little to be sure of the encoding. */
  isGuess: boolean;
}

export const UTF_8: Detected = { encoding: 'utf-8', isGuess: false };
export const SAMPLE_CHARS = 32 * 1024;
/** The detector is slow, and a longer text would not make it more accurate. */
const JUDGED_CHARS = 4096;

// The detector's confidence is about 0.01 for a word, and 0.1 for a few sentences.
const MAX_HEAD_START = 0.03;
const MIN_CONFIDENCE = 0.0015;
const CLEAR_LEAD = 1.15;
/** Matches spaces, no-break spaces, lone symbols, and units such as °C and µg. They say nothing about the language. */
const NO_WORD =
  /(?:[ \t]|(?<![\x80-\xff])(?:\xa0+|[\xb0\xb5](?=[A-Za-z]\b))|(?<![A-Za-z\x80-\xff])[\x80-\xbf\xd7](?![@-\xff]))+/g;
/** The detector recognises Shift-JIS only if it has kanji, but a list of names may have only kana. */
const SHIFT_JIS_KANA = /(?:[\x82\x83][@-\xfc]){3}/;
/** Matches byte pairs outside any Latin word. The detector cannot tell one or two Chinese characters from symbols. */
const LONE_PAIRS = /(?<![A-Za-z])(?:[\x81-\xfe][@-\xfe])+(?![a-z])/g;

const require = createRequire(import.meta.url);
/** iconv-lite is loaded only when a text needs it. */
export const iconv = () => require('iconv-lite') as typeof import('iconv-lite');

/**
 * The detector's name for each encoding that it may choose, the standard name, and a head start. A few accented letters
 * fit many encodings, so the common ones are preferred until the text has enough different letters to decide.
 */
const CANDIDATES = new Map<string, [encoding: string, headStart: number]>([
  ['cp1252', ['windows-1252', 12]],
  ['cp932', ['shift_jis', 8]],
  ['gb18030', ['gb18030', 4]],
  ['big5hkscs', ['big5', 4]],
  ['cp949', ['euc-kr', 4]],
  ['euc_jis_2004', ['euc-jp', 2]],
  ['cp1250', ['windows-1250', 0]],
  ['cp1251', ['windows-1251', 0]],
  ['cp1253', ['windows-1253', 0]],
  ['cp1254', ['windows-1254', 0]],
  ['cp1255', ['windows-1255', 0]],
  ['cp1256', ['windows-1256', 0]],
  ['cp1257', ['windows-1257', 0]],
  ['cp874', ['windows-874', 0]],
  ['iso8859-2', ['iso-8859-2', 0]],
  ['koi8-r', ['koi8-r', 0]],
  ['cp866', ['ibm866', 0]],
  ['cp850', ['ibm850', 0]],
  ['mac-roman', ['macintosh', 0]],
]);

const TWO_BYTE_ENCODINGS = ['shift_jis', 'gb18030', 'big5', 'euc-kr', 'euc-jp'];

/** In these encodings a whole word is made of non-ASCII bytes, whereas a Latin word has only one here and there. */
const OTHER_ALPHABETS = ['cp1251', 'cp1253', 'cp1255', 'cp1256', 'cp874', 'koi8-r', 'cp866'];

/** These match a byte order mark, or the zero bytes of UTF-16. UTF-32 comes first, as its mark starts with UTF-16's. */
const MARKS: [start: RegExp, encoding: string][] = [
  [/^efbbbf/, 'utf-8'],
  [/^fffe0000/, 'utf-32le'],
  [/^0000feff/, 'utf-32be'],
  [/^(fffe|((0[9ad]|[2-7].)00){4})/, 'utf-16le'],
  [/^(feff|(00(0[9ad]|[2-7].)){4})/, 'utf-16be'],
];
/** A declaration counts only where HTML, XML or Python looks for it. Elsewhere, it is text about an encoding. */
const DECLARATION =
  /^(?:\s*(?=<)[\s\S]*?<meta[^>]+charset|\s*<\?xml[^>]+encoding|(?:.*\r?\n)?#.*coding) ?[:=] ?["']?([\w-]+)/i;
/** In Shift-JIS, GBK and Big5, the second byte of a character can be one of these signs. */
export const SECOND_BYTE_SIGN = /[@[-`{-~]/g;

/** The encoding that a label stands for, as browsers read it. Python's spellings, such as `latin-1`, count too. */
export function encodingForLabel(label = ''): string | undefined {
  const spellings = [label, label.replaceAll('_', '-'), label.replace(/[-_]/g, '')];
  const standard = spellings.map((name) => attempt(() => new TextDecoder(name).encoding)).find(Boolean);
  return standard ?? (/^cp\d+$/i.test(label) && iconv().encodingExists(label) ? label : undefined);
}

/** Returns the encoding that the text declares for itself in its first bytes. */
export const findDeclaredLabel = (head: Buffer): string | undefined =>
  DECLARATION.exec(head.toString('latin1', 0, 2048))?.[1];

/** The encoding of a text that only a mark or a label can reveal, since its bytes may pass for ASCII or for binary. */
export function findMarkedEncoding(bytes: Buffer, label?: string): string | undefined {
  const start = bytes.toString('hex', 0, 8);
  const labelled = encodingForLabel(label);
  return (
    MARKS.find(([mark]) => mark.test(start))?.[1] ??
    (labelled?.startsWith('utf-16') ? labelled : undefined) ??
    // Mail in Japanese switches to two bytes a character with this escape.
    (bytes.includes('\x1b$B') && !bytes.includes(0) && !bytes.includes('\x1b[') ? 'iso-2022-jp' : undefined)
  );
}

/**
 * Adds a chunk to a sample, which has one character for each byte. Long stretches of ASCII say nothing about the
 * encoding, so only their ends are kept. The sample is the same however the bytes were split into chunks.
 */
export const extendSample = (sample: string, chunk: Buffer): string =>
  (sample + chunk.toString('latin1')).replace(/[^\x80-\xff]{62,}/g, (run) => `${run.slice(0, 30)} ${run.slice(-30)}`);

/**
 * The detector rules UTF-8 out at the first stray byte. But other encodings are seldom valid UTF-8 by chance, so a text
 * that is largely valid, or in which every fault is the size of one broken character, is UTF-8.
 */
function isMostlyUtf8(sample: string): boolean {
  const runs = sample.match(/[\x80-\xff]+/g) ?? [];
  const broken = runs.filter((run) => !isUtf8(Buffer.from(run, 'latin1')));
  if (broken.length <= 0.75 * runs.length && broken.every((run) => run.length <= 3)) return true;
  const letters = Buffer.from(runs.join(' '), 'latin1').toString().replaceAll(' ', '');
  return letters.replaceAll('\uFFFD', '').length >= 0.75 * letters.length;
}

/** Ranks the encodings that the lines may be in, the likeliest first. */
function rank(lines: string[]): { encoding: string; confidence: number; score: number }[] {
  // The detector takes a tenth of a second to load, and most projects never need it.
  const { chardet } = require('jschardet') as typeof import('jschardet');
  const words = lines.join('');
  const variety = new Set(words.match(/[\x80-\xff]/g)).size;
  const hasOtherWord = /[\x80-\xff]{3}/.test(words);
  const includeEncodings = [...CANDIDATES.keys()].filter((name) => hasOtherWord || !OTHER_ALPHABETS.includes(name));
  return chardet
    .detectAll(Buffer.from(words, 'latin1'), { includeEncodings, ignoreThreshold: true, compatNames: false })
    .map(({ encoding: name, confidence }) => {
      const [encoding, headStart] = CANDIDATES.get(name ?? '') ?? ['windows-1252', 0];
      const bonus = (confidence * headStart) / variety ** 1.5;
      return { encoding, confidence, score: confidence + (variety > 1 ? Math.min(MAX_HEAD_START, bonus) : bonus) };
    })
    .sort((a, b) => b.score - a.score);
}

/** One broken character makes the detector rule an encoding out, so each is also judged by the lines that it fits. */
function rankDespiteFaults(lines: string[]): ReturnType<typeof rank> {
  const ranked = rank(lines);
  if (TWO_BYTE_ENCODINGS.includes(ranked[0]?.encoding ?? '')) return ranked;
  const damaged = TWO_BYTE_ENCODINGS.flatMap((encoding) => {
    const sound = lines.filter((line) => !iconv().decode(Buffer.from(line, 'latin1'), encoding).includes('\uFFFD'));
    const [best] = sound.length < lines.length && sound.length > lines.length / 2 ? rank(sound) : [];
    return best?.encoding === encoding ? [best] : [];
  });
  return [...ranked, ...damaged].sort((a, b) => b.score - a.score);
}

function guessFrom(sample: string): Detected {
  // The detector forgives half of a character at the very end, so only a text that was cut may end without a newline.
  const words = `${sample}\n`.replace(NO_WORD, ' ').replaceAll('\r', '\n').slice(0, JUDGED_CHARS);
  const lines = splitLines(words).filter((line) => /[\x80-\xff]/.test(line));
  if (!lines.length) return { encoding: 'windows-1252', isGuess: false };
  const [best, ...others] = rankDespiteFaults(lines);
  if (!best) return { encoding: 'windows-1252', isGuess: true };
  const readAs = (encoding: string) => iconv().decode(Buffer.from(words, 'latin1'), encoding);
  const text = readAs(best.encoding);
  const rival = others.find(({ encoding }) => readAs(encoding) !== text);
  const isUnclear = best.confidence < MIN_CONFIDENCE || best.score < CLEAR_LEAD * (rival?.score ?? 0);
  if (isUnclear && SHIFT_JIS_KANA.test(words)) return { encoding: 'shift_jis', isGuess: false };
  const mayBePairs = best.encoding === 'windows-1252' && !/[\x80-\xff]/.test(words.replace(LONE_PAIRS, ''));
  return {
    // GB18030 extends GBK, and a program that expects GBK could not read what it adds.
    encoding: best.encoding === 'gb18030' && readAs('gbk') === text ? 'gbk' : best.encoding,
    isGuess: isUnclear || mayBePairs,
  };
}

/** Whether `encoding` shows a sign, such as a backslash, that another valid reading takes for half of a character. */
function maySplitCharacter(sample: string, encoding: string): boolean {
  const readAs = (name: string) => iconv().decode(Buffer.from(sample, 'latin1'), name);
  const signsIn = (text: string) => text.match(SECOND_BYTE_SIGN)?.length ?? 0;
  const signs = signsIn(readAs(encoding));
  // The sample may end in half of a character, so a fault at its very end is forgiven.
  return TWO_BYTE_ENCODINGS.map(readAs).some((text) => !text.slice(0, -1).includes('\uFFFD') && signsIn(text) < signs);
}

/** Detects the encoding of a text without a byte order mark. `head` is its start, and `label` comes from a server. */
export function detect(sample: string, head: Buffer, label?: string): Detected {
  const whole = sample.slice(0, SAMPLE_CHARS);
  if (isMostlyUtf8(whole)) return UTF_8;
  const declared = encodingForLabel(label ?? findDeclaredLabel(head));
  if (declared && !declared.startsWith('utf-')) return { encoding: declared, isGuess: false };
  const { encoding, isGuess } = guessFrom(whole);
  return { encoding, isGuess: isGuess || maySplitCharacter(whole, encoding) };
}
