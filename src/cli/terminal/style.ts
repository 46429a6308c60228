// Colours and widths. Text from outside passes through `plain` before it gets any style.
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { printable } from '../../core/index.js';

export const hasColour = (): boolean => !process.env.NO_COLOR;

const style = (on: number, off: number) => (text: string) =>
  text && hasColour() ? `\x1b[${on}m${text}\x1b[${off}m` : text;

export const bold = style(1, 22);
export const dim = style(2, 22);
export const italic = style(3, 23);
export const underline = style(4, 24);
export const struck = style(9, 29);
export const red = style(31, 39);
export const green = style(32, 39);
export const yellow = style(33, 39);
export const cyan = style(36, 39);

/** Makes text safe to print, and expands tabs so that its width is known. */
export const plain = (text: string): string => printable(text).replaceAll('\t', '    ');

const segmenter = new Intl.Segmenter();

/** The segmenter is slow, and ASCII does not need it. */
export const splitGraphemes = (text: string): string[] =>
  /^[ -~\n]*$/.test(text) ? text.split('') : Array.from(segmenter.segment(text), ({ segment }) => segment);

/** Cuts unstyled text to one row of `width` columns. */
export function fit(text: string, width: number): string {
  const head = text.slice(0, width * 8).replaceAll('\n', ' ');
  if (head.length === text.length && stringWidth(head) <= width) return head;
  let room = width - 1;
  return `${splitGraphemes(head)
    .filter((grapheme) => (room -= stringWidth(grapheme)) >= 0)
    .join('')}…`;
}

/** Wraps between words. The first row starts with `lead`, and later rows are indented to match. */
export function wrap(text: string, width: number, lead = ''): string[] {
  const indent = stringWidth(lead);
  const room = Math.max(width - indent, 2);
  return text
    .split('\n')
    .flatMap((line) => {
      if (stringWidth(line) <= room) return line;
      const margin = /^ */.exec(line)?.[0].slice(0, room / 2) ?? '';
      const rows = wrapAnsi(line, room - margin.length, { hard: true }).split('\n');
      return rows.map((row) => margin + row);
    })
    .map((row, index) => (index ? row && ' '.repeat(indent) + row : lead + row));
}

export const padded = (text: string, width: number): string =>
  text + ' '.repeat(Math.max(0, width - stringWidth(text)));

/** Returns the first `max` lines, and a line that counts the rest. */
export const atMost = (lines: readonly string[], max: number): string[] =>
  lines.length > max + 1 ? [...lines.slice(0, max), dim(`… ${lines.length - max} more lines`)] : [...lines];
