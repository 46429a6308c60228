import { clip } from '../core/index.js';

const MAX_DIGEST_CHARS = 120;
const DIGEST_LINE = /^\[folded c\d+(\.\d+)?: .*\]$/;

export const digestOf = (id: string, what: string): string => `[folded ${id}: ${clip(what, MAX_DIGEST_CHARS)}]`;

/** Whether `text` holds only folded lines. A model sometimes imitates them in place of real content. */
export function isDigest(text: string): boolean {
  const lines = text.trim().split('\n', 100);
  return lines.every((line) => DIGEST_LINE.test(line.trim()));
}
