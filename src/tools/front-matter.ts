// Splits Markdown that starts with YAML between two --- lines, as skills and profiles do.

export interface FrontMatter {
  /** The number of the line that holds the opening ---. */
  line: number;
  /** The YAML text, or undefined if there is no closing ---. */
  head: string | undefined;
  body: string;
}

/** Blank lines and comments, such as a licence, may come first. */
const OPENING = /^\s*(?:<!--(?:(?!-->)[\s\S])*-->\s*)*---[ \t]*\n/;
const CLOSING = /^---[ \t]*$/m;
/** A top-level field whose value is not quoted, with the indented lines that continue it. */
const BARE_FIELD = /^([\w-]+):[ \t]+([^\s"'|>#].*(?:\n[ \t]+\S.*)*)/gm;

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length;

export function splitFrontMatter(text: string): FrontMatter | undefined {
  const start = OPENING.exec(text)?.[0].length;
  if (start === undefined) return undefined;
  const [line, rest] = [lineAt(text, start) - 1, text.slice(start)];
  const closing = CLOSING.exec(rest);
  if (!closing) return { line, head: undefined, body: '' };
  return { line, head: rest.slice(0, closing.index), body: rest.slice(closing.index + closing[0].length).trim() };
}

/**
 * Quotes the bare values for which `isText` is true. Other harnesses read a value that is not valid YAML, such as `Use
 * when: ...`, as text. Line numbers do not change.
 */
export function quoteBareValues(head: string, isText: (field: string) => boolean): string {
  // Text that was copied from a web page may have no-break spaces, which YAML does not take for spaces.
  return head.replaceAll('\u00a0', ' ').replace(BARE_FIELD, (whole, key: string, value: string) => {
    if (!isText(whole)) return whole;
    const lines = value.split('\n').map((line) => line.trim());
    return `${key}: ${JSON.stringify(lines.join(' '))}${'\n'.repeat(lines.length - 1)}`;
  });
}
