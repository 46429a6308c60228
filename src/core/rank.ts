// Lexical ranking, for choosing what is worth a place in the context.

const MIN_TERM = 3;
const COMMON = new Set(
  `the and for with that this from into then than when what where which why how are was were has have had not but you
   your our its all any can could should would will please make use using add fix also there they them does file`.split(
    /\s+/,
  ),
);

/** Splits text into words and parts of identifiers, in lower case and with common endings removed. */
export function tokenize(text: string): Set<string> {
  const words =
    text
      .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  const stems = words
    .filter((word) => word.length >= MIN_TERM && !COMMON.has(word))
    .map((word) => word.replace(/(?<=.{3})(ing|ed|es|er|e|s)$/, ''));
  return new Set(stems);
}

/** Scores each text by the terms that it shares with the query. A term counts for more the fewer texts have it. */
export function relevance(query: ReadonlySet<string>, texts: readonly string[]): number[] {
  const shared = texts.map((text) => [...tokenize(text)].filter((term) => query.has(term)));
  const counts = new Map<string, number>();
  for (const term of shared.flat()) counts.set(term, (counts.get(term) ?? 0) + 1);
  return shared.map((terms) => terms.reduce((sum, term) => sum + Math.log(texts.length / (counts.get(term) ?? 1)), 0));
}
