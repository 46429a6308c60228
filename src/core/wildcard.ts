/** Whether `text` fits `pattern`, in which `*` stands for any run of characters. It never backtracks. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = '', ...pieces] = pattern.split('*');
  const last = pieces.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of pieces) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - at >= last.length && text.endsWith(last);
}

/** The alternatives in a pattern of tool names, such as `write_file|github__*`. */
export const splitAlternatives = (pattern: string): string[] => pattern.split('|').map((one) => one.trim());

export const matchesToolPattern = (pattern: string, name: string): boolean =>
  splitAlternatives(pattern).some((one) => matchesWildcard(one, name));
