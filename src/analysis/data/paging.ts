import { linesThatFit } from './render.js';

const PAGE_CHARS = 8000;
/** This much of a page is reserved for the line that says how to get the next page. */
const FOOTER_CHARS = 100;

/** Returns the lines from `offset` (counted from 1) that fit in a tool's result, or '' if there are no lines. */
export function pageOf(lines: readonly string[], offset: number | undefined, maxChars: number): string {
  const start = (offset ?? 1) - 1;
  if (start >= lines.length) return lines.length ? `[There are only ${lines.length} lines.]` : '';
  const rest = lines.slice(start);
  const count = Math.max(1, linesThatFit(rest, Math.min(maxChars, PAGE_CHARS) - FOOTER_CHARS).length);
  const end = start + count;
  const footer =
    end < lines.length ? [`[lines ${start + 1}-${end} of ${lines.length}; for more, offset=${end + 1}]`] : [];
  return [...rest.slice(0, count), ...footer].join('\n');
}
