// Cuts long output to size. Output is cut once, when it enters the context, and is never trimmed again.

/** The end of an output usually says how it went, so it gets the larger share. */
const HEAD_SHARE = 0.3;
/** `recall` counts a longer line as several, so that it can page through any text. */
const MAX_ROW_CHARS = 1000;

const rowPattern = () => new RegExp(`[^\\n]{0,${MAX_ROW_CHARS - 1}}\\n|[^\\n]{1,${MAX_ROW_CHARS}}`, 'gu');

/** Splits `text` into lines that keep their line ends, and a long line into several rows. No character is lost. */
export const splitRows = (text: string): string[] => text.match(rowPattern()) ?? [];

/** How many of `rows`, from the first, fit in `chars`. */
export function rowsThatFit(rows: readonly string[], chars: number): number {
  let used = 0;
  const over = rows.findIndex((row) => (used += row.length) > chars);
  return over < 0 ? rows.length : over;
}

/**
 * Returns `text` if it fits, or else its start and end with a note on how to read the rest. `id` is the call's id, and
 * is undefined for an agent that has no `recall` tool.
 */
export function cutToFit(text: string, maxChars: number, id: string | undefined): string {
  if (text.length <= maxChars) return text;
  // The rows are counted rather than listed, since millions of short ones would take far more memory than the text.
  const row = rowPattern();
  let [headEnd, headRows, tailStart, cutRows] = [0, 0, 0, 0];
  while (text.length - tailStart > maxChars - headEnd && row.test(text)) {
    tailStart = row.lastIndex;
    if (tailStart <= maxChars * HEAD_SHARE) [headEnd, headRows] = [tailStart, headRows + 1];
    else cutRows++;
  }
  const remedy = id ? `For them: recall id=${id} offset=${headRows + 1} limit=${cutRows}` : 'Ask for less at a time.';
  const gap = `[${tailStart - headEnd} characters cut. ${remedy}]`;
  return `${text.slice(0, headEnd).replace(/\n?$/, '\n')}${gap}\n${text.slice(tailStart)}`;
}
