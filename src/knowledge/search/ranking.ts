// The pure functions of a search: splitting text, building queries and combining rankings.
import { startOf, tokenize } from '../../core/index.js';

/** Small embedding models read about 256 tokens, and drop the rest. */
const PASSAGE_CHARS = 800;
const MAX_QUERY_WORDS = 64;
/** The usual constant of reciprocal rank fusion. */
const FUSION_OFFSET = 60;

export interface Span {
  /** The offset in the whole text at which the span begins. */
  start: number;
  text: string;
}

/** Cuts at a paragraph's or a line's end where it can, and else at a space. An empty text is one empty passage. */
export function splitPassages(text: string): Span[] {
  const passages: Span[] = [];
  for (let start = 0; start < text.length || !passages.length; ) {
    const window = startOf(text.slice(start, start + PASSAGE_CHARS + 1), PASSAGE_CHARS);
    const breaks = start + PASSAGE_CHARS < text.length ? ['\n\n', '\n', ' '].map((gap) => window.lastIndexOf(gap)) : [];
    const length = breaks.find((at) => at > PASSAGE_CHARS / 2) ?? window.length;
    const rest = window.slice(0, length).trimStart();
    passages.push({ start: start + length - rest.length, text: rest.trimEnd().toWellFormed() });
    start += length;
  }
  return passages;
}

/** Returns a text's words, and also the parts of camel-case words, so that `fold` finds log2FoldChange. */
export function splitWords(text: string): string[] {
  return (text.match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).flatMap((word) => {
    const parts = word.split(/(?<=[\p{Ll}\p{N}])(?=\p{Lu}\p{Ll})/u);
    return parts.length > 1 ? [word, ...parts] : word;
  });
}

/** Builds an FTS5 query that matches any of the words. Each is quoted, so that none is read as an operator. */
export function anyWordQuery(query: string): string {
  const words = [...new Set(splitWords(query))];
  // Common and short words are dropped, but a short word with a capital or a digit is kept as a name: T, IL, 7.
  const significant = words.filter(
    (word) => tokenize(word).size || (word.length < 3 && /[\p{Lu}\p{N}\p{Lo}]/u.test(word)),
  );
  return (significant.length ? significant : words)
    .slice(0, MAX_QUERY_WORDS)
    .map((word) => `"${word}"`)
    .join(' OR ');
}

export function cosine(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let [product, squaresA, squaresB] = [0, 0, 0];
  for (let index = 0; index < a.length; index++) {
    const x = a[index] ?? 0;
    const y = b[index] ?? 0;
    product += x * y;
    squaresA += x * x;
    squaresB += y * y;
  }
  return product / Math.sqrt(squaresA * squaresB) || 0;
}

/** Merges rankings whose scores cannot be compared, by reciprocal rank fusion. */
export function fuse<Item>(rankings: readonly (readonly Item[])[]): Item[] {
  const scores = new Map<Item, number>();
  for (const ranking of rankings)
    for (const [rank, item] of ranking.entries())
      scores.set(item, (scores.get(item) ?? 0) + 1 / (FUSION_OFFSET + rank + 1));
  return [...scores].sort((a, b) => b[1] - a[1]).map(([item]) => item);
}
