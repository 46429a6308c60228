// Tests whether a gain in scores from 0 to 1 survives the chance of a large loss on a case that the sample missed.
import { boundary, type Interval, sumOf } from './numbers.js';

/** The exact chance takes one step for each pair of a gain and a loss. Above this many, a bound on it is used. */
const MAX_PAIRS = 10_000_000;

/**
 * The two weighted sums are run as a race. An exponential weight has no memory, so at each step the current gain is
 * used up before the current loss with a chance that depends on their two sizes alone.
 */
function exactChance(gains: readonly number[], losses: readonly number[]): number {
  // `chances[i]` is the chance that the race reaches the point where `i` losses are used up.
  const chances = new Float64Array(losses.length);
  chances[0] = 1;
  for (const gain of gains) {
    let carried = 0;
    losses.forEach((loss, index) => {
      const here = (chances[index] ?? 0) + carried;
      chances[index] = (here * loss) / (gain + loss);
      carried = (here * gain) / (gain + loss);
    });
  }
  return sumOf([...chances]);
}

/** Chernoff's bound on the same chance. */
function boundOnChance(terms: readonly number[]): number {
  const rate = boundary(0, 1, (at) => sumOf(terms.map((term) => term / (1 + at * term))) > 0);
  return Math.exp(-sumOf(terms.map((term) => Math.log1p(rate * term))));
}

/**
 * The test behind Learned-Miller and Thomas's bound: add one case that loses everything, weight each case by an
 * exponential variable, and take the chance that the sum is no gain. On pass/fail scores it is McNemar's exact test.
 */
function chanceOfNoGain(differences: readonly number[]): number {
  const terms = [-1, ...differences].sort((a, b) => a - b);
  const gains = terms.filter((term) => term > 0);
  const losses = terms.filter((term) => term < 0).map(Math.abs);
  return gains.length * losses.length > MAX_PAIRS ? boundOnChance(terms) : exactChance(gains, losses);
}

/** Stretches an interval to zero unless this test, one-sided at `1 - confidence`, excludes zero too. */
export function allowingForUnseenLoss(
  [low, high]: Interval,
  differences: readonly number[],
  confidence: number,
): Interval {
  const isInDoubt = (sign: number) => chanceOfNoGain(differences.map((one) => sign * one)) > 1 - confidence;
  return [low > 0 && isInDoubt(1) ? 0 : low, high < 0 && isInDoubt(-1) ? 0 : high];
}
