import { relevance, tokenize } from '../core/index.js';

/** A match in a name counts this many times as much as a match in a description. */
const NAME_WEIGHT = 2;

/** The items that share words with `query`, the best first. Ties keep their order. */
export function bestMatches<Item extends { name: string; description: string }>(
  items: readonly Item[],
  query: string,
): Item[] {
  const terms = tokenize(query);
  // Words too short or too common to be terms still count in a name.
  const words = new Set(query.toLowerCase().split(/[^\p{L}\p{N}_-]+/u));
  const isNamed = (name: string) => [name, ...name.split('__')].some((part) => words.has(part.toLowerCase()));
  // An empty text is added, so that a term which every item has still scores above zero.
  const scores = (textOf: (item: Item) => string) => relevance(terms, [...items.map(textOf), '']);
  const [names, descriptions] = [scores(({ name }) => name), scores(({ description }) => description)];
  return items
    .map((item, index) => {
      const score = NAME_WEIGHT * (names[index] ?? 0) + (descriptions[index] ?? 0);
      return { item, score: (words.has(item.name.toLowerCase()) ? 100 : Number(isNamed(item.name))) + score };
    })
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}
