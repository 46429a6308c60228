import type { SearchResult } from './types.js';

export interface CandidateScore {
  score: number;
  /** The mean cost of one attempt. */
  costUsd: number | null;
}

/** Means that differ by less than this are equal: the difference comes from the order of summing. */
const ROUNDING = 1e-9;

const gap = (a: number, b: number) => (Math.abs(a - b) < ROUNDING ? 0 : a - b);
const byScore = (a: CandidateScore, b: CandidateScore) => gap(b.score, a.score);
/** An unknown cost ties with every other cost, so it never counts as cheaper. */
const byCost = (a: CandidateScore, b: CandidateScore) =>
  a.costUsd === null || b.costUsd === null ? 0 : gap(a.costUsd, b.costUsd);

/** Returns undefined if no finalist beats the baseline. In a tie, the earlier finalist wins. */
export function pickWinner<T extends CandidateScore>(
  baseline: CandidateScore,
  finalists: T[],
  goal: SearchResult['goal'],
): T | undefined {
  const [first, second] = goal === 'cost' ? [byCost, byScore] : [byScore, byCost];
  return finalists
    .filter((each) => first(each, baseline) < 0 && byScore(each, baseline) <= 0)
    .sort((a, b) => first(a, b) || second(a, b))[0];
}
