import type { SearchResult } from './types.js';

export interface Standing {
  score: number;
  /** Of one attempt. */
  costUsd: number | null;
}

/** Means that differ by less were summed in another order. */
const ROUNDING = 1e-9;

const gap = (a: number, b: number) => (Math.abs(a - b) < ROUNDING ? 0 : a - b);
const byScore = (a: Standing, b: Standing) => gap(b.score, a.score);
/** An unknown cost is not a low one. */
const byCost = (a: Standing, b: Standing) => (a.costUsd === null || b.costUsd === null ? 0 : gap(a.costUsd, b.costUsd));

/** Undefined if none beats the baseline. Of equals, the first wins. */
export function winnerOf<T extends Standing>(
  baseline: Standing,
  finalists: T[],
  goal: SearchResult['goal'],
): T | undefined {
  const [first, second] = goal === 'cost' ? [byCost, byScore] : [byScore, byCost];
  return finalists
    .filter((each) => first(each, baseline) < 0 && byScore(each, baseline) <= 0)
    .sort((a, b) => first(a, b) || second(a, b))[0];
}
