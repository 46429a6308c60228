// Intervals for scores from 0 to 1. They take their variance from the value under test and not from the sample, so a
// sample without variation proves nothing. Partial scores vary less than passes and failures do, and count as fractions.
import { boundary, criticalZ, type Interval, meanOf, sumOf } from './numbers.js';

/** Wilson's interval for the mean. */
export function wilsonInterval(scores: readonly number[], confidence = 0.95): Interval {
  if (!scores.length) return [0, 1];
  const weight = criticalZ(confidence) ** 2 / scores.length;
  const low = (mean: number) =>
    (2 * mean * mean) / (2 * mean + weight + Math.sqrt(weight * (weight + 4 * mean * (1 - mean))));
  const mean = meanOf(scores);
  return [low(mean), 1 - low(1 - mean)];
}

/** McNemar's exact test, one-sided: the chance of so few losses if each case that changed were the toss of a coin. */
function chanceOfSoFew(losses: number, changed: number): number {
  let chance = 0;
  for (let count = 0, log = -changed * Math.LN2; count <= losses; count++) {
    chance += Math.exp(log);
    log += Math.log((changed - count) / (count + 1));
  }
  return chance;
}

function lowerLimit(gains: number, losses: number, n: number, confidence: number, corrected: boolean): number {
  const z = criticalZ(confidence);
  const lead = gains - losses - (corrected ? (gains + losses) / n : 0);
  const low = boundary((gains - losses) / n, -1, (delta) => {
    // The likeliest share of losses, were `delta` the true difference, is the root of a quadratic.
    const linear = (2 * n - gains + losses) * delta - gains - losses;
    const share = (Math.sqrt(Math.max(0, linear ** 2 + 8 * n * losses * delta * (1 - delta))) - linear) / (4 * n);
    return lead - n * delta <= z * Math.sqrt(Math.max(0, n * (2 * share + delta * (1 - delta))));
  });
  // The approximation alone would promote on four gains and no loss, which chance gives one time in 16.
  const lost = Math.ceil(losses);
  return low > 0 && chanceOfSoFew(lost, lost + Math.floor(gains)) > 1 - confidence ? 0 : low;
}

/**
 * Tango's interval for the mean of paired differences. It is stretched to zero unless the exact test also excludes
 * zero. No exact test exists away from zero, so a decision there needs `corrected`: a continuity correction by the
 * share of cases that changed.
 */
export function tangoInterval(
  differences: readonly number[],
  confidence: number,
  { corrected = false } = {},
): Interval {
  const n = differences.length;
  if (!n) return [-1, 1];
  const gains = sumOf(differences.filter((difference) => difference > 0));
  const losses = 0 - sumOf(differences.filter((difference) => difference < 0));
  return [lowerLimit(gains, losses, n, confidence, corrected), 0 - lowerLimit(losses, gains, n, confidence, corrected)];
}
