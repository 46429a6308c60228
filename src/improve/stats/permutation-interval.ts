// An interval for the mean of paired differences of any size and shape.
import { criticalZ, type Interval, meanOf, mirrored, seededBits } from './numbers.js';

/** Up to this many cases, every way of flipping their signs is tried. */
const EXACT_CASES = 14;
/** With more cases, enough sign flips are sampled to leave ten in each tail, within these bounds. */
const FLIPS = { least: 4096, most: 65_536 };
/** A limit below this share of the largest difference is a rounding error, and counts as zero. */
const ROUNDING = 1e-12;

/** Returns the means of the subsets, sorted. The empty subset is always included, and sorts last as NaN. */
function subsetMeans(values: readonly number[], tail: number): Float64Array {
  const exact = values.length <= EXACT_CASES;
  const count = exact ? 2 ** values.length : Math.min(FLIPS.most, Math.max(FLIPS.least, Math.ceil(10 / tail)));
  const [sums, sizes] = [new Float64Array(count), new Float64Array(count)];
  const [blockSums, blockSizes] = [new Float64Array(256), new Float64Array(256)];
  const random = seededBits(1);
  // Cases are taken eight at a time. Their 256 subsets are summed beforehand, and one byte picks among them.
  for (let start = 0; start < values.length; start += 8) {
    for (let byte = 1; byte < 256; byte++) {
      const value = values[start + 31 - Math.clz32(byte & -byte)];
      blockSums[byte] = (blockSums[byte & (byte - 1)] ?? 0) + (value ?? 0);
      blockSizes[byte] = (blockSizes[byte & (byte - 1)] ?? 0) + (value === undefined ? 0 : 1);
    }
    for (let subset = 1; subset < count; subset++) {
      const byte = (exact ? subset >> start : random()) & 255;
      sums[subset] = (sums[subset] ?? 0) + (blockSums[byte] ?? 0);
      sizes[subset] = (sizes[subset] ?? 0) + (blockSizes[byte] ?? 0);
    }
  }
  return sums.map((sum, subset) => sum / (sizes[subset] ?? 0)).sort();
}

/**
 * The interval holds every shift that the sign-flip test does not reject. Flipping a subset raises the shifted sum
 * exactly when the subset's mean is below the shift, so the limits are quantiles of the subsets' means.
 */
export function signFlipInterval(differences: readonly number[], confidence: number): Interval {
  const tail = (1 - confidence) / 2;
  const all = subsetMeans(differences, tail);
  const means = all.subarray(0, all.findIndex(Number.isNaN));
  const outside = Math.floor(all.length * tail) - (all.length - means.length);
  return [means[outside] ?? -Infinity, means[means.length - 1 - outside] ?? Infinity];
}

/** The limit of a t interval on the side of the longer tail, moved out by the Cornish-Fisher term for skewness. */
function skewedLimit(differences: readonly number[], confidence: number): number {
  const [n, mean] = [differences.length, meanOf(differences)];
  const moment = (power: number) => meanOf(differences.map((difference) => (difference - mean) ** power));
  const variance = moment(2);
  const skewness = moment(3) / variance ** 1.5;
  if (!(Math.abs(skewness) > 1e-6)) return mean;
  const z = criticalZ(confidence);
  const t = z + (z ** 3 + z) / (4 * (n - 1));
  const errors = Math.sign(skewness) * t + (skewness * (2 * t * t + 1)) / (6 * Math.sqrt(n));
  return mean + errors * Math.sqrt(variance / (n - 1));
}

/** The sign-flip interval, which assumes symmetry, stretched on the side where the differences have a long tail. */
export function permutationInterval(differences: readonly number[], confidence: number): Interval {
  // The differences are oriented, scaled and sorted, so the result does not depend on which side is the baseline, on
  // the unit or on the order.
  const scale = differences.reduce((max, difference) => Math.max(max, Math.abs(difference)), 0) || 1;
  const sign = meanOf(differences) < 0 ? -1 : 1;
  const values = differences.map((difference) => (sign * difference) / scale).sort((a, b) => a - b);
  const [low, high] = signFlipInterval(values, confidence);
  if (low === -Infinity) return [low, high];
  const skewed = skewedLimit(values, confidence);
  const unscaled = (limit: number) => (Math.abs(limit) < ROUNDING ? 0 : limit * scale);
  const interval: Interval = [unscaled(Math.min(low, skewed)), unscaled(Math.max(high, skewed))];
  return sign < 0 ? mirrored(interval) : interval;
}
