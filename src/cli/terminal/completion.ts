// Suggestions for the word at the cursor: commands after a leading `/`, and paths after `@`.
import { basename } from 'node:path';

const MAX_SUGGESTIONS = 6;

export interface Suggestion {
  label: string;
  about?: string;
  /** The text before the cursor, once this is accepted. */
  completed: string;
}

export interface Vocabulary {
  commands: readonly { name: string; about: string }[];
  /** The files that are known so far. */
  paths(): readonly string[];
}

/** A lower rank is better. A path that does not match has none. */
function rankPath(path: string, query: string): number | undefined {
  const [whole, name] = [path.toLowerCase(), basename(path).toLowerCase()];
  if (!whole.includes(query)) return undefined;
  return (whole.startsWith(query) || name.startsWith(query) ? 0 : 1000) + path.length;
}

export function suggestionsFor(before: string, vocabulary: Vocabulary): Suggestion[] {
  if (/^\/[\w-]*$/.test(before)) {
    return vocabulary.commands
      .filter(({ name }) => `/${name}`.startsWith(before))
      .map(({ name, about }) => ({ label: `/${name}`, about, completed: `/${name} ` }));
  }
  const query = /(?:^|\s)@([^\s"]*)$/.exec(before.slice(-300))?.[1];
  if (query === undefined || before.startsWith('!')) return [];
  const start = before.slice(0, before.length - query.length);
  return vocabulary
    .paths()
    .flatMap((path) => {
      const rank = rankPath(path, query.toLowerCase());
      return rank === undefined ? [] : { path, rank };
    })
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_SUGGESTIONS)
    .map(({ path }) => ({ label: path, completed: `${start}${/\s/.test(path) ? `"${path}"` : path} ` }));
}
