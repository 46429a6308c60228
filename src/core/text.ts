import { hash } from 'node:crypto';

/** Deliberately low, so that an estimate errs on the side of more tokens. */
export const CHARS_PER_TOKEN = 3;

export const charsToTokens = (chars: number): number => Math.ceil(chars / CHARS_PER_TOKEN);

export function hashOf(data: string | Uint8Array, length = 32): string {
  return hash('sha256', data).slice(0, length);
}

/** Collapses the text to one line of at most `max` characters. */
export function clip(text: string, max: number): string {
  const line = startOf(text, max * 8)
    .replace(/\s+/g, ' ')
    .trim();
  return (line.length > max ? `${startOf(line, max - 1)}…` : line).toWellFormed();
}

/** Ends the text with a full stop, unless it is already ended. */
export const sentence = (text: string): string => (/[.!?…]$/.test(text) ? text : `${text}.`);

/** Orders by code unit, so that the order is the same in every locale. */
export const byCodeUnit = (a: string, b: string): number => Number(a > b) - Number(a < b);

/** Splits after each newline, so that joining the lines gives the text back. */
export const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Quotes the text, if needed, so that a shell reads it as one word. */
export const shellQuote = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** Whether `at` lies between the two code units of one character, such as an emoji. */
export const splitsCharacter = (text: string, at: number): boolean => (text.codePointAt(at - 1) ?? 0) > 0xffff;

/** The start of `text`, in whole characters and at most `max` code units. */
export const startOf = (text: string, max: number): string => text.slice(0, max - Number(splitsCharacter(text, max)));

/** The end of `text`, in whole characters and at most `max` code units. */
export function endOf(text: string, max: number): string {
  const at = Math.max(0, text.length - max);
  return text.slice(at + Number(splitsCharacter(text, at)));
}

/** Text from models and tools must not drive the terminal: controls and direction overrides are shown, not obeyed. */
export function printable(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(
      /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
      (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
}
