// Replaces text without regard to the difference between LF and CRLF, and keeps each line's own ending.
import { isUtf8 } from 'node:buffer';
import { splitLines } from '../../core/index.js';
import { BOM, decode } from './encoding.js';
import { applySplices, type Splice } from './splice.js';

export type Replacement =
  /** The splices are made lazily, since there may be millions. `line` is the line on which the first one starts. */
  | { type: 'found'; splices: Iterable<Splice>; count: number; line: number }
  /** `nearLine` is where the text would match, but for differences that are hard to see. */
  | { type: 'absent'; nearLine?: number }
  | { type: 'ambiguous'; count: number };

const BATCH_CHARS = 64 * 1024;
/** Two texts that differ in more lines than this take too long to compare, and count as one change. */
const MAX_CHANGED_LINES = 3000;

/** Applies `change` to a batch of text at a time, because a replacement takes memory for each of its matches. */
function inBatches(text: string, change: (lines: string) => string): string {
  const batches: string[] = [];
  for (let [at, end] = [0, 0]; at < text.length; at = end) {
    end = at + BATCH_CHARS + Number(text[at + BATCH_CHARS] === '\n'); // a CRLF stays in one batch
    batches.push(change(text.slice(at, end)));
  }
  return batches.join('');
}

const toLf = (text: string) =>
  text.includes('\r\n') ? inBatches(text, (lines) => lines.split('\r\n').join('\n')) : text;

function countOccurrences(text: string, needle: string): number {
  let count = 0;
  for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + needle.length)) count++;
  return count;
}

const lineAt = (text: string, at: number) => 1 + countOccurrences(text.slice(0, at), '\n');

function findNearMatchLine(text: string, needle: string): number | undefined {
  const blur = (exact: string) =>
    inBatches(exact, (lines) =>
      lines
        .normalize()
        .split(/\r\n?/)
        .join('\n')
        .split(/[^\S\n]+/)
        .join(''),
    );
  const [blurred, wanted] = [blur(text), blur(needle).trim()];
  const at = wanted ? blurred.indexOf(wanted) : -1;
  return at < 0 ? undefined : lineAt(blurred, at);
}

/** Gives a splice's new lines the endings of the lines that they replace, or else the ending of the line it is in. */
function* keepLineEndings(text: string, splices: Iterable<Splice>): Generator<Splice> {
  const lastBreak = text.lastIndexOf('\n');
  let nextBreak = -1;
  for (const { start, end, text: lines } of splices) {
    if (nextBreak < end) nextBreak = end > lastBreak ? lastBreak : text.indexOf('\n', end);
    const endings = text.slice(start, end).match(/\r?\n/g) ?? [text[nextBreak - 1] === '\r' ? '\r\n' : '\n'];
    let line = 0;
    yield { start, end, text: lines.replace(/\n/g, () => endings[Math.min(line++, endings.length - 1)] ?? '\n') };
  }
}

/** Finds `needle` in `plain`, which is `text` with LF line ends, and gives the places as offsets into `text`. */
function* findMatches(text: string, plain: string, needle: string, newText: string): Generator<Splice> {
  let [plainAt, rawAt] = [0, 0];
  const toRaw = (offset: number) => {
    for (; plainAt < offset; plainAt++) rawAt += text[rawAt] === '\r' && text[rawAt + 1] === '\n' ? 2 : 1;
    return rawAt;
  };
  for (let at = plain.indexOf(needle); at >= 0; at = plain.indexOf(needle, at + needle.length))
    yield { start: toRaw(at), end: toRaw(at + needle.length), text: newText };
}

export function findReplacement(text: string, oldText: string, newText: string, all: boolean): Replacement {
  const [plain, needle] = [toLf(text), toLf(oldText)];
  const first = plain.indexOf(needle);
  if (first < 0) return { type: 'absent', nearLine: findNearMatchLine(text, oldText) };
  const count = countOccurrences(plain, needle);
  if (!all && plain.includes(needle, first + 1)) return { type: 'ambiguous', count: Math.max(2, count) };

  // An edit that is itself about line ends is taken as written.
  const isLiteral = (oldText !== newText && needle === toLf(newText)) || !newText.includes('\n');
  const matches = findMatches(text, plain, needle, isLiteral ? newText : toLf(newText));
  const splices = isLiteral ? matches : keepLineEndings(text, matches);
  return { type: 'found', splices, count, line: lineAt(plain, first) };
}

/** The text after an edit, or undefined if the edit would be refused. */
export function replaceText(text: string, oldText: string, newText: string, all: boolean): string | undefined {
  const edit = findReplacement(text, oldText, newText, all);
  if (edit.type !== 'found') return undefined;
  return applySplices(
    Buffer.from(text),
    { text, encoding: 'utf-8', bom: false, isGuess: false },
    edit.splices,
  ).toString();
}

/** Returns one splice for each run of lines that differ. Line ends are compared only if `content` has CRLF. */
async function changedLines(text: string, content: string): Promise<Splice[]> {
  const { diffArrays } = await import('diff');
  const old = splitLines(text);
  const compared = content.includes('\r\n') ? old : splitLines(toLf(text));
  const changes = diffArrays(compared, splitLines(content), { maxEditLength: MAX_CHANGED_LINES });
  if (!changes) return [{ start: 0, end: text.length, text: content }];
  const splices: Splice[] = [];
  let [line, at] = [0, 0];
  for (const { added, removed, value } of changes) {
    const start = at;
    if (!added) at += old.slice(line, (line += value.length)).join('').length;
    if (!added && !removed) continue;
    const last = splices.at(-1)?.end === start ? splices.pop() : undefined;
    splices.push({ start: last?.start ?? start, end: at, text: (last?.text ?? '') + (added ? value.join('') : '') });
  }
  return splices;
}

/** Encodes `content` like the file that it replaces, with the same encoding, byte order mark and line ends. */
export async function encodeLike(old: Buffer | undefined, content: string): Promise<Buffer> {
  const file = old && decode(old);
  if (!file || (file.encoding === 'utf-8' && !file.bom && isUtf8(old) && !old.includes('\r\n')))
    return Buffer.from(content);
  const changes = await changedLines(file.text, file.bom && content.startsWith(BOM) ? content.slice(1) : content);
  return applySplices(old, file, content.includes('\r\n') ? changes : keepLineEndings(file.text, changes));
}
